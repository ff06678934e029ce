// The text of a graph:
//
//   statement   name {"," name} "=" formula, ended by ";" or a new line
//   formula     comparison ["?" formula ":" formula]
//   comparison  sum [("<" | "<=" | ">" | ">=" | "==" | "!=") sum]
//   sum         product {("+" | "-") product}
//   product     factor {("*" | "/") factor}
//   factor      ("-" | "+") factor | "(" formula ")"
//               | number | name | call | list
//   list        "[" {formula ","} "]"
//   call        name "(" {formula ","} {name "=" value ","} ")"
#ifndef JITKERN_GRAPH_TEXT_PARSER_H_
#define JITKERN_GRAPH_TEXT_PARSER_H_

#include <string_view>

#include "graph/model/model.h"

namespace jitkern::graph {

// Adds the statements of `text`. An Error starts with a line and a column.
void Parse(std::string_view text, Model& model);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_TEXT_PARSER_H_

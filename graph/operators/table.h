// The operators of graphs. Each row says what one takes, and points at the
// function that checks its shapes and adds its nodes.
#ifndef JITKERN_GRAPH_OPERATORS_TABLE_H_
#define JITKERN_GRAPH_OPERATORS_TABLE_H_

#include <span>
#include <string_view>
#include <vector>

#include "graph/operators/arguments.h"

namespace jitkern::graph {

using Results = std::vector<int>;

struct OperatorRow {
  const char* name;
  const char* inputs;  // a ? marks an optional one, and ... one that repeats
  const char* attributes;
  const char* summary;
  Results (*add)(const Arguments&);
  Opcode op = Opcode::kInput;  // for functions that several rows share
  const char* symbol = "";     // in text
};

std::span<const OperatorRow> OperatorRows();
// By name or symbol. Null if there is none, or if a user's kernel hides the
// name.
const OperatorRow* FindOperator(std::string_view spelling);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_OPERATORS_TABLE_H_

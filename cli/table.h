// Text in columns.
#ifndef JITKERN_CLI_TABLE_H_
#define JITKERN_CLI_TABLE_H_

#include <string>
#include <string_view>
#include <vector>

namespace jitkern::cli {

using Row = std::vector<std::string>;

// `alignment` has an 'l' or an 'r' for each column.
void PrintTable(const std::vector<Row>& rows, std::string_view alignment);

// One number, by a printf format.
std::string Format(const char* format, double value);

// Replaces the line of progress on a terminal's stderr; "" clears it.
void ShowProgress(const std::string& text);

}  // namespace jitkern::cli

#endif  // JITKERN_CLI_TABLE_H_

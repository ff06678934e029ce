#include "cli/table.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <iostream>

namespace jitkern::cli {

void PrintTable(const std::vector<Row>& rows, std::string_view alignment) {
  std::vector<size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      line +=
          (alignment[i] == 'l' ? row[i] + padding : padding + row[i]) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    std::cout << line << '\n';
  }
}

std::string Format(const char* format, double value) {
  char text[64];
  std::snprintf(text, sizeof(text), format, value);
  return text;
}

void ShowProgress(const std::string& text) {
  if (isatty(STDERR_FILENO) != 0) std::cerr << "\r\033[K" << text;
}

}  // namespace jitkern::cli

// The commands that take a formula in place of a kernel's name.
#ifndef JITKERN_CLI_FORMULA_H_
#define JITKERN_CLI_FORMULA_H_

#include <string>
#include <string_view>
#include <vector>

#include "jitkern/tensor.h"

namespace jitkern::cli {

// Its inputs are the names that it reads without defining them, and its outputs
// those that it defines without reading them.
struct Formula {
  std::string text;
  std::vector<std::string> shapes;  // "b=384", or "128x384" for all others
  std::vector<std::string> constants;
  DType dtype;
};

bool IsFormula(std::string_view text);

void Explain(const Formula& formula);
void Bench(const Formula& formula, bool as_json);

}  // namespace jitkern::cli

#endif  // JITKERN_CLI_FORMULA_H_

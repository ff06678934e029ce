// Names as people type them in a shell.
#ifndef JITKERN_CLI_NAMES_H_
#define JITKERN_CLI_NAMES_H_

#include <string>
#include <string_view>

namespace jitkern::cli {

// The library's spelling: "layer-norm" and "layer norm" become "layer_norm".
std::string WithUnderscores(std::string_view name);

// Whether `text` is a kernel's name, or a typing mistake for one. A hyphen
// between spaces is a minus sign, so "layer - norm" is not.
bool LooksLikeKernel(std::string_view text);

}  // namespace jitkern::cli

#endif  // JITKERN_CLI_NAMES_H_

// Shapes as people type them.
#ifndef JITKERN_CLI_SIZES_H_
#define JITKERN_CLI_SIZES_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "helper/catalog/entry.h"

namespace jitkern::cli {

struct Size {
  std::string name;  // empty if it was given by position
  int64_t value;
};

// Reads "128x384", "[128, 384]" or "rows=128 n=384". Throws Error otherwise,
// and for what may be a number with a thousands separator.
std::vector<Size> ParseSizes(std::string_view text);

// The entry's sample sizes, changed by name or replaced by position. Where the
// first stands for `...`, it takes the product of any number of leading ones.
std::vector<Size> ResolveSizes(const catalog::Entry& entry,
                               std::string_view text);

// Where the signature has a size of that name; -1 if it stands for `...`.
int SizeIndex(const catalog::Entry& entry, std::string_view name);

// "rows=128 n=384".
std::string ToString(const std::vector<Size>& sizes);

}  // namespace jitkern::cli

#endif  // JITKERN_CLI_SIZES_H_

#include "cli/names.h"

#include <algorithm>
#include <cctype>

#include "helper/catalog/name.h"
#include "helper/catalog/registry.h"
#include "jit/base/text.h"

namespace jitkern::cli {

std::string WithUnderscores(std::string_view name) {
  std::string spelling(name);
  std::ranges::replace(spelling, '-', '_');
  std::ranges::replace(spelling, ' ', '_');
  return spelling;
}

bool LooksLikeKernel(std::string_view text) {
  const auto is_in_name = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  };
  return std::ranges::all_of(Trim(text), is_in_name) &&
         !catalog::SuggestName(WithUnderscores(text), catalog::KernelNames())
              .empty();
}

}  // namespace jitkern::cli

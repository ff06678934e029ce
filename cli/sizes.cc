#include "cli/sizes.h"

#include <algorithm>
#include <charconv>

#include "jit/base/error.h"
#include "jit/base/text.h"

namespace jitkern::cli {

std::vector<Size> ParseSizes(std::string_view text) {
  const std::string lower = Lowercase(text);
  std::string_view rest = lower;
  std::vector<Size> sizes;
  while (true) {
    rest.remove_prefix(
        std::min(rest.find_first_not_of(" \t\r\n,x×*[]()"), rest.size()));
    if (rest.empty()) return sizes;
    Size& size = sizes.emplace_back();
    if (rest[0] >= 'a' && rest.find('=') != std::string_view::npos) {
      size.name = Trim(rest.substr(0, rest.find('=')));
      rest = Trim(rest.substr(rest.find('=') + 1));
    }
    const auto [end, error] =
        std::from_chars(rest.data(), rest.data() + rest.size(), size.value);
    if (error != std::errc() || size.value < 0 || size.value > INT32_MAX) {
      Fail("the shape \"", text,
           "\" is not sizes from 0 to 2^31 - 1, such as 128x384 or n=57");
    }
    rest.remove_prefix(end - rest.data());
  }
}

int SizeIndex(const catalog::Entry& entry, std::string_view name) {
  const catalog::Signature& signature = entry.signature;
  for (int i = 0; i < signature.size_count; ++i) {
    if (signature[signature.size_names[i]] == name) return i;
  }
  return -1;
}

std::vector<Size> ResolveSizes(const catalog::Entry& entry,
                               std::string_view text) {
  std::vector<Size> sizes = ParseSizes(entry.sample);
  std::vector<Size> given = ParseSizes(text);
  const auto refuse = [&] {
    Fail(KernelName(entry.type), ": the shape \"", text,
         "\" does not fit its sizes, which are by default ", entry.sample);
  };
  if (std::ranges::count(given, "", &Size::name) == 0) {
    for (const Size& size : given) {
      const auto named = std::ranges::find(sizes, size.name, &Size::name);
      if (named == sizes.end()) refuse();
      named->value = size.value;
    }
    return sizes;
  }
  if (std::ranges::count(given, "", &Size::name) != std::ssize(given)) refuse();
  if (SizeIndex(entry, sizes[0].name) < 0) {
    // One row goes without saying, but 64x64 is no shape of a matrix product.
    if (sizes[0].name == "rows") given.insert(given.begin(), {"", 1});
    for (; given.size() > sizes.size(); given.erase(given.begin())) {
      given[1].value *= given[0].value;
      if (given[1].value > INT32_MAX) {
        Fail("the shape \"", text, "\" is past the limit of 2^31 - 1");
      }
    }
  }
  if (given.size() != sizes.size()) refuse();
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i].value = given[i].value;
  return sizes;
}

std::string ToString(const std::vector<Size>& sizes) {
  std::string text;
  for (const Size& size : sizes) {
    AddToList(text, Concat(size.name, "=", size.value), " ");
  }
  return text;
}

}  // namespace jitkern::cli

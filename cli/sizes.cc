#include "cli/sizes.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "jit/base/error.h"
#include "jit/base/text.h"

namespace jitkern::cli {
namespace {

bool IsDigit(unsigned char c) { return std::isdigit(c) != 0; }

// Whether a comma outside brackets may separate thousands, as in "1,536".
bool MayGroupThousands(std::string_view text) {
  if (text.find_first_of("[(") != std::string_view::npos) return false;
  for (size_t comma = 1; comma < text.size(); ++comma) {
    if (text[comma] != ',' || !IsDigit(text[comma - 1])) continue;
    const std::string_view rest = text.substr(comma + 1);
    if (std::ranges::find_if_not(rest, IsDigit) - rest.begin() == 3)
      return true;
  }
  return false;
}

[[noreturn]] void FailThousands(std::string_view text) {
  Fail({"the shape \"", text,
        "\" is ambiguous: write numbers without separators, and x between "
        "sizes, as in 16x1024"});
}

}  // namespace

std::vector<Size> ParseSizes(std::string_view text) {
  const std::string lower = Lowercase(text);
  // Where something else separates the sizes, such a comma is in a number.
  if (MayGroupThousands(Trim(lower)) &&
      Trim(lower).find_first_of(" x×*=") != std::string_view::npos) {
    FailThousands(text);
  }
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
      Fail({"the shape \"", text,
            "\" is not sizes from 0 to 2^31 - 1, such as 128x384 or n=57"});
    }
    // A leading zero gives away the second half of "1,024" or "1 024".
    if (sizes.size() > 1 && size.name.empty() && rest[0] == '0' &&
        end - rest.data() > 1) {
      FailThousands(text);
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
  if (MayGroupThousands(text) && given.size() != sizes.size()) {
    FailThousands(text);
  }
  const auto refuse = [&] {
    Fail({KernelName(entry.type), ": the shape \"", text,
          "\" does not fit its sizes, which are by default ", entry.sample});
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
        Fail({"the shape \"", text, "\" is past the limit of 2^31 - 1"});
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

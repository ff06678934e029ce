#include "helper/catalog/name.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <string>
#include <vector>

#include "jit/base/status.h"

namespace jitkern::catalog {
namespace {

std::string DigitsOf(const Name& name) {
  std::string digits(name.text());
  std::erase_if(digits, [](char c) { return c < '0' || c > '9'; });
  return digits;
}

}  // namespace

int EditDistance(const Name& from, const Name& to) {
  const std::string_view a = from.text();
  const std::string_view b = to.text();
  // row[j] is the distance from the first i letters of a to the first j of b.
  // `last` and `before_last` are the rows of i - 1 and i - 2.
  std::array<int, Name::kMaxLength + 1> row;
  std::iota(row.begin(), row.end(), 0);
  auto last = row;
  for (size_t i = 1; i <= a.size(); ++i) {
    const auto before_last = last;
    last = row;
    ++row[0];
    for (size_t j = 1; j <= b.size(); ++j) {
      const int changed = last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({changed, last[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before_last[j - 2] + 1);
      }
    }
  }
  return row[b.size()];
}

std::string SuggestName(std::string_view spelling,
                        std::span<const std::string_view> names) {
  constexpr int kLettersPerMistake = 4;
  const Name typed(spelling);
  if (typed.text().empty()) return {};
  int least = static_cast<int>(typed.text().size()) / kLettersPerMistake;
  std::vector<std::string_view> nearest;
  for (const std::string_view name : names) {
    const int distance = EditDistance(typed, Name(name));
    if (distance < least) nearest.clear();
    least = std::min(least, distance);
    const auto is_same = [name](auto other) {
      return Name(other) == Name(name);
    };
    if (distance == least && std::ranges::none_of(nearest, is_same)) {
      nearest.push_back(name);
    }
  }
  std::string guesses;
  for (const std::string_view name : nearest) {
    // Another first letter or digit makes another function: atanh, relu6, selu.
    const Name guess(name);
    if (!guess.text().starts_with(typed.text()[0]) ||
        DigitsOf(guess) != DigitsOf(typed)) {
      return {};
    }
    AddToList(guesses, name, " or ");
  }
  return guesses;
}

void FailUnknown(const char* what, std::string_view spelling,
                 std::span<const std::string_view> names) {
  const std::string guess = SuggestName(spelling, names);
  throw CodedError(
      StatusCode::kNotFound,
      Concat("no ", what, " is named ", Quoted(spelling),
             guess.empty() ? "" : Concat("; did you mean ", guess, "?")));
}

}  // namespace jitkern::catalog

#include "helper/catalog/name.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "jit/error.h"

namespace jitkern::catalog {

int EditDistance(const Name& from, const Name& to) {
  const std::string_view target = to.text();
  std::array<int, Name::kLongest + 1> row;
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from.text()) {
    int diagonal = row[0]++;
    for (size_t i = 0; i < target.size(); ++i) {
      const int changed = diagonal + (letter == target[i] ? 0 : 1);
      diagonal = std::exchange(row[i + 1],
                               std::min({changed, row[i] + 1, row[i + 1] + 1}));
    }
  }
  return row[target.size()];
}

std::string Quoted(std::string_view text) {
  return Concat("\"", text.substr(0, Name::kLongest),
                text.size() > Name::kLongest ? "...\"" : "\"");
}

void AddToList(std::string& list, std::string_view item) {
  if (!list.empty()) list += ", ";
  list += item;
}

}  // namespace jitkern::catalog

#include "helper/catalog/name.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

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

}  // namespace jitkern::catalog

#include "ops/gemm/large_pairs.h"

#include <algorithm>
#include <cstdlib>

#include "jit/quant/formats.h"
#include "ops/gemm/panels.h"

namespace jitkern::internal {
namespace {

// Costs are in instructions. These two are for each kTestedRows rows.
constexpr int64_t kLargePairCost = 16;
constexpr int64_t kTransposedCodeCost = 4;

bool IsLarge(const int8_t* weights) {
  return std::abs(weights[0] + weights[1]) > kLargestSafePair;
}

bool HasLargePair(const int8_t* line) {
  int16_t count = 0;
  for (int i = 0; i < kLineBytes; i += 2) count += IsLarge(line + i) ? 1 : 0;
  return count != 0;
}

// Padding is left out, as it meets only codes of 0.
void AddLargePairs(const Panels& panels, int64_t first_column,
                   std::vector<LargePair>& pairs) {
  const QuantShape shape = ShapeOf(kSignedLayout, panels.k);
  const int64_t width = std::min<int64_t>(kPanelWidth, panels.n - first_column);
  const auto* line =
      reinterpret_cast<const int8_t*>(panels.PanelOf(first_column));
  for (int64_t first = 0, group_end = shape.group; first < panels.k;
       first += kQuad, line += kLineBytes) {
    if (first == group_end) {
      line += Bytes(kSignedLayout.of_group);
      group_end += shape.group;
    }
    if (!HasLargePair(line)) continue;
    for (int at = 0; at < width * kQuad; at += 2) {
      const int64_t place = first + at % kQuad;
      if (place + 1 >= panels.k || !IsLarge(line + at)) continue;
      pairs.push_back({static_cast<uint16_t>(place / 2),
                       static_cast<uint16_t>(at / kQuad),
                       {line[at], line[at + 1]}});
    }
  }
}

}  // namespace

LargePairList ListLargePairs(const Panels& panels, const Target& target) {
  // Pairs save each row an instruction for each vector of weights.
  const int64_t gain = panels.n * panels.k / VectorBytes(target.isa);
  LargePairList list;
  int64_t cost = 0;
  list.starts.push_back(0);
  for (int64_t column = 0; column < panels.n; column += kPanelWidth) {
    AddLargePairs(panels, column, list.pairs);
    list.starts.push_back(std::ssize(list.pairs));
    if (list.pairs.empty()) continue;
    cost = kLargePairCost * std::ssize(list.pairs) +
           kTransposedCodeCost * panels.k;
    if (panels.k > kMaxTestedDepth || cost >= kTestedRows * gain) return {};
  }
  if (list.pairs.empty()) return {.least_rows = 0, .pairs = {}, .starts = {}};
  list.pairs.shrink_to_fit();
  // At worst, one row is tested on its own.
  list.least_rows =
      CeilDiv((kTestedRows - 1) * cost, kTestedRows * gain - cost);
  return list;
}

}  // namespace jitkern::internal

#include "ops/conv/winograd_range.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "jit/conv/winograd.h"

namespace jitkern::internal {
namespace {

// A large tile's magnitudes sum to at most so many times those of each of its
// windows. In an even image they sum to 4 times.
constexpr float kMaxSpread = 16;

// No transform multiplies by as much as 2^7, nor all three by 2^20. With these
// limits an input is below 2^120, and a sum of products below 2^100.
constexpr float kLeastImportance = 0x1p-40F;
constexpr float kMaxMagnitude = 0x1p80F;

// A filter ignores a channel whose importance for it is so much less than for
// some other filter.
constexpr float kIgnored = 0x1p-16F;

using Lanes = std::array<float, kPanelWidth>;

// The largest magnitude in each column of a panel, or NaN.
Lanes LargestOfRows(const float* first, int64_t rows, int64_t step) {
  Lanes largest = {};
  Lanes flaws = {};  // NaN after an element that is not finite
  for (int64_t row = 0; row < rows; ++row, first += step) {
#pragma GCC unroll 4
    for (int i = 0; i < kPanelWidth; ++i) {
      const float magnitude = std::abs(first[i]);
      largest[i] = magnitude > largest[i] ? magnitude : largest[i];
      flaws[i] += magnitude * 0;
    }
  }
  for (int i = 0; i < kPanelWidth; ++i) largest[i] += flaws[i];
  return largest;
}

bool AreWhole(const Panels& weights) {
  const auto is_whole = [](float x) { return x == std::trunc(x); };
  for (int64_t column = 0; column < weights.n; column += kPanelWidth) {
    const auto* panel = reinterpret_cast<const float*>(weights.PanelOf(column));
    if (!std::all_of(panel, panel + weights.k * kPanelWidth, is_whole))
      return false;
  }
  return true;
}

}  // namespace

std::optional<WinogradRange> RangeOf(const Panels& weights) {
  constexpr int kTaps = kWinogradTaps * kWinogradTaps;
  const int64_t channels = weights.k / kTaps;
  WinogradRange range = {std::vector(channels, kLeastImportance),
                         kMaxMagnitude};
  std::vector<float> least_importance(channels, 1);
  for (int64_t column = 0; column < weights.n; column += kPanelWidth) {
    const auto* panel = reinterpret_cast<const float*>(weights.PanelOf(column));
    Lanes scales = LargestOfRows(panel, weights.k, kPanelWidth);
    Lanes absent = {};  // 1 for a filter of zeros, which ignores nothing
    for (int i = 0; i < kPanelWidth; ++i) absent[i] = scales[i] < FLT_MIN;
    for (float& largest : scales) {
      if (!(largest < kMaxMagnitude)) return std::nullopt;
      if (largest > 1)
        range.limit = std::min(range.limit, kMaxMagnitude / largest);
      largest = 1 / std::max(largest, FLT_MIN);
    }
    for (int64_t channel = 0; channel < channels; ++channel) {
      const Lanes own = LargestOfRows(panel + channel * kPanelWidth, kTaps,
                                      channels * kPanelWidth);
      float most = range.importance[channel];
      float least = least_importance[channel];
      for (int i = 0; i < kPanelWidth; ++i) {
        most = std::max(most, own[i] * scales[i]);
        least = std::min(least, own[i] * scales[i] + absent[i]);
      }
      range.importance[channel] = most;
      least_importance[channel] = least;
    }
  }
  range.needs_small_tile = AreWhole(weights);
  for (int64_t channel = 0; channel < channels; ++channel) {
    const float most = range.importance[channel];
    range.needs_small_tile |=
        most > kLeastImportance && least_importance[channel] < kIgnored * most;
  }
  return range;
}

void TestTiles(const WinogradRange& range, int tile, const float* magnitudes,
               ImageSize outputs, bool* in_range) {
  const int span = TileSpan(tile);
  const int64_t tiles = CeilDiv(outputs.width, tile);
  const int64_t width = (tiles - 1) * tile + span;
  // Down each column: the sum, and the least sum of a window's rows.
  float totals[kMagnitudeStep];
  float least[kMagnitudeStep];
  std::copy_n(magnitudes, width, totals);
  for (int row = 1; row < span; ++row) {
    for (int64_t i = 0; i < width; ++i)
      totals[i] += magnitudes[row * kMagnitudeStep + i];
  }
  // Each output of a small tile is computed from its own window alone.
  const bool spreads = tile == kLargeTile;
  std::fill_n(least, width, INFINITY);
  for (int64_t row = 0; spreads && row < outputs.height; ++row) {
    const float* top = magnitudes + row * kMagnitudeStep;
    for (int64_t i = 0; i < width; ++i) {
      const float sum =
          top[i] + top[kMagnitudeStep + i] + top[2 * kMagnitudeStep + i];
      least[i] = sum < least[i] ? sum : least[i];
    }
  }
  for (int64_t first = 0; first < outputs.width; first += tile) {
    float total = 0;
    for (int i = 0; i < span; ++i) total += totals[first + i];
    float limit = range.limit;
    const int64_t end = std::min(first + tile, outputs.width);
    for (int64_t i = first; spreads && i < end; ++i) {
      limit = std::min(limit,
                       kMaxSpread * (least[i] + least[i + 1] + least[i + 2]));
    }
    *in_range++ = total <= limit;
  }
}

}  // namespace jitkern::internal

// Decides which weights and which tiles Winograd's method may take.
//
// Its transforms add up inputs before they are multiplied. So they may overflow
// where no product does, they turn an infinity into a NaN, and a large tile
// spreads the rounding error of each input over all of its outputs.
#ifndef JITKERN_OPS_CONV_WINOGRAD_RANGE_H_
#define JITKERN_OPS_CONV_WINOGRAD_RANGE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "jitkern/conv.h"
#include "ops/gemm/panels.h"

namespace jitkern::internal {

// The magnitude of a pixel is the sum of |x| * importance over its channels.
struct WinogradRange {
  // For each input channel, the most that a filter's weight for it is of that
  // filter's largest.
  std::vector<float> importance;
  // Nothing overflows in a tile whose magnitudes sum to less.
  float limit;
  // A loud channel that a filter ignores could hide an outlier in its own from
  // the test of a large tile. And only the small tile counts exactly, where all
  // the weights are whole numbers.
  bool needs_small_tile = false;
};

// From the direct method's weights. Nothing if one is huge or not finite.
std::optional<WinogradRange> RangeOf(const Panels& weights);

// Tells for each of some neighbouring tiles whether it is in range. They have
// so many `outputs` in the image, and `magnitudes` are those of all their
// inputs.
void TestTiles(const WinogradRange& range, int tile, const float* magnitudes,
               ImageSize outputs, bool* in_range);

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_WINOGRAD_RANGE_H_

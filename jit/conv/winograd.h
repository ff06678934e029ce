// The generated steps of Winograd's method, around its products.
//
// A tile is a square of outputs. Its inputs, two more each way, are transformed
// into as many points. For each point, a matrix of tiles by channels is
// multiplied by that point's weights.
#ifndef JITKERN_JIT_CONV_WINOGRAD_H_
#define JITKERN_JIT_CONV_WINOGRAD_H_

#include <cstdint>

#include "jit/base/bounds.h"

namespace jitkern {

constexpr int kSmallTile = 2;
constexpr int kLargeTile = 4;
constexpr int kWinogradTaps = 3;  // each way

constexpr int TileSpan(int tile) { return tile + kWinogradTaps - 1; }
constexpr int TilePoints(int tile) { return TileSpan(tile) * TileSpan(tile); }

// The most neighbouring tiles that a step takes at a time.
constexpr int kMaxTileRun = 16;
// From one row of their magnitudes to the next.
constexpr int64_t kMagnitudeStep = TileSpan(kMaxTileRun * kLargeTile);

// Pixels are NHWC, and steps are in floats.
struct WinogradShape {
  int tile;  // outputs each way
  int64_t channels;
  int64_t out_channels;
  int64_t sheet;       // the output channels that one call computes
  int64_t tile_step;   // from one row of a point's matrix to the next
  int64_t point_step;  // from one matrix to the next
  Bounds bounds;
};

enum class WinogradStep {
  // From a panel of the direct method's weights in the first of the `rows`, to
  // that panel of each point in the `matrix` of its sheet.
  kWeights,
  // From `count` pixels in each of a tile's `rows` of inputs, to a `matrix` of
  // their sums of |x| * `per_channel`.
  kMagnitudes,
  // From the `rows` of inputs of `count` neighbouring tiles, to their rows of
  // each point's `matrix`.
  kInputs,
  // From there to their `rows` of outputs, with the bias `per_channel` and the
  // bounds.
  kOutputs,
};
constexpr int kWinogradSteps = 4;

struct WinogradArgs {
  // Of rows that are `step` apart.
  void SetRows(const float* first, int64_t step, int row_count) {
    for (int i = 0; i < row_count; ++i) rows[i] = first + i * step;
  }

  const float* matrix = nullptr;
  int64_t count = 0;
  int64_t pixel_step = 0;
  const float* per_channel = nullptr;
  const float* rows[TileSpan(kLargeTile)] = {};
};

}  // namespace jitkern

#endif  // JITKERN_JIT_CONV_WINOGRAD_H_

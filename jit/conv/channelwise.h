// Windows in which each channel stands alone: depthwise convolutions and
// pooling. This is the unit of work that the generated, intrinsic and reference
// code offer.
#ifndef JITKERN_JIT_CONV_CHANNELWISE_H_
#define JITKERN_JIT_CONV_CHANNELWISE_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "jit/base/bounds.h"

namespace jitkern {

enum class WindowOp {
  kWeightedSum,  // the bias, then one chain of FMAs through the taps
  kMax,          // NaN if any tap is
  kAverage,      // the sum of each row of taps, their sum, and a division
};

// Of NHWC pixels. Steps are in floats.
struct WindowShape {
  WindowOp op;
  int64_t channels;
  int64_t height;  // in taps
  int64_t width;
  int64_t pixel_step;  // from one window to the next
  int64_t tap_step;    // from one tap of a row to the next
  // Of a weighted sum.
  int64_t weight_step = 0;  // from one tap to the next
  Bounds bounds = {};
};

// The rows or the columns of a window that are not padding.
struct TapRange {
  int64_t begin;
  int64_t end;
};

// Some neighbouring outputs.
struct WindowRow {
  int64_t pixels;
  // For code that is compiled ahead of time. x is at the first of these taps.
  TapRange down = {};
  TapRange across = {};
  const float* x = nullptr;
  int64_t row_step = 0;
  const float* weights = nullptr;  // for each tap, and then the bias
  const float* counts = nullptr;   // what each average divides by
  float* y = nullptr;
};

// Generated code takes neighbours in groups, which share their loads.
constexpr int kWindowGroup = 8;
// Larger windows gain little from being written out.
constexpr int kMaxWindowTaps = 81;

// Where the taps of `group` neighbours lie in a row: each place once, in order.
inline std::vector<int64_t> TapOffsets(const WindowShape& shape, int group) {
  std::vector<int64_t> offsets;
  for (int64_t i = 0; i < group * shape.width; ++i) {
    const int64_t offset =
        i % group * shape.pixel_step + i / group * shape.tap_step;
    const auto at = std::ranges::lower_bound(offsets, offset);
    if (at == offsets.end() || *at != offset) offsets.insert(at, offset);
  }
  return offsets;
}

// The argument of generated code. Inside the image, it takes `count` groups,
// with an x for each row of taps and one y. At an edge it takes one group, with
// an x for each of each row's TapOffsets(), and a y for each pixel; those are
// written in order.
struct WindowGroups {
  int64_t count;
  const float* weights;
  const float* counts;
  float* y[kWindowGroup];
  const float* x[kWindowGroup * kMaxWindowTaps];
};

using WindowKernel = void (*)(const WindowShape&, const WindowRow&);

}  // namespace jitkern

#endif  // JITKERN_JIT_CONV_CHANNELWISE_H_

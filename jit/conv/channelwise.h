// Windows in which each channel stands alone: depthwise convolutions and
// pooling. This is the unit of work that the generated, intrinsic and reference
// code offer.
#ifndef JITKERN_JIT_CONV_CHANNELWISE_H_
#define JITKERN_JIT_CONV_CHANNELWISE_H_

#include <cstdint>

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
  Bounds bounds = {};  // of a weighted sum
};

// Generated code has a pointer for each row of taps.
constexpr int kMaxWindowRows = 9;

// Some neighbouring outputs.
struct WindowRow {
  int64_t pixels;
  const float* x[kMaxWindowRows] = {};  // compiled code reads only the first
  int64_t row_step = 0;
  const float* weights = nullptr;  // [taps + 1][channels], with the bias last
  const float* counts = nullptr;   // what each average divides by
  float* y = nullptr;
};

using WindowKernel = void (*)(const WindowShape&, const WindowRow&);

}  // namespace jitkern

#endif  // JITKERN_JIT_CONV_CHANNELWISE_H_

// Windows over NCHW planes, with neighbouring pixels along the lanes. Steps are
// in floats.
#ifndef JITKERN_JIT_CONV_PLANES_H_
#define JITKERN_JIT_CONV_PLANES_H_

#include <cstdint>

#include "jit/base/arithmetic.h"
#include "jit/base/bounds.h"
#include "jit/conv/channelwise.h"
#include "jitkern/conv.h"

namespace jitkern {

// The most floats in a vector. An input row may be read up to so many.
constexpr int kPlaneLanes = 16;

struct PlaneSteps {
  int64_t channel;
  int64_t row;
};

// Copies every `stride`-th float of each row, `columns` in all.
struct PlaneCopy {
  const float* from;
  float* to;
  PlaneSteps from_steps;
  PlaneSteps to_steps;
  int64_t channels;
  int64_t rows;
  int64_t columns;
  int64_t stride;
};

// The maximum or the sum of the rows that each of `rows` windows has in a
// plane. The results are FoldedFloats(columns) apart.
struct PlaneFold {
  WindowOp op;
  const float* from;  // in the plane's first row
  float* to;
  ImageSize image;
  Window window;
  int64_t top;  // the first window's first row, which may be padding
  int64_t rows;
  int64_t columns;
};

static constexpr int64_t FoldedFloats(int64_t columns) {
  return RoundUp(columns, kPlaneLanes);
}

// The output at (row, column) takes x[row * row_step + column + input], and for
// channel c weights[weight + c].
struct PlaneTap {
  int32_t input;
  int32_t weight = 0;
};

struct PlaneWindows {
  WindowOp op = WindowOp::kWeightedSum;
  const float* x = nullptr;
  int64_t row_step = 0;
  const PlaneTap* taps = nullptr;
  int64_t depth = 0;  // the number of taps
  int64_t rows = 0;
  int64_t columns = 0;
  float* y = nullptr;
  PlaneSteps y_steps = {};
  // Of a weighted sum.
  int64_t channels = 1;
  const float* weights = nullptr;
  const float* bias = nullptr;
  Bounds bounds = {};
  // An average divides by the product of its row's count and its column's.
  const float* row_counts = nullptr;
  const float* column_counts = nullptr;
};

struct PlaneKernels {
  int lanes;
  void (*copy)(const PlaneCopy&);
  void (*fold)(const PlaneFold&);
  void (*run)(const PlaneWindows&);
};

}  // namespace jitkern

#endif  // JITKERN_JIT_CONV_PLANES_H_

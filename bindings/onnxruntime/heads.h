// The two shapes in which ONNX's operators take the heads of attention.
#ifndef JITKERN_BINDINGS_ONNXRUNTIME_HEADS_H_
#define JITKERN_BINDINGS_ONNXRUNTIME_HEADS_H_

#include <cstdint>

#include "ort.h"
#include "value.h"

namespace jitkern::onnx {

// [batch, heads, tokens, size], also from [batch, tokens, heads * size].
inline Value Heads(Value x, int64_t heads) {
  if (x.rank() == 4) return x;
  Require(heads > 0, "it gives no number of heads");
  return Along("transpose", Reshape(x, {0, 0, heads, -1}), {0, 2, 1, 3});
}

// The reverse, if `given` has three axes.
inline Value WithRankOf(Value given, Value heads) {
  return given.rank() == 4
             ? heads
             : Reshape(Along("transpose", heads, {0, 2, 1, 3}), {0, 0, -1});
}

}  // namespace jitkern::onnx

#endif  // JITKERN_BINDINGS_ONNXRUNTIME_HEADS_H_

// Where a program's values are, in one call.
#ifndef JITKERN_GRAPH_RUN_FRAME_H_
#define JITKERN_GRAPH_RUN_FRAME_H_

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include "graph/model/index.h"
#include "graph/model/sizes.h"
#include "jitkern/catalog.h"
#include "jitkern/executor.h"

namespace jitkern::graph {

struct Location {
  // kScratch is a few rows that belong to one task of a fused kernel.
  enum Kind : uint8_t { kInput, kOutput, kConstant, kWorkspace, kScratch };

  Kind kind = kWorkspace;
  int index = kNowhere;
  // Set where a kernel keeps a temporary in an output while it still reads
  // inputs: the workspace buffer to use instead if outputs overwrite inputs.
  int in_place_buffer = kNowhere;
  const void* constant = nullptr;
};

// A value in memory. Its shape, strides and offset are sizes, in elements.
struct Placed {
  Location location;
  DType dtype = DType::kF32;
  Shape shape = {};
  Shape strides = {};
  int64_t offset = 0;
};

// Whether a call leaves out the rows that it finds no output to depend on.
struct Skipping {
  bool is_allowed;
  // A stage has found that they may matter after all. The call starts again.
  bool has_failed = false;
  // The least by which a mask holds a key that was left out below a peak.
  float least_gap = INFINITY;
};

struct Frame {
  // Of those from `first` on. Counted ones get their bounds at the start of a
  // call, and else stay.
  void Evaluate(size_t first) const {
    for (size_t i = first; i < formulas.size(); ++i) {
      if (first > 0 && formulas[i].kind == Expression::kCounted) continue;
      expressions[i] =
          formulas[i].Evaluate([this](int64_t size) { return Size(size); });
    }
  }

  int64_t Size(int64_t size) const {
    if (!IsSymbol(size)) return size;
    if (IsExpression(size)) return expressions[ExpressionIndex(size)];
    const auto [input, axis] = InputAxis::Of(size);
    return inputs[input].shape()[axis];
  }

  Shape Sizes(Shape shape) const {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      shape[axis] = Size(shape[axis]);
    }
    return shape;
  }

  void* Address(const Location& location) const {
    if (in_place && location.in_place_buffer != kNowhere) {
      return buffers[location.in_place_buffer];
    }
    switch (location.kind) {
      case Location::kInput:
        return const_cast<void*>(inputs[location.index].data());
      case Location::kOutput:
        return outputs[location.index].data();
      case Location::kConstant:
        return const_cast<void*>(location.constant);
      case Location::kScratch:  // only the task knows
        return nullptr;
      case Location::kWorkspace:
        break;
    }
    return buffers[location.index];
  }

  // Of the element so many after its first. An empty value may be at null.
  template <class T = void>
  T* Address(const Placed& value, int64_t elements = 0) const {
    const uint64_t offset = Size(value.offset) + elements;
    return reinterpret_cast<T*>(
        reinterpret_cast<uintptr_t>(Address(value.location)) +
        offset * ElementBytes(value.dtype));
  }

  // The offset of the `index`th point, in row-major order, of its first `axes`.
  int64_t OffsetOf(const Placed& value, int axes, int64_t index) const {
    int64_t offset = 0;
    while (index > 0 && axes-- > 0) {
      const int64_t size = Size(value.shape[axes]);
      offset += index % size * Size(value.strides[axes]);
      index /= size;
    }
    return offset;
  }

  Span<ConstTensor> inputs;
  std::span<const Expression> formulas;
  int64_t* expressions;  // room for the value of each
  Span<Tensor> outputs = {};
  bool in_place = false;  // whether some output is also an input
  void** buffers = nullptr;
  int* choices = nullptr;  // of each switch; kNowhere until it is made
  Skipping* skipping = nullptr;
  std::span<std::byte> scratch = {};  // for the current stage
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_FRAME_H_

// Where a program's values are, in one call.
#ifndef JITKERN_GRAPH_RUN_FRAME_H_
#define JITKERN_GRAPH_RUN_FRAME_H_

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

struct PlacedTensor {
  Location location;
  TensorType type;  // with symbols
};

struct Frame {
  int64_t Size(int64_t size) const {
    if (!IsSymbol(size)) return size;
    const Symbol symbol = Symbol::Of(size);
    const int64_t length = inputs[symbol.input].shape()[symbol.axis];
    return symbol.is_derived() ? (length - symbol.offset) / symbol.divisor
                               : length;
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

  Span<ConstTensor> inputs;
  Span<Tensor> outputs = {};
  bool in_place = false;  // whether some output is also an input
  void** buffers = nullptr;
  std::span<std::byte> scratch = {};  // which the tasks of a kernel divide
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_FRAME_H_

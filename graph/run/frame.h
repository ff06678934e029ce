// Where a program's values are, in one call.
#ifndef JITKERN_GRAPH_RUN_FRAME_H_
#define JITKERN_GRAPH_RUN_FRAME_H_

#include <cstddef>
#include <cstdint>

#include "graph/model/node.h"
#include "graph/model/sizes.h"
#include "jitkern/executor.h"

namespace jitkern::graph {

struct Location {
  // A bin is a part of the workspace, which values take turns in.
  enum Kind : uint8_t { kInput, kOutput, kConstant, kBin };

  Kind kind = kBin;
  int index = kNowhere;
  // Set where a kernel uses an output as scratch while it still needs inputs:
  // the bin to take instead in a call whose outputs overwrite inputs.
  int spare_bin = kNowhere;
  const void* constant = nullptr;
};

struct Frame {
  int64_t Size(int64_t size) const {
    return IsSymbol(size) ? inputs[InputOf(size)].shape()[AxisOf(size)] : size;
  }

  Shape Sizes(Shape shape) const {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      shape[axis] = Size(shape[axis]);
    }
    return shape;
  }

  void* Address(const Location& location) const {
    if (in_place && location.spare_bin != kNowhere) {
      return bins[location.spare_bin];
    }
    switch (location.kind) {
      case Location::kInput:
        return const_cast<void*>(inputs[location.index].data());
      case Location::kOutput:
        return outputs[location.index].data();
      case Location::kConstant:
        return const_cast<void*>(location.constant);
      case Location::kBin:
        break;
    }
    return bins[location.index];
  }

  Span<ConstTensor> inputs;
  Span<Tensor> outputs = {};
  bool in_place = false;  // whether some output is also an input
  void** bins = nullptr;
  void* scratch = nullptr;  // for a large interpreted kernel
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_FRAME_H_

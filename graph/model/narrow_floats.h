// f16 and bf16 are computed in float. A result of such a dtype is a float node
// behind a *deferred* cast, which later operators look through. So it is
// rounded only for an output or an explicit cast, wherever stages end.
#ifndef JITKERN_GRAPH_MODEL_NARROW_FLOATS_H_
#define JITKERN_GRAPH_MODEL_NARROW_FLOATS_H_

#include <optional>

#include "graph/model/model.h"

namespace jitkern::graph {

constexpr bool IsNarrowFloat(DType dtype) {
  return dtype == DType::kF16 || dtype == DType::kBF16;
}

constexpr bool IsF32OrNarrow(DType dtype) {
  return dtype == DType::kF32 || IsNarrowFloat(dtype);
}

// The float value behind a deferred cast, or behind a view of one.
std::optional<int> Unrounded(Model& model, int node);

// A narrow float as f32, unrounded if it can be. Any other node as it is.
int Widened(Model& model, int node);

// An f32 node as a value of `dtype`, if that is a narrow float.
int Narrowed(Model& model, int node, DType dtype);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_NARROW_FLOATS_H_

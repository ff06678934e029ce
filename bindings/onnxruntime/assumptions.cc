#include "assumptions.h"

namespace jitkern::onnx {

Assumptions AsDeclared(int guessed_rank) {
  return [guessed_rank](const Edge& edge) -> AssumedShape {
    if (edge.shape) return {*edge.shape, edge.size_names};
    return {std::vector<int64_t>(guessed_rank, kDynamic),
            std::vector<std::string>(guessed_rank)};
  };
}

Assumptions LikeCall(const CallShapes& shapes) {
  return [&shapes](const Edge& edge) {
    AssumedShape assumed = AsInCall(shapes)(edge);
    const bool has_rank =
        edge.shape && edge.shape->rank() == assumed.sizes.rank();
    for (int axis = 0; axis < assumed.sizes.rank(); ++axis) {
      const int64_t size = assumed.sizes[axis];
      if (size <= 1 || (has_rank && (*edge.shape)[axis] == size)) continue;
      assumed.sizes[axis] = kDynamic;
      if (has_rank && !edge.size_names[axis].empty()) {
        assumed.names[axis] =
            edge.size_names[axis] + " = " + std::to_string(size);
      }
    }
    return assumed;
  };
}

Assumptions AsInCall(const CallShapes& shapes) {
  return [&shapes](const Edge& edge) -> AssumedShape {
    const Shape& shape = shapes.at(&edge);
    return {shape, std::vector<std::string>(shape.rank())};
  };
}

}  // namespace jitkern::onnx

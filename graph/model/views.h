// Reshapes, transposes, slices and expansions, which copy nothing. Each takes
// checked arguments, and gives a view of a node that is not itself one.
#ifndef JITKERN_GRAPH_MODEL_VIEWS_H_
#define JITKERN_GRAPH_MODEL_VIEWS_H_

#include <cstdint>
#include <optional>
#include <span>

#include "graph/model/model.h"

namespace jitkern::graph {

// Where a value's elements are in the memory of `base`. All are sizes, counted
// in elements. An axis of size 1 has stride 0.
struct Strided {
  bool operator==(const Strided&) const = default;

  int base;
  Shape shape;
  Shape strides;
  int64_t offset = 0;
};

Strided StridedOf(std::span<const Node> nodes, Sizes& sizes, int node);
inline Strided StridedOf(Model& model, int node) {
  return StridedOf(model.nodes(), model.sizes(), node);
}
// With the rank of `domain`, to which it is known to broadcast.
Strided Broadcast(Sizes& sizes, const Strided& value, const Shape& domain);
Strided WithAxesSwapped(Strided value, int a, int b);
int AddView(Model& model, Strided view);

// Whether it is row-major without gaps, from any offset.
bool IsDense(Sizes& sizes, const Strided& value);
// The same, in memory of its own.
int Copy(Model& model, int node);
// The node itself if it is dense, and else a copy.
int Dense(Model& model, int node);

// Axis i of the result is axis order[i] of `node`.
int Transpose(Model& model, int node, const Shape& order);
int SwapAxes(Model& model, int node, int a, int b);
// With the last two axes swapped.
int Flipped(Model& model, int matrices);
Shape Permuted(const Shape& shape, const Shape& order);
Shape Inverse(const Shape& order);
// Moves axis 1 to the end.
Shape ChannelsLastOrder(int rank);
// For a view that holds each element of its base once: the order that makes it
// dense.
std::optional<Shape> DenseOrder(Model& model, int node);

// Nothing if it would need a copy. The elements must be as many.
std::optional<int> ReshapeInPlace(Model& model, int node, const Shape& shape);
int Reshape(Model& model, int node, const Shape& shape);
// With leading axes of size 1, up to `rank`.
int WithRank(Model& model, int node, int rank);
int Expand(Model& model, int node, const Shape& shape);
int Slice(Model& model, int node, int axis, int64_t start, int64_t count,
          int64_t step = 1);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_VIEWS_H_

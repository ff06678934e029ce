#include "graph/model/views.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "graph/model/narrow_floats.h"

namespace jitkern::graph {

Strided StridedOf(std::span<const Node> nodes, Sizes& sizes, int node) {
  const Node& value = nodes[node];
  const Shape shape = sizes.Resolve(value.shape);
  if (value.op != Opcode::kView)
    return {node, shape, sizes.DenseStrides(shape)};
  Shape strides = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    strides[axis] = shape[axis] == 1 ? 0 : sizes.Resolve(value.list[axis]);
  }
  return {value.inputs[0], shape, strides, sizes.Resolve(value.list.back())};
}

Strided Broadcast(Sizes& sizes, const Strided& value, const Shape& domain) {
  Shape strides = domain;
  for (int i = 0; i < domain.rank(); ++i) {
    strides[domain.rank() - 1 - i] = sizes.BroadcastStride(
        FromEnd(value.shape, i), FromEnd(domain, i), FromEnd(value.strides, i));
  }
  return {value.base, domain, strides, value.offset};
}

Strided WithAxesSwapped(Strided value, int a, int b) {
  std::swap(value.shape[a], value.shape[b]);
  std::swap(value.strides[a], value.strides[b]);
  return value;
}

bool IsDense(Sizes& sizes, const Strided& value) {
  return value.strides == sizes.DenseStrides(value.shape);
}

int AddView(Model& model, Strided view) {
  view.shape = model.sizes().Resolve(view.shape);
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    if (view.shape[axis] == 1) view.strides[axis] = 0;
  }
  if (view.offset == 0 && view.shape == model.ShapeOf(view.base) &&
      IsDense(model.sizes(), view)) {
    return view.base;
  }
  std::vector<int64_t> list(view.strides.begin(), view.strides.end());
  list.push_back(view.offset);
  return model.Add({.op = Opcode::kView,
                    .inputs = {view.base},
                    .list = std::move(list),
                    .dtype = model[view.base].dtype,
                    .shape = view.shape});
}

int Copy(Model& model, int node) {
  if (const std::optional<int> wide = Unrounded(model, node)) {
    const DType dtype = model[node].dtype;
    return Narrowed(model, Copy(model, *wide), dtype);
  }
  return model.Add(CastNode(node, model[node].dtype, model[node].shape));
}

int Dense(Model& model, int node) {
  const bool dense = model[node].op != Opcode::kView ||
                     IsDense(model.sizes(), StridedOf(model, node));
  return dense ? node : Copy(model, node);
}

int Transpose(Model& model, int node, const Shape& order) {
  if (std::ranges::is_sorted(order)) return node;
  const auto [base, shape, strides, offset] = StridedOf(model, node);
  return AddView(
      model, {base, Permuted(shape, order), Permuted(strides, order), offset});
}

int SwapAxes(Model& model, int node, int a, int b) {
  return AddView(model, WithAxesSwapped(StridedOf(model, node), a, b));
}

int Flipped(Model& model, int matrices) {
  const int last = model[matrices].shape.rank() - 1;
  return SwapAxes(model, matrices, last - 1, last);
}

Shape Permuted(const Shape& shape, const Shape& order) {
  Shape permuted = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    permuted[axis] = shape[static_cast<int>(order[axis])];
  }
  return permuted;
}

Shape Inverse(const Shape& order) {
  Shape inverse = order;
  for (int axis = 0; axis < order.rank(); ++axis) {
    inverse[static_cast<int>(order[axis])] = axis;
  }
  return inverse;
}

Shape ChannelsLastOrder(int rank) {
  std::vector<int64_t> order(rank);
  std::iota(order.begin() + 1, order.end(), 2);
  order.back() = 1;
  return order;
}

std::optional<Shape> DenseOrder(Model& model, int node) {
  if (model[node].op != Opcode::kView) return std::nullopt;
  Sizes& sizes = model.sizes();
  const Strided view = StridedOf(model, node);
  const Shape base = model.ShapeOf(view.base);
  if (view.offset != 0 || sizes.Elements(view.shape) != sizes.Elements(base)) {
    return std::nullopt;
  }
  // From the innermost on. An axis of size 1 may go anywhere, and goes where
  // the base has one, if that has the same rank.
  std::vector<int64_t> left(view.shape.rank());
  std::iota(left.rbegin(), left.rend(), 0);
  Shape order = view.shape;
  int64_t stride = 1;
  for (int place = order.rank() - 1; place >= 0; --place) {
    const auto is_unit = [&](int64_t axis) {
      return view.shape[static_cast<int>(axis)] == 1;
    };
    auto next = std::ranges::find_if(left, [&](int64_t axis) {
      return !is_unit(axis) && view.strides[static_cast<int>(axis)] == stride;
    });
    const auto unit = std::ranges::find_if(left, is_unit);
    const bool wants_unit =
        base.rank() == order.rank() ? base[place] == 1 : unit == left.begin();
    if (next == left.end() || (wants_unit && unit != left.end())) next = unit;
    if (next == left.end()) return std::nullopt;
    order[place] = *next;
    stride = sizes.Product(stride, view.shape[static_cast<int>(*next)]);
    left.erase(next);
  }
  return order;
}

// Each run of axes that is without gaps must become whole axes of the result.
std::optional<int> ReshapeInPlace(Model& model, int node, const Shape& wanted) {
  Sizes& sizes = model.sizes();
  const Shape shape = sizes.Resolve(wanted);
  const Strided from = StridedOf(model, node);
  if (shape == from.shape) return node;
  Strided to = {from.base, shape, sizes.DenseStrides(shape), from.offset};
  if (IsDense(sizes, from)) return AddView(model, to);
  int axis = shape.rank() - 1;
  for (int source = from.shape.rank() - 1; source >= 0;) {
    const int64_t stride = from.strides[source];
    int64_t run = from.shape[source--];
    if (run == 1) continue;
    while (source >= 0 &&
           (from.shape[source] == 1 ||
            from.strides[source] == sizes.Product(stride, run))) {
      run = sizes.Product(run, from.shape[source--]);
    }
    for (int64_t taken = 1; taken != run; --axis) {
      if (axis < 0) return std::nullopt;
      to.strides[axis] = sizes.Product(stride, taken);
      taken = sizes.Product(taken, shape[axis]);
    }
  }
  for (; axis >= 0; --axis) {
    if (shape[axis] != 1) return std::nullopt;
  }
  return AddView(model, to);
}

int Reshape(Model& model, int node, const Shape& shape) {
  const std::optional<int> view = ReshapeInPlace(model, node, shape);
  return view ? *view : *ReshapeInPlace(model, Copy(model, node), shape);
}

int WithRank(Model& model, int node, int rank) {
  const Shape shape = model.ShapeOf(node);
  if (shape.rank() >= rank) return node;
  return Expand(model, node,
                Joined(std::vector<int64_t>(rank - shape.rank(), 1), shape));
}

int Expand(Model& model, int node, const Shape& shape) {
  return AddView(model,
                 Broadcast(model.sizes(), StridedOf(model, node), shape));
}

int Slice(Model& model, int node, int axis, int64_t start, int64_t count,
          int64_t step) {
  Sizes& sizes = model.sizes();
  Strided view = StridedOf(model, node);
  view.offset =
      sizes.Sum(view.offset, sizes.Product(start, view.strides[axis]));
  view.strides[axis] = sizes.Product(view.strides[axis], sizes.Constant(step));
  view.shape[axis] = count;
  return AddView(model, view);
}

}  // namespace jitkern::graph

#include "graph/operators/reductions.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "graph/model/fusable.h"
#include "graph/model/views.h"
#include "graph/operators/apply.h"
#include "jit/base/narrow_float.h"

namespace jitkern::graph {
namespace {

// The order that moves `axes`, which increase, behind the others.
Shape WithAxesLast(int rank, std::span<const int> axes) {
  std::vector<int64_t> order;
  for (int axis = 0; axis < rank; ++axis) {
    if (!std::ranges::binary_search(axes, axis)) order.push_back(axis);
  }
  order.insert(order.end(), axes.begin(), axes.end());
  return order;
}

int AlongAxis(const Arguments& a, KernelType type) {
  Model& model = a.model();
  const int x = a.inputs()[0];
  const int last = model[x].shape.rank() - 1;
  const int axis = a.Has("axis") ? a.Axis(a.Integer("axis"), last + 1) : last;
  if (axis == last) return AddRowFormula(model, type, {x});
  const Shape order = WithAxesLast(last + 1, {&axis, 1});
  int rows = Transpose(model, x, order);
  // One copy costs less than several passes over elements that lie apart.
  const Strided view = StridedOf(model, rows);
  if (RowLength(view.strides) != 0 && RowLength(view.strides) != 1) {
    rows = model.Add({.op = Opcode::kCopy,
                      .inputs = {rows},
                      .dtype = model[rows].dtype,
                      .shape = view.shape});
  }
  return Transpose(model, AddRowFormula(model, type, {rows}), Inverse(order));
}

// Whether reducing some axes, and then the others, loses nothing.
bool CanReduceInSteps(Opcode op, DType dtype) {
  if (op == Opcode::kRowMax || op == Opcode::kRowMin) return true;
  return IsFloating(dtype) ? IsComputeType(dtype) : op == Opcode::kRowSum;
}

// The axes become one, the last, of a view. They stay, with size 1.
int Reduce(Model& model, Opcode op, int x, std::span<const int> axes) {
  Shape kept = model.ShapeOf(x);
  int64_t length = 1;
  for (const int axis : axes)
    length = model.sizes().Product(length, std::exchange(kept[axis], 1));
  const int moved = Transpose(model, x, WithAxesLast(kept.rank(), axes));
  const int count = static_cast<int>(axes.size());
  const Shape rows = Joined(Leading(model.ShapeOf(moved), count), {length});
  // Axes that lie apart would need a copy of all of x.
  if (count > 1 && CanReduceInSteps(op, model[x].dtype) &&
      !ReshapeInPlace(model, moved, rows)) {
    return Reduce(model, op, Reduce(model, op, x, axes.subspan(1)),
                  axes.first(1));
  }
  return Reshape(model, AddFusable(model, op, {Reshape(model, moved, rows)}),
                 kept);
}

}  // namespace

Results AddReduction(const Arguments& a) {
  Model& model = a.model();
  const int x = a.Tensor(0);
  const Shape shape = model.ShapeOf(x);
  std::vector<int> axes(shape.rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (a.Has("axes") && !a.Integers("axes").empty())
    axes = a.Axes("axes", shape.rank());
  if (axes.empty()) return {x};
  const int result = Reduce(model, a.use().row->op, x, axes);
  if (a.Flag("keepdims", true)) return {result};
  const Shape moved = Permuted(shape, WithAxesLast(shape.rank(), axes));
  const int count = static_cast<int>(axes.size());
  return {Reshape(model, result, Leading(moved, count))};
}

Results AddSoftmax(const Arguments& a) {
  // The kernel's attribute is a layout, and only rows have a formula.
  if (a.Real("remain", 1) == 1) return {AlongAxis(a, kSoftmax)};
  if (a.Has("axis")) a.Refuse("give axis or remain, not both");
  return AddCall(a.model(), catalog::Find(kSoftmax), {a.inputs()[0]},
                 {{"remain", a.Real("remain", 1)}});
}

Results AddLogSoftmax(const Arguments& a) {
  return {AlongAxis(a, kLogSoftmax)};
}

}  // namespace jitkern::graph

#include "graph/operators/reductions.h"

#include <algorithm>
#include <numeric>

#include "graph/model/fusable.h"
#include "graph/model/operators.h"
#include "graph/model/views.h"

namespace jitkern::graph {
namespace {

int AlongAxis(const Arguments& a, KernelType type) {
  Model& model = a.model();
  const int x = a.inputs()[0];
  const int last = model[x].shape.rank() - 1;
  const int axis = a.Has("axis") ? a.Axis(a.Integer("axis"), last + 1) : last;
  if (axis == last) return AddFusable(model, RowFormulaNode(type, {x}));
  const int rows = SwapAxes(model, x, axis, last);
  return SwapAxes(model, AddFusable(model, RowFormulaNode(type, {rows})), axis,
                  last);
}

}  // namespace

// The axes become one, the last, of a view.
Results AddReduction(const Arguments& a) {
  Model& model = a.model();
  const int x = a.Tensor(0);
  const Shape shape = model.ShapeOf(x);
  std::vector<int> axes(shape.rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (a.Has("axes") && !a.Integers("axes").empty())
    axes = a.Axes("axes", shape.rank());
  if (axes.empty()) return {x};
  std::vector<int64_t> order;
  std::vector<int64_t> others;
  Shape kept = shape;
  int64_t length = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (std::ranges::binary_search(axes, axis)) {
      length = model.sizes().Product(length, std::exchange(kept[axis], 1));
    } else {
      order.push_back(axis);
      others.push_back(shape[axis]);
    }
  }
  order.insert(order.end(), axes.begin(), axes.end());
  const int rows =
      Reshape(model, Transpose(model, x, order), Joined(others, {length}));
  return {Reshape(model, AddFusable(model, a.use().row->op, {rows}),
                  a.Flag("keepdims", true) ? kept : Shape(others))};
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

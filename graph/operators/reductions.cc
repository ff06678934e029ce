#include "graph/operators/reductions.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "graph/model/fusable.h"
#include "graph/model/narrow_floats.h"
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

// The sizes before an axis, of it, and after it.
Shape LinesAlong(Sizes& sizes, const Shape& shape, int axis) {
  return {sizes.Elements({shape.begin(), shape.begin() + axis}), shape[axis],
          sizes.Elements({shape.begin() + axis + 1, shape.end()})};
}

// The kernel takes the maxima of rows of floats. Lines that lie side by side,
// or are very short, are better left where they are.
int PlacesOfExtremes(Model& model, Opcode op, int x, int axis) {
  constexpr int64_t kShortLine = 3;
  constexpr int64_t kFewLines = 7;
  const DType dtype = model[x].dtype;
  const Shape shape = model.ShapeOf(x);
  const Shape lines = LinesAlong(model.sizes(), shape, axis);
  const auto along_lines = [&] {
    return model.Add({.op = Opcode::kPlaceOfMax,
                      .inputs = {Reshape(model, Dense(model, x), lines)},
                      .code = op == Opcode::kRowMin ? kPlaceOfMin : 0,
                      .dtype = DType::kI32,
                      .shape = Spliced(shape, axis, {})});
  };
  const bool is_wide = IsSymbol(lines[2]) || lines[2] > kFewLines;
  if (dtype == DType::kI64) {  // no float tells all of these apart
    if (!is_wide) return along_lines();
    const int extreme = Reduce(model, op, x, {&axis, 1});
    const int hits = AddFusable(model, Opcode::kEqual, {x, extreme});
    return PlacesOfExtremes(model, Opcode::kRowMax,
                            Cast(model, hits, DType::kF32), axis);
  }
  const bool needs_double = dtype == DType::kI32 || dtype == DType::kF64;
  if (!needs_double) x = Cast(model, x, DType::kF32);
  const bool is_short = lines[2] == 1 && lines[1] > 0 && lines[1] <= kShortLine;
  if (!needs_double && (is_short || is_wide) &&
      IsDense(model.sizes(), StridedOf(model, x)))
    return along_lines();
  // Added as they are, so that one kernel converts and transposes.
  int rows = Transpose(model, x, WithAxesLast(shape.rank(), {&axis, 1}));
  const auto then = [&](Opcode next) {
    rows = model.Add({.op = next,
                      .inputs = {rows},
                      .dtype = needs_double ? DType::kF64 : DType::kF32,
                      .shape = model.ShapeOf(rows)});
  };
  if (dtype == DType::kI32) then(Opcode::kCast);
  if (op == Opcode::kRowMin) then(Opcode::kNeg);
  return AddCall(model, catalog::Find(kArgMax), {rows}, {})[0];
}

}  // namespace

Results AddArgExtreme(const Arguments& a) {
  Model& model = a.model();
  Sizes& sizes = model.sizes();
  int x = a.Tensor(0);
  Shape shape = model.ShapeOf(x);
  const int axis = a.Axis(a.Integer("axis", -1), shape.rank());
  const int64_t length = std::exchange(shape[axis], 1);
  const int64_t end = sizes.Difference(length, 1);
  const bool goes_back = a.Flag("last");
  if (goes_back) x = Slice(model, x, axis, sizes.Max(end, 0), length, -1);
  int places = PlacesOfExtremes(model, a.use().row->op, x, axis);
  if (goes_back) {
    // The -1 of an empty axis stays.
    const int64_t from =
        sizes.Sum(end, sizes.Difference(sizes.Min(length, 1), 1));
    places =
        AddFusable(model, Opcode::kSub,
                   {AddSizeValues(model, {from}, {DType::kI32, {}}), places});
  }
  return {a.Flag("keepdims") ? Reshape(model, places, shape) : places};
}

Results AddCumSum(const Arguments& a) {
  Model& model = a.model();
  const int x = Widened(model, a.Tensor(0));
  if (ElementBytes(model[x].dtype) == 1)
    a.Refuse("it takes floats, i32 or i64");
  const Shape shape = model.ShapeOf(x);
  const int axis = a.Axis(a.Integer("axis", -1), shape.rank());
  const Shape lines = LinesAlong(model.sizes(), shape, axis);
  const int sums =
      model.Add({.op = Opcode::kCumSum,
                 .inputs = {Reshape(model, Dense(model, x), lines)},
                 .code = (a.Flag("exclusive") ? kExclusiveSum : 0) |
                         (a.Flag("reverse") ? kReversedSum : 0),
                 .dtype = model[x].dtype,
                 .shape = lines});
  return {
      Narrowed(model, Reshape(model, sums, shape), model[a.Tensor(0)].dtype)};
}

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

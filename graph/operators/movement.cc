#include "graph/operators/movement.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "graph/model/views.h"
#include "jit/base/arithmetic.h"
#include "jit/base/narrow_float.h"

namespace jitkern::graph {
namespace {

// An index from either end, counted from the start and then clamped.
int64_t Position(Sizes& sizes, int64_t index, int64_t length, int64_t low,
                 int64_t high) {
  const std::optional<int64_t> fixed = sizes.ValueOf(index);
  if (fixed && std::abs(*fixed) >= INT32_MAX && IsSymbol(length)) {
    return *fixed > 0 ? high : low;
  }
  if (!sizes.IsNonNegative(index)) {
    const int64_t is_negative =
        sizes.Min(sizes.Max(sizes.Difference(0, index), 0), 1);
    index =
        sizes.Max(sizes.Sum(index, sizes.Product(is_negative, length)), low);
  }
  return fixed && *fixed < 0 ? index : sizes.Min(index, high);
}

// How many of start, start + step and so on come before `stop`.
int64_t StepCount(Sizes& sizes, int64_t start, int64_t stop, int64_t step) {
  const int64_t span = sizes.Max(
      step > 0 ? sizes.Difference(stop, start) : sizes.Difference(start, stop),
      0);
  return sizes.Quotient(sizes.Sum(span, std::abs(step) - 1), std::abs(step));
}

int64_t Step(const Arguments& a) {
  const int64_t step = a.Integer("step", 1);
  if (step == 0) a.Refuse("step must not be 0");
  return step;
}

// A float that is a constant, or a size that was cast, as such.
int AsInteger(Model& model, int x) {
  if (const std::optional<double> number = model.ScalarOf(x))
    return model.Number(*number);
  const Node& node = model[x];
  const bool is_cast = node.op == Opcode::kCast && IsComputeType(node.dtype) &&
                       !IsFloating(model[node.inputs[0]].dtype);
  return is_cast ? node.inputs[0] : x;
}

// The inputs from `first` on, which must share a dtype that numbers then take.
std::vector<int> OfOneType(const Arguments& a, size_t first) {
  Model& model = a.model();
  std::vector<int> nodes(a.inputs().begin() + first, a.inputs().end());
  const auto tensor = std::ranges::find_if(
      nodes, [&](int node) { return !IsNumber(model[node]); });
  const DType dtype =
      tensor != nodes.end() ? model[*tensor].dtype : model.NumberType();
  for (int& node : nodes) {
    node = model.Typed(node, dtype);
    if (model[node].dtype != dtype) a.Refuse("the dtypes differ");
  }
  return nodes;
}

Shape WithoutZeros(Shape shape) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 0) shape[axis] = 1;
  }
  return shape;
}

// `x`, so many times over along an axis.
int Repeated(Model& model, int x, int axis, int64_t times) {
  Shape shape = model.ShapeOf(x);
  const int one = Reshape(model, x, Spliced(shape, axis, {1, shape[axis]}));
  const int all =
      Expand(model, one, Spliced(shape, axis, {times, shape[axis]}));
  shape[axis] = model.sizes().Product(shape[axis], times);
  return Reshape(model, all, shape);
}

std::optional<int> ConcatenateSizes(Model& model,
                                    const std::vector<int>& parts) {
  SizeValues all;
  for (const int part : parts) {
    const std::optional<SizeValues> values = SizeValuesOf(model, part);
    if (!values || model[part].shape.rank() != 1) return std::nullopt;
    all.insert(all.end(), values->begin(), values->end());
  }
  const TensorType type = {model[parts[0]].dtype, {std::ssize(all)}};
  return AddSizeValues(model, std::move(all), type);
}

// The order of a part that is transposed, if the others have their neighbours
// along the same axis. They may be slices.
std::optional<Shape> SharedOrder(Model& model, const std::vector<int>& parts) {
  std::optional<Shape> order;
  for (const int part : parts) {
    if (!order) order = DenseOrder(model, part);
  }
  if (!order && HasChannelsLast(model, parts[0]))
    order = ChannelsLastOrder(model[parts[0]].shape.rank());
  if (!order || std::ranges::is_sorted(*order)) return std::nullopt;
  const auto inner = static_cast<int>(RowLength(*order));
  const bool is_turned = inner != order->rank() - 1;
  for (const int part : parts) {
    if (DenseOrder(model, part) != order &&
        !(is_turned && StridedOf(model, part).strides[inner] == 1))
      return std::nullopt;
  }
  return order;
}

int Join(Model& model, std::vector<int> parts, int axis) {
  Shape shape = model.ShapeOf(parts[0]);
  shape[axis] = 0;
  for (const int part : parts) {
    shape[axis] = model.sizes().Sum(shape[axis], model[part].shape[axis]);
  }
  const DType dtype = model[parts[0]].dtype;
  return model.Add({.op = Opcode::kConcat,
                    .inputs = std::move(parts),
                    .code = axis,
                    .dtype = dtype,
                    .shape = shape});
}

// Each border is a view, of x or of the value.
struct Padder {
  // From `axis` on. The borders are padded apart from x, so that x is copied
  // once. A border is small, and is copied for each axis, in fewer parts.
  int Pad(int x, int axis, bool is_border = false) const {
    Model& model = a.model();
    const int rank = model[x].shape.rank();
    if (axis == rank) return x;
    std::vector<int> parts = {is_border ? x : Pad(x, axis + 1)};
    for (const bool is_before : {true, false}) {
      const int64_t count =
          model.sizes().Max(pads[is_before ? axis : rank + axis], 0);
      if (count == 0) continue;
      int border = Border(x, axis, count, is_before);
      if (!is_border) border = Pad(border, axis + 1, /*is_border=*/true);
      parts.insert(is_before ? parts.begin() : parts.end(), border);
    }
    const int whole = Concatenate(model, std::move(parts), axis);
    return is_border ? Pad(whole, axis + 1, /*is_border=*/true) : whole;
  }

  int Border(int x, int axis, int64_t count, bool is_before) const {
    Model& model = a.model();
    Sizes& sizes = model.sizes();
    Shape shape = model.ShapeOf(x);
    const int64_t size = std::exchange(shape[axis], count);
    if (mode == "constant")
      return Expand(model, Reshape(model, value, {}), shape);
    if (mode == "wrap" && size > 0 && count > size) {
      const int64_t times = CeilDiv(count, size);
      return Slice(model, Repeated(model, x, axis, times), axis,
                   is_before ? times * size - count : 0, count);
    }
    const int64_t needed =
        mode == "edge" ? 1 : sizes.Sum(count, mode == "reflect");
    const int64_t spare = sizes.Difference(size, needed);
    if (sizes.ValueOf(spare).value_or(0) < 0)
      a.Refuse("axis ", axis, " is too short for its padding");
    sizes.NonNegative(spare);
    if (mode == "edge")
      return Expand(model, Slice(model, x, axis, is_before ? 0 : spare, 1),
                    shape);
    if (mode == "wrap")
      return Slice(model, x, axis, is_before ? spare : 0, count);
    return Slice(model, x, axis, is_before ? count : sizes.Difference(size, 2),
                 count, -1);
  }

  const Arguments& a;
  const SizeValues& pads;
  const std::string& mode;
  int value;
};

}  // namespace

bool HasChannelsLast(Model& model, int x) {
  const Shape strides = StridedOf(model, x).strides;
  return strides.rank() > 2 && strides[1] == 1 && RowLength(strides) != 1;
}

std::optional<int> BeforeReshaping(Model& model, int x) {
  Sizes& sizes = model.sizes();
  const Strided view = StridedOf(model, x);
  const Node& copy = model[view.base];
  if (view.base == x || copy.op != Opcode::kCast) return std::nullopt;
  const int source = copy.inputs[0];
  const bool is_whole =
      view.offset == 0 && IsDense(sizes, view) &&
      sizes.Elements(view.shape) == sizes.Elements(copy.shape);
  if (!is_whole || model[source].op != Opcode::kView ||
      model[source].dtype != copy.dtype)
    return std::nullopt;
  return source;
}

Results AddReshape(const Arguments& a) {
  Sizes& sizes = a.model().sizes();
  const int x = a.Tensor(0);
  const Shape from = a.model().ShapeOf(x);
  Shape shape = a.SizeList("sizes");
  std::optional<int> rest;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const std::optional<int64_t> size = sizes.ValueOf(shape[axis]);
    if (size == -1 && !rest) {
      rest = axis;
      shape[axis] = 1;
    } else if (size == 0 && !a.Flag("allowzero")) {
      if (axis >= from.rank()) a.Refuse("there is no axis ", axis, " to keep");
      shape[axis] = from[axis];
    } else if (size && *size < 0) {
      a.Refuse("only one size may be negative, and that is -1");
    }
    shape[axis] = sizes.NonNegative(shape[axis]);
  }
  const int64_t elements = sizes.Elements(from);
  // Beside a size of 0 any rest would do, so the other sizes decide.
  if (rest && sizes.Elements(shape) == 0) {
    shape[*rest] = sizes.Quotient(sizes.Elements(WithoutZeros(from)),
                                  sizes.Elements(WithoutZeros(shape)));
  } else if (rest) {
    shape[*rest] = sizes.Quotient(elements, sizes.Elements(shape));
  }
  if (!sizes.Equate(elements, sizes.Elements(shape),
                    "reshape must keep the number of elements")) {
    a.Refuse("its elements do not fill the shape ",
             to_string(WithoutSymbols(shape)));
  }
  // A reshape that undoes another restores the layout too.
  const std::optional<int> before = BeforeReshaping(a.model(), x);
  if (before && a.model().ShapeOf(*before) == sizes.Resolve(shape) &&
      HasChannelsLast(a.model(), *before))
    return {*before};
  return {Reshape(a.model(), x, shape)};
}

Results AddTranspose(const Arguments& a) {
  const int rank = a.ShapeOf(0).rank();
  std::vector<int64_t> order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  if (a.Has("order")) {
    if (std::ssize(a.Axes("order", rank)) != rank) {
      a.Refuse("order must name each of the ", rank, " axes");
    }
    order = a.Integers("order");
    for (int64_t& axis : order) axis = a.Axis(axis, rank);
  }
  return {Transpose(a.model(), a.Tensor(0), order)};
}

Results AddSlice(const Arguments& a) {
  Sizes& sizes = a.model().sizes();
  const Shape shape = a.ShapeOf(0);
  const int axis = a.Axis(a.Integer("axis"), shape.rank());
  const int64_t length = shape[axis];
  const int64_t step = Step(a);
  const int64_t high = step > 0 ? length : sizes.Difference(length, 1);
  const int64_t start =
      Position(sizes, a.Size("start", step > 0 ? 0 : -1), length, 0, high);
  const int64_t stop = a.Has("stop")
                           ? Position(sizes, a.Size("stop"), length,
                                      sizes.Constant(step > 0 ? 0 : -1), high)
                       : step > 0 ? length
                                  : sizes.Constant(-1);
  int64_t count = StepCount(sizes, start, stop, step);
  if (step < 0) count = sizes.Min(count, length);  // of an empty axis
  return {Slice(a.model(), a.Tensor(0), axis, count == 0 ? 0 : start, count,
                count == 1 ? 1 : step)};
}

Results AddExpand(const Arguments& a) {
  Sizes& sizes = a.model().sizes();
  Shape wanted = a.SizeList("sizes");
  for (int axis = 0; axis < wanted.rank(); ++axis) {
    wanted[axis] = sizes.NonNegative(wanted[axis]);
  }
  const std::optional<Shape> shape = sizes.Broadcast(a.ShapeOf(0), wanted);
  if (!shape)
    a.Refuse("it does not broadcast with ", to_string(WithoutSymbols(wanted)));
  return {Expand(a.model(), a.Tensor(0), *shape)};
}

Results AddSqueeze(const Arguments& a) {
  const Shape from = a.ShapeOf(0);
  const bool named = a.Has("axes");
  const std::vector<int> axes =
      named ? a.Axes("axes", from.rank()) : std::vector<int>();
  std::vector<int64_t> shape;
  for (int axis = 0; axis < from.rank(); ++axis) {
    if (!named && IsSymbol(from[axis])) a.Refuse("a dynamic shape needs axes");
    if (named ? !std::ranges::binary_search(axes, axis) : from[axis] != 1) {
      shape.push_back(from[axis]);
    } else if (!a.model().sizes().Equate(from[axis], 1,
                                         "squeeze takes a size of 1")) {
      a.Refuse("axis ", axis, " does not have size 1");
    }
  }
  return {Reshape(a.model(), a.Tensor(0), shape)};
}

Results AddUnsqueeze(const Arguments& a) {
  const Shape from = a.ShapeOf(0);
  std::vector<int64_t> shape(from.begin(), from.end());
  const int rank = from.rank() + static_cast<int>(a.Integers("axes").size());
  for (const int axis : a.Axes("axes", rank))
    shape.insert(shape.begin() + axis, 1);
  return {Reshape(a.model(), a.Tensor(0), shape)};
}

Results AddSplit(const Arguments& a) {
  Sizes& sizes = a.model().sizes();
  const Shape shape = a.ShapeOf(0);
  const int axis = a.Axis(a.Integer("axis", 0), shape.rank());
  const int64_t length = shape[axis];
  SizeValues parts;
  if (a.IsList("sizes")) {
    parts = a.SizeList("sizes");
  } else {
    const int64_t count =
        a.Integer(a.Has("num_outputs") ? "num_outputs" : "sizes");
    if (count < 1 || count > kMaxPorts) {
      a.Refuse("it gives from 1 to ", kMaxPorts, " parts, not ", count);
    }
    // The last part is shorter where they do not divide the axis.
    int64_t size = sizes.Quotient(length, count);
    if (sizes.Product(size, count) != length)
      size = StepCount(sizes, 0, length, count);
    parts.assign(count, size);
    parts.back() = sizes.Difference(length, sizes.Product(size, count - 1));
  }
  Results results;
  int64_t start = 0;
  for (const int64_t part : parts) {
    results.push_back(
        Slice(a.model(), a.Tensor(0), axis, start, sizes.NonNegative(part)));
    start = sizes.Sum(start, part);
  }
  if (parts.empty() ||
      !sizes.Equate(length, start, "split's parts must fill the axis")) {
    a.Refuse("the sizes do not add up to that of axis ", axis);
  }
  return results;
}

int Concatenate(Model& model, std::vector<int> parts, int axis) {
  if (parts.size() == 1) return parts[0];
  if (const std::optional<int> known = ConcatenateSizes(model, parts))
    return *known;
  // As for elementwise nodes, a transposed result keeps its layout.
  const std::optional<Shape> order = SharedOrder(model, parts);
  if (!order) return Join(model, std::move(parts), axis);
  for (int& part : parts) part = Transpose(model, part, *order);
  const Shape back = Inverse(*order);
  return Transpose(
      model, Join(model, std::move(parts), static_cast<int>(back[axis])), back);
}

Results AddConcat(const Arguments& a) {
  Model& model = a.model();
  const std::vector<int> parts = OfOneType(a, 0);
  const Shape first = model.ShapeOf(parts[0]);
  const int axis = a.Axis(a.Integer("axis", -1), first.rank());
  for (const int part : parts) {
    Shape shape = model.ShapeOf(part);
    shape[axis] = first[axis];
    if (!model.sizes().EquateShapes(shape, first,
                                    "concat's other axes must agree"))
      a.Refuse("the shapes may differ in axis ", axis, " alone");
  }
  return {Concatenate(model, parts, axis)};
}

// A negative border cuts x instead.
Results AddPad(const Arguments& a) {
  Model& model = a.model();
  Sizes& sizes = model.sizes();
  int x = a.Tensor(0);
  const DType dtype = model[x].dtype;
  const int rank = model[x].shape.rank();
  const SizeValues pads = a.SizeList("pads");
  if (std::ssize(pads) != 2 * int64_t{rank})
    a.Refuse("pads must have two numbers for each axis");
  const std::string mode = a.Has("mode") ? a.Word("mode") : "constant";
  if (mode != "constant" && mode != "edge" && mode != "reflect" &&
      mode != "wrap")
    a.Refuse("mode must be constant, edge, reflect or wrap");
  const int value =
      model.Typed(a.Operand("value").value_or(model.Number(0)), dtype);
  if (model[value].dtype != dtype || model.ShapeOf(value).elements() != 1)
    a.Refuse("value must be one element of the dtype of x");
  const auto cut = [&](int64_t pad) {
    return sizes.Max(sizes.Difference(0, pad), 0);
  };
  const auto uncut = [&](int axis) {
    return sizes.Difference(model.ShapeOf(x)[axis],
                            sizes.Sum(cut(pads[axis]), cut(pads[rank + axis])));
  };
  Shape padded = model.ShapeOf(x);
  bool is_all_cut = false;
  for (int axis = 0; axis < rank; ++axis) {
    padded[axis] = sizes.NonNegative(
        sizes.Sum(padded[axis], sizes.Sum(pads[axis], pads[rank + axis])));
    is_all_cut |= sizes.ValueOf(uncut(axis)).value_or(1) <= 0;
  }
  if ((is_all_cut && mode == "constant") || std::ranges::count(padded, 0) > 0) {
    return {Expand(model, Reshape(model, value, {}), padded)};
  }
  for (int axis = 0; axis < rank; ++axis) {
    x = Slice(model, x, axis, cut(pads[axis]), sizes.NonNegative(uncut(axis)));
  }
  return {Padder{a, pads, mode, value}.Pad(x, 0)};
}

Results AddShape(const Arguments& a) {
  const Shape shape = a.ShapeOf(0);
  if (a.Has("axis")) {
    const int64_t size = shape[a.Axis(a.Integer("axis"), shape.rank())];
    return {AddSizeValues(a.model(), {size}, {DType::kI64, {}})};
  }
  return {AddSizeValues(a.model(), {shape.begin(), shape.end()},
                        {DType::kI64, {shape.rank()}})};
}

Results AddRange(const Arguments& given) {
  Application use = given.use();
  for (int& input : use.inputs) input = AsInteger(given.model(), input);
  const Arguments a(given.model(), use);
  Sizes& sizes = a.model().sizes();
  const int64_t start = a.Size("start", 0);
  const int64_t step = Step(a);
  return {a.model().Add(
      {.op = Opcode::kRange,
       .list = {start, sizes.Constant(step)},
       .dtype = DType::kI64,
       .shape = {StepCount(sizes, start, a.Size("stop"), step)}})};
}

Results AddList(const Arguments& a) {
  SizeValues all;
  for (const int item : a.inputs()) {
    const std::optional<SizeValues> values =
        SizeValuesOf(a.model(), item, true);
    if (!values)
      Fail({"a list holds whole numbers and sizes, not ",
            a.model().Describe(item)});
    all.insert(all.end(), values->begin(), values->end());
  }
  const TensorType type = {DType::kI64, {std::ssize(all)}};
  return {AddSizeValues(a.model(), std::move(all), type)};
}

Results AssumeEqual(const Arguments& a) {
  const int64_t size = a.Size("size");
  if (!a.model().sizes().Equate(size, a.Size("equal")))
    a.Refuse("the sizes differ");
  return {AddSizeValues(a.model(), {size}, {DType::kI64, {}})};
}

Results AssumeNonEmpty(const Arguments& a) {
  for (const int64_t size : a.ShapeOf(0)) {
    if (IsSymbol(size)) a.model().sizes().RequirePositive(size);
  }
  return {a.inputs()[0]};
}

Results AddSwitch(const Arguments& a) {
  Model& model = a.model();
  const int index = model.Typed(a.inputs()[0], DType::kI64);
  if (IsFloating(model[index].dtype) || model.ShapeOf(index).elements() != 1) {
    a.Refuse("the index must be one integer or bool");
  }
  std::vector<int> branches = OfOneType(a, 1);
  Shape shape;
  for (const int branch : branches) {
    if (shape.rank() == 0) shape = model.ShapeOf(branch);
  }
  for (size_t i = 0; i < branches.size(); ++i) {
    if (IsNumber(model[a.inputs()[i + 1]])) {
      branches[i] = Expand(model, branches[i], shape);
    }
    if (!model.sizes().EquateShapes(model.ShapeOf(branches[i]), shape,
                                    "switch's branches must have one shape")) {
      a.Refuse("the branches must have one shape");
    }
  }
  const auto count = static_cast<int>(branches.size());
  if (const auto known = SizeValuesOf(model, index)) {
    if (known->front() >= 0 && known->front() < count)
      return {branches[known->front()]};
  }
  const DType dtype = model[branches[0]].dtype;
  branches.insert(branches.begin(), model.Add({.op = Opcode::kChoose,
                                               .inputs = {index},
                                               .code = count,
                                               .dtype = DType::kI64}));
  return {model.Add({.op = Opcode::kSwitch,
                     .inputs = std::move(branches),
                     .dtype = dtype,
                     .shape = shape})};
}

}  // namespace jitkern::graph

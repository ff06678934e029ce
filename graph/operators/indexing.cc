#include "graph/operators/indexing.h"

#include <utility>

#include "graph/model/fusable.h"
#include "graph/model/views.h"
#include "jit/base/narrow_float.h"

namespace jitkern::graph {
namespace {

// A gather by fixed indices that are known to be in range, where that needs no
// stage.
std::optional<int> GatherInPlace(Model& model, int table, int indices,
                                 int axis) {
  Sizes& sizes = model.sizes();
  const Shape shape = model.ShapeOf(table);
  std::optional<SizeValues> places = SizeValuesOf(model, indices);
  const Constant* base = model[model.BaseOf(table)].constant.get();
  if (!places || IsSymbol(shape[axis]) || (base && base->packed))
    return std::nullopt;
  for (int64_t& place : *places) {
    const std::optional<int64_t> index = sizes.ValueOf(place);
    if (!index || *index < -shape[axis] || *index >= shape[axis]) {
      return std::nullopt;
    }
    place = *index < 0 ? *index + shape[axis] : *index;
  }
  const Shape result = Spliced(shape, axis, model.ShapeOf(indices));
  if (places->size() == 1) {
    return Reshape(model, Slice(model, table, axis, places->front(), 1),
                   result);
  }
  const std::optional<SizeValues> entries = SizeValuesOf(model, table);
  if (!entries || shape.rank() != 1) return std::nullopt;
  for (int64_t& place : *places) place = (*entries)[place];
  return AddSizeValues(model, std::move(*places), {model[table].dtype, result});
}

// The second input, which a number may stand for.
int Indices(const Arguments& a) {
  Model& model = a.model();
  const int indices = model.Typed(a.inputs()[1], DType::kI64);
  if (IsFloating(model[indices].dtype) ||
      model[indices].dtype == DType::kBool) {
    a.Refuse("the indices must be integers");
  }
  return indices;
}

// Only the table's axes from `entry_axis` on must be dense.
int AddGatherNode(Model& model, Node node, int entry_axis) {
  int& table = node.inputs[0];
  int& indices = node.inputs[1];
  Strided entry = StridedOf(model, table);
  entry.shape = {entry.shape.begin() + entry_axis, entry.shape.end()};
  entry.strides = {entry.strides.begin() + entry_axis, entry.strides.end()};
  if (!IsDense(model.sizes(), entry)) table = Copy(model, table);
  if (ElementBytes(model[indices].dtype) == 1)
    indices = Cast(model, indices, DType::kI32);
  indices = Dense(model, indices);
  node.dtype = model[table].dtype;
  return model.Add(std::move(node));
}

}  // namespace

Results AddGather(const Arguments& a) {
  Model& model = a.model();
  const int table = a.Tensor(0);
  const int indices = Indices(a);
  const Shape shape = model.ShapeOf(table);
  const int axis = a.Axis(a.Integer("axis", 0), shape.rank());
  if (const auto view = GatherInPlace(model, table, indices, axis))
    return {*view};
  return {AddGatherNode(model,
                        {.op = Opcode::kGather,
                         .inputs = {table, indices},
                         .code = axis,
                         .shape = Spliced(shape, axis, model.ShapeOf(indices))},
                        axis + 1)};
}

Results AddGatherOrZeros(const Arguments& a) {
  Model& model = a.model();
  const int table = a.Tensor(0);
  const int indices = Indices(a);
  if (model[table].constant == nullptr || !model[table].constant->packed)
    a.Refuse("the table must be packed");
  return {AddGatherNode(
      model,
      {.op = Opcode::kGather,
       .inputs = {table, indices},
       .list = {0},
       .shape = Spliced(model.ShapeOf(table), 0, model.ShapeOf(indices))},
      1)};
}

Results AddGatherElements(const Arguments& a) {
  Model& model = a.model();
  Sizes& sizes = model.sizes();
  const int table = a.Tensor(0);
  const int indices = Indices(a);
  const Shape room = model.ShapeOf(table);
  const Shape shape = model.ShapeOf(indices);
  if (shape.rank() != room.rank()) a.Refuse("the ranks differ");
  const int axis = a.Axis(a.Integer("axis", 0), shape.rank());
  for (int i = 0; i < shape.rank(); ++i) {
    if (i == axis) continue;
    const int64_t spare = sizes.Difference(room[i], shape[i]);
    if (sizes.ValueOf(spare).value_or(0) < 0)
      a.Refuse("the indices are larger than the table in axis ", i);
    sizes.NonNegative(spare);
  }
  return {AddGatherNode(model,
                        {.op = Opcode::kGatherElements,
                         .inputs = {table, indices},
                         .code = axis,
                         .shape = shape},
                        shape.rank())};
}

Results AddGatherND(const Arguments& a) {
  Model& model = a.model();
  const int table = a.Tensor(0);
  const int indices = Indices(a);
  const Shape shape = model.ShapeOf(table);
  const Shape tuples = model.ShapeOf(indices);
  const int64_t axes = RowLength(tuples);
  if (tuples.rank() == 0 || axes < 1 || axes > shape.rank()) {
    a.Refuse(
        "a row of indices needs a fixed length, from 1 to the table's rank");
  }
  return {AddGatherNode(model,
                        {.op = Opcode::kGatherND,
                         .inputs = {table, indices},
                         .shape = Joined(Leading(tuples, 1),
                                         {shape.begin() + axes, shape.end()})},
                        static_cast<int>(axes))};
}

Results AddTrilu(const Arguments& a) {
  Model& model = a.model();
  const int x = a.Tensor(0);
  if (model[x].shape.rank() < 2) a.Refuse("x must be a matrix, or several");
  const int diagonal =
      a.inputs().size() > 1 ? Indices(a) : model.Scalar(0, DType::kI64);
  if (model.ShapeOf(diagonal).elements() != 1)
    a.Refuse("the diagonal must be one integer");
  return {model.Add(
      {.op = Opcode::kTrilu,
       .inputs = {Dense(model, x), Cast(model, diagonal, DType::kI64)},
       .code = a.Flag("upper", true),
       .dtype = model[x].dtype,
       .shape = model[x].shape})};
}

}  // namespace jitkern::graph

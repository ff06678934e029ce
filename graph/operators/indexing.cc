#include "graph/operators/indexing.h"

#include <utility>

#include "graph/model/views.h"
#include "jit/base/narrow_float.h"

namespace jitkern::graph {
namespace {

// With the axes of `inner` in place of `axis`.
Shape Spliced(const Shape& shape, int axis, const Shape& inner) {
  return Joined(Joined({shape.begin(), shape.begin() + axis}, inner),
                {shape.begin() + axis + 1, shape.end()});
}

// A gather by fixed indices that are known to be in range, where that needs no
// stage.
std::optional<int> GatherInPlace(Model& model, int table, int indices,
                                 int axis) {
  Sizes& sizes = model.sizes();
  const Shape shape = model.ShapeOf(table);
  std::optional<SizeValues> places = SizeValuesOf(model, indices);
  const std::shared_ptr<const Constant> base =
      model[StridedOf(model, table).base].constant;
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

}  // namespace

Results AddGather(const Arguments& a) {
  Model& model = a.model();
  const int table = a.Tensor(0);
  const int indices = model.Typed(a.inputs()[1], DType::kI64);
  if (IsFloating(model[indices].dtype) ||
      model[indices].dtype == DType::kBool) {
    a.Refuse("the indices must be integers");
  }
  const Shape shape = model.ShapeOf(table);
  const int axis = a.Axis(a.Integer("axis", 0), shape.rank());
  if (const auto view = GatherInPlace(model, table, indices, axis))
    return {*view};
  // The axis and those before it may have any strides.
  Strided entry = StridedOf(model, table);
  entry.shape = {shape.begin() + axis + 1, shape.end()};
  entry.strides = {entry.strides.begin() + axis + 1, entry.strides.end()};
  const int source = IsDense(model.sizes(), entry) ? table : Copy(model, table);
  return {model.Add({.op = Opcode::kGather,
                     .inputs = {source, Dense(model, indices)},
                     .code = axis,
                     .dtype = model[table].dtype,
                     .shape = Spliced(shape, axis, model.ShapeOf(indices))})};
}

}  // namespace jitkern::graph

#include "graph/model/narrow_floats.h"

#include "graph/model/fusable.h"
#include "graph/model/views.h"

namespace jitkern::graph {

std::optional<int> Unrounded(Model& model, int node) {
  if (!IsNarrowFloat(model[node].dtype)) return std::nullopt;
  Strided view = StridedOf(model, node);
  if (!IsDeferredCast(model[view.base])) return std::nullopt;
  view.base = model[view.base].inputs[0];
  return AddView(model, view);
}

int Widened(Model& model, int node) {
  if (!IsNarrowFloat(model[node].dtype)) return node;
  if (const std::optional<int> wide = Unrounded(model, node)) return *wide;
  return AddFusable(model, CastNode(node, DType::kF32));
}

int Narrowed(Model& model, int node, DType dtype) {
  if (!IsNarrowFloat(dtype)) return node;
  Strided view = StridedOf(model, model.Typed(node, DType::kF32));
  view.base = model.Add({.op = Opcode::kCast,
                         .inputs = {view.base},
                         .code = kDeferred,
                         .dtype = dtype,
                         .shape = model[view.base].shape});
  return AddView(model, view);
}

}  // namespace jitkern::graph

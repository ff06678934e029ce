#include "graph/model/inference.h"

#include <algorithm>
#include <optional>
#include <string>

#include "graph/model/signature_types.h"
#include "helper/catalog/call.h"
#include "jit/base/error.h"

namespace jitkern::graph {
namespace {

[[noreturn]] void Refuse(const Model& model, const Node& node,
                         std::string_view reason) {
  std::string operands;
  for (const int input : node.inputs) {
    AddToList(operands, model.Describe(input));
  }
  Fail(OperatorName(node), "(", operands, "): ", reason);
}

void InferFused(Model& model, Node& node) {
  bool typed = false;
  node.shape = {};
  for (const int input : node.inputs) {
    const Node& operand = model[input];
    if (operand.op == Opcode::kNumber) continue;
    if (!IsComputeType(operand.dtype)) {
      Refuse(model, node, "it takes f32 or f64");
    }
    if (typed && operand.dtype != node.dtype) {
      Refuse(model, node, "the dtypes differ");
    }
    typed = true;
    node.dtype = operand.dtype;
    const std::optional<Shape> shape =
        model.equalities().Broadcast(node.shape, operand.shape);
    if (!shape) Refuse(model, node, "the shapes do not broadcast");
    node.shape = *shape;
  }
  if (IsRowwise(node.op) && model[node.inputs[0]].shape.rank() == 0) {
    Refuse(model, node, "a scalar has no rows");
  }
  if (IsReduction(node.op)) node.shape = WithRowLength(node.shape, 1);
}

void InferMatMul(Model& model, Node& node) {
  const Node& a = model[node.inputs[0]];
  const Node& b = model[node.inputs[1]];
  const bool packs = b.op == Opcode::kConstant && b.shape.rank() == 2;
  const bool narrow = b.dtype == DType::kF16 || b.dtype == DType::kBF16;
  if (a.dtype != DType::kF32 ||
      (b.dtype != DType::kF32 && !(packs && narrow))) {
    Refuse(model, node, "it takes f32, or a constant matrix b of f16 or bf16");
  }
  if (!packs && node.code != static_cast<int>(DType::kF32)) {
    Refuse(model, node, "weights needs b to be a constant matrix");
  }
  if (a.shape.rank() < 1 || b.shape.rank() < 2) {
    Refuse(model, node, "a needs one axis or more, and b two");
  }
  Equalities& sizes = model.equalities();
  if (!sizes.Equate(RowLength(a.shape),
                    FromEnd(b.shape, node.transpose_b ? 0 : 1))) {
    Refuse(model, node, "the inner sizes differ");
  }
  bool batches_match = b.shape.rank() == 2 || b.shape.rank() == a.shape.rank();
  for (int axis = 0; batches_match && axis < b.shape.rank() - 2; ++axis) {
    batches_match = sizes.Equate(a.shape[axis], b.shape[axis]);
  }
  if (!batches_match) {
    Refuse(model, node, "b must be one matrix, or have the leading axes of a");
  }
  node.dtype = DType::kF32;
  node.shape = WithRowLength(a.shape, FromEnd(b.shape, node.transpose_b));
}

// A user's kernel has no signature, and its output_type takes fixed sizes only.
// So it is asked twice, with different sizes for the symbols, to see which of
// them each result follows.
class Probe {
 public:
  // With `by_axis`, symbols on the same axis from the end get the same size,
  // for a kernel that needs them to be equal.
  Probe(Model& model, const Node& call, bool by_axis) : call_(call) {
    for (const int input : call.inputs) {
      const Shape shape = model.ShapeOf(input);
      operands_.push_back({model[input].dtype, shape});
      for (int i = 0; i < shape.rank(); ++i) {
        const int64_t size = FromEnd(shape, i);
        if (!IsSymbol(size) || Find(size) != nullptr) continue;
        unknowns_.push_back({size, by_axis ? i : std::ssize(unknowns_)});
      }
    }
  }

  Status Ask(int round, std::vector<TensorType>& outputs) const {
    std::vector<ConstTensor> inputs;
    inputs.reserve(operands_.size());
    for (auto [dtype, shape] : operands_) {
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (IsSymbol(shape[axis])) shape[axis] = Find(shape[axis])->Size(round);
      }
      inputs.emplace_back(nullptr, dtype, shape);
    }
    const auto& [type, version, attributes] = *call_.callee;
    return catalog::Infer(catalog::Find(type, version), inputs, attributes,
                          outputs);
  }

  // What gave these answers in the two rounds.
  std::optional<int64_t> Explain(int64_t first, int64_t second) const {
    if (first == second && first >= 0) return first;
    for (const Unknown& unknown : unknowns_) {
      if (unknown.Size(0) == first && unknown.Size(1) == second) {
        return unknown.symbol;
      }
    }
    return std::nullopt;
  }

 private:
  struct Unknown {
    // With the small factors that kernels tend to ask of a size.
    int64_t Size(int round) const { return 12 * (2 * place + 2 + round); }

    int64_t symbol;
    int64_t place;
  };

  const Unknown* Find(int64_t symbol) const {
    const auto found = std::ranges::find(unknowns_, symbol, &Unknown::symbol);
    return found == unknowns_.end() ? nullptr : &*found;
  }

  const Node& call_;
  std::vector<TensorType> operands_;
  std::vector<Unknown> unknowns_;
};

std::vector<TensorType> InferUserCall(Model& model, const Node& call) {
  Status status;
  for (const bool by_axis : {false, true}) {
    const Probe probe(model, call, by_axis);
    std::vector<TensorType> types;
    std::vector<TensorType> others;
    status = probe.Ask(0, types);
    if (status.ok()) status = probe.Ask(1, others);
    if (!status.ok()) continue;
    for (size_t i = 0; i < types.size(); ++i) {
      Shape& shape = types[i].shape;
      for (int axis = 0; axis < shape.rank(); ++axis) {
        const std::optional<int64_t> size = probe.Explain(
            shape[axis], FromEnd(others[i].shape, shape.rank() - 1 - axis));
        if (!size) {
          Refuse(model, call,
                 Concat("axis ", axis, " of output ", i,
                        " is neither fixed nor the size of an input's axis"));
        }
        shape[axis] = *size;
      }
    }
    return types;
  }
  Refuse(model, call, status.message());
}

}  // namespace

void Infer(Model& model, Node& node) {
  if (IsElementwise(node.op) || IsRowwise(node.op)) InferFused(model, node);
  if (node.op == Opcode::kMatMul) InferMatMul(model, node);
}

std::vector<TensorType> InferCall(Model& model, const Node& call) {
  const auto& [type, version, attributes] = *call.callee;
  const catalog::Kernel kernel = catalog::Find(type, version);
  if (kernel.user != nullptr) return InferUserCall(model, call);
  std::vector<TensorType> inputs;
  inputs.reserve(call.inputs.size());
  for (const int input : call.inputs) {
    inputs.push_back({model[input].dtype, model[input].shape});
  }
  try {
    return InferFromSignature(kernel, inputs, attributes, model.equalities());
  } catch (const Error& error) {
    Refuse(model, call, error.what());
  }
}

}  // namespace jitkern::graph

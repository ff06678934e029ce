#include "graph/model/inference.h"

#include <algorithm>
#include <optional>
#include <string>

#include "graph/model/signature_types.h"
#include "helper/catalog/call.h"
#include "jit/base/error.h"
#include "jit/base/narrow_float.h"

namespace jitkern::graph {
namespace {

[[noreturn]] void Refuse(const Model& model, const Node& node,
                         std::string_view reason) {
  graph::Refuse(model, OperatorName(node), node.inputs, reason);
}

bool TakesIntegers(Opcode op) {
  using enum Opcode;
  constexpr Opcode kExact[] = {kAdd, kSub, kMul, kDiv,    kNeg, kAbs,
                               kMin, kMax, kPow, kSelect, kCast};
  return IsComparison(op) || IsReduction(op) ||
         std::ranges::count(kExact, op) > 0;
}

// A number takes the dtype of its user, and an integer's must hold it.
void CheckNumbers(const Model& model, const Node& node) {
  for (size_t i = node.op == Opcode::kSelect; i < node.inputs.size(); ++i) {
    const Node& operand = model[node.inputs[i]];
    if (!IsNumber(operand)) continue;
    int64_t element = 0;
    NarrowElement(operand.number, &element, node.dtype, 0);
    if (ElementAt(&element, node.dtype, 0) == operand.number) continue;
    Refuse(
        model, node,
        Concat(operand.number, " is not a value of ", to_string(node.dtype)));
  }
}

// A user's kernel has no signature, and its output_type takes fixed sizes only.
// So it is asked twice, with different sizes for the symbols, to see which of
// them each result follows.
class Probe {
 public:
  // With `by_axis`, symbols on the same axis from the end get the same size,
  // for a kernel that needs them to be equal.
  Probe(const Callee& callee, std::span<const TensorType> operands,
        bool by_axis)
      : callee_(callee), operands_(operands) {
    for (const auto& [dtype, shape] : operands) {
      for (int i = 0; i < shape.rank(); ++i) {
        const int64_t size = FromEnd(shape, i);
        if (!IsSymbol(size) || Find(size) != nullptr) continue;
        unknowns_.push_back({size, by_axis ? i : std::ssize(unknowns_)});
      }
    }
  }

  Status Ask(int round, std::vector<TensorType>& outputs) const {
    std::vector<ConstTensor> inputs;
    for (auto [dtype, shape] : operands_) {
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (IsSymbol(shape[axis])) shape[axis] = Find(shape[axis])->Size(round);
      }
      inputs.emplace_back(nullptr, dtype, shape);
    }
    return catalog::Infer(callee_.kernel, inputs, callee_.attributes, outputs);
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

  const Callee& callee_;
  const std::span<const TensorType> operands_;
  std::vector<Unknown> unknowns_;
};

std::vector<TensorType> InferUserCall(const Model& model, const Node& call,
                                      std::span<const TensorType> inputs) {
  Status status;
  for (const bool by_axis : {false, true}) {
    const Probe probe(call.Get<Callee>(), inputs, by_axis);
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

void Refuse(const Model& model, std::string_view name,
            std::span<const int> inputs, std::string_view reason) {
  constexpr size_t kMostShown = 8;
  std::string operands;
  for (const int input : inputs.first(std::min(inputs.size(), kMostShown))) {
    AddToList(operands, model.Describe(input));
  }
  if (inputs.size() > kMostShown) AddToList(operands, "...");
  Fail({name, "(", operands, "): ", reason});
}

void InferFusable(Model& model, Node& node) {
  std::optional<DType> dtype;
  node.shape = {};
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Node& operand = model[node.inputs[i]];
    if (IsNumber(operand)) continue;
    const std::optional<Shape> shape =
        model.sizes().Broadcast(node.shape, operand.shape);
    if (!shape) Refuse(model, node, "the shapes do not broadcast");
    node.shape = *shape;
    if (node.op == Opcode::kSelect && i == 0) continue;
    if (dtype && operand.dtype != *dtype) {
      Refuse(model, node, "the dtypes differ; cast one of them");
    }
    dtype = operand.dtype;
  }
  if (node.op != Opcode::kCast) {
    // Only a select may have numbers alone, which follow a float condition.
    const DType first = model[node.inputs[0]].dtype;
    node.dtype = dtype.value_or(IsFloating(first) ? first : model.NumberType());
  }
  if (!IsFloating(node.dtype)) {
    if (!TakesIntegers(node.op)) Refuse(model, node, "it takes floats");
    CheckNumbers(model, node);
  }
  if (IsRowwise(node.op) && model[node.inputs[0]].shape.rank() == 0) {
    Refuse(model, node, "a scalar has no rows");
  }
  if (IsReduction(node.op)) node.shape = WithRowLength(node.shape, 1);
}

std::vector<TensorType> InferCall(Model& model, const Node& call) {
  const auto& [kernel, attributes] = call.Get<Callee>();
  std::vector<TensorType> inputs;
  for (const int input : call.inputs) {
    inputs.push_back({model[input].dtype, model.ShapeOf(input)});
  }
  if (kernel.user != nullptr) return InferUserCall(model, call, inputs);
  try {
    return InferFromSignature(kernel, inputs, attributes, model.sizes());
  } catch (const Error& error) {
    Refuse(model, call, error.what());
  }
}

}  // namespace jitkern::graph

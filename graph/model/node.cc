#include "graph/model/node.h"

#include <string_view>

#include "jit/base/error.h"
#include "jit/base/narrow_float.h"
#include "jit/base/text.h"

namespace jitkern::graph {
namespace {

// "RMSNorm" gives "rms_norm".
std::string SnakeCase(std::string_view name) {
  const auto is_lower = [name](size_t i) {
    return i < name.size() && name[i] >= 'a' && name[i] <= 'z';
  };
  std::string words;
  for (size_t i = 0; i < name.size(); ++i) {
    if (i > 0 && !is_lower(i) && (is_lower(i - 1) || is_lower(i + 1))) {
      words += '_';
    }
    words += name[i];
  }
  return Lowercase(words);
}

}  // namespace

std::string OperatorName(const Node& node) {
  switch (node.op) {
    case Opcode::kActivate:  // without its V
      return SnakeCase(KernelName(static_cast<KernelType>(node.code)) + 1);
    case Opcode::kRowFormula:
      return SnakeCase(KernelName(static_cast<KernelType>(node.code)));
    case Opcode::kCall:
      return catalog::Find(node.Get<Callee>().kernel.type).name();
    default:
      return NameOf(node.op);
  }
}

std::string Label(std::span<const Node> nodes, int index) {
  const Node& node = nodes[index];
  if (IsNumber(node)) return Digits(node.number);
  if (!node.name.empty()) return node.name;
  if (node.op != Opcode::kView) return Concat("%", index);
  return Concat("view(", Label(nodes, node.inputs[0]), ")");
}

DType ComputeTypeOf(const Node& node, std::span<const Node> nodes) {
  const Opcode op = node.op;
  const bool picks = op == Opcode::kCast || op == Opcode::kSelect ||
                     op == Opcode::kMin || op == Opcode::kMax ||
                     IsComparison(op) ||
                     (op == Opcode::kMul && node.dtype == DType::kBool);
  bool exact = node.dtype == DType::kI64 || (!IsFloating(node.dtype) && !picks);
  bool doubles = node.dtype == DType::kF64;
  for (const int input : node.inputs) {
    if (IsNumber(nodes[input])) continue;
    const DType dtype = nodes[input].dtype;
    exact |= dtype == DType::kI64 ||
             (dtype == DType::kI32 && !IsFloating(node.dtype));
    doubles |= dtype == DType::kF64;
  }
  // A cast between integers wraps, where a store would saturate.
  if (op == Opcode::kCast && ElementBytes(node.dtype) == 1 &&
      node.dtype != DType::kBool) {
    const DType from = nodes[node.inputs[0]].dtype;
    exact |= !IsFloating(from) && from != node.dtype;
  }
  if (op == Opcode::kSelect && node.dtype == DType::kI32) exact = true;
  return exact ? DType::kI64 : doubles ? DType::kF64 : DType::kF32;
}

std::vector<int> CountUses(std::span<const Node> nodes,
                           std::span<const int> outputs) {
  std::vector<int> uses(nodes.size());
  for (const int output : outputs) ++uses[output];
  for (size_t id = nodes.size(); id-- > 0;) {
    if (uses[id] == 0) continue;
    for (const int input : nodes[id].inputs) ++uses[input];
  }
  return uses;
}

}  // namespace jitkern::graph

#include "graph/model/node.h"

#include <string_view>

#include "helper/catalog/registry.h"
#include "jit/base/error.h"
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
      return catalog::Find(node.callee->type).name();
    case Opcode::kCast:
      return Concat("to_", to_string(node.dtype));
    default:
      return NameOf(node.op);
  }
}

std::string Label(const Node& node, int index) {
  if (node.op == Opcode::kNumber) return Digits(node.number);
  return node.name.empty() ? Concat("%", index) : node.name;
}

}  // namespace jitkern::graph

#include "graph/compile/contraction.h"

#include <algorithm>

namespace jitkern::graph {

std::vector<bool> FindRoundedNodes(std::span<const Node> nodes) {
  // Matmuls and calls end the search: they have their own order of rounding.
  const auto is_fused = [&](size_t id) {
    return ClassOf(nodes[id].op) != OpClass::kUnfused;
  };
  std::vector<bool> from_product(nodes.size());
  const auto is_from_product = [&](int id) -> bool { return from_product[id]; };
  for (size_t id = 0; id < nodes.size(); ++id) {
    from_product[id] = is_fused(id) &&
                       (nodes[id].op == Opcode::kMul ||
                        std::ranges::any_of(nodes[id].inputs, is_from_product));
  }
  std::vector<bool> rounded(nodes.size());
  for (size_t id = nodes.size(); id-- > 0;) {
    if (!is_fused(id)) continue;
    const Node& node = nodes[id];
    const bool can_cancel =
        (node.op == Opcode::kAdd || node.op == Opcode::kSub ||
         IsComparison(node.op)) &&
        std::ranges::all_of(node.inputs, is_from_product);
    if (!can_cancel && !rounded[id]) continue;
    for (const int input : node.inputs) rounded[input] = true;
  }
  return rounded;
}

}  // namespace jitkern::graph

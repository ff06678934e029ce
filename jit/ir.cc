#include "jit/ir.h"

#include <algorithm>
#include <utility>

namespace jitkern::ir {

const char* to_string(Op op) {
  static constexpr char kNames[][17] = {"constant",     "float_argument",
                                        "integer",      "row_index",
                                        "column_index", "load",
                                        "add",          "sub",
                                        "mul",          "div",
                                        "sqrt",         "fma",
                                        "fms",          "fnma",
                                        "min",          "max",
                                        "if_less",      "if_less_or_equal",
                                        "if_equal",     "if_unordered",
                                        "and",          "and_not",
                                        "or",           "xor",
                                        "add_bits",     "sub_bits",
                                        "shift_left",   "shift_right",
                                        "lookup",       "ldexp",
                                        "turn_pairs",   "stash",
                                        "sum_of",       "max_of",
                                        "fast_max_of"};
  static_assert(std::size(kNames) == static_cast<size_t>(Op::kFastMaxOf) + 1);
  return kNames[static_cast<int>(op)];
}

bool IsLineStore(const Program& program, const Store& store) {
  return (VarianceOf(program.streams[store.stream]) & program.reduced) == 0;
}

std::vector<int> NodesOf(const std::vector<Store>& stores) {
  std::vector<int> nodes(stores.size());
  std::ranges::transform(stores, nodes.begin(), &Store::node);
  return nodes;
}

std::vector<int> Dependencies(const Program& program, std::vector<int> roots,
                              const std::function<bool(int)>& is_known) {
  // Inputs precede their users, so taking the highest first meets all the
  // mentions of a node together.
  std::vector<int> needed;
  constexpr size_t kUsualCount = 64;
  needed.reserve(kUsualCount);
  roots.reserve(kUsualCount);
  std::ranges::make_heap(roots);
  for (int previous = kAbsent; !roots.empty();) {
    std::ranges::pop_heap(roots);
    const int node = roots.back();
    roots.pop_back();
    if (std::exchange(previous, node) == node || (is_known && is_known(node)))
      continue;
    needed.push_back(node);
    for (const int input : program.nodes[node].inputs) {
      if (input == kAbsent) break;
      roots.push_back(input);
      std::ranges::push_heap(roots);
    }
  }
  std::ranges::reverse(needed);
  return needed;
}

}  // namespace jitkern::ir

#include "jit/ir/program.h"

#include <algorithm>
#include <bit>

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

std::vector<int> Dependencies(const Program& program,
                              const std::vector<int>& roots,
                              const std::function<bool(int)>& is_known) {
  constexpr int kBits = 64;
  std::vector<uint64_t> wanted(program.nodes.size() / kBits + 1);
  const auto want = [&wanted](unsigned node) {
    wanted[node / kBits] |= uint64_t{1} << node % kBits;
  };
  std::ranges::for_each(roots, want);
  std::vector<int> needed;
  needed.reserve(kBits);
  // Inputs precede their users, so one walk from the highest node finds all.
  for (int word = static_cast<int>(wanted.size()) - 1; word >= 0; --word) {
    while (wanted[word] != 0) {
      const int bit = kBits - 1 - std::countl_zero(wanted[word]);
      wanted[word] ^= uint64_t{1} << bit;
      const int node = word * kBits + bit;
      if (is_known && is_known(node)) continue;
      needed.push_back(node);
      for (const int input : program.nodes[node].inputs) {
        if (input == kAbsent) break;
        want(input);
      }
    }
  }
  std::ranges::reverse(needed);
  return needed;
}

}  // namespace jitkern::ir

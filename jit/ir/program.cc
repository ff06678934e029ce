#include "jit/ir/program.h"

#include <algorithm>
#include <bit>

namespace jitkern::ir {
namespace {

std::span<const int> AllInputs(const Node& node) { return node.inputs; }

std::vector<int> Walk(const Program& program, const std::vector<int>& roots,
                      const std::function<bool(int)>& is_known,
                      std::span<const int> (*inputs_of)(const Node&)) {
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
      for (const int input : inputs_of(program.nodes[node])) {
        if (input == kAbsent) break;
        want(input);
      }
    }
  }
  std::ranges::reverse(needed);
  return needed;
}

}  // namespace

const char* to_string(Op op) {
  switch (op) {
    case Op::kConstant:
      return "constant";
    case Op::kFloatArgument:
      return "float_argument";
    case Op::kInteger:
      return "integer";
    case Op::kRowIndex:
      return "row_index";
    case Op::kColumnIndex:
      return "column_index";
    case Op::kLoad:
      return "load";
    case Op::kAdd:
      return "add";
    case Op::kSub:
      return "sub";
    case Op::kMul:
      return "mul";
    case Op::kDiv:
      return "div";
    case Op::kSqrt:
      return "sqrt";
    case Op::kFma:
      return "fma";
    case Op::kFms:
      return "fms";
    case Op::kFnma:
      return "fnma";
    case Op::kMin:
      return "min";
    case Op::kMax:
      return "max";
    case Op::kIfLess:
      return "if_less";
    case Op::kIfLessOrEqual:
      return "if_less_or_equal";
    case Op::kIfEqual:
      return "if_equal";
    case Op::kIfUnordered:
      return "if_unordered";
    case Op::kIfUsuallyLess:
      return "if_usually_less";
    case Op::kAnd:
      return "and";
    case Op::kAndNot:
      return "and_not";
    case Op::kOr:
      return "or";
    case Op::kXor:
      return "xor";
    case Op::kAddBits:
      return "add_bits";
    case Op::kSubBits:
      return "sub_bits";
    case Op::kShiftLeft:
      return "shift_left";
    case Op::kShiftRight:
      return "shift_right";
    case Op::kLookup:
      return "lookup";
    case Op::kLdexp:
      return "ldexp";
    case Op::kTurnPairs:
      return "turn_pairs";
    case Op::kStash:
      return "stash";
    case Op::kSumOf:
      return "sum_of";
    case Op::kMaxOf:
      return "max_of";
    case Op::kFastMaxOf:
      return "fast_max_of";
  }
  return "";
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
  return Walk(program, roots, is_known, AllInputs);
}

std::vector<int> UsualDependencies(const Program& program,
                                   const std::vector<int>& roots,
                                   const std::function<bool(int)>& is_known) {
  return Walk(program, roots, is_known, UsualInputs);
}

}  // namespace jitkern::ir

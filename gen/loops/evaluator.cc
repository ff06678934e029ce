#include "gen/loops/evaluator.h"

#include <algorithm>
#include <array>
#include <bit>

#include "jit/base/arithmetic.h"

namespace jitkern::gen {

using ir::kAbsent;
using ir::Op;

Evaluator::Evaluator(const ir::Program& program, Streams& streams,
                     Vectors& vectors)
    : program_(program),
      streams_(streams),
      vectors_(vectors),
      latest_(program.nodes.size(), kAbsent),
      stashed_(program.nodes.size()) {
  for (int id = 0; id < std::ssize(program.nodes); ++id) {
    if (program.nodes[id].op != Op::kFloatArgument) continue;
    Set(id, {}, vectors.FromFloatArgument(program.float_argument));
  }
}

Evaluator::Point Evaluator::PointOf(int node, const Slot& slot) const {
  const ir::Variance variance = program_.nodes[node].variance;
  const auto byte = [](int64_t field) {
    return Point{static_cast<uint8_t>(field)};
  };
  const Point row = (variance & ir::kByRow) != 0 ? byte(slot.row) : 0;
  if ((variance & ir::kByColumn) == 0) return row;
  const int64_t counter = slot.counter.is_register() ? slot.counter.value : -1;
  return row | byte(counter) << 8 | byte(slot.piece.lanes) << 16 |
         Point{static_cast<uint32_t>(slot.column)} << 32;
}

[[gnu::flatten]] Reg Evaluator::Get(int node, const Slot& slot) const {
  const Point point = PointOf(node, slot);
  for (int at = latest_[node]; at != kAbsent; at = entries_[at].earlier) {
    if (entries_[at].point == point) return entries_[at].value;
  }
  return kNoReg;
}

void Evaluator::Set(int node, const Slot& slot, Reg value) {
  entries_.push_back({PointOf(node, slot), node, value, latest_[node]});
  latest_[node] = static_cast<int>(entries_.size()) - 1;
}

void Evaluator::ForgetFrom(size_t size) {
  for (; entries_.size() > size; entries_.pop_back()) {
    latest_[entries_.back().node] = entries_.back().earlier;
  }
}

bool Evaluator::IsKnown(int node, std::span<const Slot> slots) const {
  return std::ranges::all_of(
      slots, [&](const Slot& slot) { return Get(node, slot) != kNoReg; });
}

bool Evaluator::IsSettled(int node, std::span<const Slot> slots) const {
  return stashed_[node] || IsKnown(node, slots);
}

[[gnu::flatten]] void Evaluator::Fill(int node, std::span<const Slot> slots) {
  for (const Slot& slot : slots) {
    if (Get(node, slot) == kNoReg) Set(node, slot, Emit(node, slot));
  }
}

void Evaluator::Compute(const std::vector<int>& roots,
                        std::span<const Slot> slots) {
  const auto is_known = [&](int node) {
    if (stashed_[node]) Fill(node, slots);
    return IsKnown(node, slots);
  };
  const std::vector<int> nodes = UsualDependencies(program_, roots, is_known);
  const auto is_choice = [this](int id) {
    return program_.nodes[id].op == Op::kIfUsuallyLess;
  };
  for (std::span rest(nodes); !rest.empty();) {
    const size_t plain = std::ranges::find_if(rest, is_choice) - rest.begin();
    FillInterleaved(rest.first(plain), slots);
    const size_t choices = CountChoices(rest.subspan(plain));
    if (choices > 0) FillChoices(rest.subspan(plain, choices), slots);
    rest = rest.subspan(plain + choices);
  }
}

size_t Evaluator::CountChoices(std::span<const int> nodes) const {
  const auto joins_first = [&](int id) {
    const ir::Node& first = program_.nodes[nodes[0]];
    const ir::Node& node = program_.nodes[id];
    return node.op == Op::kIfUsuallyLess && node.variance == first.variance &&
           node.inputs[0] == first.inputs[0] &&
           node.inputs[1] == first.inputs[1] &&
           std::ranges::max(node.inputs) < nodes[0];
  };
  return std::ranges::find_if_not(nodes, joins_first) - nodes.begin();
}

void Evaluator::FillChoices(std::span<const int> choices,
                            std::span<const Slot> slots) {
  const ir::Node& first = program_.nodes[choices[0]];
  std::vector<Slot> distinct;
  std::vector<std::array<Reg, 2>> comparisons;
  for (const Slot& slot : slots) {
    bool is_new = false;
    for (const int id : choices) {
      if (Get(id, slot) != kNoReg) continue;
      Set(id, slot, vectors_.Copy(Get(program_.nodes[id].inputs[2], slot)));
      is_new = true;
    }
    if (!is_new) continue;
    distinct.push_back(slot);
    comparisons.push_back(
        {Get(first.inputs[0], slot), Get(first.inputs[1], slot)});
  }
  if (distinct.empty()) return;
  vectors_.UnlessAllLess(comparisons,
                         [&] { ReplaceWithRareSides(choices, distinct); });
}

void Evaluator::ReplaceWithRareSides(std::span<const int> choices,
                                     std::span<const Slot> slots) {
  const Scope scope(*this);
  std::vector<int> roots;
  for (const int id : choices) roots.push_back(RareInput(program_.nodes[id]));
  const auto is_settled = [&](int node) { return IsSettled(node, slots); };
  for (const int id : Dependencies(program_, roots, is_settled)) {
    if (IsRareReduction(program_.nodes[id])) reduce_(id, slots);
  }
  // One vector at a time, which keeps few values on the stack.
  for (const Slot& slot : slots) {
    Compute(roots, {&slot, 1});
    for (const int id : choices) {
      const ir::Node& node = program_.nodes[id];
      const Reg usual = Get(id, slot);
      vectors_.Replace(usual,
                       vectors_.If(Op::kIfLess, Get(node.inputs[0], slot),
                                   Get(node.inputs[1], slot), usual,
                                   Get(RareInput(node), slot)));
    }
  }
}

void Evaluator::FillInterleaved(std::span<const int> nodes,
                                std::span<const Slot> slots) {
  // Software pipelining: each set of vectors runs `lag` nodes behind the set
  // before. That mixes execution ports, and lowers the peak register pressure.
  const bool spread = vectors_.tuning().spreads_divisions &&
                      std::ranges::any_of(nodes, [this](int id) {
                        return program_.nodes[id].op == Op::kDiv;
                      });
  const size_t set_size = spread ? 1 : 2;
  const int lag = spread ? 2 : 1;
  const int count = static_cast<int>(nodes.size());
  const int sets = static_cast<int>(CeilDiv(slots.size(), set_size));
  for (int time = 0; time < count + (sets - 1) * lag; ++time) {
    for (int set = CeilDiv(std::max(time - count + 1, 0), lag);
         set <= std::min(time / lag, sets - 1); ++set) {
      const std::span<const Slot> rest = slots.subspan(set_size * set);
      Fill(nodes[time - set * lag],
           rest.first(std::min(rest.size(), set_size)));
    }
  }
}

void Evaluator::Hoist(const std::vector<int>& roots, ir::Variance variance,
                      std::span<const Slot> slots) {
  const auto is_settled = [&](int node) { return IsSettled(node, slots); };
  const auto is_ready = [&](int id) {
    const ir::Node& node = program_.nodes[id];
    return (node.variance & ~variance) == 0 && !IsReduction(node.op) &&
           std::ranges::all_of(UsualInputs(node), [&](int input) {
             return input == kAbsent || IsKnown(input, slots);
           });
  };
  const std::vector<int> nodes = UsualDependencies(program_, roots, is_settled);
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!is_ready(nodes[i])) continue;
    const std::span rest = std::span(nodes).subspan(i);
    const std::span choices = rest.first(CountChoices(rest));
    if (choices.empty()) {
      Fill(nodes[i], slots);
    } else {
      FillChoices(
          {choices.begin(), std::ranges::find_if_not(choices, is_ready)},
          slots);
    }
  }
}

void Evaluator::Store(const std::vector<ir::Store>& stores,
                      std::span<const Slot> slots) {
  if (stores.empty()) return;
  const std::vector<int> roots = NodesOf(stores);
  Compute(roots, slots);
  // A load that is stored as it is must not wait until after another store.
  const Scope scope(*this);
  for (const int root : roots) {
    const Op op = program_.nodes[root].op;
    if (stores.size() == 1 || (op != Op::kLoad && op != Op::kStash)) continue;
    for (const Slot& slot : slots) {
      Set(root, slot, vectors_.Copy(Get(root, slot)));
    }
  }
  for (const ir::Store& store : stores) {
    streams_.IfPresent(store.stream, [&] {
      for (const Slot& slot : slots) Store(store, slot);
    });
  }
}

Vectors::Elements Evaluator::Locate(int stream, int64_t offset,
                                    const Slot& slot) {
  const ir::Stream& layout = program_.streams[stream];
  const DType type = TypeOf(program_, layout);
  if (IsStrided(layout)) {
    return {streams_.StridedAddress(stream, slot.row, slot.counter, slot.column,
                                    offset),
            slot.piece, type, [this, stream] { streams_.NextColumn(stream); }};
  }
  if (layout.by_column()) offset += slot.column / layout.repeat;
  return {
      streams_.Address(stream, slot.row, slot.counter, offset),
      layout.by_column() ? Piece{slot.piece.lanes / layout.repeat} : Piece{1},
      type};
}

Reg Evaluator::Load(const ir::Node& node, const Slot& slot) {
  const ir::Stream& layout = program_.streams[node.stream];
  const Vectors::Elements from = Locate(node.stream, node.immediate, slot);
  if (!layout.by_column()) return vectors_.Broadcast(from);
  const Reg value = vectors_.Load(from);
  return layout.repeat == 2 ? vectors_.Doubled(value) : value;
}

void Evaluator::Store(const ir::Store& store, const Slot& slot) {
  vectors_.Store(Locate(store.stream, store.offset, slot),
                 Get(store.node, slot));
}

Reg Evaluator::Index(Cell counter, int offset) {
  if (counter.is_literal()) return vectors_.Constant(offset);
  return vectors_.Compute(Op::kAdd, vectors_.FromInteger(counter),
                          vectors_.Constant(offset));
}

Reg Evaluator::Emit(int id, const Slot& slot) {
  const ir::Node& node = program_.nodes[id];
  const auto input = [&](int i) {
    return node.inputs[i] == kAbsent ? kNoReg : Get(node.inputs[i], slot);
  };
  switch (stashed_[id] ? Op::kLoad : node.op) {
    case Op::kConstant:
      return vectors_.Constant(std::bit_cast<double>(node.immediate));
    case Op::kInteger:
      return vectors_.FromInteger(streams_.CellOf(node.integer));
    case Op::kRowIndex:
      return Index(streams_.row(), streams_.uncounted_rows() + slot.row);
    case Op::kColumnIndex:
      return vectors_.Compute(Op::kAdd, Index(slot.counter, slot.column),
                              vectors_.LaneIndices());
    case Op::kLoad:
      return Load(node, slot);
    case Op::kStash:
      return input(0);
    case Op::kShiftLeft:
    case Op::kShiftRight:
      return vectors_.Shift(node.op, input(0),
                            static_cast<int>(node.immediate));
    case Op::kTurnPairs:
      return vectors_.TurnPairs(input(0));
    case Op::kLookup:
      return vectors_.Lookup(program_.tables[node.immediate], input(0));
    case Op::kIfLess:
    case Op::kIfLessOrEqual:
    case Op::kIfEqual:
    case Op::kIfUnordered:
      return vectors_.If(node.op, input(0), input(1), input(2), input(3));
    default:
      return vectors_.Compute(node.op, input(0), input(1), input(2));
  }
}

}  // namespace jitkern::gen

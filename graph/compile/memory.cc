#include "graph/compile/memory.h"

#include <algorithm>

namespace jitkern::graph {

Memory::Memory(const Fusion& fusion)
    : fusion_(fusion), locations_(fusion.nodes.size()) {
  for (int i = 0; i < std::ssize(fusion.outputs); ++i) {
    locations_[fusion.outputs[i]] = {Location::kOutput, i};
  }
}

void Memory::StartGroup(int group) { group_ = group; }

Location Memory::Locate(int node) {
  Location& location = locations_[node];
  if (location.index != kNowhere) return location;
  const Node& value = fusion_.nodes[node];
  if (value.op == Opcode::kInput) {
    location = {Location::kInput, value.code};
  } else if (value.op == Opcode::kConstant) {
    location = {.kind = Location::kConstant,
                .index = static_cast<int>(constants_.size()),
                .constant = value.constant->data()};
    constants_.push_back(value.constant);
  } else {
    int last_group = group_;
    for (const int user : fusion_.users[node]) {
      last_group = std::max(last_group, fusion_.group_of[user]);
    }
    location.index = TakeBuffer({value.dtype, value.shape}, last_group, false);
  }
  return location;
}

Location Memory::Borrow(int node, bool while_inputs_are_needed) {
  Location location = Locate(node);
  if (location.kind == Location::kOutput && while_inputs_are_needed) {
    const Node& value = fusion_.nodes[node];
    location.in_place_buffer =
        TakeBuffer({value.dtype, value.shape}, group_, true);
  }
  return location;
}

// Prefers a free buffer that has held this type, since that need not grow.
int Memory::TakeBuffer(const TensorType& type, int last_group,
                       bool in_place_only) {
  const auto is_same = [&type](const TensorType& other) {
    return other.dtype == type.dtype && other.shape == type.shape;
  };
  int buffer = kNowhere;
  bool fits = false;
  for (int i = 0; i < std::ssize(buffers_) && !fits; ++i) {
    if (taken_until_[i] >= group_ || buffers_[i].in_place_only != in_place_only)
      continue;
    buffer = i;
    fits = std::ranges::any_of(buffers_[i].types, is_same);
  }
  if (buffer == kNowhere) {
    buffer = static_cast<int>(buffers_.size());
    buffers_.push_back({{}, in_place_only});
    taken_until_.emplace_back();
  }
  if (!fits) buffers_[buffer].types.push_back(type);
  taken_until_[buffer] = last_group;
  return buffer;
}

}  // namespace jitkern::graph

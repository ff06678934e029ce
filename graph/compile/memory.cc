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
    location.index = TakeBin({value.dtype, value.shape}, last_group, false);
  }
  return location;
}

Location Memory::Scratch(const TensorType& type) {
  return {Location::kBin, TakeBin(type, group_, false)};
}

Location Memory::Borrow(int node, bool while_inputs_are_needed) {
  Location location = Locate(node);
  if (location.kind == Location::kOutput && while_inputs_are_needed) {
    const Node& value = fusion_.nodes[node];
    location.spare_bin = TakeBin({value.dtype, value.shape}, group_, true);
  }
  return location;
}

// A free bin that has held this type already need not grow.
int Memory::TakeBin(const TensorType& type, int last_group, bool is_spare) {
  const auto is_same = [&type](const TensorType& tenant) {
    return tenant.dtype == type.dtype && tenant.shape == type.shape;
  };
  int bin = kNowhere;
  bool fits = false;
  for (int i = 0; i < std::ssize(bins_) && !fits; ++i) {
    if (taken_until_[i] >= group_ || bins_[i].is_spare != is_spare) continue;
    bin = i;
    fits = std::ranges::any_of(bins_[i].tenants, is_same);
  }
  if (bin == kNowhere) {
    bin = static_cast<int>(bins_.size());
    bins_.push_back({{}, is_spare});
    taken_until_.emplace_back();
  }
  if (!fits) bins_[bin].tenants.push_back(type);
  taken_until_[bin] = last_group;
  return bin;
}

}  // namespace jitkern::graph

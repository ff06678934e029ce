#include "graph/compile/memory.h"

#include <algorithm>

#include "graph/model/views.h"

namespace jitkern::graph {

Memory::Memory(const Fusion& fusion, Sizes& sizes, Constants& constants,
               Plan& plan)
    : fusion_(fusion),
      sizes_(sizes),
      constants_(constants),
      plan_(plan),
      locations_(fusion.nodes.size()),
      parts_(fusion.nodes.size()) {
  for (int i = 0; i < std::ssize(fusion.outputs); ++i) {
    locations_[fusion.outputs[i]] = {Location::kOutput, i};
  }
  for (int id = static_cast<int>(parts_.size()) - 1; id >= 0; --id) {
    if (IsAssembly(fusion.nodes[id].op) && !fusion.nodes[id].is_constant)
      PlaceParts(id);
  }
}

void Memory::PlaceParts(int assembly) {
  const Node& node = fusion_.nodes[assembly];
  Part next = parts_[assembly];
  if (next.whole == kNowhere) next.whole = assembly;
  const Shape strides = sizes_.DenseStrides(fusion_.nodes[next.whole].shape);
  for (const int part : node.inputs) {
    if (AssemblyOf(fusion_, part) != assembly) continue;
    parts_[part] = next;
    if (node.op != Opcode::kConcat) continue;
    next.offset = sizes_.Sum(
        next.offset, sizes_.Product(fusion_.nodes[part].shape[node.code],
                                    strides[node.code]));
  }
}

Location Memory::Locate(int node) {
  Location& location = locations_[node];
  if (location.index != kNowhere) return location;
  const Node& value = fusion_.nodes[node];
  if (value.op == Opcode::kInput) {
    location = {Location::kInput, value.code};
  } else if (value.is_constant) {
    Constant constant = constants_.ValueOf(node);
    if (constant.shared != nullptr) {
      const std::shared_ptr<const void> kept = constant.shared->Keep();
      constant = {kept.get(), kept};
    } else if (constant.is_transient) {
      const auto copy = std::make_shared<Buffer>(
          BufferBuilder(value.dtype, value.shape).Copy(constant.data).Build());
      constant = {copy->data(), copy};
    }
    location = {.kind = Location::kConstant,
                .index = static_cast<int>(plan_.constants.size()),
                .constant = constant.data};
    plan_.constants.push_back(constant.owner);
  } else {
    const int reader = fusion_.last_reader[node];
    const int last_stage =
        reader == kNowhere ? stage_ : fusion_.groups[reader].stage;
    location.index = TakeBuffer({value.dtype, value.shape},
                                std::max(last_stage, stage_), false);
  }
  return location;
}

Placed Memory::Place(int node) {
  Strided view = StridedOf(fusion_.nodes, sizes_, node);
  if (const auto [whole, offset] = parts_[node]; whole != kNowhere) {
    view.base = whole;
    view.offset = offset;
    view.strides = sizes_.DenseStrides(fusion_.nodes[whole].shape);
    // A part of an axis of size 1 may be empty. With that axis's stride of 0,
    // it would pass for one value a row, which even an empty row stores.
    for (int axis = 0; axis < view.shape.rank(); ++axis) {
      if (view.strides[axis] == 0 && view.shape[axis] != 1)
        view.strides[axis] = 1;
    }
  }
  return {Locate(view.base), fusion_.nodes[node].dtype, view.shape,
          view.strides, view.offset};
}

Placed Memory::Place(int node, const Shape& domain) {
  Placed value = Place(node);
  value.strides =
      Broadcast(sizes_, {node, value.shape, value.strides}, domain).strides;
  value.shape = domain;
  return value;
}

Placed Memory::Borrow(int node, bool while_inputs_are_needed) {
  Placed value = Place(node);
  if (value.location.kind == Location::kOutput && while_inputs_are_needed) {
    value.location.in_place_buffer =
        TakeBuffer({value.dtype, value.shape}, stage_, true);
  }
  return value;
}

void Memory::StartStage(int stage) {
  stage_ = stage;
  while (!taken_.empty() && taken_.begin()->first < stage) {
    const int buffer = taken_.extract(taken_.begin()).mapped();
    free_[plan_.buffers[buffer].in_place_only].insert(buffer);
  }
}

// Prefers a free buffer that has held this type, since that need not grow.
int Memory::TakeBuffer(const TensorType& type, int last_stage,
                       bool in_place_only) {
  constexpr int kMaxCandidates = 64;  // so that the time stays linear
  std::set<int>& free = free_[in_place_only];
  if (free.empty()) {
    free.insert(static_cast<int>(plan_.buffers.size()));
    plan_.buffers.push_back({{}, in_place_only});
  }
  std::set<int>& holders =
      holders_[{type.dtype, {type.shape.begin(), type.shape.end()}}];
  int buffer = *free.rbegin();
  for (int seen = 0; const int candidate : free) {
    if (++seen > kMaxCandidates) break;
    if (!holders.contains(candidate)) continue;
    buffer = candidate;
    break;
  }
  if (holders.insert(buffer).second)
    plan_.buffers[buffer].types.push_back(type);
  free.erase(buffer);
  taken_.emplace(last_stage, buffer);
  return buffer;
}

}  // namespace jitkern::graph

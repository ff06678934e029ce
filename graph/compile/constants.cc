#include "graph/compile/constants.h"

#include <map>
#include <memory>
#include <utility>

#include "graph/compile/plan.h"
#include "graph/run/plan.h"

namespace jitkern::graph {
namespace {

std::shared_ptr<Buffer> Allocate(const Node& node) {
  return std::make_shared<Buffer>(
      BufferBuilder(node.dtype, node.shape).Build());
}

}  // namespace

Constants::Constants(Schedule& schedule, Sizes& sizes)
    : nodes_(schedule.nodes), sizes_(sizes), unpacked_(nodes_.size()) {
  for (const std::vector<int>& users : schedule.users) {
    uses_left_.push_back(static_cast<int>(users.size()));
  }
}

const Constant& Constants::ValueOf(int id) {
  Node& node = nodes_[id];
  if (node.constant == nullptr)
    node.constant = std::make_shared<Constant>(Fold(id));
  if (!node.constant->packed) return *node.constant;
  if (unpacked_[id] == nullptr) {
    const PackedWeights& weights = *node.constant->packed;
    const std::shared_ptr<Buffer> matrix = Allocate(node);
    for (int64_t row = 0; row < weights.n(); ++row) {
      weights.ReadRow(row, matrix->data<float>() + row * weights.k());
    }
    unpacked_[id] =
        std::make_shared<Constant>(Constant{matrix->data(), matrix});
  }
  return *unpacked_[id];
}

// Compiles and runs the nodes that lead to it, as a graph with no input.
Constant Constants::Fold(int root) {
  constexpr int64_t kMostInterpreted = 2048;
  std::map<int, int> places = {{root, 0}};
  for (auto at = places.end(); at != places.begin();) {
    const Node& node = nodes_[(--at)->first];
    if (node.constant != nullptr) continue;
    for (const int input : node.inputs) places.emplace(input, 0);
  }
  std::vector<Node> nodes;
  Backend backend = Backend::kInterpreter;
  for (auto& [id, place] : places) {
    place = static_cast<int>(nodes.size());
    Node& node = nodes.emplace_back(nodes_[id]);
    if (node.constant != nullptr) {
      node.op = Opcode::kConstant;
      node.inputs.clear();
    }
    for (int& input : node.inputs) input = places[input];
    node.is_constant = IsLeaf(node.op) || (node.op == Opcode::kView &&
                                           nodes[node.inputs[0]].is_constant);
    if (node.shape.elements() > kMostInterpreted) backend = Backend::kBest;
  }
  const std::shared_ptr<Buffer> value = Allocate(nodes_[root]);
  RunPlan(MakePlan(std::move(nodes), {{"a constant", places[root]}}, sizes_,
                   backend),
          {}, {*value});
  return {value->data(), value};
}

void Constants::Release(int id) {
  std::vector<int> done = nodes_[id].inputs;
  while (!done.empty()) {
    const int input = done.back();
    done.pop_back();
    Node& node = nodes_[input];
    if (--uses_left_[input] > 0 ||
        !(node.is_constant || node.op == Opcode::kView))
      continue;
    node.constant = unpacked_[input] = nullptr;
    done.insert(done.end(), node.inputs.begin(), node.inputs.end());
  }
}

}  // namespace jitkern::graph

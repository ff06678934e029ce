// Matmuls and calls cut a graph into phases. Each node first goes to the
// earliest kernel that can compute it. It then moves to the kernel of its first
// user, if that can compute it, so that fewer values pass through memory.
#include "graph/compile/fusion.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "graph/compile/contraction.h"
#include "jit/base/error.h"

namespace jitkern::graph {
namespace {

class Planner {
 public:
  explicit Planner(const Model& model) {
    CopyNodes(model);
    FindUsers();
    group_of_.assign(nodes_.size(), kNowhere);
    phases_.emplace_back();
    for (int id = 0; id < std::ssize(nodes_); ++id) {
      if (IsLive(id) && !IsLeaf(nodes_[id].op)) Place(id);
    }
    Sink();
    if (Merge()) Sink();
  }

  Fusion Finish() && {
    for (int id = 0; id < std::ssize(nodes_); ++id) {
      if (group_of_[id] == kNowhere) continue;
      Group& group = drafts_[group_of_[id]].group;
      if (id != group.head && id != group.product) group.nodes.push_back(id);
    }
    std::vector<int> order(drafts_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [this](int a, int b) { return Precedes(a, b); });
    Fusion fusion;
    std::vector<int> final_index(drafts_.size());
    for (const int draft : order) {
      Group& group = drafts_[draft].group;
      if (group.head == kNowhere && group.nodes.empty()) continue;
      final_index[draft] = static_cast<int>(fusion.groups.size());
      fusion.groups.push_back(std::move(group));
    }
    for (int id = 0; id < std::ssize(nodes_); ++id) {
      const int draft = group_of_[id];
      fusion.stored.push_back(draft != kNowhere && IsNeededOutside(id, draft));
      fusion.group_of.push_back(draft == kNowhere ? draft : final_index[draft]);
    }
    std::vector<bool> is_live(nodes_.size());
    for (int id = 0; id < std::ssize(nodes_); ++id) is_live[id] = IsLive(id);
    fusion.rounded = FindRoundedNodes(nodes_, is_live);
    fusion.nodes = std::move(nodes_);
    fusion.outputs = std::move(outputs_);
    fusion.users = std::move(users_);
    return fusion;
  }

 private:
  // A group that may still gain or lose nodes. A phase starts with its matmul
  // or call, at level 0. A kernel reads only from earlier phases and lower
  // levels.
  struct Draft {
    Group group;
    int phase;
    int level;
  };

  void CopyNodes(const Model& model) {
    outputs_ = model.OutputNodes();
    nodes_.reserve(model.nodes().size() + outputs_.size());
    for (const Node& node : model.nodes()) {
      const int id = static_cast<int>(nodes_.size());
      nodes_.emplace_back(node).shape = model.ShapeOf(id);
    }
    is_output_.resize(nodes_.size() + outputs_.size());
    for (int& output : outputs_) {
      const Node& node = nodes_[output];
      if (IsLeaf(node.op) || is_output_[output]) {
        const bool is_number = node.op == Opcode::kNumber;
        nodes_.push_back({.op = Opcode::kCopy,
                          .inputs = {output},
                          .dtype = is_number ? model.NumberType() : node.dtype,
                          .shape = node.shape});
        if (!IsComputeType(nodes_.back().dtype)) {
          Fail("the output ", model.Describe(output),
               " would be a copy, which takes f32 or f64");
        }
        output = static_cast<int>(nodes_.size()) - 1;
      }
      is_output_[output] = true;
    }
  }

  void FindUsers() {
    users_.resize(nodes_.size());
    for (int id = static_cast<int>(nodes_.size()) - 1; id >= 0; --id) {
      if (!is_output_[id] && users_[id].empty()) continue;
      for (const int input : nodes_[id].inputs) users_[input].push_back(id);
    }
  }

  // A call writes all its results, used or not.
  bool IsLive(int id) const {
    if (nodes_[id].op == Opcode::kResult) id = nodes_[id].inputs[0];
    return is_output_[id] || !users_[id].empty();
  }

  bool Precedes(int a, int b) const {
    return std::tie(drafts_[a].phase, drafts_[a].level, a) <
           std::tie(drafts_[b].phase, drafts_[b].level, b);
  }

  bool IsMatMul(int draft) const {
    return drafts_[draft].group.product != kNowhere;
  }
  bool IsFused(int draft) const {
    return drafts_[draft].group.head == kNowhere;
  }

  // The points at which a node is evaluated.
  Shape DomainOf(int id) const {
    const Node& node = nodes_[id];
    return IsReduction(node.op) ? nodes_[node.inputs[0]].shape : node.shape;
  }

  bool CanEvaluate(int draft, int id) const {
    const Group& group = drafts_[draft].group;
    const Shape domain = DomainOf(id);
    if (nodes_[id].dtype != group.dtype ||
        !BroadcastsTo(domain, group.domain)) {
      return false;
    }
    if (IsElementwise(nodes_[id].op)) return IsFused(draft) || IsMatMul(draft);
    return IsFused(draft) && RowLength(domain) == RowLength(group.domain);
  }

  // A kernel stores a value for each point, or for each row.
  bool CanStore(int draft, int id) const {
    const Shape& domain = drafts_[draft].group.domain;
    const Shape& shape = nodes_[id].shape;
    return SameExtents(shape, domain) ||
           (IsFused(draft) && SameExtents(shape, WithRowLength(domain, 1)));
  }

  bool IsNeededOutside(int id, int draft) const {
    return is_output_[id] || nodes_[id].op == Opcode::kResult ||
           std::ranges::any_of(
               users_[id], [&](int user) { return group_of_[user] != draft; });
  }

  int NewDraft(Group group, int phase, int level) {
    drafts_.push_back({std::move(group), phase, level});
    return phases_[phase].emplace_back(static_cast<int>(drafts_.size()) - 1);
  }

  void Place(int id) {
    const Node& node = nodes_[id];
    if (group_of_[id] != kNowhere) return;
    if (node.op == Opcode::kMatMul || node.op == Opcode::kCall) {
      phases_.emplace_back();
      group_of_[id] =
          NewDraft({.head = id, .domain = node.shape, .dtype = node.dtype},
                   static_cast<int>(phases_.size()) - 1, 0);
      if (node.op == Opcode::kMatMul) TakeBias(id);
    } else if (node.op == Opcode::kResult) {
      group_of_[id] = group_of_[node.inputs[0]];
    } else {
      group_of_[id] = EarliestKernel(id);
    }
  }

  // The micro-kernel adds a bias while the accumulators are in registers.
  void TakeBias(int matmul) {
    Group& group = drafts_.back().group;
    group.product = matmul;
    if (is_output_[matmul] || users_[matmul].size() != 1) return;
    const int user = users_[matmul][0];
    const Node& sum = nodes_[user];
    if (sum.op != Opcode::kAdd) return;
    const int bias = sum.inputs[sum.inputs[0] == matmul ? 1 : 0];
    const Opcode source = nodes_[bias].op;
    if ((source == Opcode::kInput || source == Opcode::kConstant) &&
        SameExtents(nodes_[bias].shape, {RowLength(group.domain)})) {
      group.product = user;
      group.bias = bias;
      group_of_[user] = group_of_[matmul];
    }
  }

  int EarliestKernel(int id) {
    const Node& node = nodes_[id];
    int latest = kNowhere;
    for (const int input : node.inputs) {
      const int source = group_of_[input];
      if (source == kNowhere) continue;
      if (latest == kNowhere || Precedes(latest, source)) latest = source;
    }
    if (latest != kNowhere && CanEvaluate(latest, id) && CanStore(latest, id)) {
      return latest;
    }
    const int phase = latest == kNowhere ? 0 : drafts_[latest].phase;
    const Shape domain = DomainOf(id);
    for (const int draft : phases_[phase]) {
      const Group& group = drafts_[draft].group;
      if (IsFused(draft) && (latest == kNowhere || Precedes(latest, draft)) &&
          group.dtype == node.dtype && SameExtents(group.domain, domain)) {
        return draft;
      }
    }
    return NewDraft({.domain = domain, .dtype = node.dtype}, phase,
                    latest == kNowhere ? 1 : drafts_[latest].level + 1);
  }

  // The kernel of its first user, leaving out those in `except`.
  int FirstUse(int id, int except = kNowhere) const {
    int first = kNowhere;
    for (const int user : users_[id]) {
      const int draft = group_of_[user];
      if (draft == except) continue;
      if (first == kNowhere || Precedes(draft, first)) first = draft;
    }
    return first;
  }

  // Nodes of an epilogue stay, except those that a later kernel can compute
  // from what the epilogue stores anyway.
  std::vector<bool> Movable() const {
    std::vector<bool> movable(nodes_.size());
    std::vector<bool> available(nodes_.size());
    for (int id = 0; id < std::ssize(nodes_); ++id) {
      const int draft = group_of_[id];
      if (draft == kNowhere) continue;
      const Node& node = nodes_[id];
      movable[id] =
          IsFused(draft) ||
          (IsElementwise(node.op) && id != drafts_[draft].group.product &&
           std::ranges::all_of(node.inputs, [&](int input) {
             return group_of_[input] != draft || available[input];
           }));
      available[id] = movable[id] || IsNeededOutside(id, draft);
    }
    return movable;
  }

  void Sink() {
    const std::vector<bool> movable = Movable();
    for (int id = static_cast<int>(nodes_.size()) - 1; id >= 0; --id) {
      const int draft = movable[id] ? FirstUse(id) : kNowhere;
      if (draft == kNowhere || !CanEvaluate(draft, id)) continue;
      const int head = drafts_[draft].group.head;
      if (std::ranges::count(users_[id], head) == 0 &&
          (CanStore(draft, id) || !IsNeededOutside(id, draft))) {
        group_of_[id] = draft;
      }
    }
  }

  // Joins each kernel to a later one of its phase and domain, if nothing
  // between them needs it. Returns whether it merged any.
  bool Merge() {
    std::vector<std::vector<int>> members(drafts_.size());
    for (int id = 0; id < std::ssize(nodes_); ++id) {
      if (group_of_[id] != kNowhere) members[group_of_[id]].push_back(id);
    }
    bool merged = false;
    for (int from = 0; from < std::ssize(drafts_); ++from) {
      const Group& group = drafts_[from].group;
      for (const int to : phases_[drafts_[from].phase]) {
        const Group& other = drafts_[to].group;
        if (!IsFused(from) || !Precedes(from, to) || members[from].empty() ||
            members[to].empty() || other.dtype != group.dtype ||
            !SameExtents(other.domain, group.domain) ||
            std::ranges::any_of(members[from], [&](int id) {
              const int use = FirstUse(id, from);
              return use != kNowhere && Precedes(use, to);
            })) {
          continue;
        }
        for (const int id : std::exchange(members[from], {})) {
          group_of_[id] = to;
          members[to].push_back(id);
        }
        merged = true;
      }
    }
    return merged;
  }

  std::vector<Node> nodes_;
  std::vector<int> outputs_;
  std::vector<bool> is_output_;
  std::vector<std::vector<int>> users_;
  std::vector<int> group_of_;  // an index of drafts_
  std::vector<Draft> drafts_;
  std::vector<std::vector<int>> phases_;  // their drafts
};

}  // namespace

Fusion Fuse(const Model& model) { return Planner(model).Finish(); }

std::string DescribeGroup(const Fusion& fusion, const Group& group) {
  std::string text;
  const auto describe = [&](int id) {
    const Node& node = fusion.nodes[id];
    std::string operands;
    for (const int input : node.inputs) {
      AddToList(operands, Label(fusion.nodes[input], input));
    }
    if (node.transpose_b) AddToList(operands, "transpose_b = true");
    if (node.op == Opcode::kResult) AddToList(operands, Concat(node.code));
    for (size_t i = 0; node.callee && i < node.callee->attributes.size(); ++i) {
      AddToList(operands, to_string(node.callee->attributes[i]));
    }
    text += Concat("  ", Label(node, id), " = ", OperatorName(node), "(",
                   operands, ")\n");
  };
  if (group.head != kNowhere) describe(group.head);
  if (group.bias != kNowhere) describe(group.product);
  for (const int id : group.nodes) describe(id);
  return text;
}

}  // namespace jitkern::graph

#include "graph/compile/schedule.h"

#include <algorithm>
#include <map>
#include <utility>

#include "graph/model/views.h"

namespace jitkern::graph {
namespace {

// The parts of a switch follow its choice.
size_t FirstPart(const Node& assembly) {
  return assembly.op == Opcode::kSwitch ? 1 : 0;
}

// Whether `part`, if nothing else uses it, can be written where `whole` is.
bool CanBePlaced(const Node& part, const Node& whole) {
  if (IsGiven(part) || whole.is_constant) return false;
  if (part.op == Opcode::kConcat) return whole.op == Opcode::kConcat;
  return WritesInParts(part.op) && IsAssembly(whole.op);
}

class Scheduler {
 public:
  Scheduler(std::vector<Node> nodes, std::vector<int> outputs, Sizes& sizes)
      : nodes_(std::move(nodes)), outputs_(std::move(outputs)), sizes_(sizes) {}

  Schedule Finish() && {
    for (Node& node : nodes_) node.shape = sizes_.Resolve(node.shape);
    const size_t given = nodes_.size();
    uses_ = CountUses(nodes_, outputs_);
    for (int& output : outputs_) output = InOutputOrder(output);
    PlaceOutputs();
    uses_ = CountUses(nodes_, outputs_);
    PlaceParts();
    Order(given);
    FindUsers();
    FindGuards();
    return std::move(schedule_);
  }

 private:
  int AddCopy(int id) {
    nodes_.push_back(CastNode(id, nodes_[id].dtype, nodes_[id].shape));
    return static_cast<int>(nodes_.size()) - 1;
  }

  // Attention that only an output reads is written in that output's order.
  int InOutputOrder(int output) {
    const Strided view = StridedOf(nodes_, sizes_, output);
    Node& base = nodes_[view.base];
    if (uses_[view.base] != 1 || uses_[output] != 1 ||
        base.op != Opcode::kAttention)
      return output;
    const int tokens = base.shape.rank() - 3;
    if (view != WithAxesSwapped(StridedOf(nodes_, sizes_, view.base), tokens,
                                tokens + 1))
      return output;
    base.code = kHeadsFirst;
    base.shape = view.shape;
    return view.base;
  }

  void PlaceOutputs() {
    std::vector<bool> taken(nodes_.size());
    for (int& output : outputs_) {
      const Strided view = StridedOf(nodes_, sizes_, output);
      const bool is_whole =
          view.base == output || (view.offset == 0 && IsDense(sizes_, view) &&
                                  sizes_.Elements(view.shape) ==
                                      sizes_.Elements(nodes_[view.base].shape));
      if (is_whole && !IsGiven(nodes_[view.base]) && !taken[view.base]) {
        taken[output = view.base] = true;
      } else {
        output = AddCopy(output);
      }
    }
  }

  void PlaceParts() {
    for (size_t id = 0; id < uses_.size(); ++id) {
      if (uses_[id] == 0 || !IsAssembly(nodes_[id].op) ||
          nodes_[id].is_constant)
        continue;
      has_switch_ |= nodes_[id].op == Opcode::kSwitch;
      for (size_t i = FirstPart(nodes_[id]); i < nodes_[id].inputs.size();
           ++i) {
        const int part = nodes_[id].inputs[i];
        if (uses_[part] == 1 && CanBePlaced(nodes_[part], nodes_[id])) continue;
        const int copy = AddCopy(part);
        nodes_[id].inputs[i] = copy;
      }
    }
  }

  // Nodes keep the order of their definitions. With a switch they go depth
  // first, from the choices, outermost first, and then from the outputs. So a
  // choice precedes its branches, and each branch is done before the next one
  // takes its memory.
  void Order(size_t given) {
    places_.assign(nodes_.size(), kNowhere);
    for (size_t id = 0; id < given; ++id) {
      if (nodes_[id].op == Opcode::kInput || (!has_switch_ && uses_[id] > 0)) {
        Visit(static_cast<int>(id));
      }
    }
    for (size_t id = given; id-- > 0;) {
      if (nodes_[id].op == Opcode::kSwitch && uses_[id] > 0)
        Visit(nodes_[id].inputs[0]);
    }
    for (const int output : outputs_) {
      Visit(output);
      schedule_.outputs.push_back(places_[output]);
    }
  }

  void Visit(int root) {
    stack_.emplace_back(root, 0);
    while (!stack_.empty()) {
      auto& [id, next] = stack_.back();
      if (places_[id] == kNowhere && next < nodes_[id].inputs.size()) {
        stack_.emplace_back(nodes_[id].inputs[next++], 0);
        continue;
      }
      if (places_[id] == kNowhere) Emit(id);
      stack_.pop_back();
    }
  }

  // A node with several results writes them all, used or not. They follow it.
  void Emit(int id) {
    const int first = id;
    do {
      places_[id] = static_cast<int>(schedule_.nodes.size());
      Node& node = schedule_.nodes.emplace_back(std::move(nodes_[id]));
      for (int& input : node.inputs) input = places_[input];
    } while (++id < std::ssize(nodes_) && nodes_[id].op == Opcode::kResult &&
             places_[id] == kNowhere && nodes_[id].inputs[0] == first);
  }

  void FindUsers() {
    const std::vector<Node>& nodes = schedule_.nodes;
    schedule_.users.resize(nodes.size());
    schedule_.is_output.resize(nodes.size());
    for (const int output : schedule_.outputs)
      schedule_.is_output[output] = true;
    for (int id = static_cast<int>(nodes.size()) - 1; id >= 0; --id) {
      for (const int input : nodes[id].inputs)
        schedule_.users[input].push_back(id);
    }
  }

  // A node is needed wherever one of its users is.
  void FindGuards() {
    const std::vector<Node>& nodes = schedule_.nodes;
    schedule_.guards.emplace_back();
    schedule_.guard_of.resize(nodes.size());
    std::map<Guard, int> known = {{Guard(), 0}};
    for (int id = static_cast<int>(nodes.size()) - 1; has_switch_ && id >= 0;
         --id) {
      Guard guard;
      bool always = schedule_.is_output[id];
      for (const int user : schedule_.users[id]) {
        const Node& node = nodes[user];
        if (node.op == Opcode::kResult && !schedule_.is_output[user] &&
            schedule_.users[user].empty())
          continue;
        const auto branch =
            std::ranges::find(node.inputs, id) - node.inputs.begin() - 1;
        always |=
            !Include(guard, id,
                     node.op == Opcode::kSwitch && branch >= 0
                         ? Guard{{node.inputs[0], static_cast<int>(branch)}}
                         : schedule_.guards[schedule_.guard_of[user]]);
      }
      if (always) continue;
      std::ranges::sort(guard);
      guard.erase(std::unique(guard.begin(), guard.end()), guard.end());
      const auto [entry, is_new] =
          known.emplace(guard, schedule_.guards.size());
      if (is_new) schedule_.guards.push_back(std::move(guard));
      schedule_.guard_of[id] = entry->second;
    }
  }

  // Returns false if the cases are always met. A choice that is made only after
  // the node gives way to the cases in which it is made at all.
  bool Include(Guard& guard, int id, Guard cases) const {
    if (cases.empty()) return false;
    for (size_t i = 0; i < cases.size(); ++i) {
      if (cases[i].choice < id) {
        guard.push_back(cases[i]);
        continue;
      }
      const Guard& outer =
          schedule_.guards[schedule_.guard_of[cases[i].choice]];
      if (cases[i].choice == id) continue;  // it is needed for its own sake too
      if (outer.empty()) return false;
      for (const Case& own : outer) {
        if (std::ranges::count(cases, own) == 0) cases.push_back(own);
      }
    }
    return true;
  }

  std::vector<Node> nodes_;
  std::vector<int> outputs_;
  Sizes& sizes_;
  std::vector<int> uses_;
  bool has_switch_ = false;
  std::vector<int> places_;
  std::vector<std::pair<int, size_t>> stack_;  // a node, and its next input
  Schedule schedule_;
};

}  // namespace

Schedule MakeSchedule(std::vector<Node> nodes, std::vector<int> outputs,
                      Sizes& sizes) {
  return Scheduler(std::move(nodes), std::move(outputs), sizes).Finish();
}

int AssemblyOf(const Schedule& schedule, int node) {
  const std::vector<int>& users = schedule.users[node];
  const bool is_part =
      users.size() == 1 &&
      CanBePlaced(schedule.nodes[node], schedule.nodes[users[0]]);
  return is_part ? users[0] : kNowhere;
}

}  // namespace jitkern::graph

// The nodes that do not fuse cut a graph into phases. Each node first goes to
// the earliest kernel that can compute it. It then moves to the kernel of its
// first user, if that can compute it, so that fewer values pass through memory.
#include "graph/compile/fusion.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "graph/compile/contraction.h"
#include "graph/run/integers.h"
#include "jit/base/narrow_float.h"
#include "jit/base/text.h"
#include "ops/conv/chain.h"

namespace jitkern::graph {
namespace {

// How many kernels of its kind a node or a kernel looks at to find one to join.
// The bound keeps the time of planning in proportion to the nodes.
constexpr size_t kMaxCandidates = 32;

// Whether it takes more than an instruction or two.
bool IsCostly(const Node& node) {
  using enum Opcode;
  constexpr Opcode kCheap[] = {kAdd, kSub, kMul,    kNeg, kAbs,
                               kMin, kMax, kSelect, kCast};
  return !IsComparison(node.op) && std::ranges::count(kCheap, node.op) == 0;
}

class Planner {
 public:
  explicit Planner(const Schedule& schedule)
      : schedule_(schedule), nodes_(schedule.nodes), users_(schedule.users) {
    group_of_.assign(nodes_.size(), kNowhere);
    for (int id = 0; id < std::ssize(nodes_); ++id) {
      if (!IsGiven(nodes_[id])) Place(id);
    }
    Sink();
    if (Merge()) Sink();
  }

  void Finish(Fusion& fusion) && {
    for (int id = 0; id < std::ssize(nodes_); ++id) {
      if (group_of_[id] == kNowhere) continue;
      Group& group = drafts_[group_of_[id]].group;
      if (id != group.head && std::ranges::count(group.folded, id) == 0)
        group.nodes.push_back(id);
    }
    std::vector<int> order(drafts_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [this](int a, int b) { return Precedes(a, b); });
    fusion.group_of.assign(nodes_.size(), kNowhere);
    for (const int draft : order) {
      Group& group = drafts_[draft].group;
      if (!IsFused(draft)) {
        if (!IsAlias(nodes_[group.head].op)) Append(std::move(group), fusion);
      } else if (OnlyCopies(draft)) {
        for (const int id : group.nodes)
          Append({.head = id, .guard = group.guard}, fusion);
      } else {
        if (SuitsIntegerLoops(group)) group.dtype = DType::kI64;
        Append(std::move(group), fusion);
      }
    }
    for (int id = 0; id < std::ssize(nodes_); ++id) {
      const int draft = group_of_[id];
      fusion.stored.push_back(draft != kNowhere && IsNeededOutside(id, draft));
    }
    fusion.last_reader.assign(nodes_.size(), kNowhere);
    for (size_t id = nodes_.size(); id-- > 0;) {
      for (const int user : users_[id]) {
        fusion.last_reader[id] =
            std::max(fusion.last_reader[id], IsAlias(nodes_[user].op)
                                                 ? fusion.last_reader[user]
                                                 : fusion.group_of[user]);
      }
    }
    fusion.rounded = FindRoundedNodes(nodes_);
  }

 private:
  // A group that may still gain or lose nodes. A phase starts with its head, at
  // level 0. A kernel reads only from earlier phases and lower levels. A view
  // or an assembly is the head of a draft that does nothing, right after the
  // last of its sources, so that no kernel both writes and reads it.
  struct Draft {
    Group group;
    int phase;
    int level;
    int size = 0;  // its nodes
  };

  // What fused drafts must share to be joined: a phase, a dtype, a guard, and a
  // domain without leading axes of size 1.
  using Kind = std::tuple<int, DType, int, std::vector<int64_t>>;

  static Kind KindOf(const Group& group, int phase) {
    const auto first = std::ranges::find_if(
        group.domain, [](int64_t size) { return size != 1; });
    return {phase, group.dtype, group.guard, {first, group.domain.end()}};
  }

  void Append(Group group, Fusion& fusion) const {
    const auto index = static_cast<int>(fusion.groups.size());
    for (const int id : group.Members()) fusion.group_of[id] = index;
    if (index > 0) {
      const Group& last = fusion.groups.back();
      const bool follows =
          index > 1 && fusion.groups[index - 2].stage == last.stage;
      const bool joins = ShareInput(last, group) || Feeds(last, follows, group);
      group.stage = joins ? last.stage : last.stage + 1;
    }
    fusion.groups.push_back(std::move(group));
  }

  // Then each node is a stage of its own, which moves bytes and needs no code.
  bool OnlyCopies(int draft) const {
    return std::ranges::all_of(drafts_[draft].group.nodes, [&](int id) {
      const int input = nodes_[id].inputs[0];
      return nodes_[id].op == Opcode::kCast && group_of_[input] != draft &&
             !IsNumber(nodes_[input]) &&
             nodes_[input].dtype == nodes_[id].dtype;
    });
  }

  // Floats are exact for casts to integers, and for some nodes on bytes and
  // bools, so that those fuse with the floats around them. Where no node gives
  // a float, the loops for integers are faster.
  bool SuitsIntegerLoops(const Group& group) const {
    const auto suits = [&](int id) {
      const Node& node = nodes_[id];
      const auto can_read = [&](int input) {
        const DType dtype = nodes_[input].dtype;
        return IsNumber(nodes_[input]) || !IsFloating(dtype) ||
               (node.op == Opcode::kCast && IsComputeType(dtype));
      };
      return !IsFloating(node.dtype) && SameExtents(node.shape, group.domain) &&
             std::ranges::all_of(node.inputs, can_read);
    };
    return std::ssize(group.nodes) <= IntegerStage::kMaxNodes &&
           std::ranges::all_of(group.nodes, suits);
  }

  bool HasRoom(int draft, int nodes) const {
    const bool is_exact = drafts_[draft].group.dtype == DType::kI64;
    return drafts_[draft].size + nodes <=
           (is_exact ? IntegerStage::kMaxNodes : kMaxKernelNodes);
  }

  void Move(int id, int draft) {
    if (group_of_[id] != kNowhere) --drafts_[group_of_[id]].size;
    ++drafts_[draft].size;
    group_of_[id] = draft;
  }

  // The second may read the first's results only at the same points, as it then
  // finds them done.
  bool ShareInput(const Group& first, const Group& second) const {
    if (first.product == kNowhere || second.product == kNowhere ||
        first.guard != second.guard)
      return false;
    const Node& a = nodes_[first.head];
    const Node& b = nodes_[second.head];
    const auto is_ready = [&](int input) {
      return IsGiven(nodes_[input]) || nodes_[input].op != Opcode::kView;
    };
    const auto reads_in_step = [&](int id) {
      return std::ranges::all_of(nodes_[id].inputs, is_ready);
    };
    // Threads run the products on the same columns, which a broadcast would
    // leave.
    const bool may_broadcast =
        (RowLength(first.domain) == 1) != (RowLength(second.domain) == 1);
    return !may_broadcast && a.op == b.op &&
           (a.op == Opcode::kMatMul ||
            (a.op == Opcode::kIntegerMatMul && a.inputs[2] == b.inputs[2])) &&
           a.inputs[0] == b.inputs[0] && IsWeights(nodes_[a.inputs[1]]) &&
           IsWeights(nodes_[b.inputs[1]]) &&
           Leading(first.domain, 1) == Leading(second.domain, 1) &&
           std::ranges::all_of(second.nodes, reads_in_step);
  }

  // Whether two convolutions are links of a chain. The first `follows` another,
  // or starts it.
  bool Feeds(const Group& first, bool follows, const Group& second) const {
    if (first.product == kNowhere || second.product == kNowhere ||
        first.guard != second.guard || !first.nodes.empty())
      return false;
    const Node& a = nodes_[first.head];
    const Node& b = nodes_[second.head];
    return a.op == Opcode::kConv && b.op == Opcode::kConv &&
           b.inputs[0] == first.product && users_[first.product].size() == 1 &&
           std::ranges::count(schedule_.outputs, first.product) == 0 &&
           internal::MayChain(a.Get<ConvDesc>(), follows, b.Get<ConvDesc>());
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
    if (ComputeTypeOf(nodes_[id], nodes_) != group.dtype ||
        schedule_.guard_of[id] != group.guard ||
        !BroadcastsTo(domain, group.domain) || !HasRoom(draft, 1)) {
      return false;
    }
    // A smaller node is computed again for each row, and unless it has one
    // value for a row, for each of its vectors.
    if (!SameExtents(domain, group.domain) &&
        (group.dtype == DType::kI64 ||
         (IsCostly(nodes_[id]) && RowLength(domain) != 1))) {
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
    return schedule_.is_output[id] || nodes_[id].op == Opcode::kResult ||
           std::ranges::any_of(
               users_[id], [&](int user) { return group_of_[user] != draft; });
  }

  int NewDraft(Group group, int phase, int level) {
    drafts_.push_back({std::move(group), phase, level});
    return static_cast<int>(drafts_.size()) - 1;
  }

  void Place(int id) {
    const Node& node = nodes_[id];
    if (group_of_[id] != kNowhere) return;
    const Group own = {
        .head = id, .domain = node.shape, .guard = schedule_.guard_of[id]};
    if (node.op == Opcode::kResult) {
      group_of_[id] = group_of_[node.inputs[0]];
    } else if (IsAlias(node.op)) {
      const int latest = LatestSource(id);
      if (latest == kNowhere) return;
      group_of_[id] =
          NewDraft(own, drafts_[latest].phase, drafts_[latest].level);
    } else if (IsElementwise(node.op) ||
               (IsRowwise(node.op) && IsFloating(node.dtype))) {
      Move(id, EarliestKernel(id));
    } else {
      group_of_[id] = last_head_ = NewDraft(own, ++phase_, 0);
      if (!IsProduct(node.op)) return;
      Group& group = drafts_.back().group;
      group.product = id;
      if (node.op == Opcode::kMatMul) FoldBias(group);
      if (node.op == Opcode::kConv) FoldBounds(group);
    }
  }

  // The only user of the product, if the micro-kernel could write that instead.
  int SoleUser(const Group& group) const {
    if (schedule_.is_output[group.product] || users_[group.product].size() != 1)
      return kNowhere;
    const int user = users_[group.product][0];
    const bool fits = nodes_[user].shape == group.domain &&
                      nodes_[user].dtype == nodes_[group.head].dtype &&
                      schedule_.guard_of[user] == group.guard &&
                      AssemblyOf(schedule_, user) == kNowhere;
    return fits ? user : kNowhere;
  }

  // Of an operation on the product.
  int OtherOperand(const Group& group, int user) const {
    const std::vector<int>& inputs = nodes_[user].inputs;
    return inputs[inputs[0] == group.product ? 1 : 0];
  }

  void Fold(Group& group, int user) {
    group.product = group.folded.emplace_back(user);
    group_of_[user] = group_of_[group.head];
  }

  void FoldBias(Group& group) {
    const int user = SoleUser(group);
    if (user == kNowhere || nodes_[user].op != Opcode::kAdd) return;
    const int bias = OtherOperand(group, user);
    const Node& source = nodes_[bias];
    if (IsGiven(source) && !IsNumber(source) && source.op != Opcode::kView &&
        SameExtents(source.shape, {RowLength(group.domain)})) {
      group.bias = bias;
      Fold(group, user);
    }
  }

  // A lower bound, and then an upper one.
  void FoldBounds(Group& group) {
    for (const auto& [op, bound] : {std::pair(Opcode::kMax, &group.bounds.low),
                                    {Opcode::kMin, &group.bounds.high}}) {
      const int user = SoleUser(group);
      if (user == kNowhere) return;
      const Node& node = nodes_[user];
      const bool is_relu = node.op == Opcode::kActivate && node.code == kVRelu;
      if ((is_relu ? Opcode::kMax : node.op) != op) continue;
      const Node* limit =
          is_relu ? nullptr : &nodes_[OtherOperand(group, user)];
      if (limit != nullptr && (limit->op != Opcode::kNumber ||
                               !(limit->number >= group.bounds.low)))
        return;
      *bound = is_relu ? 0 : static_cast<float>(limit->number);
      Fold(group, user);
    }
  }

  // The last draft that it waits for: of an input, or of a choice that guards
  // it.
  int LatestSource(int id) const {
    int latest = kNowhere;
    const auto wait_for = [&](int node) {
      const int source = group_of_[node];
      if (source != kNowhere &&
          (latest == kNowhere || Precedes(latest, source)))
        latest = source;
    };
    const int guard = schedule_.guard_of[id];
    std::ranges::for_each(nodes_[id].inputs, wait_for);
    std::ranges::for_each(schedule_.guards[guard], wait_for, &Case::choice);
    // A branch starts after the one before it, whose memory it can then have.
    if (guard != 0 && drafts_[last_head_].group.guard != guard) {
      wait_for(drafts_[last_head_].group.head);
    }
    return latest;
  }

  int EarliestKernel(int id) {
    const int latest = LatestSource(id);
    if (latest != kNowhere && CanEvaluate(latest, id) && CanStore(latest, id)) {
      return latest;
    }
    const int phase = latest == kNowhere ? 0 : drafts_[latest].phase;
    Group own = {.domain = DomainOf(id),
                 .dtype = ComputeTypeOf(nodes_[id], nodes_),
                 .guard = schedule_.guard_of[id]};
    std::vector<int>& peers = by_kind_[KindOf(own, phase)];
    for (const int draft :
         std::span(peers).last(std::min(peers.size(), kMaxCandidates))) {
      if ((latest == kNowhere || Precedes(latest, draft)) && HasRoom(draft, 1))
        return draft;
    }
    return peers.emplace_back(
        NewDraft(std::move(own), phase,
                 latest == kNowhere ? 1 : drafts_[latest].level + 1));
  }

  // The first kernel, other than `except`, that uses one of these nodes.
  int FirstUse(std::span<const int> ids, int except = kNowhere) const {
    int first = kNowhere;
    for (const int id : ids) {
      for (const int user : users_[id]) {
        const int draft = group_of_[user];
        if (draft == except) continue;
        if (first == kNowhere || Precedes(draft, first)) first = draft;
      }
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
      movable[id] = IsFused(draft) ||
                    (IsMatMul(draft) && IsElementwise(node.op) &&
                     std::ranges::count(drafts_[draft].group.folded, id) == 0 &&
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
      const int draft = movable[id] ? FirstUse({&id, 1}) : kNowhere;
      if (draft == kNowhere || draft == group_of_[id] ||
          !CanEvaluate(draft, id))
        continue;
      const int head = drafts_[draft].group.head;
      if (std::ranges::count(users_[id], head) == 0 &&
          (CanStore(draft, id) || !IsNeededOutside(id, draft))) {
        Move(id, draft);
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
      if (!IsFused(from) || members[from].empty()) continue;
      const int to = LaterPeer(from, members[from]);
      if (to == kNowhere) continue;
      for (const int id : std::exchange(members[from], {})) {
        Move(id, to);
        members[to].push_back(id);
      }
      merged = true;
    }
    return merged;
  }

  // A draft that could take all the members of `from`, or kNowhere.
  int LaterPeer(int from, const std::vector<int>& members) const {
    const int first_use = FirstUse(members, from);
    const Draft& own = drafts_[from];
    const std::vector<int>& peers = by_kind_.at(KindOf(own.group, own.phase));
    const size_t place = std::ranges::lower_bound(peers, from) - peers.begin();
    const size_t first = place - std::min(place, kMaxCandidates / 2);
    for (const int to : std::span(peers).subspan(
             first, std::min(peers.size() - first, kMaxCandidates))) {
      if (Precedes(from, to) && drafts_[to].size > 0 && HasRoom(to, own.size) &&
          (first_use == kNowhere || !Precedes(first_use, to))) {
        return to;
      }
    }
    return kNowhere;
  }

  const Schedule& schedule_;
  const std::vector<Node>& nodes_;
  const std::vector<std::vector<int>>& users_;
  std::vector<int> group_of_;  // an index of drafts_
  std::vector<Draft> drafts_;
  std::map<Kind, std::vector<int>> by_kind_;  // the fused drafts
  int phase_ = 0;
  int last_head_ = kNowhere;  // the draft that starts that phase
};

}  // namespace

std::vector<int> Group::Members() const {
  std::vector<int> members = folded;
  if (head != kNowhere) members.insert(members.begin(), head);
  members.insert(members.end(), nodes.begin(), nodes.end());
  return members;
}

Fusion Fuse(Schedule schedule) {
  Fusion fusion;
  static_cast<Schedule&>(fusion) = std::move(schedule);
  Planner(fusion).Finish(fusion);
  return fusion;
}

std::string DescribeGroup(const Fusion& fusion, const Group& group) {
  std::string text;
  for (const int id : group.Members()) {
    const Node& node = fusion.nodes[id];
    std::string operands;
    for (const int input : node.inputs) {
      AddToList(operands, Label(fusion.nodes, input));
    }
    if (node.op == Opcode::kCast) AddToList(operands, to_string(node.dtype));
    if (node.op == Opcode::kResult) AddToList(operands, Concat(node.code));
    if (node.op == Opcode::kCall) {
      for (const Attribute& attribute : node.Get<Callee>().attributes) {
        AddToList(operands, to_string(attribute));
      }
    }
    text += Concat("  ", Label(fusion.nodes, id), " = ", OperatorName(node),
                   "(", operands, ")\n");
  }
  return text;
}

}  // namespace jitkern::graph

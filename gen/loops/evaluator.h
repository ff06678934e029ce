#ifndef JITKERN_GEN_LOOPS_EVALUATOR_H_
#define JITKERN_GEN_LOOPS_EVALUATOR_H_

#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "gen/loops/streams.h"
#include "gen/loops/sweep.h"
#include "gen/x86/vectors.h"
#include "jit/ir/program.h"

namespace jitkern::gen {

// Turns IR nodes into vector instructions. It interleaves several vectors, each
// at a Slot, to hide latency. A value is computed once for each place that it
// varies with, so loop-invariant values can be hoisted.
class Evaluator {
 public:
  // Forgets, when it ends, the values that were computed while it lived.
  class Scope {
   public:
    explicit Scope(Evaluator& evaluator)
        : evaluator_(evaluator), size_(evaluator.entries_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { evaluator_.ForgetFrom(size_); }

   private:
    Evaluator& evaluator_;
    size_t size_;
  };

  // Emits the pass of a rare reduction, and sets its value at the slots.
  using Reduce = std::function<void(int reduction, std::span<const Slot>)>;

  Evaluator(const ir::Program& program, Streams& streams, Vectors& vectors);

  void OnRareReduction(Reduce reduce) { reduce_ = std::move(reduce); }

  // Makes `roots` known at `slots`. The reductions they need must be known.
  void Compute(const std::vector<int>& roots, std::span<const Slot> slots);
  // Computes the part of `roots` that is invariant, apart from `variance`, and
  // waits for no reduction.
  void Hoist(const std::vector<int>& roots, ir::Variance variance,
             std::span<const Slot> slots);
  // Computes the stores' values at `slots`, and then stores them.
  void Store(const std::vector<ir::Store>& stores, std::span<const Slot> slots);

  Reg Get(int node, const Slot& slot) const;  // kNoReg if unknown
  void Set(int node, const Slot& slot, Reg value);
  // Whether stash node `node` is read from its stream rather than computed.
  void SetStashed(int node, bool stashed) { stashed_[node] = stashed; }

 private:
  using Point = uint64_t;  // a slot's coordinates, packed
  struct Entry {
    Point point;
    int node;
    Reg value;
    int earlier;  // the node's entry before this one
  };

  Point PointOf(int node, const Slot& slot) const;
  bool IsKnown(int node, std::span<const Slot> slots) const;
  // Whether it is known, or can be read from its stash.
  bool IsSettled(int node, std::span<const Slot> slots) const;
  // Emits one node, whose inputs are known, wherever it is not.
  void Fill(int node, std::span<const Slot> slots);
  void FillInterleaved(std::span<const int> nodes, std::span<const Slot> slots);
  // How many nodes at the start of `nodes` are choices that can share a branch.
  size_t CountChoices(std::span<const int> nodes) const;
  void FillChoices(std::span<const int> choices, std::span<const Slot> slots);
  void ReplaceWithRareSides(std::span<const int> choices,
                            std::span<const Slot> slots);
  Reg Emit(int id, const Slot& slot);
  Vectors::Elements Locate(int stream, int64_t offset, const Slot& slot);
  Reg Load(const ir::Node& node, const Slot& slot);
  void Store(const ir::Store& store, const Slot& slot);
  Reg Index(Cell counter, int offset);
  void ForgetFrom(size_t size);

  const ir::Program& program_;
  Streams& streams_;
  Vectors& vectors_;
  std::vector<Entry> entries_;
  std::vector<int> latest_;  // each node's last entry
  std::vector<bool> stashed_;
  Reduce reduce_;
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_LOOPS_EVALUATOR_H_

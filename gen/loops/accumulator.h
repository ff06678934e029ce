#ifndef JITKERN_GEN_LOOPS_ACCUMULATOR_H_
#define JITKERN_GEN_LOOPS_ACCUMULATOR_H_

#include <array>
#include <climits>
#include <optional>
#include <span>
#include <vector>

#include "gen/x86/vectors.h"
#include "jit/ir/program.h"

namespace jitkern::gen {

// Combines the parts that are not kNoReg, until at most `most` are left.
std::vector<Reg> CombineAsTree(Vectors& vectors, ir::Op op,
                               std::vector<Reg> parts, size_t most);

// One reduction of a series of vectors. It keeps several partial results, or
// chains, so that no instruction waits for the one before.
class Accumulator {
 public:
  static constexpr int kInLoop = INT_MAX;

  struct Term {
    Reg value;
    Reg factor;   // kNoReg, or what a sum multiplies `value` by
    Piece piece;  // the lanes that count
  };

  // `terms` is about how often Add() is called, exactly so up to two, or
  // kInLoop if it is called inside a loop or branch.
  Accumulator(Vectors& vectors, ir::Op reduction, int chains, int terms);

  void Add(const Term& term);
  // Makes a sum go in blocks; call it before the loop. False for a maximum.
  bool StartBlocks();
  void EndBlock();

  // The result for each lane.
  Reg Total();
  // Each one's result over all lanes, in every lane, worked out side by side.
  static std::vector<Reg> TotalsAcrossLanes(std::span<Accumulator> all);

  int chains() const { return static_cast<int>(chains_.size()); }

 private:
  double identity() const;
  ir::Op step() const {
    return reduction_ == ir::Op::kSumOf ? ir::Op::kAdd : ir::Op::kMax;
  }
  bool in_loop() const { return terms_ == kInLoop; }
  Reg Masked(const Term& term);
  void Update(Reg& chain, Reg value);
  void FlagNan(Reg& nan_flag, Reg value);
  Reg MergeChains();
  // Two vectors that between them have a NaN wherever a term had.
  std::array<Reg, 2> MergeNanFlags();

  Vectors& vectors_;
  ir::Op reduction_;
  int terms_;
  std::vector<Reg> chains_;  // kNoReg until first used
  // Max drops a NaN, so kMaxOf also adds squares to infinity in these. They are
  // NaN exactly if a term was, and use pipes that Max leaves idle.
  std::vector<Reg> nan_flags_;
  std::optional<Memory> carried_;  // the sum of the blocks that have ended
  size_t next_ = 0;
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_LOOPS_ACCUMULATOR_H_

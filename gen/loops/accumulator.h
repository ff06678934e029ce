#ifndef JITKERN_GEN_LOOPS_ACCUMULATOR_H_
#define JITKERN_GEN_LOOPS_ACCUMULATOR_H_

#include <vector>

#include "gen/x86/vectors.h"
#include "jit/ir.h"

namespace jitkern::gen {

// One reduction of a series of vectors, spread over several chains so that no
// step waits for the one before.
class Accumulator {
 public:
  struct Term {
    Reg value;
    Reg factor;   // kNoReg, or what a sum multiplies `value` by
    Piece piece;  // the lanes that count
  };

  // `in_loop` is needed when Add() is called inside a loop or branch.
  Accumulator(Vectors& vectors, ir::Op reduction, int chains, bool in_loop);

  void Add(const Term& term);
  // Prepares for Drain(), outside the loop. False for all but sums.
  bool AllowDraining();
  // Sets the chains' contents aside, so that they round at a smaller size.
  void Drain();
  // The result for each lane.
  Reg Total();

  int chains() const { return static_cast<int>(chains_.size()); }
  // Two partial results as one.
  Reg Combine(Reg a, Reg b);

 private:
  double identity() const;
  ir::Op step() const {
    return reduction_ == ir::Op::kSumOf ? ir::Op::kAdd : ir::Op::kMax;
  }
  Reg Masked(const Term& term);
  void Update(Reg& chain, Reg value);
  Reg Merge(ir::Op op, std::vector<Reg> parts);

  Vectors& vectors_;
  ir::Op reduction_;
  bool in_loop_;
  std::vector<Reg> chains_;  // kNoReg until first used
  // Max drops a NaN, so kMaxOf also adds squares to infinity in these. They are
  // NaN exactly if a term was, and use pipes that Max leaves idle.
  std::vector<Reg> witnesses_;
  Reg drained_ = kNoReg;
  size_t next_ = 0;
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_LOOPS_ACCUMULATOR_H_

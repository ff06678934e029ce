// A micro-kernel is a skeleton and a step. The skeleton, in micro_kernel.cc,
// owns the accumulators, the loop over K, prefetching and the edges of C. The
// step says how operands are loaded and multiplied.
#ifndef JITKERN_GEN_GEMM_STEP_H_
#define JITKERN_GEN_GEMM_STEP_H_

#include <functional>

#include "gen/gemm/operands.h"
#include "gen/x86/assembler.h"

namespace jitkern::gen {

// What a step may do with the tile between groups.
class TileRegisters {
 public:
  using Visit = std::function<void(const Xbyak::Xmm& accumulator,
                                   const Xbyak::Xmm& operand)>;

  // Register number `index` of those that the step reserved.
  virtual Xbyak::Xmm Reserved(int index) const = 0;
  // Visits each accumulator, with vector register `index` at the same width.
  virtual void ForEachAccumulator(int index, const Visit& visit) = 0;
  // Visits each with its part of `per_column`, an array of floats, unless that
  // is null. Needs an n that is read at the call, and a group of all of K.
  virtual void ApplyByColumn(Quantity per_column, const Visit& visit) = 0;

 protected:
  ~TileRegisters() = default;
};

class MicroStep {
 public:
  // Vector registers that the skeleton leaves alone, for scales and constants.
  virtual int reserved_registers() const { return 0; }
  // The steps between calls of EndGroup(), which divide K; 0 for all of K.
  virtual int group_steps() const { return 0; }

  virtual void Begin(TileRegisters& /*tile*/) const {}
  // One element of A, into every lane.
  virtual void LoadA(const Xbyak::Xmm& to, const Xbyak::RegExp& from) const = 0;
  // One vector of a panel.
  virtual void LoadB(const Xbyak::Xmm& to, const Xbyak::RegExp& from) const = 0;
  // On AVX-512, `of_a` may be a broadcast from memory.
  virtual void Multiply(const Xbyak::Xmm& accumulator,
                        const Xbyak::Operand& of_a,
                        const Xbyak::Xmm& of_b) const = 0;
  virtual void EndGroup(TileRegisters& /*tile*/) const {}

 protected:
  ~MicroStep() = default;
};

// Multiplies in the assembler's type, to which it widens the weights.
class FmaStep : public MicroStep {
 public:
  // `scales` is as Block's.
  FmaStep(Assembler& a, DType weights, Quantity scales = 0)
      : a_(a), weights_(weights), scales_(scales) {}

  void LoadA(const Xbyak::Xmm& to, const Xbyak::RegExp& from) const override;
  void LoadB(const Xbyak::Xmm& to, const Xbyak::RegExp& from) const override;
  void Multiply(const Xbyak::Xmm& accumulator, const Xbyak::Operand& of_a,
                const Xbyak::Xmm& of_b) const override;
  void EndGroup(TileRegisters& tile) const override;

 private:
  Assembler& a_;
  DType weights_;
  Quantity scales_;
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_GEMM_STEP_H_

// A micro-kernel is a skeleton and a step. The skeleton, in micro_kernel.cc,
// owns the accumulators, the loop over K, prefetching and the edges of C. The
// step says how operands are loaded and multiplied.
#ifndef JITKERN_GEN_GEMM_STEP_H_
#define JITKERN_GEN_GEMM_STEP_H_

#include <functional>
#include <span>

#include "gen/gemm/operands.h"
#include "gen/x86/assembler.h"

namespace jitkern::gen {

// Some columns of B, at the current step. A row-major B is one wide panel.
struct PanelColumns {
  Xbyak::RegExp panel;
  int first;   // among the panel's own
  int vector;  // of the tile
};

// What a step may do with the tile.
class TileRegisters {
 public:
  using Visit = std::function<void(const Xbyak::Xmm& accumulator,
                                   const Xbyak::Xmm& operand)>;

  virtual int rows() const = 0;
  virtual int vectors() const = 0;
  virtual Xbyak::Xmm Accumulator(int row, int vector) const = 0;
  // At least two registers, which hold operands while products are taken.
  virtual Xbyak::Xmm Spare(int index) const = 0;
  virtual Xbyak::RegExp RowOfA(int row) const = 0;
  virtual PanelColumns VectorOfB(int vector) const = 0;

  // Emits `body`, to be run where a multiple of `depth`, a power of two, is
  // left of K. It reads `bytes` of each panel, which are then skipped. Needs a
  // K that is read at the call.
  virtual void OncePer(int depth, int bytes,
                       const std::function<void()>& body) = 0;
  // Whether B comes from a copy, in which case no panel is read.
  virtual bool reads_copy() const = 0;
  // Emits `load`, which sets `to` to one of the step's factors for a vector, or
  // else reads from the copy what an earlier tile loaded.
  virtual void LoadFactor(const Xbyak::Xmm& to, int factor, int vector,
                          const std::function<void()>& load) const = 0;
  // Visits each accumulator with its part of `per_column`, an array of floats,
  // unless that is null. Needs an n that is read at the call, and the end of K.
  virtual void ApplyByColumn(Quantity per_column, const Visit& visit) = 0;

  // Calls visit(accumulator, row, vector), row by row.
  void ForEachPlace(auto visit) const {
    for (int row = 0; row < rows(); ++row) {
      for (int vector = 0; vector < vectors(); ++vector) {
        visit(Accumulator(row, vector), row, vector);
      }
    }
  }

 protected:
  ~TileRegisters() = default;
};

struct Product {
  Xbyak::Xmm accumulator;
  Xbyak::Xmm of_a;
  Xbyak::Xmm of_b;
};

struct StepShape {
  int depth;        // of K; if more than 1, it divides K
  int products;     // the outer products that take that depth
  int panel_bytes;  // by which each panel of B moves on
  // The last vector registers, which the skeleton leaves to the step.
  int reserved_registers;
  // Whether the accumulators hold 32-bit integers through all of K, and so give
  // the same sums in any order.
  bool exact = false;
  int factors = 0;  // for each vector of B, beside the products' operands
  int rows = 0;     // of the usual tile, if the step sets that
};

// The skeleton calls these in order, and those from BeginStep() to EndStep() in
// its loop. The accumulators hold C's sums so far at Begin(), and must hold the
// new sums after End().
class MicroStep {
 public:
  virtual StepShape shape() const = 0;

  virtual void Begin(TileRegisters& /*tile*/) const {}
  virtual void BeginStep(TileRegisters& /*tile*/) const {}
  // A row's operand of one product, into every lane.
  virtual void LoadA(const Xbyak::Xmm& to, const Xbyak::RegExp& row,
                     int product) const = 0;
  virtual void LoadB(const Xbyak::Xmm& to, const PanelColumns& from,
                     int product) const = 0;
  // One row or column of an outer product. Nothing reads the operand that they
  // share afterwards.
  virtual void Multiply(std::span<const Product> products,
                        const Xbyak::Xmm& shared) const = 0;
  virtual void EndStep(TileRegisters& /*tile*/) const {}
  virtual void End(TileRegisters& /*tile*/) const {}

 protected:
  ~MicroStep() = default;
};

// Multiplies in the assembler's type, to which it widens the weights.
class FmaStep : public MicroStep {
 public:
  // `scales` is as Block's.
  FmaStep(Assembler& a, DType weights, Quantity scales = 0)
      : a_(a), weights_(weights), scales_(scales) {}

  StepShape shape() const override;
  void LoadA(const Xbyak::Xmm& to, const Xbyak::RegExp& row,
             int product) const override;
  void LoadB(const Xbyak::Xmm& to, const PanelColumns& from,
             int product) const override;
  void Multiply(std::span<const Product> products,
                const Xbyak::Xmm& shared) const override;
  void End(TileRegisters& tile) const override;

 protected:
  Assembler& a_;
  DType weights_;
  Quantity scales_;
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_GEMM_STEP_H_

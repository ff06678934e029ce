// The step of an integer product, for any layout and any dot instruction.
#ifndef JITKERN_GEN_QUANT_INTEGER_STEP_H_
#define JITKERN_GEN_QUANT_INTEGER_STEP_H_

#include <cstdint>
#include <span>

#include "gen/gemm/step.h"
#include "jit/quant/activations.h"
#include "jit/quant/layout.h"

namespace jitkern::gen {

// The accumulators hold the integer sums of one group, and the float sums wait
// on the stack. A step is a whole group, unless that is long.
class IntegerStep final : public MicroStep {
 public:
  // Room for a float sum for each register, and for a block's factors.
  static constexpr int kStackBytes = 64 * 64;

  // `stack` is where those bytes are, from rsp. `integer_c` is as Block's.
  IntegerStep(Assembler& a, const QuantLayout& layout, int stack = 0,
              Quantity integer_c = 0);

  // By which each row of A moves on in a step.
  int64_t record_bytes() const;

  StepShape shape() const override;
  void Begin(TileRegisters& tile) const override;
  void BeginStep(TileRegisters& tile) const override;
  void LoadA(const Xbyak::Xmm& to, const Xbyak::RegExp& row,
             int product) const override;
  void LoadB(const Xbyak::Xmm& to, const PanelColumns& from,
             int product) const override;
  void Multiply(const Xbyak::Xmm& accumulator, const Xbyak::Operand& of_a,
                const Xbyak::Xmm& of_b) const override;
  void EndStep(TileRegisters& tile) const override;
  void End(TileRegisters& tile) const override;

 private:
  enum class Factor { kScale, kOffset, kCodeSum };

  // Unpacking keeps its two commonest constants in registers, if there is room.
  bool holds_constants() const { return a_.avx512(); }
  Xbyak::Xmm Reserved(int index) const;
  Xbyak::Xmm temporary() const { return Reserved(0); }
  Xbyak::Xmm low_bits() const { return Reserved(1); }
  Xbyak::Xmm table() const { return Reserved(2); }

  // A vector that repeats these bytes.
  Xbyak::Address Repeated(std::span<const uint8_t> bytes) const;
  template <class T>
  Xbyak::Address Constant(T element) const;
  Xbyak::Address Sum(const TileRegisters& tile, int row, int vector) const;
  Xbyak::Address BlockFactor(Factor factor, int vector) const;
  // For A, and then for B, at the end of a group.
  Xbyak::Address RecordField(const TileRegisters& tile, int row,
                             size_t offset) const;
  Xbyak::Address FieldAt(const Factors& factors, Factor factor,
                         const PanelColumns& columns, int64_t start) const;
  int64_t group_factors() const;

  void LoadPiece(const Xbyak::Xmm& to, const Xbyak::RegExp& lines,
                 CodePiece piece) const;
  void Unpack(const Xbyak::Xmm& to, const Xbyak::RegExp& lines, int quad) const;
  void ReadBlockFactors(const TileRegisters& tile) const;
  void LoadFactor(const Xbyak::Xmm& to, const TileRegisters& tile, int vector,
                  Factor factor) const;
  void SubtractZeroPoints(const TileRegisters& tile) const;
  void AddGroup(const TileRegisters& tile) const;

  Assembler& a_;
  const QuantLayout& layout_;
  DotMethod method_;
  int stack_;
  Quantity integer_c_;
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_QUANT_INTEGER_STEP_H_

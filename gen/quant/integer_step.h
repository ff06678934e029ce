// The step of an integer product, for any layout and any dot instruction.
#ifndef JITKERN_GEN_QUANT_INTEGER_STEP_H_
#define JITKERN_GEN_QUANT_INTEGER_STEP_H_

#include <cstdint>

#include "gen/quant/quant_step.h"
#include "jit/quant/activations.h"

namespace jitkern::gen {

// The accumulators hold the integer sums of one group, and the float sums wait
// on the stack. A step is a whole group, unless that is long.
class IntegerStep final : public QuantStep {
 public:
  // A tile of few rows has registers to spare. `integer_c` is as Block's.
  IntegerStep(Assembler& a, const QuantLayout& layout, int stack, bool few_rows,
              Quantity integer_c);

  int64_t row_bytes() const override;
  StepShape shape() const override;
  void Begin(TileRegisters& tile) const override;
  void BeginStep(TileRegisters& tile) const override;
  void LoadA(const Xbyak::Xmm& to, const Xbyak::RegExp& row,
             int product) const override;
  void LoadB(const Xbyak::Xmm& to, const PanelColumns& from,
             int product) const override;
  void Multiply(std::span<const Product> products,
                const Xbyak::Xmm& shared) const override;
  void EndStep(TileRegisters& tile) const override;
  void End(TileRegisters& tile) const override;

 private:
  uint16_t HeldMask() const override;
  Xbyak::Address Sum(const TileRegisters& tile, int row, int vector) const;
  Xbyak::Address FactorOfA(const TileRegisters& tile, int row,
                           size_t offset) const;
  void SubtractZeroPoints(const TileRegisters& tile) const;
  bool HasFloatOffset() const;
  void LoadOffset(const Xbyak::Xmm& to, const TileRegisters& tile, int vector,
                  const Xbyak::Xmm& scale) const;
  void AddGroup(const TileRegisters& tile, int first, int count) const;
  void AddGroup(const TileRegisters& tile) const;

  DotMethod method_;
  Quantity integer_c_;
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_QUANT_INTEGER_STEP_H_

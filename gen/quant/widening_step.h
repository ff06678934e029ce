// The step that multiplies float rows by quantized weights, in any layout whose
// groups are not long.
#ifndef JITKERN_GEN_QUANT_WIDENING_STEP_H_
#define JITKERN_GEN_QUANT_WIDENING_STEP_H_

#include "gen/quant/quant_step.h"

namespace jitkern::gen {

// A step is a group. Its weights become the floats that QuantKernels::widen
// gives, so the sums have the same bits either way.
class WideningStep final : public QuantStep {
 public:
  WideningStep(Assembler& a, const QuantLayout& layout, int stack)
      : QuantStep(a, layout, stack, /*holds_constants=*/false),
        floats_(a, DType::kF32) {}

  int64_t row_bytes() const override { return layout_.group * sizeof(float); }
  StepShape shape() const override;
  void Begin(TileRegisters& tile) const override;
  void BeginStep(TileRegisters& tile) const override;
  void LoadA(const Xbyak::Xmm& to, const Xbyak::RegExp& row,
             int product) const override;
  void LoadB(const Xbyak::Xmm& to, const PanelColumns& from,
             int product) const override;
  void Multiply(std::span<const Product> products,
                const Xbyak::Xmm& shared) const override {
    floats_.Multiply(products, shared);
  }

 private:
  FmaStep floats_;
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_QUANT_WIDENING_STEP_H_

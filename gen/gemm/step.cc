#include "gen/gemm/step.h"

#include "gen/x86/conversions.h"
#include "jit/gemm/block.h"
#include "jit/gemm/packed_layout.h"

namespace jitkern::gen {

using Xbyak::Xmm;

StepShape FmaStep::shape() const {
  return {.depth = 1,
          .products = 1,
          .panel_bytes = kPanelWidth * WeightBytes(weights_),
          .reserved_registers = 0};
}

void FmaStep::LoadA(const Xmm& to, const Xbyak::RegExp& row,
                    int /*product*/) const {
  if (!a_.is_double()) return a_.vbroadcastss(to, a_.ptr[row]);
  a_.vbroadcastsd(
      to.isZMM() ? Xbyak::Zmm(to.getIdx()) : Xbyak::Ymm(to.getIdx()),
      a_.ptr[row]);
}

void FmaStep::LoadB(const Xmm& to, const PanelColumns& from,
                    int /*product*/) const {
  EmitWiden(a_, to, a_.ptr[from.panel + from.first * WeightBytes(weights_)],
            weights_);
}

void FmaStep::Multiply(std::span<const Product> products,
                       const Xmm& /*shared*/) const {
  for (const auto& [accumulator, of_a, of_b] : products) {
    JITKERN_TYPED(a_, vfmadd231p, accumulator, of_a, of_b);
  }
}

void FmaStep::End(TileRegisters& tile) const {
  tile.ApplyByColumn(scales_, [this](const Xmm& accumulator, const Xmm& scale) {
    a_.vmulps(accumulator, accumulator, scale);
  });
}

}  // namespace jitkern::gen

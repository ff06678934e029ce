#include "gen/gemm/step.h"

#include "gen/x86/conversions.h"

namespace jitkern::gen {

using Xbyak::Xmm;

void FmaStep::LoadA(const Xmm& to, const Xbyak::RegExp& from) const {
  if (!a_.is_double()) return a_.vbroadcastss(to, a_.ptr[from]);
  a_.vbroadcastsd(
      to.isZMM() ? Xbyak::Zmm(to.getIdx()) : Xbyak::Ymm(to.getIdx()),
      a_.ptr[from]);
}

void FmaStep::LoadB(const Xmm& to, const Xbyak::RegExp& from) const {
  EmitWiden(a_, to, a_.ptr[from], weights_);
}

void FmaStep::Multiply(const Xmm& accumulator, const Xbyak::Operand& of_a,
                       const Xmm& of_b) const {
  if (!of_a.isMEM())
    return JITKERN_TYPED(a_, vfmadd231p, accumulator,
                         static_cast<const Xmm&>(of_a), of_b);
  JITKERN_TYPED(a_, vfmadd231p, accumulator, of_b, of_a);
}

void FmaStep::EndGroup(TileRegisters& tile) const {
  tile.ApplyByColumn(scales_, [this](const Xmm& accumulator, const Xmm& scale) {
    a_.vmulps(accumulator, accumulator, scale);
  });
}

}  // namespace jitkern::gen

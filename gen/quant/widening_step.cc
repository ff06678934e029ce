#include "gen/quant/widening_step.h"

namespace jitkern::gen {
namespace {

using Xbyak::Xmm;

// What each vector of columns keeps on the stack.
enum Slots { kScaleSlot, kOffsetSlot, kQuadSlot, kSlotsOfVector };

}  // namespace

StepShape WideningStep::shape() const {
  return {.depth = layout_.group,
          .products = layout_.group,
          .panel_bytes = StepBytes(layout_),
          .reserved_registers = unpacking_registers() + 1};
}

void WideningStep::Begin(TileRegisters& /*tile*/) const {
  a_.vmovups(Reserved(1), Constant(uint32_t{UINT8_MAX}));
}

void WideningStep::BeginStep(TileRegisters& tile) const {
  StartBlock(tile);
  for (int vector = 0; vector < tile.vectors(); ++vector) {
    const auto keep = [&](Factor factor, int slot) {
      LoadFactor(temporary(), tile, vector, factor);
      a_.vmovups(Slot(vector * kSlotsOfVector + slot), temporary());
    };
    keep(Factor::kScale, kScaleSlot);
    if (layout_.offset != OffsetKind::kCentre)
      keep(Factor::kOffset, kOffsetSlot);
  }
}

void WideningStep::LoadA(const Xmm& to, const Xbyak::RegExp& row,
                         int product) const {
  floats_.LoadA(to, row + product * sizeof(float), 0);
}

void WideningStep::LoadB(const Xmm& to, const PanelColumns& from,
                         int product) const {
  const auto slot = [&](int which) {
    return Slot(from.vector * kSlotsOfVector + which);
  };
  const int byte = product % kQuad;
  if (byte == 0) {
    Unpack(to, from, product / kQuad);
    a_.vmovups(slot(kQuadSlot), to);
  } else {
    a_.vmovups(to, slot(kQuadSlot));
    a_.vpsrld(to, to, 8 * byte);
  }
  if (byte < kQuad - 1) a_.vandps(to, to, Reserved(1));
  a_.vcvtdq2ps(to, to);
  if (layout_.offset == OffsetKind::kMinimum) {
    a_.vmovups(temporary(), slot(kScaleSlot));
    return a_.vfmadd213ps(to, temporary(), slot(kOffsetSlot));
  }
  a_.vsubps(to, to,
            layout_.offset == OffsetKind::kZeroPoint
                ? slot(kOffsetSlot)
                : Constant(static_cast<float>(layout_.centre)));
  a_.vmulps(to, to, slot(kScaleSlot));
}

}  // namespace jitkern::gen

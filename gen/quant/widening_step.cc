// The step that multiplies float rows by quantized weights.
#include "gen/quant/quant_step.h"

namespace jitkern::gen {
namespace {

using Xbyak::Xmm;

// A step is a group. Its weights become the floats that QuantKernels::widen
// gives, so the sums have the same bits either way.
class WideningStep final : public QuantStep {
 public:
  WideningStep(Assembler& a, const QuantLayout& layout, int stack)
      : QuantStep(a, layout, stack, /*holds_constants=*/false),
        floats_(a, DType::kF32) {}

  int64_t row_bytes() const override { return layout_.group * sizeof(float); }

  StepShape shape() const override {
    return {.depth = layout_.group,
            .products = layout_.group,
            .panel_bytes = StepBytes(layout_),
            .reserved_registers = unpacking_registers() + 1};
  }

  void Begin(TileRegisters& /*tile*/) const override {
    a_.vmovups(Reserved(1), Constant(uint32_t{UINT8_MAX}));
  }

  void BeginStep(TileRegisters& tile) const override {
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

  void LoadA(const Xmm& to, const Xbyak::RegExp& row,
             int product) const override {
    floats_.LoadA(to, row + product * sizeof(float), 0);
  }

  void LoadB(const Xmm& to, const PanelColumns& from,
             int product) const override {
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

  void Multiply(std::span<const Product> products,
                const Xmm& shared) const override {
    floats_.Multiply(products, shared);
  }

 private:
  // What each vector of columns keeps on the stack.
  enum Slots { kScaleSlot, kOffsetSlot, kQuadSlot, kSlotsOfVector };

  FmaStep floats_;
};

}  // namespace

std::unique_ptr<QuantStep> MakeWideningStep(Assembler& a,
                                            const QuantLayout& layout,
                                            int stack) {
  return std::make_unique<WideningStep>(a, layout, stack);
}

}  // namespace jitkern::gen

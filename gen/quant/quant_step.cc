#include "gen/quant/quant_step.h"

#include "gen/x86/conversions.h"

namespace jitkern::gen {
namespace {

using Xbyak::Address;
using Xbyak::Xmm;

constexpr int kTableBytes = 16;
constexpr int kOwnSlots = 32;
constexpr uint16_t kBothBytes = 0x0101;

}  // namespace

Xmm QuantStep::Reserved(int index) const {
  return a_.Vector(a_.vector_registers() - 1 - index);
}

Address QuantStep::Slot(int index) const {
  return a_.ptr[a_.rsp + stack_ + index * a_.vector_bytes()];
}

Address QuantStep::BlockFactor(Factor factor, int vector) const {
  return Slot(kOwnSlots + 2 * vector + static_cast<int>(factor));
}

Address QuantStep::Repeated(std::span<const uint8_t> bytes) const {
  std::array<uint8_t, kLineBytes> all;
  for (size_t i = 0; i < all.size(); ++i) all[i] = bytes[i % bytes.size()];
  return a_.ptr[a_.rip + a_.constants() +
                a_.AddConstant(std::span(all).first(a_.vector_bytes()))];
}

Address QuantStep::FieldAt(const Factors& factors, Factor factor,
                           const PanelColumns& columns, int64_t start) const {
  const Field fields[] = {factors.scale, factors.offset, factors.code_sum};
  const auto index = static_cast<int>(factor);
  for (int i = 0; i < index; ++i) start += Bytes(fields[i]);
  return a_
      .ptr[columns.panel + start + columns.first * fields[index].element_bytes];
}

uint16_t QuantStep::HeldMask() const {
  return PiecesOf(layout_, 0).at[0].mask * kBothBytes;
}

void QuantStep::LoadConstants() const {
  if (!holds_constants_) return;
  a_.vmovups(Reserved(1), Constant(HeldMask()));
  if (layout_.table != nullptr) {
    a_.vmovups(Reserved(2), Repeated({layout_.table, kTableBytes}));
  }
}

void QuantStep::StartBlock(TileRegisters& tile) const {
  const Factors& factors = layout_.of_block;
  if (Bytes(factors) == 0) return;
  tile.OncePer(layout_.block, Bytes(factors), [&] {
    for (int vector = 0; vector < tile.vectors(); ++vector) {
      const auto read = [&](Factor factor, Field field) {
        if (field.element_bytes == 0) return;
        EmitWiden(a_, temporary(),
                  FieldAt(factors, factor, tile.VectorOfB(vector), 0),
                  field.type);
        a_.vmovups(BlockFactor(factor, vector), temporary());
      };
      read(Factor::kScale, factors.scale);
      read(Factor::kOffset, factors.offset);
    }
  });
}

Address QuantStep::LineAt(const PanelColumns& from, int line) const {
  return a_.ptr[from.panel + PlaceInLine(layout_, line, from.first).offset];
}

void QuantStep::LoadShifted(const Xmm& to, const PanelColumns& from, int line,
                            int shift) const {
  const Address bits = LineAt(from, line);
  if (a_.avx512() && IsFolded(layout_, line)) {
    std::array<uint32_t, kPanelWidth> shifts;
    for (int column = 0; column < kPanelWidth; ++column)
      shifts[column] = shift + PlaceInLine(layout_, line, column).shift;
    a_.vbroadcasti32x8(Xbyak::Zmm(to.getIdx()), bits);
    return a_.vpsrlvd(to, to, Constant(shifts));
  }
  shift += PlaceInLine(layout_, line, from.first).shift;
  if (a_.avx512() && shift > 0) return a_.vpsrlw(to, bits, shift);
  a_.vmovups(to, bits);
  if (shift > 0) a_.vpsrlw(to, to, shift);
}

void QuantStep::LoadBits(const Xmm& to, const PanelColumns& from, int line,
                         int shift, uint16_t mask) const {
  const bool held = holds_constants_ && mask == HeldMask();
  const bool masks = mask != UINT16_MAX >> shift;
  if (held && masks && shift == 0 && !IsFolded(layout_, line))
    return a_.vandps(to, Reserved(1), LineAt(from, line));
  LoadShifted(to, from, line, shift);
  if (!masks) return;
  held ? a_.vandps(to, to, Reserved(1)) : a_.vandps(to, to, Constant(mask));
}

void QuantStep::LookUp(const Xmm& codes) const {
  if (layout_.table == nullptr) return;
  if (holds_constants_) return a_.vpshufb(codes, Reserved(2), codes);
  a_.vmovups(temporary(), Repeated({layout_.table, kTableBytes}));
  a_.vpshufb(codes, temporary(), codes);
}

void QuantStep::Unpack(const Xmm& to, const PanelColumns& from,
                       int quad) const {
  const CodePieces pieces = PiecesOf(layout_, quad);
  for (int i = 0; i < pieces.count; ++i) {
    const auto [line, shift, mask] = pieces.at[i];
    if (i > 0 && a_.avx512()) {
      constexpr uint8_t kFirstOrBothOthers = 0xf8;
      LoadShifted(temporary(), from, line, shift);
      a_.vpternlogd(to, temporary(), Constant(mask), kFirstOrBothOthers);
      continue;
    }
    LoadBits(i == 0 ? to : temporary(), from, line, shift, mask * kBothBytes);
    if (i > 0) a_.vorps(to, to, temporary());
  }
  LookUp(to);
}

void QuantStep::LoadFactor(const Xmm& to, const TileRegisters& tile, int vector,
                           Factor factor) const {
  const auto field = [&](const Factors& factors) {
    return factor == Factor::kScale ? factors.scale : factors.offset;
  };
  if (field(layout_.of_group).element_bytes == 0) {
    return a_.vmovups(to, BlockFactor(factor, vector));
  }
  // A long group ends after the loop, when the panel has moved past its codes.
  const Address from = FieldAt(layout_.of_group, factor, tile.VectorOfB(vector),
                               CodeBytes(layout_, layout_.group));
  const Field own = field(layout_.of_group);
  if (own.nibble == Nibble::kBoth) {
    EmitWiden(a_, to, from, own.type);
  } else {
    a_.vpmovzxbd(to, from);
    own.nibble == Nibble::kLow ? a_.vandps(to, to, Constant(uint32_t{15}))
                               : a_.vpsrld(to, to, 4);
    a_.vcvtdq2ps(to, to);
  }
  if (field(layout_.of_block).element_bytes > 0) {
    a_.vmulps(to, to, BlockFactor(factor, vector));
  }
}

}  // namespace jitkern::gen

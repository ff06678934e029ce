#include "gen/quant/integer_step.h"

#include <array>
#include <bit>
#include <cstddef>

#include "gen/x86/conversions.h"

namespace jitkern::gen {
namespace {

using Xbyak::Address;
using Xbyak::RegExp;
using Xbyak::Xmm;

constexpr int kTableBytes = 16;

template <class Visit>
void ForEachPlace(const TileRegisters& tile, Visit visit) {
  for (int row = 0; row < tile.rows(); ++row) {
    for (int vector = 0; vector < tile.vectors(); ++vector) {
      visit(tile.Accumulator(row, vector), row, vector);
    }
  }
}

}  // namespace

IntegerStep::IntegerStep(Assembler& a, const QuantLayout& layout, int stack,
                         Quantity integer_c)
    : a_(a),
      layout_(layout),
      method_(BestDotMethod(a.target(), layout)),
      stack_(stack),
      integer_c_(integer_c) {}

int64_t IntegerStep::record_bytes() const {
  return IsLong(layout_) ? RecordCodeBytes(method_, StepDepth(layout_))
                         : RecordBytes(method_, layout_.group);
}

StepShape IntegerStep::shape() const {
  const int depth = StepDepth(layout_);
  return {.depth = depth,
          .products = static_cast<int>(RecordCodeBytes(method_, depth) / 4),
          .panel_bytes = StepBytes(layout_),
          .reserved_registers = holds_constants() ? 3 : 1};
}

Xmm IntegerStep::Reserved(int index) const {
  return a_.Vector(a_.vector_registers() - 1 - index);
}

Address IntegerStep::Repeated(std::span<const uint8_t> bytes) const {
  std::array<uint8_t, kLineBytes> all;
  for (size_t i = 0; i < all.size(); ++i) all[i] = bytes[i % bytes.size()];
  return a_.ptr[a_.rip + a_.constants() +
                a_.AddConstant(std::span(all).first(a_.vector_bytes()))];
}

template <class T>
Address IntegerStep::Constant(T element) const {
  return Repeated(std::bit_cast<std::array<uint8_t, sizeof(T)>>(element));
}

Address IntegerStep::Sum(const TileRegisters& tile, int row, int vector) const {
  return a_.ptr[a_.rsp + stack_ +
                tile.Accumulator(row, vector).getIdx() * a_.vector_bytes()];
}

Address IntegerStep::BlockFactor(Factor factor, int vector) const {
  const int slot = a_.vector_registers() + 2 * vector + static_cast<int>(factor);
  return a_.ptr[a_.rsp + stack_ + slot * a_.vector_bytes()];
}

// A long group ends after the loop, when the operands have moved past its codes.
Address IntegerStep::RecordField(const TileRegisters& tile, int row,
                                 size_t offset) const {
  return a_.ptr[tile.RowOfA(row) + RecordCodeBytes(method_, layout_.group) +
                offset];
}

int64_t IntegerStep::group_factors() const {
  return CodeBytes(layout_, layout_.group);
}

Address IntegerStep::FieldAt(const Factors& factors, Factor factor,
                             const PanelColumns& columns, int64_t start) const {
  const Field fields[] = {factors.scale, factors.offset, factors.code_sum};
  const auto index = static_cast<int>(factor);
  for (int i = 0; i < index; ++i) start += Bytes(fields[i]);
  return a_.ptr[columns.panel + start +
                columns.first * fields[index].element_bytes];
}

void IntegerStep::Begin(TileRegisters& tile) const {
  ForEachPlace(tile, [&](const Xmm& accumulator, int row, int vector) {
    a_.vmovups(Sum(tile, row, vector), accumulator);
    if (IsLong(layout_)) a_.vxorps(accumulator, accumulator, accumulator);
  });
  if (!holds_constants()) return;
  if (layout_.bits < 8) {
    a_.vmovups(low_bits(), Constant(PiecesOf(layout_, 0).at[0].mask));
  }
  if (layout_.table != nullptr) {
    a_.vmovups(table(), Repeated({layout_.table, kTableBytes}));
  }
}

void IntegerStep::ReadBlockFactors(const TileRegisters& tile) const {
  const Factors& factors = layout_.of_block;
  for (int vector = 0; vector < tile.vectors(); ++vector) {
    const auto read = [&](Factor factor, Field field) {
      if (field.element_bytes == 0) return;
      EmitWiden(a_, temporary(),
                FieldAt(factors, factor, tile.VectorOfB(vector), 0), field.type);
      a_.vmovups(BlockFactor(factor, vector), temporary());
    };
    read(Factor::kScale, factors.scale);
    read(Factor::kOffset, factors.offset);
  }
}

void IntegerStep::BeginStep(TileRegisters& tile) const {
  if (IsLong(layout_)) return;
  if (const int bytes = Bytes(layout_.of_block); bytes > 0) {
    tile.OncePer(layout_.block, bytes, [&] { ReadBlockFactors(tile); });
  }
  ForEachPlace(tile, [&](const Xmm& accumulator, int row, int vector) {
    if (vector > 0) return a_.vmovaps(accumulator, tile.Accumulator(row, 0));
    a_.vpbroadcastd(accumulator,
                    RecordField(tile, row, offsetof(RecordFactors, start)));
  });
}

void IntegerStep::LoadA(const Xmm& to, const RegExp& row, int product) const {
  a_.vpbroadcastd(to, a_.ptr[row + product * 4]);
}

void IntegerStep::LoadPiece(const Xmm& to, const RegExp& lines,
                            CodePiece piece) const {
  const Address line = a_.ptr[lines + piece.line * kLineBytes];
  const bool held =
      holds_constants() && piece.mask == PiecesOf(layout_, 0).at[0].mask;
  if (piece.mask == UINT8_MAX) return a_.vmovups(to, line);
  if (held && piece.shift == 0) return a_.vandps(to, low_bits(), line);
  a_.vmovups(to, line);
  if (piece.shift > 0) a_.vpsrlw(to, to, piece.shift);
  held ? a_.vandps(to, to, low_bits()) : a_.vandps(to, to, Constant(piece.mask));
}

void IntegerStep::Unpack(const Xmm& to, const RegExp& lines, int quad) const {
  const CodePieces pieces = PiecesOf(layout_, quad);
  LoadPiece(to, lines, pieces.at[0]);
  for (const CodePiece piece : std::span(pieces.at + 1, pieces.count - 1)) {
    if (a_.avx512()) {
      constexpr uint8_t kFirstOrBothOthers = 0xf8;
      a_.vpsrlw(temporary(), a_.ptr[lines + piece.line * kLineBytes],
                piece.shift);
      a_.vpternlogd(to, temporary(), Constant(piece.mask), kFirstOrBothOthers);
    } else {
      LoadPiece(temporary(), lines, piece);
      a_.vorps(to, to, temporary());
    }
  }
  if (layout_.table == nullptr) return;
  if (holds_constants()) return a_.vpshufb(to, table(), to);
  a_.vmovups(temporary(), Repeated({layout_.table, kTableBytes}));
  a_.vpshufb(to, temporary(), to);
}

void IntegerStep::LoadB(const Xmm& to, const PanelColumns& from,
                        int product) const {
  const RegExp lines = from.panel + from.first * kQuad;
  if (method_ != DotMethod::kWords) return Unpack(to, lines, product);
  Unpack(to, lines, product / 2);
  if (product % 2 == 1) return a_.vpsrlw(to, to, 8);
  a_.vandps(to, to, Constant(uint16_t{UINT8_MAX}));
}

void IntegerStep::Multiply(const Xmm& accumulator, const Xbyak::Operand& of_a,
                           const Xmm& of_b) const {
  switch (method_) {
    case DotMethod::kQuads:
      return a_.vpdpbusd(accumulator, of_b, of_a,
                         a_.avx512() || !a_.target().features.avx_vnni
                             ? Xbyak::EvexEncoding
                             : Xbyak::VexEncoding);
    case DotMethod::kPairs:
      a_.vpmaddubsw(temporary(), of_b, of_a);
      return a_.vpaddw(accumulator, accumulator, temporary());
    case DotMethod::kWords:
      a_.vpmaddwd(temporary(), of_b, of_a);
      return a_.vpaddd(accumulator, accumulator, temporary());
  }
}

void IntegerStep::LoadFactor(const Xmm& to, const TileRegisters& tile,
                             int vector, Factor factor) const {
  const auto field = [&](const Factors& factors) {
    return factor == Factor::kScale ? factors.scale : factors.offset;
  };
  if (field(layout_.of_group).element_bytes == 0) {
    return a_.vmovups(to, BlockFactor(factor, vector));
  }
  EmitWiden(a_, to,
            FieldAt(layout_.of_group, factor, tile.VectorOfB(vector),
                    group_factors()),
            field(layout_.of_group).type);
  if (field(layout_.of_block).element_bytes > 0) {
    a_.vmulps(to, to, BlockFactor(factor, vector));
  }
}

// As the comment on Block says. The new sums stay in the accumulators.
void IntegerStep::AddGroup(const TileRegisters& tile) const {
  const Xmm scale = tile.Spare(0);
  const Xmm offset = tile.Spare(1);
  const bool has_offset =
      layout_.offset != OffsetKind::kCentre && !HasIntegerZeroPoints(layout_);
  for (int vector = 0; vector < tile.vectors(); ++vector) {
    LoadFactor(scale, tile, vector, Factor::kScale);
    if (has_offset) {
      const auto centre = static_cast<float>(layout_.centre);
      LoadFactor(offset, tile, vector, Factor::kOffset);
      if (layout_.offset == OffsetKind::kMinimum) {
        a_.vfmadd231ps(offset, scale, Constant(centre));
      } else {
        a_.vmovups(temporary(), Constant(centre));
        a_.vsubps(offset, temporary(), offset);
        a_.vmulps(offset, offset, scale);
      }
    }
    for (int row = 0; row < tile.rows(); ++row) {
      const Xmm term = tile.Accumulator(row, vector);
      if (method_ == DotMethod::kPairs) {
        a_.vpmaddwd(term, term, Constant(uint16_t{1}));
      }
      a_.vcvtdq2ps(term, term);
      a_.vmulps(term, term, scale);
      if (has_offset) {
        a_.vbroadcastss(temporary(),
                        RecordField(tile, row, offsetof(RecordFactors, sum)));
        a_.vfmadd231ps(term, offset, temporary());
      }
      a_.vbroadcastss(temporary(),
                      RecordField(tile, row, offsetof(RecordFactors, scale)));
      a_.vfmadd213ps(term, temporary(), Sum(tile, row, vector));
      if (!IsLong(layout_)) a_.vmovups(Sum(tile, row, vector), term);
    }
  }
}

void IntegerStep::EndStep(TileRegisters& tile) const {
  if (!IsLong(layout_)) AddGroup(tile);
}

void IntegerStep::SubtractZeroPoints(const TileRegisters& tile) const {
  const Xmm sum = tile.Spare(0);
  const Xmm zero_point = tile.Spare(1);
  ForEachPlace(tile, [&](const Xmm& accumulator, int row, int vector) {
    if (vector == 0) {
      a_.vbroadcastss(sum, RecordField(tile, row, offsetof(RecordFactors, sum)));
      a_.vcvtps2dq(sum, sum);
      a_.vpbroadcastd(zero_point, RecordField(tile, row,
                                              offsetof(RecordFactors, zero_point)));
    }
    const auto subtract = [&](const Xmm& of_a, Factor of_b) {
      a_.vpmulld(temporary(), of_a,
                 FieldAt(layout_.of_group, of_b, tile.VectorOfB(vector), 0));
      a_.vpsubd(accumulator, accumulator, temporary());
    };
    subtract(sum, Factor::kOffset);
    subtract(zero_point, Factor::kCodeSum);
  });
}

// The last group of a K that is never empty has left the sums in place, unless
// it is long.
void IntegerStep::End(TileRegisters& tile) const {
  if (!IsLong(layout_)) return;
  if (!HasIntegerZeroPoints(layout_)) {
    ForEachPlace(tile, [&](const Xmm& accumulator, int row, int vector) {
      if (vector == 0) {
        a_.vpbroadcastd(temporary(),
                        RecordField(tile, row, offsetof(RecordFactors, start)));
      }
      a_.vpaddd(accumulator, accumulator, temporary());
    });
    return AddGroup(tile);
  }
  SubtractZeroPoints(tile);
  Xbyak::Label done;
  IfNonzero(a_, integer_c_, [&] {
    ForEachPlace(tile, [&](const Xmm& accumulator, int row, int vector) {
      a_.vpaddd(accumulator, accumulator, Sum(tile, row, vector));
    });
    a_.jmp(done);
  });
  AddGroup(tile);
  a_.L(done);
}

}  // namespace jitkern::gen

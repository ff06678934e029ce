// The step of an integer product, for any layout and any dot instruction.
#include <algorithm>
#include <cstddef>

#include "gen/quant/quant_step.h"
#include "jit/quant/activations.h"

namespace jitkern::gen {
namespace {

using Xbyak::Address;
using Xbyak::RegExp;
using Xbyak::Xmm;

// The accumulators hold the integer sums of one group, and the float sums wait
// on the stack, or with kFloatQuads in registers. A step is a whole group,
// unless that is long.
class IntegerStep final : public QuantStep {
 public:
  IntegerStep(Assembler& a, const QuantLayout& layout, int stack, bool few_rows,
              const IntegerFlags& flags)
      : QuantStep(a, layout, stack, a.avx512() || few_rows),
        method_(BestDotMethod(a.target(), layout)),
        flags_(flags) {}

  int64_t row_bytes() const override {
    return IsLong(layout_) ? ActivationCodeBytes(method_, StepDepth(layout_))
                           : ActivationBytes(method_, layout_.group);
  }

  StepShape shape() const override {
    const int depth = StepDepth(layout_);
    return {
        .depth = depth,
        .products = static_cast<int>(ActivationCodeBytes(method_, depth) / 4),
        .panel_bytes = StepBytes(layout_),
        .reserved_registers =
            unpacking_registers() + (holds_sums() ? kHeldSums + 1 : 0),
        .exact = IsLong(layout_),
        .factors = FactorCount(method_, layout_),
        .rows = holds_sums() ? kHeldRows : 0};
  }

  void Begin(TileRegisters& tile) const override {
    tile.ForEachPlace([&](const Xmm& accumulator, int row, int vector) {
      if (holds_sums())
        return a_.vmovaps(HeldSum(tile, row, vector), accumulator);
      a_.vmovups(Sum(tile, row, vector), accumulator);
      if (IsLong(layout_)) a_.vxorps(accumulator, accumulator, accumulator);
    });
    if (method_ == DotMethod::kSignedPairs) {
      IfNonzero(a_, flags_.resumes_integers, [&] {
        a_.vxorps(temporary(), temporary(), temporary());
        tile.ForEachPlace([&](const Xmm& accumulator, int row, int vector) {
          a_.vmovups(accumulator, Sum(tile, row, vector));
          a_.vmovups(Sum(tile, row, vector), temporary());
        });
      });
    }
    LoadConstants();
  }

  void BeginStep(TileRegisters& tile) const override {
    if (IsLong(layout_)) return;
    if (!tile.reads_copy()) StartBlock(tile);
    tile.ForEachPlace([&](const Xmm& accumulator, int row, int vector) {
      if (vector > 0) return a_.vmovaps(accumulator, tile.Accumulator(row, 0));
      a_.vpbroadcastd(accumulator,
                      FactorOfA(tile, row, offsetof(ActivationFactors, start)));
    });
  }

  void LoadA(const Xmm& to, const RegExp& row, int product) const override {
    a_.vpbroadcastd(to, a_.ptr[row + product * 4]);
  }

  // Words are for codes too large for kPairs: whole bytes, or a table's. Its
  // first code is 0, which is what the upper byte of each word looks up.
  void LoadB(const Xmm& to, const PanelColumns& from,
             int product) const override {
    if (method_ != DotMethod::kWords) return Unpack(to, from, product);
    if (layout_.is_signed) return LoadSignedWords(to, from, product);
    const auto [line, shift, mask] = PiecesOf(layout_, product / 2).at[0];
    LoadBits(to, from, line, shift + product % 2 * 8, mask);
    LookUp(to);
  }

  void Multiply(std::span<const Product> products,
                const Xmm& shared) const override {
    if (method_ == DotMethod::kQuads || method_ == DotMethod::kFloatQuads) {
      const bool vex = !a_.avx512() && a_.target().features.avx_vnni;
      for (const auto& [accumulator, of_a, of_b] : products) {
        a_.vpdpbusd(accumulator, of_b, of_a,
                    vex ? Xbyak::VexEncoding : Xbyak::EvexEncoding);
      }
      return;
    }
    // Two multiplications in a row, and then their additions, spread best over
    // the ports. The last may overwrite the operand that they share.
    const bool pairs = method_ == DotMethod::kPairs;
    const auto multiply = [&](const Xmm& to, const Product& product) {
      if (method_ == DotMethod::kWords)
        return a_.vpmaddwd(to, product.of_b, product.of_a);
      if (method_ == DotMethod::kSignedPairs) {
        a_.vpmaddubsw(to, product.of_a, product.of_b);
      } else {
        a_.vpmaddubsw(to, product.of_b, product.of_a);
      }
      if (pairs) return;
      holds_ones() ? a_.vpmaddwd(to, to, Reserved(1))
                   : a_.vpmaddwd(to, to, Constant(uint16_t{1}));
    };
    const auto add = [&](const Product& product, const Xmm& term) {
      const Xmm& sum = product.accumulator;
      pairs ? a_.vpaddw(sum, sum, term) : a_.vpaddd(sum, sum, term);
    };
    for (size_t i = 0; i < products.size(); ++i) {
      multiply(temporary(), products[i]);
      if (i + 2 == products.size()) multiply(shared, products.back());
      add(products[i], temporary());
      if (i + 2 == products.size()) return add(products.back(), shared);
    }
  }

  void EndStep(TileRegisters& tile) const override {
    if (!IsLong(layout_)) AddGroup(tile);
  }

  // The last group of a K that is never empty has left the sums in place,
  // unless it is long or they are held.
  void End(TileRegisters& tile) const override {
    if (holds_sums()) {
      tile.ForEachPlace([&](const Xmm& accumulator, int row, int vector) {
        a_.vmovaps(accumulator, HeldSum(tile, row, vector));
      });
    }
    if (!IsLong(layout_)) return;
    if (layout_.centre != 0) {
      tile.ForEachPlace([&](const Xmm& accumulator, int row, int vector) {
        if (vector == 0) {
          a_.vpbroadcastd(
              temporary(),
              FactorOfA(tile, row, offsetof(ActivationFactors, start)));
        }
        a_.vpaddd(accumulator, accumulator, temporary());
      });
    }
    if (!HasIntegerZeroPoints(layout_)) return AddGroup(tile);
    SubtractZeroPoints(tile);
    Label done;
    IfNonzero(a_, flags_.integer_c, [&] {
      tile.ForEachPlace([&](const Xmm& accumulator, int row, int vector) {
        a_.vpaddd(accumulator, accumulator, Sum(tile, row, vector));
      });
      a_.jmp(done);
    });
    AddGroup(tile);
    a_.L(done);
  }

 private:
  // One more register is kept from the skeleton, so that no tile has more sums.
  static constexpr int kHeldSums = 12;
  static constexpr int kHeldRows = 4;

  bool holds_sums() const { return method_ == DotMethod::kFloatQuads; }
  Xmm HeldSum(const TileRegisters& tile, int row, int vector) const {
    return Reserved(unpacking_registers() +
                    tile.Accumulator(row, vector).getIdx());
  }

  uint16_t HeldMask() const override {
    if (layout_.is_signed) return 1;
    const uint16_t both = QuantStep::HeldMask();
    return method_ == DotMethod::kWords ? both & UINT8_MAX : both;
  }

  // Signed codes need no mask, which leaves its register to words of 1.
  bool holds_ones() const {
    return layout_.is_signed && unpacking_registers() > 1;
  }

  // A multiplication extends the sign of the lower byte in one instruction.
  void LoadSignedWords(const Xmm& to, const PanelColumns& from,
                       int product) const {
    Unpack(to, from, product / 2);
    if (product % 2 == 1) return a_.vpsraw(to, to, 8);
    if (!holds_ones()) a_.vmovups(temporary(), Constant(uint16_t{1}));
    a_.vpmaddubsw(to, holds_ones() ? Reserved(1) : temporary(), to);
  }

  Address Sum(const TileRegisters& tile, int row, int vector) const {
    return Slot(tile.Accumulator(row, vector).getIdx());
  }

  // A long group ends after the loop, when the operands have moved past its
  // codes.
  Address FactorOfA(const TileRegisters& tile, int row, size_t offset) const {
    return a_.ptr[tile.RowOfA(row) +
                  ActivationCodeBytes(method_, layout_.group) + offset];
  }

  // What B's weights are at the centre code.
  void LoadOffset(const Xmm& to, const TileRegisters& tile, int vector,
                  const Xmm& scale) const {
    const auto centre = static_cast<float>(layout_.centre);
    LoadFactor(to, tile, vector, Factor::kOffset);
    if (layout_.offset == OffsetKind::kMinimum) {
      return a_.vfmadd231ps(to, scale, Constant(centre));
    }
    a_.vmovups(temporary(), Constant(centre));
    a_.vsubps(to, temporary(), to);
    a_.vmulps(to, to, scale);
  }

  // As the comment on Block says, for the vectors whose factors of B fit in the
  // spare registers at once. The new sums stay in the accumulators.
  void AddGroup(const TileRegisters& tile, int first, int count) const {
    const bool has_offset = HasFloatOffset(layout_);
    const int last = FactorCount(method_, layout_) - 1;
    const auto scale = [&](int i) { return tile.Spare(i); };
    const auto offset = [&](int i) { return tile.Spare(count + i); };
    // What kFloatStart adds to a scaled sum.
    const auto excess = [&](int i) { return tile.Spare(last * count + i); };
    for (int i = 0; i < count; ++i) {
      const int vector = first + i;
      tile.LoadFactor(scale(i), 0, vector, [&] {
        LoadFactor(scale(i), tile, vector, Factor::kScale);
      });
      if (has_offset)
        tile.LoadFactor(offset(i), 1, vector,
                        [&] { LoadOffset(offset(i), tile, vector, scale(i)); });
      if (holds_sums())
        tile.LoadFactor(excess(i), last, vector, [&] {
          a_.vmulps(excess(i), scale(i), Constant(kFloatStart));
        });
    }
    for (int row = 0; row < tile.rows(); ++row) {
      const auto term = [&](int i) { return tile.Accumulator(row, first + i); };
      const auto load_of_a = [&](size_t field) {
        a_.vbroadcastss(temporary(), FactorOfA(tile, row, field));
      };
      if (has_offset) load_of_a(offsetof(ActivationFactors, sum));
      for (int i = 0; i < count; ++i) {
        if (method_ == DotMethod::kPairs) {
          a_.vpmaddwd(term(i), term(i), Constant(uint16_t{1}));
        }
        if (holds_sums()) {
          a_.vfmsub213ps(term(i), scale(i), excess(i));
        } else {
          a_.vcvtdq2ps(term(i), term(i));
          a_.vmulps(term(i), term(i), scale(i));
        }
        if (has_offset) a_.vfmadd231ps(term(i), offset(i), temporary());
      }
      load_of_a(offsetof(ActivationFactors, scale));
      for (int i = 0; i < count; ++i) {
        if (holds_sums()) {
          a_.vfmadd231ps(HeldSum(tile, row, first + i), term(i), temporary());
          continue;
        }
        a_.vfmadd213ps(term(i), temporary(), Sum(tile, row, first + i));
        if (!IsLong(layout_)) a_.vmovups(Sum(tile, row, first + i), term(i));
      }
    }
  }

  void AddGroup(const TileRegisters& tile) const {
    const int spares = a_.vector_registers() - unpacking_registers() -
                       (holds_sums() ? kHeldSums : 0) - tile.Spare(0).getIdx();
    const int most = spares / FactorCount(method_, layout_);
    for (int first = 0; first < tile.vectors(); first += most) {
      AddGroup(tile, first, std::min(most, tile.vectors() - first));
    }
  }

  void SubtractZeroPoints(const TileRegisters& tile) const {
    const Xmm sum = tile.Spare(0);
    const Xmm zero_point = tile.Spare(1);
    tile.ForEachPlace([&](const Xmm& accumulator, int row, int vector) {
      if (vector == 0) {
        a_.vbroadcastss(sum,
                        FactorOfA(tile, row, offsetof(ActivationFactors, sum)));
        a_.vcvtps2dq(sum, sum);
        a_.vpbroadcastd(
            zero_point,
            FactorOfA(tile, row, offsetof(ActivationFactors, zero_point)));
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

  DotMethod method_;
  IntegerFlags flags_;
};

}  // namespace

std::unique_ptr<QuantStep> MakeIntegerStep(Assembler& a,
                                           const QuantLayout& layout, int stack,
                                           bool few_rows,
                                           const IntegerFlags& flags) {
  return std::make_unique<IntegerStep>(a, layout, stack, few_rows, flags);
}

}  // namespace jitkern::gen

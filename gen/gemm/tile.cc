#include "gen/gemm/tile.h"

#include <algorithm>

#include "gen/gemm/plan.h"
#include "jit/base/arithmetic.h"
#include "jit/gemm/blocking.h"

namespace jitkern::gen {
namespace {

using Xbyak::RegExp;
using Xbyak::Xmm;

constexpr int kUnroll = 4;
// So many steps of k take longer than a load from L2 does.
constexpr int kStepsAhead = 4;
// A tile of up to so many FMAs needs no loop.
constexpr int kStraightFmas = 64;

class OuterTile {
 public:
  OuterTile(Assembler& a, const Product& product,
            const ProductRegisters& registers, const Tile& tile)
      : a_(a),
        product_(product),
        registers_(registers),
        tile_(tile),
        vectors_(CeilDiv(tile.columns, a.lanes())),
        overlaps_(LastVectorOverlaps()),
        last_(LastVector()),
        chains_(Chains()),
        a_cursor_(a, registers.a_cursor, product.a, tile.rows),
        b_cursor_(a, registers.b_cursor, BStrides(product), panels()),
        copy_cursor_(a, registers.copy_cursor,
                     {0, int64_t{vectors_} * a.vector_bytes()}, 1) {}

  void Emit() {
    last_.Prepare(walker());
    StartSums();
    if (uses_copy() || !product_.prefetch_rate.is_zero()) PrefetchC();
    Accumulate();
    JoinChains();
    Finish();
    WalkC([&](int row, int vector, const RegExp& at) {
      if (is_last(vector)) return last_.Store(at, Sum(row, vector).getIdx());
      a_.vmovups(a_.ptr[at], Sum(row, vector));
    });
  }

 private:
  bool packed() const { return product_.layout == BLayout::kPanels; }
  int panels() const {
    return packed() ? CeilDiv(tile_.columns, kPanelWidth) : 1;
  }
  bool is_last(int vector) const { return vector == vectors_ - 1; }
  int sums() const { return tile_.rows * vectors_; }
  int spare() const { return sums() * chains_; }
  // Free before and after the loop over k.
  const Xbyak::Reg64& walker() const { return registers_.depth; }

  // Without masks, a short last vector is best moved back to end at the edge.
  // The lanes that it then shares with its neighbour get the same sums twice.
  bool LastVectorOverlaps() const {
    const int adjacent = packed() ? tile_.columns % kPanelWidth : tile_.columns;
    return !a_.avx512() && adjacent > a_.lanes() &&
           tile_.columns % a_.lanes() != 0;
  }

  PartialVector LastVector() const {
    if (tile_.ragged) return {a_, registers_.columns};
    const int columns = tile_.columns - (vectors_ - 1) * a_.lanes();
    const int words = columns * a_.element_bytes() / 4;
    return {a_, overlaps_ ? RoundUp(words, 4) : words};
  }

  // A small tile splits its sums over alternate k, to have enough in flight.
  int Chains() const {
    if (product_.ordered || product_.k.value() < 4 * kUnroll) return 1;
    int chains = 1;
    while (chains < kUnroll && sums() * chains < kSumsInFlight &&
           2 * sums() * chains + std::min(tile_.rows, vectors_) <
               a_.vector_registers()) {
      chains *= 2;
    }
    return chains;
  }

  int Bytes(int vector) const {
    return is_last(vector) ? last_.register_bytes() : a_.vector_bytes();
  }
  int Column(int vector) const {
    return is_last(vector) && overlaps_
               ? tile_.columns - Bytes(vector) / a_.element_bytes()
               : vector * a_.lanes();
  }
  // Register `index`, as wide as `vector` is.
  Xmm Like(int vector, int index) const {
    return Assembler::Vector(index, Bytes(vector));
  }
  Xmm Sum(int row, int vector, int chain = 0) const {
    return Like(vector, chain * sums() + row * vectors_ + vector);
  }

  // Calls visit(row, vector, address) for each vector of the tile in C.
  template <class Visit>
  void WalkC(Visit visit) {
    const Quantity stride = product_.c_stride;
    if (!stride.near()) a_.mov(walker(), registers_.c);
    for (int row = 0; row < tile_.rows; ++row) {
      if (!stride.near() && row > 0) Advance(a_, walker(), stride);
      const RegExp start = stride.near() ? registers_.c + row * stride.value()
                                         : RegExp(walker());
      for (int vector = 0; vector < vectors_; ++vector) {
        visit(row, vector, start + Column(vector) * a_.element_bytes());
      }
    }
  }

  void LoadVector(int vector, int index, const RegExp& from) {
    if (is_last(vector)) return last_.Load(index, from);
    a_.vmovups(a_.Vector(index), a_.ptr[from]);
  }

  void StartSums() {
    for (int i = 0; i < spare(); ++i) a_.vxorps(Xmm(i), Xmm(i), Xmm(i));
    IfNonzero(a_, product_.resume, [&] {
      WalkC([&](int row, int vector, const RegExp& at) {
        LoadVector(vector, Sum(row, vector).getIdx(), at);
      });
    });
  }

  // From the start of a line of this strip to the end of the same line of the
  // next, which is new to the cache however the rows are aligned.
  int ToNextStrip() const {
    return vectors_ * a_.vector_bytes() + kCacheLineBytes - 1;
  }
  bool StartsLine(int vector) const {
    return vector * a_.vector_bytes() % kCacheLineBytes == 0;
  }

  // Where B is large so is C, and the hardware does not follow its columns.
  void PrefetchC() {
    WalkC([&](int, int vector, const RegExp& at) {
      if (StartsLine(vector)) a_.prefetcht0(a_.ptr[at + ToNextStrip()]);
    });
  }

  void Accumulate() {
    a_cursor_.Start(registers_.a);
    if (product_.prefetch_a) AimBelow();
    if (reads_b()) b_cursor_.Start(registers_.b);
    if (uses_copy()) copy_cursor_.Start(a_.rsp + *product_.copy_offset);
    const auto steps = [&](int count, bool in_loop) {
      for (int i = 0; i < count; ++i) Step(i % chains_);
      if (!in_loop) return;
      a_cursor_.Commit();
      b_cursor_.Commit();
      copy_cursor_.Commit();
    };
    const Quantity k = product_.k;
    if (k.known() && k.value() * sums() <= kStraightFmas) {
      return steps(static_cast<int>(k.value()), false);
    }
    const auto unrolled = [&](bool in_loop) {
      product_.prefetch_a ? PrefetchA() : PrefetchB();
      steps(kUnroll, in_loop);
    };
    EmitDepthLoop(a_, registers_.depth, k, kUnroll, unrolled, steps);
  }

  bool reads_b() const { return tile_.source != Tile::Source::kCopy; }
  bool uses_copy() const { return tile_.source != Tile::Source::kB; }

  // Sets the distance to the next tile's rows of A, or zero if there are none.
  void AimBelow() {
    a_.imul(registers_.prefetch, registers_.a_cursor.across, tile_.rows);
    a_.xor_(Frame::Scratch(), Frame::Scratch());
    a_.cmp(registers_.rows, tile_.rows);
    a_.cmove(registers_.prefetch, Frame::Scratch());
  }

  // Rows that are short, or far apart, end before the hardware takes notice.
  void PrefetchA() {
    const Xbyak::Reg64 below = Frame::Scratch();
    for (int row = 0; row < tile_.rows; ++row) {
      const int scale = row % Cursor::kLinesPerBase;
      if (scale == 0)
        a_.lea(below, a_.ptr[a_cursor_.Line(row) + registers_.prefetch]);
      a_.prefetcht0(scale == 0
                        ? a_.ptr[below]
                        : a_.ptr[below + registers_.a_cursor.across * scale]);
    }
  }

  // This tile's share of the next strip, for kUnroll steps.
  void PrefetchB() {
    const Quantity rate = product_.prefetch_rate;
    if (rate.is_zero() || tile_.ragged) return;
    if (rate.known()) {
      PrefetchPanels(0, kUnroll * rate.value());
      return Advance(a_, registers_.prefetch, rate, kUnroll);
    }
    // Under four tiles to a strip, one line of each panel is not enough.
    const int most = kUnroll * kPanelWidth * WeightBytes(product_.weights);
    Xbyak::Label enough;
    PrefetchPanels(0, kCacheLineBytes);
    a_.cmp(rate.address(), kCacheLineBytes / kUnroll);
    a_.jle(enough);
    PrefetchPanels(kCacheLineBytes, most);
    a_.L(enough);
    Load(a_, Frame::Scratch(), rate);
    a_.lea(registers_.prefetch,
           a_.ptr[registers_.prefetch + Frame::Scratch() * kUnroll]);
  }

  void PrefetchPanels(int64_t begin, int64_t end) {
    const Quantity stride = product_.b_stride;
    const bool walks = panels() > 1 && !stride.near();
    const Xbyak::Reg64 panel = walks ? Frame::Scratch() : registers_.prefetch;
    if (walks) a_.mov(panel, registers_.prefetch);
    for (int i = 0; i < panels(); ++i) {
      if (walks && i > 0) a_.add(panel, registers_.b_cursor.across);
      const int64_t start = stride.near() ? i * stride.value() : 0;
      for (int64_t line = begin; line < end; line += kCacheLineBytes) {
        a_.prefetcht1(a_.ptr[panel + start + line]);
      }
    }
  }

  void Step(int chain) {
    a_.avx512() && vectors_ == 1 ? MultiplyOneVector(chain) : Multiply(chain);
    a_cursor_.Step();
    if (reads_b()) b_cursor_.Step();
    if (uses_copy()) copy_cursor_.Step();
  }

  // Each element of A is used once, so the FMA itself broadcasts it.
  void MultiplyOneVector(int chain) {
    LoadB(0, spare());
    for (int row = 0; row < tile_.rows; ++row) {
      JITKERN_TYPED(a_, vfmadd231p, Sum(row, 0, chain), Like(0, spare()),
                    a_.ptr_b[a_cursor_.Line(row)]);
    }
  }

  void Multiply(int chain) {
    EmitStep(
        tile_.rows, vectors_, spare(), a_.vector_registers(),
        [&](int row, int index) { Broadcast(index, a_cursor_.Line(row)); },
        [&](int vector, int index) { LoadB(vector, index); },
        [&](int row, int vector, int from_a, int from_b) {
          JITKERN_TYPED(a_, vfmadd231p, Sum(row, vector, chain),
                        Like(vector, from_a), Like(vector, from_b));
        });
  }

  void Broadcast(int index, const RegExp& from) {
    const Xmm to = Like(0, index);
    if (!a_.is_double()) return a_.vbroadcastss(to, a_.ptr[from]);
    a_.vbroadcastsd(to.isZMM() ? Xbyak::Zmm(index) : Xbyak::Ymm(index),
                    a_.ptr[from]);
  }

  void LoadB(int vector, int index) {
    const Xmm to = Like(vector, index);
    const auto in_copy = [&] {
      return a_.ptr[copy_cursor_.Line(0) + vector * a_.vector_bytes()];
    };
    if (!reads_b()) return a_.vmovups(to, in_copy());
    const int column = Column(vector);
    const int bytes = WeightBytes(product_.weights);
    if (packed()) {
      const RegExp from =
          b_cursor_.Line(column / kPanelWidth) + column % kPanelWidth * bytes;
      Widen(to, a_.ptr[from]);
      // A deep strip of AVX-512's width is too large for L1, and comes from L2.
      if (a_.avx512() && !product_.prefetch_rate.is_zero() && bytes >= 4) {
        a_.prefetcht0(a_.ptr[from + kStepsAhead * kPanelWidth * bytes]);
      }
    } else {
      const RegExp from = b_cursor_.Line(0) + column * bytes;
      LoadVector(vector, index, from);
      if (uses_copy() && StartsLine(vector))
        a_.prefetcht1(a_.ptr[from + ToNextStrip()]);
    }
    if (uses_copy()) a_.vmovups(in_copy(), to);
  }

  void Widen(const Xmm& to, const Xbyak::Address& from) {
    switch (product_.weights) {
      case DType::kF16:
        return a_.vcvtph2ps(to, from);
      case DType::kBF16:
        a_.vpmovzxwd(to, from);
        return a_.vpslld(to, to, 16);
      case DType::kI8:
        a_.vpmovsxbd(to, from);
        return a_.vcvtdq2ps(to, to);
      default:
        return a_.vmovups(to, from);
    }
  }

  template <class Visit>
  void ForEachSum(Visit visit) {
    for (int row = 0; row < tile_.rows; ++row) {
      for (int vector = 0; vector < vectors_; ++vector) visit(row, vector);
    }
  }

  void JoinChains() {
    for (int half = chains_ / 2; half > 0; half /= 2) {
      for (int chain = 0; chain < half; ++chain) {
        ForEachSum([&](int row, int vector) {
          const Xmm sum = Sum(row, vector, chain);
          JITKERN_TYPED(a_, vaddp, sum, sum, Sum(row, vector, chain + half));
        });
      }
    }
  }

  // Calls apply(sum, operand) with each sum and its part of `per_column`.
  template <class Apply>
  void ApplyByColumn(Quantity per_column, Apply apply) {
    IfNonzero(a_, per_column, [&] {
      PointAtStrip(a_, walker(), per_column, product_, registers_);
      for (int vector = 0; vector < vectors_; ++vector) {
        LoadVector(vector, spare(), walker() + Column(vector) * sizeof(float));
        for (int row = 0; row < tile_.rows; ++row) {
          apply(Sum(row, vector), Like(vector, spare()));
        }
      }
    });
  }

  void Finish() {
    const auto multiply = [&](const Xmm& sum, const Xmm& factor) {
      a_.vmulps(sum, sum, factor);
    };
    ApplyByColumn(product_.scales, multiply);
    IfNonzero(a_, product_.alpha, [&] {
      Load(a_, walker(), product_.alpha);
      Broadcast(spare(), walker());
      ForEachSum([&](int row, int vector) {
        multiply(Sum(row, vector), Like(vector, spare()));
      });
    });
    ApplyByColumn(product_.bias, [&](const Xmm& sum, const Xmm& bias) {
      a_.vaddps(sum, sum, bias);
    });
  }

  Assembler& a_;
  const Product& product_;
  const ProductRegisters& registers_;
  const Tile tile_;
  const int vectors_;
  const bool overlaps_;
  const PartialVector last_;
  const int chains_;
  Cursor a_cursor_;
  Cursor b_cursor_;
  Cursor copy_cursor_;
};

}  // namespace

Strides BStrides(const Product& product) {
  const int64_t bytes = WeightBytes(product.weights);
  if (product.layout == BLayout::kRows) return {0, product.b_stride};
  const bool panels = product.layout == BLayout::kPanels;
  return {product.b_stride, panels ? kPanelWidth * bytes : bytes};
}

void EmitOuterTile(Assembler& a, const Product& product,
                   const ProductRegisters& registers, const Tile& tile) {
  OuterTile(a, product, registers, tile).Emit();
}

void PointAtStrip(Assembler& a, const Xbyak::Reg64& reg, Quantity per_column,
                  const Product& product, const ProductRegisters& registers) {
  Load(a, reg, product.n);
  a.sub(reg, registers.columns);
  a.shl(reg, 2);
  Advance(a, reg, per_column);
}

}  // namespace jitkern::gen

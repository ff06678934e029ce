#include "gen/gemm/micro_kernel.h"

#include <algorithm>
#include <utility>

#include "gen/gemm/geometry.h"
#include "jit/base/arithmetic.h"
#include "jit/gemm/packed_layout.h"

namespace jitkern::gen {
namespace {

using Xbyak::RegExp;
using Xbyak::Xmm;

constexpr int kUnroll = 4;
// A tile of up to so many FMAs needs no loop.
constexpr int kStraightFmas = 64;
// The shorter side of a tile that fits in 32 registers.
constexpr int kMaxHeld = 5;

class MicroKernel final : TileRegisters {
 public:
  MicroKernel(Assembler& a, const BlockSpec& spec,
              const BlockRegisters& registers, const Tile& tile)
      : a_(a),
        spec_(spec),
        step_(*spec.step),
        shape_(step_.shape()),
        registers_(registers),
        tile_(tile),
        vectors_(CeilDiv(tile.columns, a.lanes())),
        overlaps_(LastVectorOverlaps()),
        last_(LastVector()),
        chains_(Chains()),
        a_cursor_(a, registers.a_cursor, spec.a, tile.rows),
        b_cursor_(a, registers.b_cursor, BStrides(spec), panels()),
        copy_cursor_(a, registers.copy_cursor,
                     {0, CopyBytesOfStep(a, shape_, vectors_)}, 1) {}

  void Emit() {
    last_.Prepare(walker());
    StartAccumulators();
    step_.Begin(*this);
    if (uses_copy() || !spec_.prefetch_rate.is_zero()) PrefetchC();
    Accumulate();
    JoinChains();
    step_.End(*this);
    Finish();
    WalkC([&](int row, int vector, const RegExp& at) {
      if (is_last(vector))
        return last_.Store(at, AccumulatorAt(row, vector).getIdx());
      a_.vmovups(a_.ptr[at], AccumulatorAt(row, vector));
    });
  }

 private:
  bool packed() const { return spec_.layout == BLayout::kPanels; }
  int panels() const {
    return packed() ? CeilDiv(tile_.columns, kPanelWidth) : 1;
  }
  bool is_last(int vector) const { return vector == vectors_ - 1; }
  int accumulators() const { return tile_.rows * vectors_; }
  // The steps in one round of the loop over K.
  int unroll() const { return shape_.depth == 1 ? kUnroll : 1; }
  int spare() const { return accumulators() * chains_; }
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

  // A small tile gives alternate steps of K their own accumulators, to have
  // enough FMAs in flight.
  int Chains() const {
    if (!shape_.exact && (spec_.ordered || spec_.k.value() < 4 * kUnroll)) {
      return 1;
    }
    int chains = 1;
    while (chains < kUnroll &&
           accumulators() * chains < a_.target().tuning.fmas_in_flight &&
           2 * accumulators() * chains + std::min(tile_.rows, vectors_) <
               FreeRegisters(a_, spec_)) {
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
  Xmm AccumulatorAt(int row, int vector, int chain = 0) const {
    return Like(vector, chain * accumulators() + row * vectors_ + vector);
  }

  // Calls visit(row, vector, address) for each vector of the tile in C.
  template <class Visitor>
  void WalkC(Visitor visit) {
    const Quantity stride = spec_.c_stride;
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

  void StartAccumulators() {
    for (int i = 0; i < spare(); ++i) a_.vxorps(Xmm(i), Xmm(i), Xmm(i));
    IfNonzero(a_, spec_.resume, [&] {
      WalkC([&](int row, int vector, const RegExp& at) {
        LoadVector(vector, AccumulatorAt(row, vector).getIdx(), at);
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
    if (!spec_.windows) a_cursor_.Start(registers_.a);
    if (spec_.prefetch_a) AimBelow();
    if (reads_b()) b_cursor_.Start(registers_.b);
    if (uses_copy()) copy_cursor_.Start(a_.rsp + *spec_.copy_offset);
    spec_.windows ? AccumulateTaps(*spec_.windows) : AccumulateRun();
  }

  // B goes on from one tap to the next, and A starts again.
  void AccumulateTaps(const BlockSpec::Windows& windows) {
    const Xbyak::Reg64 tap = Frame::Scratch();
    Label top;
    Load(a_, tap, windows.taps);
    a_.L(top);
    a_.mov(windows.tap.address(), tap);
    a_.mov(tap, a_.qword[tap]);
    a_cursor_.Start(registers_.a + tap);
    AccumulateRun();
    Load(a_, tap, windows.tap);
    a_.add(tap, sizeof(int64_t));
    a_.cmp(tap, windows.taps_end.address());
    a_.jb(top);
  }

  void AccumulateRun() {
    const auto steps = [&](int count, bool in_loop) {
      for (int i = 0; i < count; ++i) Step(i % chains_);
      if (!in_loop) return;
      a_cursor_.Commit();
      b_cursor_.Commit();
      copy_cursor_.Commit();
    };
    const Quantity k = spec_.k;
    if (k.known() && k.value() * accumulators() <= kStraightFmas) {
      return steps(static_cast<int>(k.value()), false);
    }
    const auto take = [&](int count, bool in_loop) {
      if (count == unroll()) spec_.prefetch_a ? PrefetchA() : PrefetchB();
      steps(count, in_loop);
    };
    if (shape_.depth == 1) {
      return EmitKLoop(a_, registers_.depth, k, kUnroll, take);
    }
    Label top;
    Load(a_, registers_.depth, k);
    a_.L(top);
    take(unroll(), true);
    a_.sub(registers_.depth, shape_.depth);
    a_.jg(top);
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

  // Hardware prefetchers miss rows that are short, or far apart.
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

  // This tile's share of the next strip, for one round of the loop over K.
  void PrefetchB() {
    for (int i = 0; spec_.prefetch_lead > 0 && i < panels(); ++i) {
      for (int at = 0; at < shape_.panel_bytes; at += kCacheLineBytes) {
        a_.prefetcht0(a_.ptr[b_cursor_.Line(i) + spec_.prefetch_lead + at]);
      }
    }
    const Quantity rate = spec_.prefetch_rate;
    if (rate.is_zero() || tile_.ragged) return;
    if (rate.known()) {
      PrefetchPanels(0, unroll() * rate.value());
      return Advance(a_, registers_.prefetch, rate, unroll());
    }
    // Under four tiles to a strip, one line of each panel is not enough.
    const int most = unroll() * shape_.panel_bytes;
    Label enough;
    PrefetchPanels(0, kCacheLineBytes);
    a_.cmp(rate.address(), kCacheLineBytes / unroll());
    a_.jle(enough);
    PrefetchPanels(kCacheLineBytes, most);
    a_.L(enough);
    if (unroll() != kUnroll) {
      return Advance(a_, registers_.prefetch, spec_.prefetch_advance);
    }
    Load(a_, Frame::Scratch(), rate);
    a_.lea(registers_.prefetch,
           a_.ptr[registers_.prefetch + Frame::Scratch() * kUnroll]);
  }

  void PrefetchPanels(int64_t begin, int64_t end) {
    const Quantity stride = spec_.b_stride;
    const bool walks = panels() > 1 && !stride.near();
    const Xbyak::Reg64 panel = walks ? Frame::Scratch() : registers_.prefetch;
    if (walks) a_.mov(panel, registers_.prefetch);
    for (int i = 0; i < panels(); ++i) {
      if (walks && i > 0) {
        shape_.depth > 1 ? a_.add(panel, spec_.prefetch_gap.address())
                         : a_.add(panel, registers_.b_cursor.across);
      }
      const int64_t start = stride.near() ? i * stride.value() : 0;
      for (int64_t line = begin; line < end; line += kCacheLineBytes) {
        a_.prefetcht1(a_.ptr[panel + start + line]);
      }
    }
  }

  void Step(int chain) {
    step_.BeginStep(*this);
    if (a_.avx512() && vectors_ == 1 && shape_.products == 1) {
      MultiplyOneVector(chain);
    } else {
      for (int i = 0; i < shape_.products; ++i) {
        Multiply((chain + i) % chains_, i);
      }
    }
    step_.EndStep(*this);
    a_cursor_.Step();
    if (reads_b()) b_cursor_.Step();
    if (uses_copy()) copy_cursor_.Step();
  }

  // A step of one product is an FMA. Here it uses each element of A once, and
  // so broadcasts that itself.
  void MultiplyOneVector(int chain) {
    LoadB(0, spare(), 0);
    for (int row = 0; row < tile_.rows; ++row) {
      JITKERN_TYPED(a_, vfmadd231p, AccumulatorAt(row, 0, chain),
                    Like(0, spare()), a_.ptr_b[a_cursor_.Line(row)]);
    }
  }

  void Multiply(int chain, int product) {
    Product line[kMaxHeld];
    int count = 0;
    EmitOuterProduct(
        tile_.rows, vectors_, spare(), FreeRegisters(a_, spec_),
        [&](int row, int index) {
          step_.LoadA(Like(0, index), a_cursor_.Line(row), product);
        },
        [&](int vector, int index) { LoadB(vector, index, product); },
        [&](int row, int vector, int from_a, int from_b) {
          line[count++] = {AccumulatorAt(row, vector, chain),
                           Like(vector, from_a), Like(vector, from_b)};
          if (count < std::min(tile_.rows, vectors_)) return;
          step_.Multiply(std::span(line, std::exchange(count, 0)),
                         a_.Vector(std::max(from_a, from_b)));
        });
  }

  void LoadB(int vector, int index, int product) {
    const Xmm to = Like(vector, index);
    if (!reads_b()) return a_.vmovups(to, InCopy(product, vector));
    const int bytes = WeightBytes(spec_.weights);
    if (packed()) {
      const PanelColumns from = VectorOfB(vector);
      step_.LoadB(to, from, product);
      // A deep strip of AVX-512's width is too large for L1, and comes from L2.
      if (a_.avx512() && !spec_.prefetch_rate.is_zero() && bytes >= 4) {
        const int steps = a_.target().tuning.l1_prefetch_steps;
        a_.prefetcht0(
            a_.ptr[from.panel + (from.first + steps * kPanelWidth) * bytes]);
      }
    } else {
      const RegExp from = b_cursor_.Line(0) + Column(vector) * bytes;
      if (is_last(vector) &&
          (tile_.ragged || tile_.columns % a_.lanes() != 0)) {
        last_.Load(index, from);
      } else {
        step_.LoadB(to, {b_cursor_.Line(0), Column(vector), vector}, product);
      }
      if (uses_copy() && StartsLine(vector))
        a_.prefetcht1(a_.ptr[from + ToNextStrip()]);
    }
    if (uses_copy()) a_.vmovups(InCopy(product, vector), to);
  }

  // The step's factors follow its products.
  Xbyak::Address InCopy(int operand, int vector) const {
    return a_.ptr[copy_cursor_.Line(0) +
                  (operand * vectors_ + vector) * a_.vector_bytes()];
  }

  bool reads_copy() const override { return !reads_b(); }
  void LoadFactor(const Xmm& to, int factor, int vector,
                  const std::function<void()>& load) const override {
    const int operand = shape_.products + factor;
    if (!reads_b()) return a_.vmovups(to, InCopy(operand, vector));
    load();
    if (uses_copy()) a_.vmovups(InCopy(operand, vector), to);
  }

  void JoinChains() {
    for (int half = chains_ / 2; half > 0; half /= 2) {
      for (int chain = 0; chain < half; ++chain) {
        ForEachPlace([&](const Xmm&, int row, int vector) {
          const Xmm sum = AccumulatorAt(row, vector, chain);
          const Xmm other = AccumulatorAt(row, vector, chain + half);
          if (shape_.exact) return a_.vpaddd(sum, sum, other);
          JITKERN_TYPED(a_, vaddp, sum, sum, other);
        });
      }
    }
  }

  int rows() const override { return tile_.rows; }
  int vectors() const override { return vectors_; }
  Xmm Accumulator(int row, int vector) const override {
    return AccumulatorAt(row, vector);
  }
  Xmm Spare(int index) const override { return a_.Vector(spare() + index); }
  RegExp RowOfA(int row) const override { return a_cursor_.Line(row); }
  PanelColumns VectorOfB(int vector) const override {
    const int column = Column(vector);
    return {b_cursor_.Line(column / kPanelWidth), column % kPanelWidth, vector};
  }

  void OncePer(int depth, int bytes,
               const std::function<void()>& body) override {
    Label skip;
    a_.test(registers_.depth.cvt32(), depth - 1);
    a_.jnz(skip);
    body();
    b_cursor_.Skip(bytes);
    a_.L(skip);
  }

  void ApplyByColumn(Quantity per_column, const Visit& apply) override {
    IfNonzero(a_, per_column, [&] {
      PointAtStrip(a_, walker(), per_column, spec_, registers_);
      for (int vector = 0; vector < vectors_; ++vector) {
        LoadVector(vector, spare(), walker() + Column(vector) * sizeof(float));
        for (int row = 0; row < tile_.rows; ++row) {
          apply(AccumulatorAt(row, vector), Like(vector, spare()));
        }
      }
    });
  }

  void Finish() {
    IfNonzero(a_, spec_.alpha, [&] {
      Load(a_, walker(), spec_.alpha);
      a_.vbroadcastss(Like(0, spare()), a_.ptr[walker()]);
      ForEachPlace([&](const Xmm& sum, int, int vector) {
        a_.vmulps(sum, sum, Like(vector, spare()));
      });
    });
    ApplyByColumn(spec_.bias, [&](const Xmm& sum, const Xmm& bias) {
      a_.vaddps(sum, sum, bias);
    });
    IfNonzero(a_, spec_.bounds, [&] {
      Load(a_, walker(), spec_.bounds);
      a_.vbroadcastss(Spare(0), a_.ptr[walker() + offsetof(Bounds, low)]);
      a_.vbroadcastss(Spare(1), a_.ptr[walker() + offsetof(Bounds, high)]);
      ForEachPlace([&](const Xmm& sum, int, int vector) {
        a_.vmaxps(sum, Like(vector, spare()), sum);
        a_.vminps(sum, Like(vector, spare() + 1), sum);
      });
    });
  }

  Assembler& a_;
  const BlockSpec& spec_;
  const MicroStep& step_;
  const StepShape shape_;
  const BlockRegisters& registers_;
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

Strides BStrides(const BlockSpec& spec) {
  if (spec.layout == BLayout::kRows) return {0, spec.b_stride};
  return {spec.b_stride, spec.layout == BLayout::kPanels
                             ? spec.step->shape().panel_bytes
                             : WeightBytes(spec.weights)};
}

int64_t CopyBytesOfStep(const Assembler& a, const StepShape& shape,
                        int vectors) {
  return int64_t{shape.products + shape.factors} * vectors * a.vector_bytes();
}

void EmitMicroKernel(Assembler& a, const BlockSpec& spec,
                     const BlockRegisters& registers, const Tile& tile) {
  MicroKernel(a, spec, registers, tile).Emit();
}

void PointAtStrip(Assembler& a, const Xbyak::Reg64& reg, Quantity per_column,
                  const BlockSpec& spec, const BlockRegisters& registers) {
  Load(a, reg, spec.n);
  a.sub(reg, registers.columns);
  a.shl(reg, 2);
  Advance(a, reg, per_column);
}

}  // namespace jitkern::gen

// Kernels that find a maximum, or else a NaN.
#ifndef JITKERN_GEN_KERNELS_MAX_H_
#define JITKERN_GEN_KERNELS_MAX_H_

#include "gen/kernels/emitter.h"
#include "gen/kernels/vector.h"
#include "gen/x86/frame.h"
#include "jit/math/basic.h"

namespace jitkern::gen {
namespace {

using Xbyak::Reg64;
using Xbyak::Ymm;

void Emit(Emitter<kHMax> e, Array x, Array res, Int n) {
  EmitReduction(e, x, res, n, RowMax);
}

// Up to so many vectors, ranking every column costs less than a search.
constexpr int kWidestRanked = 16;

// Minus the column where `x` is the row's maximum or a NaN, and -infinity
// elsewhere. So the highest rank belongs to the first such column.
Value Rank(Value x, Value max, Value column) {
  const Value rank = 0.0 - column;
  return IfUnordered(x, x, rank, IfEqual(x, max, rank, -math::kInfinity));
}

// A wide row is read a block at a time, and only the best block is searched.
class WideArgMax {
 public:
  explicit WideArgMax(AnyEmitter e) : e_(e), a_(e.a), frame_(e.a) {}

  void Emit(Array x, Array index, Int n, Int rows) {
    Label next_row;
    Label test;
    frame_.Enter();
    frame_.LoadArgument(x_, x);
    frame_.LoadArgument(index_, index);
    frame_.LoadArgument(n_, n);
    frame_.LoadArgument(rows_, rows);
    a_.jmp(test);
    a_.L(next_row);
    FindBlock();
    SkipVectors();
    FindElement();
    a_.mov(a_.dword[index_], found_.cvt32());
    a_.add(index_, sizeof(int));
    a_.lea(x_, a_.ptr[x_ + n_ * bytes_]);
    a_.L(test);
    a_.sub(rows_.cvt32(), 1);
    a_.jge(next_row);
    frame_.Return();

    // Not HMax, which counts on more columns than a last block may have.
    a_.StartFunction(find_max_);
    e_.Define([this](Builder& b) {
      const auto [block, max, length] = kFindMax;
      b.Columns(e_.Width(b, length));
      const Value value = RowMax(b.Load(b.Row(block)));
      b.Store(b.Scalar(max), value);
    });
  }

 private:
  // A row of a known width is one block.
  static constexpr int kBlock = Key::kWidestSpecialised;
  // The arguments of the function at `find_max_`.
  static constexpr auto kFindMax = kArguments<HMaxTuple<float>::func_type>;

  // Points `found_` at the first block with a NaN, or else with the maximum.
  void FindBlock() {
    const auto [block, max, n] = kFindMax;
    const Reg64 length = Frame::Outgoing(n);
    Label next;
    Label take;
    Label skip;
    Label done;
    a_.xor_(start_, start_);
    a_.L(next);
    a_.lea(Frame::Outgoing(block), a_.ptr[x_ + start_ * bytes_]);
    a_.lea(Frame::Outgoing(max), block_max_);
    a_.mov(length, n_);
    a_.sub(length, start_);
    a_.mov(Frame::Scratch(), kBlock);
    a_.cmp(length, Frame::Scratch());
    a_.cmovg(length, Frame::Scratch());
    a_.call(find_max_);
    JITKERN_TYPED(a_, vmovs, value_, block_max_);
    a_.test(start_, start_);
    a_.jz(take);
    JITKERN_TYPED(a_, vucomis, value_, max_);
    a_.jp(take);
    a_.jbe(skip);
    a_.L(take);
    a_.mov(found_, start_);
    JITKERN_TYPED(a_, vmovs, max_, value_);
    JITKERN_TYPED(a_, vucomis, value_, value_);
    a_.jp(done);
    a_.L(skip);
    a_.add(start_, kBlock);
    a_.cmp(start_, n_);
    a_.jl(next);
    a_.L(done);
  }

  // Moves `found_` past vectors that are wholly below the maximum, which none
  // is of a NaN.
  void SkipVectors() {
    const Ymm max(0);
    const Ymm hits(1);
    const Ymm more_hits(2);
    const Reg64 end = Frame::Scratch();
    const int lanes = static_cast<int>(max.getBit()) / 8 / bytes_;
    JITKERN_TYPED(a_, vbroadcasts, max, max_);
    for (const int count : {4, 1}) {
      Label next;
      Label stop;
      a_.L(next);
      a_.lea(end, a_.ptr[found_ + count * lanes]);
      a_.cmp(end, n_);
      a_.jg(stop);
      for (int i = 0; i < count; ++i) {
        JITKERN_TYPED(a_, vcmpngtp, i == 0 ? hits : more_hits, max,
                      a_.ptr[x_ + found_ * bytes_ + i * lanes * bytes_]);
        if (i > 0) a_.vorps(hits, hits, more_hits);
      }
      a_.vtestps(hits, hits);
      a_.jnz(stop);
      a_.mov(found_, end);
      a_.jmp(next);
      a_.L(stop);
    }
  }

  // An element that is NaN or equals the maximum is sure to come.
  void FindElement() {
    Label next;
    Label done;
    a_.dec(found_);
    a_.L(next);
    a_.inc(found_);
    JITKERN_TYPED(a_, vmovs, value_, a_.ptr[x_ + found_ * bytes_]);
    JITKERN_TYPED(a_, vucomis, value_, value_);
    a_.jp(done);
    JITKERN_TYPED(a_, vucomis, value_, max_);
    a_.jp(next);
    a_.jne(next);
    a_.L(done);
  }

  Xbyak::Address ReserveElement() {
    return a_.ptr[a_.rsp + frame_.ReserveStack(bytes_, bytes_)];
  }

  const AnyEmitter e_;
  Assembler& a_;
  Frame frame_;
  const int bytes_ = a_.element_bytes();
  const Reg64 x_ = frame_.TakeSavedRegister();
  const Reg64 index_ = frame_.TakeSavedRegister();
  const Reg64 n_ = frame_.TakeSavedRegister();
  const Reg64 rows_ = frame_.TakeSavedRegister();
  const Reg64 start_ = frame_.TakeSavedRegister();
  const Reg64 found_ = frame_.TakeSavedRegister();
  const Xbyak::Address max_ = ReserveElement();
  const Xbyak::Address block_max_ = ReserveElement();
  const Xbyak::Xmm value_{0};
  Label find_max_;
};

void Emit(Emitter<kArgMax> e, Array x, Array index, Int n, Int rows) {
  if (!e.key.has_width() || e.key.width > kWidestRanked * e.a.lanes()) {
    return WideArgMax(e).Emit(x, index, n, rows);
  }
  e.Define([&](Builder& b) {
    e.SetShape(b, rows, n);
    const Value value = b.Load(b.Matrix(x));
    const Value column = b.ColumnIndex();
    const Value rank = Rank(value, RowMax(value), column);
    b.Store(b.Column(index),
            e.key.width == 0 ? b.Constant(-1) : 0.0 - FastRowMax(rank));
  });
}

}  // namespace
}  // namespace jitkern::gen

#endif  // JITKERN_GEN_KERNELS_MAX_H_

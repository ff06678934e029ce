// The place of each row's maximum: (x, index, n, rows).
#include "gen/kernels/kernels.h"
#include "gen/x86/frame.h"
#include "jit/math/basic.h"

namespace jitkern::gen {
namespace {

using Xbyak::Label;
using Xbyak::Reg64;
using Xbyak::Ymm;

// Up to so many vectors, ranking every column costs less than a search.
constexpr int kWidestRanked = 16;

// Over a row whose maximum, or NaN, is `max`, the largest of these is minus the
// first column that holds it.
Value Rank(Value x, Value max, Value column) {
  const Value rank = 0.0 - column;
  return IfUnordered(x, x, rank, IfEqual(x, max, rank, -math::kInfinity));
}

// A wide row is read a block at a time, and only the best block is searched.
class WideArgMax {
 public:
  WideArgMax(Assembler& a, const Key& key) : a_(a), key_(key), frame_(a) {}

  void Emit() {
    Label next_row;
    Label test;
    frame_.Enter();
    a_.mov(x_, Frame::ArgumentRegister(0));
    a_.mov(index_, Frame::ArgumentRegister(1));
    a_.movsxd(n_, Frame::ArgumentRegister(2).cvt32());
    a_.mov(rows_, Frame::ArgumentRegister(3));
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
    Define(a_, [this](Builder& b) {
      b.Columns(Width(b, key_, 2));
      b.Store(b.Scalar(b.Pointer(1)), RowMax(b.Load(b.Row(b.Pointer(0)))));
    });
  }

 private:
  // A row of a known width is one block.
  static constexpr int kBlock = Key::kWidestSpecialised;

  // Points `found_` at the first block with a NaN, or else with the maximum.
  void FindBlock() {
    const Reg64 length = Frame::ArgumentRegister(2);
    Label next;
    Label take;
    Label skip;
    Label done;
    a_.xor_(start_, start_);
    a_.L(next);
    a_.lea(Frame::ArgumentRegister(0), a_.ptr[x_ + start_ * bytes_]);
    a_.lea(Frame::ArgumentRegister(1), block_max_);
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

  Assembler& a_;
  const Key& key_;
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

}  // namespace

void EmitArgMax(Assembler& a, const Key& key) {
  if (key.width != Key::kAnyWidth && key.width <= kWidestRanked * a.lanes()) {
    return Define(a, [&](Builder& b) {
      b.Rows(b.Int(3)).Columns(key.width);
      const Value x = b.Load(b.Matrix(b.Pointer(0)));
      const Value rank = Rank(x, RowMax(x), b.ColumnIndex());
      b.Store({.base = b.Pointer(1), .row_stride = 1, .type = DType::kI32},
              key.width == 0 ? b.Constant(-1) : 0.0 - FastRowMax(rank));
    });
  }
  WideArgMax(a, key).Emit();
}

}  // namespace jitkern::gen

// Softmaxes: plain, masked and causal.
#ifndef JITKERN_GEN_KERNELS_SOFTMAX_H_
#define JITKERN_GEN_KERNELS_SOFTMAX_H_

#include "gen/formulas/softmax.h"
#include "gen/kernels/emitter.h"
#include "gen/x86/entry.h"
#include "gen/x86/frame.h"

namespace jitkern::gen {
namespace {

using Xbyak::Reg64;

void Emit(Emitter<kSoftmax> e, Array x, Array y, Int n, Int rows, Int remain) {
  BranchOnInt(e.a, remain, 1, [&](bool along_rows) {
    e.Define([&](Builder& b) {
      const Integer width = e.Width(b, n);
      if (along_rows) {
        e.SetShape(b, rows, n);
      } else {
        b.Batches(b.Read(rows)).WalkDownColumns();
        b.Rows(b.CeilQuotient(width, b.Read(remain)), e.key.max_width());
        b.Columns(b.Read(remain));
      }
      const Value scores = b.Load(b.Matrix(x));
      b.Store(b.Matrix(y), Softmax(scores, {.stash = b.Matrix(y)}));
    });
  });
}

void StoreMaskedSoftmax(Builder& b, const Stream& y, Value scores) {
  b.Store(y, Softmax(scores, {.masked = true, .stash = y}));
}

void Emit(Emitter<kMaskedSoftmax> e, Array x, Array mask, Array y, Int n,
          Int rows, Int mask_rows, Float scale) {
  const auto unmasked = [&](Builder& b) {
    e.SetShape(b, rows, n);
    const Value scores = b.Load(b.Matrix(x)) * b.Read(scale);
    StoreMaskedSoftmax(b, b.Matrix(y), scores);
  };
  const auto masked = [&](Builder& b, bool has_one_row) {
    const Integer width = e.Width(b, n);
    if (!has_one_row) {
      b.Batches(b.CeilQuotient(b.Read(rows), b.Read(mask_rows)));
    }
    e.SetShape(b, has_one_row ? rows : mask_rows, n);
    Stream masks = b.Row(mask);
    if (!has_one_row) masks.row_stride = width;
    const Value added = b.Load(masks);
    const Value scores = Fma(b.Load(b.Matrix(x)), b.Read(scale), added);
    StoreMaskedSoftmax(b, b.Matrix(y), scores);
  };
  BranchOnPointer(e.a, mask, [&](bool no_mask) {
    if (no_mask) return e.Define(unmasked);
    BranchOnInt(e.a, mask_rows, 1, [&](bool has_one_row) {
      e.Define([&](Builder& b) { masked(b, has_one_row); });
    });
  });
}

struct CausalArguments {
  Array x;
  Array y;
  Int n;
  Int rows;
  Int past;
  Float scale;
};

// The softmax of the program's columns, in rows that are `stride` apart.
void DefineCausal(Builder& b, const CausalArguments& in, Integer stride) {
  const Stream y = {b.Read(in.y), stride, 1};
  const Value last = b.RowIndex() + b.Convert(b.Read(in.past));
  const Value scores = b.Load({b.Read(in.x), stride, 1}) * b.Read(in.scale);
  const Value visible =
      IfLessOrEqual(b.ColumnIndex(), last, scores, -math::kInfinity);
  StoreMaskedSoftmax(b, y, b.Stash(y, visible));
}

// Takes the rows in bands. A band's softmax goes as far as its last row sees,
// in whole vectors, and the rest is zeroed. Rows of unknown width go one at a
// time with no mask, since a float may be too short to count their columns.
// Both steps are functions that take the kernel's own arguments, with their
// number of columns as n.
class BandedCausal {
 public:
  BandedCausal(AnyEmitter e, const CausalArguments& in)
      : e_(e), a_(e.a), in_(in), frame_(e.a) {}

  void Emit() {
    Label softmax;
    Label zeros;
    EmitLoop(softmax, zeros);
    DefineAt(softmax, [this](Builder& b) {
      if (masked()) return DefineCausal(b, in_, e_.key.width);
      const Value scores = b.Load(b.Matrix(in_.x)) * b.Read(in_.scale);
      StoreMaskedSoftmax(b, b.Matrix(in_.y), scores);
    });
    DefineAt(zeros, [this](Builder& b) {
      b.Store({b.Read(in_.y), masked() ? e_.key.width : 0, 1}, b.Constant(0));
    });
  }

 private:
  static constexpr int kBandRows = 8;

  bool masked() const { return e_.key.has_width(); }
  int band() const { return masked() ? kBandRows : 1; }

  void DefineAt(Label& label, const std::function<void(Builder&)>& define) {
    a_.StartFunction(label);
    e_.Define([&](Builder& b) {
      masked()
          ? b.Rows(b.Read(in_.rows)).Columns(b.Read(in_.n), 0, e_.key.width)
          : b.Columns(b.Read(in_.n));
      define(b);
    });
  }

  void EmitLoop(const Label& softmax, const Label& zeros) {
    const int bytes = a_.element_bytes();
    const Xbyak::Address scale =
        a_.ptr[a_.rsp + frame_.ReserveStack(sizeof(float), sizeof(float))];
    Label next;
    Label test;
    frame_.Enter();
    frame_.LoadArgument(x_, in_.x);
    frame_.LoadArgument(y_, in_.y);
    frame_.LoadArgument(n_, in_.n);
    frame_.LoadArgument(rows_, in_.rows);
    frame_.LoadArgument(past_, in_.past);
    a_.vmovss(scale, Frame::FloatRegister(in_.scale));
    a_.jmp(test);

    a_.L(next);
    PassRows();
    CountSeen();
    a_.mov(Frame::Outgoing(in_.x), x_);
    a_.mov(Frame::Outgoing(in_.y), y_);
    a_.mov(Frame::Outgoing(in_.n), seen_);
    // Further on, everything is seen; and past + rows might not fit an int.
    a_.mov(Frame::Outgoing(in_.past), past_);
    a_.cmp(past_, n_);
    a_.cmovg(Frame::Outgoing(in_.past), n_);
    a_.vmovss(Frame::FloatRegister(in_.scale), scale);
    a_.call(softmax);

    PassRows();
    a_.lea(Frame::Outgoing(in_.y), a_.ptr[y_ + seen_ * bytes]);
    a_.mov(Frame::Outgoing(in_.n), n_);
    a_.sub(Frame::Outgoing(in_.n), seen_);
    a_.call(zeros);

    a_.imul(Frame::Scratch(), n_, band() * bytes);
    a_.add(x_, Frame::Scratch());
    a_.add(y_, Frame::Scratch());
    a_.add(past_, band());
    a_.sub(rows_, band());
    a_.L(test);
    a_.test(rows_, rows_);
    a_.jg(next);
    frame_.Return();
  }

  void PassRows() {
    a_.mov(Frame::Outgoing(in_.rows), band());
    a_.cmp(rows_, band());
    a_.cmovl(Frame::Outgoing(in_.rows), rows_);
  }

  // The columns that the band's last row sees.
  void CountSeen() {
    const int unit = masked() ? a_.lanes() : 1;
    a_.xor_(Frame::Scratch(), Frame::Scratch());
    a_.lea(seen_, a_.ptr[past_ + Frame::Outgoing(in_.rows) + (unit - 1)]);
    a_.and_(seen_, -unit);
    a_.cmovs(seen_, Frame::Scratch());
    a_.cmp(seen_, n_);
    a_.cmovg(seen_, n_);
  }

  const AnyEmitter e_;
  Assembler& a_;
  const CausalArguments in_;
  Frame frame_;
  const Reg64 x_ = frame_.TakeSavedRegister();
  const Reg64 y_ = frame_.TakeSavedRegister();
  const Reg64 n_ = frame_.TakeSavedRegister();
  const Reg64 rows_ = frame_.TakeSavedRegister();
  const Reg64 past_ = frame_.TakeSavedRegister();
  const Reg64 seen_ = frame_.TakeSavedRegister();
};

void Emit(Emitter<kCausalSoftmax> e, Array x, Array y, Int n, Int rows,
          Int past, Float scale) {
  // Past so many vectors, it pays to skip the hidden part of a row.
  constexpr int kWidestUnskipped = 4;
  const CausalArguments in = {x, y, n, rows, past, scale};
  if (!e.key.has_width() || e.key.width > kWidestUnskipped * e.a.lanes()) {
    return BandedCausal(e, in).Emit();
  }
  e.Define([&](Builder& b) {
    e.SetShape(b, rows, n);
    DefineCausal(b, in, e.key.width);
  });
}

}  // namespace
}  // namespace jitkern::gen

#endif  // JITKERN_GEN_KERNELS_SOFTMAX_H_

// The masked softmaxes of attention.
#include "jit/math/attention.h"

#include "gen/kernels/kernels.h"
#include "gen/x86/entry.h"
#include "gen/x86/frame.h"
#include "jit/math/exp.h"
#include "jit/math/statistics.h"

namespace jitkern::gen {
namespace {

using Xbyak::Label;
using Xbyak::Reg64;

// Past so many vectors, it pays to skip the hidden part of a row.
constexpr int kWidestUnskipped = 4;
constexpr int kBandRows = 8;

void StoreSoftmax(Builder& b, const Stream& y, Value score) {
  const Value peak = math::MaskedPeak(FastRowMax(score));
  const Value weight = b.Stash(y, math::SoftmaxWeight(score - peak));
  b.Store(y, weight * math::Reciprocal(RowSum(weight)));
}

Value ScaledInput(Builder& b) {
  return b.Load(b.Matrix(b.Pointer(0))) * b.FloatArgument();
}

// (x, y, columns, rows, past, scale), where rows are `n` apart.
void DefineCausal(Builder& b, Integer n) {
  const Stream y = {b.Pointer(1), n, true};
  const Value last = b.RowIndex() + b.Convert(b.Int(4));
  const Value score = b.Load({b.Pointer(0), n, true}) * b.FloatArgument();
  StoreSoftmax(b, y,
               b.Stash(y, IfLessOrEqual(b.ColumnIndex(), last, score,
                                        -math::kInfinity)));
}

// Takes the rows in bands. A band's softmax goes as far as its last row sees,
// in whole vectors, and the rest is zeroed. Rows of kAnyWidth go one at a time
// with no mask, since a float may be too short to count their columns.
class BandedCausal {
 public:
  BandedCausal(Assembler& a, const Key& key)
      : a_(a), width_(key.width), frame_(a) {}

  void Emit() {
    Label softmax;
    Label zeros;
    EmitLoop(softmax, zeros);
    DefineAt(softmax, [this](Builder& b) {
      if (masked()) return DefineCausal(b, width_);
      StoreSoftmax(b, b.Matrix(b.Pointer(1)), ScaledInput(b));
    });
    DefineAt(zeros, [this](Builder& b) {
      b.Store({b.Pointer(1), masked() ? width_ : 0, true}, b.Constant(0));
    });
  }

 private:
  bool masked() const { return width_ != Key::kAnyWidth; }
  int band() const { return masked() ? kBandRows : 1; }
  static Reg64 Argument(int index) { return Frame::ArgumentRegister(index); }

  void DefineAt(Label& label, const std::function<void(Builder&)>& define) {
    a_.StartFunction(label);
    Define(a_, [&](Builder& b) {
      masked() ? b.Rows(b.Int(3)).Columns(b.Int(2), 0, width_)
               : b.Columns(b.Int(2));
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
    a_.mov(x_, Argument(0));
    a_.mov(y_, Argument(1));
    a_.movsxd(n_, Argument(2).cvt32());
    a_.movsxd(rows_, Argument(3).cvt32());
    a_.movsxd(past_, Argument(4).cvt32());
    a_.vmovss(scale, Frame::FloatArgumentRegister(0));
    a_.jmp(test);

    a_.L(next);
    CountRows();
    CountSeen();
    a_.mov(Argument(0), x_);
    a_.mov(Argument(1), y_);
    a_.mov(Argument(2), seen_);
    // Further on, everything is seen; and past + rows might not fit an int.
    a_.mov(Argument(4), past_);
    a_.cmp(past_, n_);
    a_.cmovg(Argument(4), n_);
    a_.vmovss(Frame::FloatArgumentRegister(0), scale);
    a_.call(softmax);
    CountRows();
    a_.lea(Argument(1), a_.ptr[y_ + seen_ * bytes]);
    a_.mov(Argument(2), n_);
    a_.sub(Argument(2), seen_);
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

  // Into the argument for the rows.
  void CountRows() {
    a_.mov(Argument(3), band());
    a_.cmp(rows_, band());
    a_.cmovl(Argument(3), rows_);
  }

  void CountSeen() {
    const int unit = masked() ? a_.lanes() : 1;
    a_.xor_(Frame::Scratch(), Frame::Scratch());
    a_.lea(seen_, a_.ptr[past_ + Argument(3) + (unit - 1)]);
    a_.and_(seen_, -unit);
    a_.cmovs(seen_, Frame::Scratch());
    a_.cmp(seen_, n_);
    a_.cmovg(seen_, n_);
  }

  Assembler& a_;
  const int64_t width_;
  Frame frame_;
  const Reg64 x_ = frame_.TakeSavedRegister();
  const Reg64 y_ = frame_.TakeSavedRegister();
  const Reg64 n_ = frame_.TakeSavedRegister();
  const Reg64 rows_ = frame_.TakeSavedRegister();
  const Reg64 past_ = frame_.TakeSavedRegister();
  const Reg64 seen_ = frame_.TakeSavedRegister();
};

}  // namespace

// (x, mask, y, n, rows, mask_rows, scale)
void EmitMaskedSoftmax(Assembler& a, const Key& key) {
  const auto unmasked = [&](Builder& b) {
    b.Rows(b.Int(4)).Columns(Width(b, key, 3));
    StoreSoftmax(b, b.Matrix(b.Pointer(2)), ScaledInput(b));
  };
  const auto masked = [&](Builder& b, bool has_one_row) {
    const Integer n = Width(b, key, 3);
    if (has_one_row) {
      b.Rows(b.Int(4)).Columns(n);
    } else {
      b.Batches(b.CeilQuotient(b.Int(4), b.Int(5))).Rows(b.Int(5)).Columns(n);
    }
    const Value mask = b.Load({b.Pointer(1), has_one_row ? 0 : n, true});
    const Value x = b.Load(b.Matrix(b.Pointer(0)));
    StoreSoftmax(b, b.Matrix(b.Pointer(2)), Fma(x, b.FloatArgument(), mask));
  };
  BranchOnPointer(a, 1, [&](bool no_mask) {
    if (no_mask) return Define(a, unmasked);
    BranchOnInt(a, 5, 1, [&](bool has_one_row) {
      Define(a, [&](Builder& b) { masked(b, has_one_row); });
    });
  });
}

// (x, y, n, rows, past, scale)
void EmitCausalSoftmax(Assembler& a, const Key& key) {
  if (key.width == Key::kAnyWidth || key.width > kWidestUnskipped * a.lanes()) {
    return BandedCausal(a, key).Emit();
  }
  Define(a, [&](Builder& b) {
    DefineCausal(b.Rows(b.Int(3)).Columns(key.width), key.width);
  });
}

}  // namespace jitkern::gen

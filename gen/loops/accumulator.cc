#include "gen/loops/accumulator.h"

#include "jit/math/basic.h"

namespace jitkern::gen {

using ir::Op;

Accumulator::Accumulator(Vectors& vectors, Op reduction, int chains,
                         bool in_loop)
    : vectors_(vectors),
      reduction_(reduction),
      in_loop_(in_loop),
      chains_(chains, kNoReg) {
  if (!in_loop) return;
  for (Reg& chain : chains_) {
    chain = vectors.Variable(vectors.Constant(identity()));
  }
}

double Accumulator::identity() const {
  return reduction_ == Op::kSumOf ? 0 : -math::kInfinity;
}

Reg Accumulator::Combine(Reg a, Reg b) {
  if (reduction_ == Op::kSumOf) return vectors_.Compute(Op::kAdd, a, b);
  const Reg max = vectors_.Compute(Op::kMax, a, b);
  return reduction_ == Op::kMaxOf ? vectors_.NanWhereUnordered(a, b, max) : max;
}

Reg Accumulator::Masked(const Term& term) {
  const Reg value = term.factor == kNoReg
                        ? term.value
                        : vectors_.Compute(Op::kMul, term.value, term.factor);
  Piece piece = term.piece;
  if (reduction_ != Op::kSumOf) piece.repeated = 0;  // twice does no harm
  return vectors_.Keep(value, piece, identity());
}

void Accumulator::Update(Reg value) {
  if (in_loop_) {
    vectors_.Assign(Chain(), value);
  } else {
    Chain() = value;
  }
  ++next_;
}

void Accumulator::Add(std::span<const Term> terms) {
  for (size_t i = 0; i < terms.size(); ++i) {
    const Term& term = terms[i];
    const Reg chain = Chain();
    if (reduction_ == Op::kMaxOf && i + 1 < terms.size()) {
      // One test finds a NaN in either of two vectors, and Max keeps one that
      // is in its second operand.
      const Reg a = Masked(term);
      const Reg b = Masked(terms[++i]);
      Reg max = vectors_.Compute(Op::kMax, a, b);
      if (chain != kNoReg) max = vectors_.Compute(Op::kMax, max, chain);
      Update(vectors_.NanWhereUnordered(a, b, max));
    } else if (chain == kNoReg) {
      Update(Masked(term));
    } else if (term.factor != kNoReg && term.piece == vectors_.Whole()) {
      Update(vectors_.Compute(Op::kFma, term.value, term.factor, chain));
    } else {
      Update(Combine(chain, Masked(term)));
    }
  }
}

void Accumulator::Drain(Reg totals) {
  vectors_.Assign(totals, Combine(totals, Total()));
  for (const Reg chain : chains_) {
    vectors_.Assign(chain, vectors_.Constant(identity()));
  }
}

Reg Accumulator::Total() {
  std::vector<Reg> parts = chains_;
  std::erase(parts, kNoReg);
  if (parts.empty()) return vectors_.Constant(identity());
  for (size_t i = 0; i + 1 < parts.size(); i += 2) {
    parts.push_back(Combine(parts[i], parts[i + 1]));
  }
  // A copy, since a variable would hold its register for as long as it is used.
  return in_loop_ && chains_.size() == 1 ? vectors_.Copy(parts.back())
                                         : parts.back();
}

}  // namespace jitkern::gen

#include "gen/loops/accumulator.h"

#include "jit/arithmetic.h"
#include "jit/math/basic.h"

namespace jitkern::gen {

using ir::Op;

Accumulator::Accumulator(Vectors& vectors, Op reduction, int chains,
                         bool in_loop)
    : vectors_(vectors), reduction_(reduction), in_loop_(in_loop) {
  const auto start = [&](std::vector<Reg>& list, int count, double value) {
    for (int i = 0; i < count; ++i) {
      list.push_back(in_loop ? vectors.Variable(vectors.Constant(value))
                             : kNoReg);
    }
  };
  if (reduction == Op::kMaxOf) {
    start(witnesses_, in_loop ? chains : CeilDiv(chains, 4), math::kInfinity);
    chains = CeilDiv(chains, 2);
  }
  start(chains_, chains, identity());
}

double Accumulator::identity() const {
  return reduction_ == Op::kSumOf ? 0 : -math::kInfinity;
}

Reg Accumulator::Combine(Reg a, Reg b) {
  const Reg both = vectors_.Compute(step(), a, b);
  return reduction_ == Op::kMaxOf ? vectors_.NanWhereUnordered(a, b, both)
                                  : both;
}

Reg Accumulator::Masked(const Term& term) {
  const Reg value = term.factor == kNoReg
                        ? term.value
                        : vectors_.Compute(Op::kMul, term.value, term.factor);
  Piece piece = term.piece;
  if (reduction_ != Op::kSumOf) piece.repeated = 0;  // twice does no harm
  return vectors_.Keep(value, piece, identity());
}

void Accumulator::Update(Reg& chain, Reg value) {
  if (in_loop_) {
    vectors_.Assign(chain, value);
  } else {
    chain = value;
  }
}

void Accumulator::Add(const Term& term) {
  const size_t turn = next_++;
  Reg& chain = chains_[turn % chains_.size()];
  if (term.factor != kNoReg && chain != kNoReg &&
      term.piece == vectors_.Whole()) {
    return Update(chain,
                  vectors_.Compute(Op::kFma, term.value, term.factor, chain));
  }
  const Reg value = Masked(term);
  if (!witnesses_.empty()) {
    Reg& witness = witnesses_[turn % witnesses_.size()];
    const Reg before =
        witness == kNoReg ? vectors_.Constant(math::kInfinity) : witness;
    Update(witness, vectors_.Compute(Op::kFma, value, value, before));
  }
  Update(chain,
         chain == kNoReg ? value : vectors_.Compute(step(), chain, value));
}

bool Accumulator::AllowDraining() {
  if (reduction_ == Op::kSumOf)
    drained_ = vectors_.Variable(vectors_.Constant(0));
  return drained_ != kNoReg;
}

void Accumulator::Drain() {
  vectors_.Assign(drained_, Total());
  for (const Reg chain : chains_) {
    vectors_.Assign(chain, vectors_.Constant(identity()));
  }
}

Reg Accumulator::Merge(Op op, std::vector<Reg> parts) {
  std::erase(parts, kNoReg);
  // A variable would hold its register for as long as it is used.
  if (in_loop_ && parts.size() == 1) return vectors_.Copy(parts[0]);
  for (size_t i = 0; i + 1 < parts.size(); i += 2) {
    parts.push_back(vectors_.Compute(op, parts[i], parts[i + 1]));
  }
  return parts.back();
}

Reg Accumulator::Total() {
  if (next_ == 0) return vectors_.Constant(identity());
  const Reg total = Merge(step(), chains_);
  if (drained_ != kNoReg) return Combine(total, drained_);
  if (witnesses_.empty()) return total;
  return vectors_.Compute(Op::kMin, total, Merge(Op::kAdd, witnesses_));
}

}  // namespace jitkern::gen

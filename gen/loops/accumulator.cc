#include "gen/loops/accumulator.h"

#include <algorithm>
#include <limits>

#include "jit/base/arithmetic.h"
#include "jit/math/basic.h"

namespace jitkern::gen {
namespace {

using ir::Op;

// One comparison finds a NaN in either, so two terms are their own NaN flags.
constexpr int kCompared = 2;
// A NaN flag costs two steps to start and to merge.
constexpr int kTermsPerNanFlag = 4;

// As much of a formula's value type as math::Carry needs.
struct Recorded {
  friend Recorded operator+(Recorded a, Recorded b) {
    return {a.vectors, a.vectors->Compute(Op::kAdd, a.reg, b.reg)};
  }
  friend Recorded operator-(Recorded a, Recorded b) {
    return {a.vectors, a.vectors->Compute(Op::kSub, a.reg, b.reg)};
  }
  friend Recorded IfUnordered(Recorded a, Recorded b, Recorded yes,
                              Recorded no) {
    return {a.vectors,
            a.vectors->If(Op::kIfUnordered, a.reg, b.reg, yes.reg, no.reg)};
  }

  Vectors* vectors;
  Reg reg;
};

}  // namespace

std::vector<Reg> CombineAsTree(Vectors& vectors, Op op, std::vector<Reg> parts,
                               size_t most) {
  std::erase(parts, kNoReg);
  while (parts.size() > most) {
    parts.push_back(vectors.Compute(op, parts[0], parts[1]));
    parts.erase(parts.begin(), parts.begin() + 2);
  }
  return parts;
}

Accumulator::Accumulator(Vectors& vectors, Op reduction, int chains, int terms)
    : vectors_(vectors), reduction_(reduction), terms_(terms) {
  const auto start = [&](std::vector<Reg>& list, int count, double value) {
    for (int i = 0; i < count; ++i) {
      list.push_back(in_loop() ? vectors.Variable(vectors.Constant(value))
                               : kNoReg);
    }
  };
  if (reduction == Op::kMaxOf) {
    start(nan_flags_,
          terms <= kCompared ? kCompared
                             : std::clamp(terms / kTermsPerNanFlag, 1, chains),
          math::kInfinity);
    chains = CeilDiv(chains, 2);
  }
  start(chains_, chains, identity());
}

double Accumulator::identity() const {
  return reduction_ == Op::kSumOf ? 0 : -math::kInfinity;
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
  if (in_loop()) {
    vectors_.Assign(chain, value);
  } else {
    chain = value;
  }
}

void Accumulator::FlagNan(Reg& nan_flag, Reg value) {
  if (terms_ <= kCompared) return Update(nan_flag, value);
  const Reg before =
      nan_flag == kNoReg ? vectors_.Constant(math::kInfinity) : nan_flag;
  Update(nan_flag, vectors_.Compute(Op::kFma, value, value, before));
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
  if (!nan_flags_.empty()) FlagNan(nan_flags_[turn % nan_flags_.size()], value);
  Update(chain,
         chain == kNoReg ? value : vectors_.Compute(step(), chain, value));
}

bool Accumulator::StartBlocks() {
  if (reduction_ != Op::kSumOf) return false;
  carried_ = vectors_.ReserveSlot();
  vectors_.Store(*carried_, vectors_.Constant(0), vectors_.Whole());
  return true;
}

void Accumulator::EndBlock() {
  Recorded partial = {&vectors_,
                      CombineAsTree(vectors_, step(), chains_, 1)[0]};
  Recorded total = {&vectors_, vectors_.Load(*carried_, vectors_.Whole())};
  math::Carry(total, partial, {&vectors_, vectors_.Constant(0)});
  vectors_.Assign(chains_[0], partial.reg);
  vectors_.Store(*carried_, total.reg, vectors_.Whole());
  for (const Reg chain : std::span(chains_).subspan(1)) {
    vectors_.Assign(chain, vectors_.Constant(0));
  }
}

Reg Accumulator::MergeChains() {
  if (next_ == 0) return vectors_.Constant(identity());
  const Reg total = CombineAsTree(vectors_, step(), chains_, 1)[0];
  if (carried_) {
    return vectors_.Compute(Op::kAdd, total,
                            vectors_.Load(*carried_, vectors_.Whole()));
  }
  // A variable would hold its register for as long as it is used.
  return in_loop() && chains_.size() == 1 ? vectors_.Copy(total) : total;
}

std::array<Reg, 2> Accumulator::MergeNanFlags() {
  const std::vector<Reg> left =
      CombineAsTree(vectors_, Op::kOr, nan_flags_, kCompared);
  return {left.front(), left.back()};
}

Reg Accumulator::Total() {
  const Reg total = MergeChains();
  if (nan_flags_.empty() || next_ == 0) return total;
  const auto [a, b] = MergeNanFlags();
  return vectors_.If(
      Op::kIfUnordered, a, b,
      vectors_.Constant(std::numeric_limits<double>::quiet_NaN()), total);
}

std::vector<Reg> Accumulator::TotalsAcrossLanes(std::span<Accumulator> all) {
  std::vector<Reg> totals(all.size());
  if (all.empty()) return totals;
  Vectors& vectors = all[0].vectors_;
  std::ranges::transform(all, totals.begin(), &Accumulator::MergeChains);
  for (int run = vectors.lanes() / 2; run > 0; run /= 2) {
    for (size_t i = 0; i < all.size(); ++i) {
      totals[i] = vectors.Compute(
          all[i].step(), totals[i],
          vectors.SwapNeighbours(totals[i], run * vectors.element_bytes()));
    }
  }
  for (size_t i = 0; i < all.size(); ++i) {
    if (all[i].nan_flags_.empty() || all[i].next_ == 0) continue;
    const auto [a, b] = all[i].MergeNanFlags();
    totals[i] = vectors.NanIfAnyUnordered(a, b, totals[i]);
  }
  return totals;
}

}  // namespace jitkern::gen

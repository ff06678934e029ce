// The forward pass of Viterbi decoding. It tracks where a maximum is, which the
// IR cannot say, so it lists its vector steps directly. The lanes are the tags
// that a step goes to.
#ifndef JITKERN_GEN_KERNELS_CRF_H_
#define JITKERN_GEN_KERNELS_CRF_H_

#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "gen/kernels/emitter.h"
#include "gen/loops/accumulator.h"
#include "gen/loops/sweep.h"
#include "gen/x86/routine.h"
#include "gen/x86/vectors.h"
#include "jit/math/basic.h"

namespace jitkern::gen {
namespace {

using ir::Op;

// Up to this many tags, the loop over the previous tag is written out.
constexpr int kMaxUnrolledTags = 24;

constexpr int kRowsAhead = 4;

class Viterbi {
 public:
  Viterbi(Assembler& a, Int steps, Array x, Array w, Array alpha, Array track,
          int64_t tags)
      : tags_(tags), bytes_(a.element_bytes()), routine_(a), v_(routine_) {
    std::tie(steps_, x_, w_, alpha_, track_) = std::tuple_cat(
        routine_.frame().TakeArguments(steps, x, w, alpha, track));
    for (Cell* cell : {&step_, &column_, &from_, &transitions_, &previous_}) {
      *cell = routine_.NewCell();
    }
  }

  void Emit() {
    Assembler& a = routine_.assembler();

    routine_.ReturnUnlessPositive(steps_);
    // Each vector of a group holds a tag and two scores in registers.
    const Sweep sweep = {.columns = tags_,
                         .group_size = a.vector_registers() / 4,
                         .counter = column_,
                         .overlaps_tail = true};
    // A load cannot take its value from a masked store that is still under way.
    if (a.avx512() && tags_ < a.lanes()) alpha_copy_ = v_.ReserveSlot();
    Run(sweep, routine_, v_, [this](std::span<const Slot> slots) {
      for (const Slot& slot : slots) {
        StoreAlpha(slot, Load(w_, slot));
      }
    });
    routine_.Add(w_, 2 * tags_, bytes_);
    routine_.Set(step_, 1);
    routine_.Loop({step_, steps_}, [&] {
      routine_.Set(previous_, alpha_copy_ ? a.rsp : alpha_);
      if (alpha_copy_) routine_.Add(previous_, alpha_copy_->displacement);
      routine_.Add(alpha_, tags_, bytes_);
      routine_.Add(x_, tags_, bytes_);
      routine_.Add(track_, tags_, sizeof(int));
      Run(sweep, routine_, v_,
          [this](std::span<const Slot> slots) { EmitGroup(slots); });
    });
    routine_.Emit();
  }

 private:
  struct Best {
    Reg score;
    Reg tag;
  };

  Memory Element(const Xbyak::Reg64& row, const Slot& slot,
                 int64_t offset = 0) const {
    return At(row, (offset + slot.column) * bytes_, slot.counter, bytes_);
  }

  Reg Load(const Xbyak::Reg64& row, const Slot& slot, int64_t offset = 0) {
    return v_.Load(Element(row, slot, offset), slot.piece);
  }

  void StoreAlpha(const Slot& slot, Reg score) {
    const Reg alpha = v_.Compute(Op::kAdd, score, Load(x_, slot));
    if (alpha_copy_) v_.Store(*alpha_copy_, alpha, v_.Whole());
    v_.Store(Element(alpha_, slot), alpha, slot.piece);
  }

  // Whether the transitions outgrow L1, with rows short enough for a
  // displacement to reach the ones ahead.
  bool OutgrowsCache() const {
    return tags_ < (1 << 20) &&
           tags_ * tags_ * bytes_ > routine_.assembler().target().caches.l1;
  }

  // A multiply-add keeps off the pipes that Compete() needs.
  Reg Score(Reg start, Reg transition) {
    return routine_.assembler().target().tuning.adders_compare
               ? v_.Compute(Op::kFma, transition, v_.Constant(1), start)
               : v_.Compute(Op::kAdd, start, transition);
  }

  // Only a strictly better score wins, so ties go to the lowest tag.
  template <class Update>
  void Compete(Best& best, Reg score, Reg tag, Update update) {
    update(best.tag, v_.If(Op::kIfLess, best.score, score, tag, best.tag));
    update(best.score, v_.Compute(Op::kMax, best.score, score));
  }

  Reg PreviousAlpha(int from) {
    return v_.Broadcast(At(previous_.reg(), from * bytes_));
  }

  // With one vector, latency is all. The next step waits for the best score
  // alone, so that comes from a tree, and its tag is looked for afterwards.
  Best SearchInTree(const Slot& slot) {
    std::vector<Reg> scores(tags_);
    for (int from = 0; from < tags_; ++from) {
      scores[from] = Score(PreviousAlpha(from), Load(w_, slot, from * tags_));
    }
    int from = static_cast<int>(tags_) - 1;
    Best best = {CombineAsTree(v_, Op::kMax, scores, 1)[0], v_.Constant(from)};
    while (--from >= 0) {
      best.tag = v_.If(Op::kIfEqual, best.score, scores[from],
                       v_.Constant(from), best.tag);
    }
    return best;
  }

  std::vector<Best> SearchUnrolled(std::span<const Slot> slots) {
    if (tags_ <= v_.lanes()) return {SearchInTree(slots[0])};
    std::vector<Best> best(slots.size());
    for (int from = 0; from < tags_; ++from) {
      const Reg start = PreviousAlpha(from);
      for (size_t i = 0; i < slots.size(); ++i) {
        const Reg score = Score(start, Load(w_, slots[i], from * tags_));
        if (from == 0) {
          best[i] = {score, v_.Constant(0)};
        } else {
          Compete(best[i], score, v_.Constant(from),
                  [](Reg& held, Reg value) { held = value; });
        }
      }
    }
    return best;
  }

  std::vector<Best> SearchInLoop(std::span<const Slot> slots) {
    std::vector<Best> best(slots.size());
    for (Best& one : best) {
      one = {v_.Variable(v_.Constant(-math::kInfinity)),
             v_.Variable(v_.Constant(0))};
    }
    const Reg tag = v_.Variable(v_.Constant(0));
    routine_.Set(transitions_, w_);
    routine_.Set(from_, 0);
    routine_.Loop({.counter = from_, .end = tags_, .runs_once = true}, [&] {
      if (OutgrowsCache()) {
        // The line that a group starts in came with the group before.
        const int to_next_line = kCacheLineBytes / bytes_ - 1;
        routine_.Prefetch(Element(transitions_.reg(), slots[0],
                                  kRowsAhead * tags_ + to_next_line),
                          static_cast<int>(slots.size()) * v_.lanes() * bytes_);
      }
      const Reg start = v_.Broadcast(At(previous_.reg(), 0, from_, bytes_));
      const auto score = [&](size_t i) {
        return i < slots.size()
                   ? Score(start, Load(transitions_.reg(), slots[i]))
                   : kNoReg;
      };
      const auto assign = [this](Reg held, Reg value) {
        v_.Assign(held, value);
      };
      // Two scores at a time hide their latency, and leave registers for the
      // rest.
      for (size_t i = 0; i < slots.size(); i += 2) {
        const Reg first = score(i);
        const Reg second = score(i + 1);
        Compete(best[i], first, tag, assign);
        if (second != kNoReg) Compete(best[i + 1], second, tag, assign);
      }
      v_.Assign(tag, v_.Compute(Op::kAdd, tag, v_.Constant(1)));
      routine_.Add(transitions_, tags_, bytes_);
    });
    return best;
  }

  void EmitGroup(std::span<const Slot> slots) {
    const std::vector<Best> best =
        tags_ <= kMaxUnrolledTags ? SearchUnrolled(slots) : SearchInLoop(slots);
    for (size_t i = 0; i < slots.size(); ++i) {
      const Slot& slot = slots[i];
      StoreAlpha(slot, best[i].score);
      v_.Store({At(track_, slot.column * int64_t{sizeof(int)}, slot.counter,
                   sizeof(int)),
                slot.piece, DType::kI32},
               best[i].tag);
    }
  }

  const int64_t tags_;
  const int bytes_;
  Routine routine_;
  Vectors v_;
  Xbyak::Reg64 steps_;
  Xbyak::Reg64 x_;
  Xbyak::Reg64 w_;
  Xbyak::Reg64 alpha_;
  Xbyak::Reg64 track_;
  Cell step_;
  Cell column_;
  Cell from_;
  Cell transitions_;
  Cell previous_;
  std::optional<Memory> alpha_copy_;  // of the latest step
};

void Emit(Emitter<kCRFDecoding> e, Int steps, Array x, Array w, Array alpha,
          Array track, Int /*tags*/) {
  Viterbi(e.a, steps, x, w, alpha, track, e.key.width).Emit();
}

}  // namespace
}  // namespace jitkern::gen

#endif  // JITKERN_GEN_KERNELS_CRF_H_

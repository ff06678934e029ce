// Kernels over every `stride`-th element. With a stride of 1 they are vector
// kernels; with any other they take single elements, a few at a time, which is
// faster than gathering them into vectors.
#ifndef JITKERN_GEN_KERNELS_STRIDED_H_
#define JITKERN_GEN_KERNELS_STRIDED_H_

#include <array>
#include <functional>

#include "gen/kernels/emitter.h"
#include "gen/kernels/vector.h"
#include "gen/loops/accumulator.h"
#include "gen/x86/entry.h"
#include "gen/x86/routine.h"
#include "gen/x86/vectors.h"
#include "jit/math/basic.h"

namespace jitkern::gen {
namespace {

using ir::Op;
using Xbyak::Reg64;

constexpr int kInRound = 4;
constexpr Piece kElement = {1};

// Calls `body` for the elements of `array`.
void ForEachStrided(Routine& routine, const Reg64& array, const Reg64& n,
                    const Reg64& stride,
                    const std::function<void(Memory)>& body,
                    const Routine::Body& after_round = nullptr) {
  Assembler& a = routine.assembler();
  const int bytes = a.element_bytes();
  const Cell at = routine.NewCell();
  // Each element of a round has a base of its own, so one counter serves all.
  std::array<Cell, kInRound> bases = {array};
  for (int i = 1; i < kInRound; ++i) {
    routine.Set(bases[i] = routine.NewCell(), bases[i - 1]);
    routine.Add(bases[i], stride, bytes);
  }
  const auto loop = [&](int count) {
    routine.Loop({.counter = at, .end = n, .step = 0, .lead = 0}, [&] {
      for (int i = 0; i < count; ++i) body(At(bases[i].reg(), 0, at, bytes));
      routine.Add(at, stride, count);
      if (after_round && count > 1) after_round();
    });
  };
  const auto move_end = [&](int strides) {
    routine.Scalar(
        [&a, stride, strides] { a.imul(Frame::Scratch(), stride, strides); });
    routine.Add(n, Frame::Scratch());
  };
  routine.Set(at, 0);
  move_end(1 - kInRound);
  loop(kInRound);
  move_end(kInRound - 1);
  loop(1);
}

void EmitScaleInPlace(Assembler& a, Array scalar, Array y, Int n, Int stride) {
  Routine routine(a);
  Vectors v(routine);
  const auto [factor_at, array, length, step] =
      routine.frame().TakeArguments(scalar, y, n, stride);
  routine.ReturnUnlessPositive(length);
  const Reg factor = v.Broadcast(At(factor_at));
  ForEachStrided(routine, array, length, step, [&](Memory place) {
    v.Store(place, v.Compute(Op::kMul, factor, v.Load(place, kElement)),
            kElement);
  });
  routine.Emit();
}

void EmitStridedSum(Assembler& a, Array x, Array res, Int n, Int stride) {
  Routine routine(a);
  Vectors v(routine);
  const auto [array, result, length, step] =
      routine.frame().TakeArguments(x, res, n, stride);
  Accumulator sum(v, Op::kSumOf, kInRound, Accumulator::kInLoop);
  sum.StartBlocks();
  const Cell rounds = routine.NewCell();
  routine.Set(rounds, 0);
  const auto count_round = [&] {
    routine.Add(rounds, 1);
    routine.IfNoBits(rounds, math::kLongestColumnSum - 1,
                     [&] { sum.EndBlock(); });
  };
  const auto add = [&](Memory place) {
    const Reg magnitude =
        v.Compute(Op::kAndNot, v.Constant(-0.0), v.Load(place, kElement));
    sum.Add({magnitude, kNoReg, v.Whole()});
  };
  ForEachStrided(routine, array, length, step, add, count_round);
  v.Store(At(result), sum.Total(), kElement);
  routine.Emit();
}

void Emit(Emitter<kStrideScal> e, Array a, Array x, Array y, Int n,
          Int stride) {
  BranchOnInt(e.a, stride, 1, [&](bool is_dense) {
    if (is_dense) return Emit(Emitter<kVScal>{e}, a, x, y, n);
    RunInTurn(
        e.a, {a, x, y, n, stride}, [&] { Emit(Emitter<kVCopy>{e}, x, y, n); },
        [&] { EmitScaleInPlace(e.a, a, y, n, stride); });
  });
}

void Emit(Emitter<kStrideASum> e, Array x, Array res, Int n, Int stride) {
  BranchOnInt(e.a, stride, 1, [&](bool is_dense) {
    if (!is_dense) return EmitStridedSum(e.a, x, res, n, stride);
    EmitReduction(e, x, res, n, [](Value v) { return RowSum(math::Abs(v)); });
  });
}

}  // namespace
}  // namespace jitkern::gen

#endif  // JITKERN_GEN_KERNELS_STRIDED_H_

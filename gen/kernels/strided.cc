// Kernels over every `stride`-th element. With a stride of 1 they are formulas;
// with any other they take single elements, a few at a time.
#include <array>
#include <functional>
#include <span>

#include "gen/kernels/kernels.h"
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
                    const std::function<void(Memory)>& body) {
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

// The last two are n and the stride.
template <int kCount>
std::array<Reg64, kCount> TakeArguments(Routine& routine) {
  std::array<Reg64, kCount> arguments;
  for (int i = 0; i < kCount; ++i)
    arguments[i] = routine.frame().TakeArgument(i);
  routine.Scalar([&a = routine.assembler(), arguments] {
    for (const Reg64& size : std::span(arguments).last(2))
      a.movsxd(size, size.cvt32());
  });
  return arguments;
}

// The arguments of StrideScal, where y is a copy of x.
void EmitScaleInPlace(Assembler& a) {
  Routine routine(a);
  Vectors v(routine);
  const auto [scalar, x, y, n, stride] = TakeArguments<5>(routine);
  routine.ReturnUnlessPositive(n);
  const Reg factor = v.Broadcast(At(scalar));
  ForEachStrided(routine, y, n, stride, [&](Memory place) {
    v.Store(place, v.Compute(Op::kMul, factor, v.Load(place, kElement)),
            kElement);
  });
  routine.Emit();
}

void EmitSparseSum(Assembler& a) {
  Routine routine(a);
  Vectors v(routine);
  const auto [x, result, n, stride] = TakeArguments<4>(routine);
  Accumulator sum(v, Op::kSumOf, kInRound, Accumulator::kInLoop);
  ForEachStrided(routine, x, n, stride, [&](Memory place) {
    const Reg magnitude =
        v.Compute(Op::kAndNot, v.Constant(-0.0), v.Load(place, kElement));
    sum.Add({magnitude, kNoReg, v.Whole()});
  });
  v.Store(At(result), sum.Total(), kElement);
  routine.Emit();
}

}  // namespace

// (a, x, y, n, stride)
void EmitStrideScal(Assembler& a, const Key& key) {
  const auto copy = [&](Builder& b) {
    SetLength(b, key, 3);
    b.Store(b.Row(b.Pointer(2)), b.Load(b.Row(b.Pointer(1))));
  };
  BranchOnInt(a, 4, 1, [&](bool is_dense) {
    if (is_dense) return EmitVScal(a, key);
    RunInTurn(
        a, 5, [&] { Define(a, copy); }, [&] { EmitScaleInPlace(a); });
  });
}

// (x, res, n, stride)
void EmitStrideASum(Assembler& a, const Key& key) {
  BranchOnInt(a, 3, 1, [&](bool is_dense) {
    if (!is_dense) return EmitSparseSum(a);
    EmitReduction(a, key, [](Value x) { return RowSum(math::Abs(x)); });
  });
}

}  // namespace jitkern::gen

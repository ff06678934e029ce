// The planner, and the skeleton of a micro-kernel.
#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <random>
#include <vector>

#include "gen/gemm/geometry.h"
#include "gen/gemm/macro_kernel.h"
#include "gen/ir/arguments.h"
#include "gen/x86/code_memory.h"
#include "helper/ops/gemm/block_kernels.h"
#include "helper/runtime/runtime.h"
#include "jit/gemm/packed_layout.h"
#include "jit/gemm/planner.h"
#include "tests/helper/gemm/trial.h"
#include "tests/support/errors.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

struct Drawn {
  GemmDesc desc;
  GemmProblem problem;
  GemmPlan plan;
};

// Calls `check` with plans for problems and machines of every sort.
template <class Check>
void ForManyPlans(Check check) {
  std::mt19937 random(Seed());
  const auto one_in = [&](int n) { return random() % n == 0; };
  for (int i = 0; i < 40000 && !testing::Test::HasFailure(); ++i) {
    const bool wide = one_in(2);
    const Target target = {wide ? Isa::kAvx512 : Isa::kAvx2,
                           {48 << 10, int64_t{64 << 10} << i % 7}};
    const GemmDesc desc = {.transpose_b = one_in(2),
                           .weights = one_in(2) ? DType::kI8 : DType::kF32,
                           .reproducible = one_in(2),
                           .transpose_a = one_in(2)};
    GemmProblem p = {.m = DrawExtent(random, 500) + 1,
                     .n = DrawExtent(random, 9000) + 1,
                     .k = DrawExtent(random, 9000),
                     .a_stride = one_in(3) ? 4096 : 4 * DrawExtent(random, 900),
                     .b_stride = one_in(3) ? 4096 : 4 * DrawExtent(random, 900),
                     .b_layout = internal::UnpackedLayout(desc),
                     .transpose_a = desc.transpose_a,
                     .reproducible = desc.reproducible,
                     .batched = one_in(2),
                     .sums = one_in(2) ? Sums::kOnStack : Sums::kInC};
    if (one_in(2)) {
      p.b_layout = BLayout::kPanels;
      p.weights = desc.weights;
      if (one_in(2)) p.n = 10000, p.k = 1000;
    }
    check(Drawn{
        desc, p,
        PlanGemm(target, wide ? Geometry{{6, 64}, {8, 48}} : Geometry{{6, 16}},
                 p, p.m, p.n)});
  }
}

TEST(Planner, BlocksFitTheirRoomOnTheStack) {
  ForManyPlans([](const Drawn& drawn) {
    const GemmPlan& plan = drawn.plan;
    if (drawn.problem.sums == Sums::kOnStack) {
      EXPECT_LE(plan.mc * RoundUp(plan.nc, kPanelWidth) * 4, kSumsBytes);
    }
    const int64_t copied = plan.copy_columns + (plan.copy_a ? plan.mc : 0);
    EXPECT_LE(copied * plan.kc * 4, kCopyBytes);
  });
}

TEST(Planner, PlansExactlyTheKindsThatItCallsPossible) {
  // By the description, numbered: the kinds that no plan has had yet.
  std::vector<std::optional<std::vector<BlockKind>>> unseen(16);
  ForManyPlans([&](const Drawn& drawn) {
    const GemmDesc& d = drawn.desc;
    const std::vector<BlockKind> possible = PossibleKinds(
        d.weights, internal::UnpackedLayout(d), d.transpose_a, d.reproducible);
    EXPECT_THAT(possible, testing::Contains(drawn.plan.kind));
    auto& left = unseen[d.transpose_a + 2 * d.transpose_b + 4 * d.reproducible +
                        8 * (d.weights == DType::kI8)];
    if (!left) left = possible;
    std::erase(*left, drawn.plan.kind);
  });
  for (const auto& left : unseen) EXPECT_EQ(left->size(), 0);
}

TEST(Planner, AKindThatWasNotGeneratedIsAnError) {
  if (ActiveIsa() == Isa::kScalar) GTEST_SKIP() << "nothing is generated";
  const internal::BlockKernels kernels({.reproducible = true});
  EXPECT_NE(kernels.Generated({BLayout::kRows}), nullptr);
  EXPECT_TRUE(Refuses([&] { kernels.Generated({BLayout::kColumns}); },
                      {"Gemm_f32_columns", "not generated"}));
}

// Halves the accumulators after every three steps, by a factor that it keeps in
// the last of its registers.
class HalvingStep final : public gen::FmaStep {
 public:
  static constexpr int kGroup = 3;

  HalvingStep(gen::Assembler& a, int reserved)
      : FmaStep(a, DType::kF32), a_(a), reserved_(reserved) {}

  int reserved_registers() const override { return reserved_; }
  int group_steps() const override { return kGroup; }

  void Begin(gen::TileRegisters& tile) const override {
    const Xbyak::Xmm half = tile.Reserved(0);
    a_.mov(gen::Frame::Scratch(), std::bit_cast<uint32_t>(0.5F));
    a_.vmovq(Xbyak::Xmm(half.getIdx()), gen::Frame::Scratch());
    a_.vbroadcastss(half, Xbyak::Xmm(half.getIdx()));
  }

  void EndGroup(gen::TileRegisters& tile) const override {
    tile.ForEachAccumulator(
        tile.Reserved(0).getIdx(),
        [this](const Xbyak::Xmm& accumulator, const Xbyak::Xmm& half) {
          a_.vmulps(accumulator, accumulator, half);
        });
  }

 private:
  gen::Assembler& a_;
  int reserved_;
};

TEST(MicroKernel, LeavesAStepItsRegistersAndEndsItsGroups) {
  const Target target = GetRuntime().target;
  if (target.isa == Isa::kScalar) GTEST_SKIP() << "nothing is generated";
  constexpr int64_t kM = 25, kN = 150, kK = 4 * HalvingStep::kGroup;
  for (const int reserved : {1, 2, 7}) {
    gen::Assembler a(target, Precision::kFloat);
    const HalvingStep step(a, reserved);
    const auto [mr, nr] = GeometryOf(a, step, BLayout::kPanels).cached;
    EXPECT_LT(mr * nr / a.lanes() + reserved, a.vector_registers());

    gen::BlockSpec spec;
    spec.step = &step;
    spec.layout = BLayout::kPanels;
    spec.m = kM, spec.n = kN, spec.k = kK;
    spec.a = {kK * 4, 4};
    spec.b_stride = kPanelWidth * kK * 4;
    spec.c_stride = kN * 4;
    using Function = void (*)(const float*, const float*, float*);
    const auto [x, y, z] = gen::kArguments<Function>;
    gen::Frame frame(a);
    const auto pointers = frame.TakeArguments(x, y, z);
    const int strip = StripColumns(a, spec);
    const gen::BlockRegisters registers = TakeBlockRegisters(
        frame, spec, pointers[0], pointers[1], pointers[2], strip);
    frame.Enter();
    EmitMacroKernel(a, spec, registers, strip);
    frame.Return();

    const auto code = gen::LoadSeparately(a.Finish());
    const std::vector<float> ones(PackedSize(kN, kK), 1);
    std::vector<float> c(kM * kN);
    reinterpret_cast<Function>(const_cast<void*>(code.get()))(
        ones.data(), ones.data(), c.data());
    EXPECT_THAT(c, testing::Each(3.0 / 2 + 3.0 / 4 + 3.0 / 8 + 3.0 / 16));
  }
}

}  // namespace
}  // namespace jitkern::test

#include <gmock/gmock.h>

#include <algorithm>
#include <optional>
#include <random>
#include <vector>

#include "helper/runtime/runtime.h"
#include "jit/gemm/packed_layout.h"
#include "jit/gemm/planner.h"
#include "ops/gemm/block_kernels.h"
#include "tests/ops/gemm/trial.h"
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
  const internal::BlockKernels kernels(GemmDesc{.reproducible = true});
  EXPECT_NE(kernels.Generated({BLayout::kRows}), nullptr);
  EXPECT_TRUE(Refuses([&] { kernels.Generated({BLayout::kColumns}); },
                      {"Gemm_f32_columns", "not generated"}));
}

}  // namespace
}  // namespace jitkern::test

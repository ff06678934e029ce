// The comparison must not time a wrong answer, nor refuse a right one.
#include <gmock/gmock.h>

#include <cmath>

#include "bench/compare/ours.h"
#include "bench/compare/workload.h"

namespace compare {
namespace {

using ::testing::ElementsAre;

std::vector<std::string> Names(const Selection& selection) {
  std::vector<std::string> names;
  for (const Row& row : SelectRows(selection)) names.push_back(row.name());
  return names;
}

TEST(Check, PassesRightAnswersAndNoOthers) {
  int checked = 0;
  for (const Shape& shape : {Shape{19}, Shape{5, 19}, Shape{5, 19, 7}}) {
    for (const Row& row : SelectRows({.shape = shape})) {
      SCOPED_TRACE(row.name());
      if (row.kernel->op >= Op::kBlocks) continue;  // no kernel's
      Workload workload(row, /*misaligned=*/true, /*quantize=*/nullptr);
      const Problem& p = workload.problem();
      for (const Contender& c : KernelContenders(p)) {
        const auto slightly_off = [&](int64_t calls) {
          c.run(calls);
          p.out[0] += 1e-3F * (1 + std::abs(p.out[0]));
        };
        const double tolerance = Tolerance(p, /*is_ours=*/true);
        const auto error_of = [&](const Runner& run) {
          return workload.ErrorOf({Role::kOurs, "", "", run});
        };
        EXPECT_LE(error_of(c.run), tolerance);
        EXPECT_GT(error_of(slightly_off), tolerance);
        EXPECT_GT(error_of([](int64_t) {}), tolerance);
        ++checked;
      }
    }
  }
  EXPECT_GE(checked, 19);
}

TEST(Race, LeavesOutAWrongRival) {
  std::vector<Contender> contenders = {
      {Role::kRival, "wrong", "", [](int64_t) { FAIL(); }, /*error=*/1e-5},
      {Role::kRival, "right", "", [](int64_t) {}}};
  Race(Op::kAdd, 0, contenders);
  EXPECT_EQ(Fastest(Role::kRival, contenders)->name, "right");
}

const Family& FamilyOf(const std::string& pattern) {
  return *SelectRows({.patterns = {pattern}}).at(0).family;
}

TEST(TargetRatio, IsTheLimitOnceAPeerIsWithinATenthOfIt) {
  const Family& vector = FamilyOf("^vector");
  EXPECT_EQ(vector.TargetRatio(100, 89), vector.target);
  EXPECT_EQ(vector.TargetRatio(100, 0), vector.target);
  EXPECT_DOUBLE_EQ(vector.TargetRatio(100, 95), 1);
  EXPECT_DOUBLE_EQ(vector.TargetRatio(100, 200), 0.95);
}

TEST(TargetRatio, IsAlwaysTheLimitForLayers) {
  EXPECT_DOUBLE_EQ(FamilyOf("^layers").TargetRatio(200, 95), 2);
}

TEST(TargetRatio, IgnoresTheLimitWhereJitkernRacesItself) {
  const Family& threads = FamilyOf("^threads");
  EXPECT_EQ(threads.TargetRatio(100, 95), threads.target);
}

TEST(SelectRows, FiltersInAnyCase) {
  EXPECT_THAT(Names({.patterns = {"hsum/57", "^CRF.*9"}}),
              ElementsAre("vector/HSum/57", "crf/CRFDecoding/64x9"));
}

TEST(SelectRows, GrowsEachSizeOfTheLargestShape) {
  EXPECT_THAT(Names({.patterns = {"/Sgd/"}, .tenfold = true}),
              ElementsAre("pool/Sgd/128x384", "pool/Sgd/1280x384",
                          "pool/Sgd/128x3840"));
}

TEST(SelectRows, DrawsShapesFromTheSeedWhateverTheFilter) {
  const auto drawn = Names({.patterns = {"^fewrows"}, .seed = 1});
  EXPECT_THAT(drawn, testing::IsSubsetOf(Names({.seed = 1})));
  EXPECT_NE(drawn, Names({.patterns = {"^fewrows"}, .seed = 2}));
  EXPECT_THAT(drawn[0], testing::StartsWith("fewrows/MatMul/1x"));
}

}  // namespace
}  // namespace compare

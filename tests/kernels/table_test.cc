// Every kernel, dtype and implementation against the oracle: over a fixed table
// of shapes, and over cases drawn at random.
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <string>
#include <tuple>
#include <vector>

#include "jit/base/error.h"
#include "tests/kernels/descriptions.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

std::string reproducer;  // of the case that is running

void ReportCrash(int signal) {
  std::ignore = write(STDERR_FILENO, reproducer.data(), reproducer.size());
  raise(signal);
}

class Harness : public testing::Environment {
  void SetUp() override {
    // These tests use far more keys than the default budget holds.
    setenv("JITKERN_CODE_BUDGET", "8192", /*overwrite=*/0);
    static char stack[1 << 16];
    const stack_t spare = {stack, 0, sizeof stack};
    sigaltstack(&spare, nullptr);
    struct sigaction action = {};
    action.sa_handler = ReportCrash;
    action.sa_flags = SA_ONSTACK | SA_RESETHAND;
    for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP}) {
      sigaction(signal, &action, nullptr);
    }
  }
};
const auto* const kHarness = testing::AddGlobalTestEnvironment(new Harness);

// Runs cases, and stops after the first few failures.
class Cases : public testing::Test {
 protected:
  void Check(const Case& c) {
    if (failures_ >= 5) return;
    reproducer =
        Concat("Reproduce: kernels_test --isa=", to_string(ActiveIsa()),
               " --gtest_filter=*.Drawn --replay=", ToText(c), "\n");
    const Description& description = DescriptionOf(c.kernel);
    Trial trial(c, description.agreement);
    description.describe(trial);
    if (!trial.ran_all_three() && fell_back_.empty()) fell_back_ = reproducer;
    if (!trial.failure().empty()) {
      ++failures_;
      ADD_FAILURE() << to_string(c.kernel) << ", n = " << c.n
                    << ", rows = " << c.rows << "\n"
                    << trial.failure() << reproducer;
    }
    reproducer.clear();
  }

  void TearDown() override {
    if (ActiveIsa() == Isa::kScalar) return;
    EXPECT_EQ(fell_back_, "") << "JitCode or Intrinsic was not a candidate";
  }

 private:
  int failures_ = 0;
  std::string fell_back_;
};

// Every tail, and both sides of each likely unrolling and of the widest
// specialised kernel.
std::vector<int> Widths() {
  std::vector<int> widths;
  for (int n = 0; n <= 67; ++n) {
    if (!Quick() || n <= 18 || n % 16 == 15 || n % 16 <= 1) widths.push_back(n);
  }
  if (Quick()) {
    widths.insert(widths.end(), {100, 128, 143, 263, 531, 4111});
    return widths;
  }
  for (const int n : {80, 96, 112, 128, 160, 192, 256, 320, 384, 512, 768}) {
    widths.insert(widths.end(), {n - 1, n, n + 1, n + 23});
  }
  widths.insert(widths.end(), {1024, 1055, 4096, 4097, 4223, 4224, 65536});
  return widths;
}

class Table
    : public Cases,
      public testing::WithParamInterface<std::tuple<KernelType, Precision>> {
 protected:
  // Runs `count` cases of a shape. In turn they go through both guards, in
  // place or not, and all kinds of values.
  void CheckShape(int n, int rows, int count) {
    const auto [kernel, precision] = GetParam();
    if (n > DescriptionOf(kernel).widest) return;
    for (int i = 0; i < count; ++i, ++serial_) {
      Check({.kernel = kernel,
             .precision = precision,
             .n = n,
             .rows = rows,
             .values = static_cast<Values>(serial_ % kValueKinds),
             .in_place = serial_ / 2 % 2 == 1,
             .guard = kGuards[serial_ % 2],
             .seed = Seed() * 1000000 + serial_});
    }
  }

 private:
  int serial_ = 0;
};

TEST_P(Table, MatchesTheOracle) {
  const KernelType kernel = std::get<0>(GetParam());
  for (const int n : Widths()) {
    const int rows = n > 1000 ? 1 + n % 2 : 1 + (n + n / 8) % 5;
    const int thorough = n <= 67 ? kValueKinds : n < 65536 ? 4 : 1;
    const int quick = n > 1000 ? 1 : 2;
    CheckShape(n, rows, Quick() ? quick : thorough);
  }
  if (kernel == kLayerNorm && !Quick()) CheckShape(65536, 1, 2 * kValueKinds);
  if (!DescriptionOf(kernel).has_rows) return;
  for (const int n : {0, 1, 3, 8, 16, 21, 32, 64, 100}) {
    if (Quick() && n != 3 && n != 16 && n != 21) continue;
    for (int rows = 0; rows <= 18; ++rows) CheckShape(n, rows, Quick() ? 1 : 4);
    for (const int rows : {31, 32, 33, 67}) CheckShape(n, rows, 1);
  }
}

INSTANTIATE_TEST_SUITE_P(, Table,
                         testing::Combine(testing::ValuesIn(kBuiltInKernels),
                                          testing::Values(Precision::kFloat,
                                                          Precision::kDouble)),
                         [](const auto& info) {
                           const bool single =
                               std::get<1>(info.param) == Precision::kFloat;
                           return Concat(KernelName(std::get<0>(info.param)),
                                         single ? "_f32" : "_f64");
                         });

Case DrawCase(Random& random) {
  Case c;
  c.kernel = kBuiltInKernels[random.Below(std::size(kBuiltInKernels))];
  c.precision = random.Pick({Precision::kFloat, Precision::kDouble});
  const int widest = random.OneIn(100) ? 9000 : random.Pick({20, 70, 70, 600});
  c.n = random.Below(std::min(widest, DescriptionOf(c.kernel).widest) + 1);
  c.rows = random.Below(c.n > 70 ? 6 : random.Pick({3, 10, 40}));
  c.values = static_cast<Values>(random.Below(kValueKinds));
  c.in_place = random.OneIn(2);
  c.guard = kGuards[random.Below(2)];
  c.gap = random.OneIn(2) ? 0 : random.Below(16);
  c.seed = random.Bits();
  return c;
}

TEST_F(Cases, Drawn) {
  if (!Replay().empty()) return Check(CaseFromText(Replay()));
  Random random(Seed());
  for (int64_t i = CaseCount(Quick() ? 200 : 10000); i > 0; --i) {
    Check(DrawCase(random));
  }
}

}  // namespace
}  // namespace jitkern::test

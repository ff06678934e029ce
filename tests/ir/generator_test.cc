// Generated code against the interpreter, bit for bit.
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <deque>
#include <memory>
#include <random>
#include <vector>

#include "gen/generate.h"
#include "gen/x86/code_memory.h"
#include "helper/runtime/runtime.h"
#include "refer/ir/interpreter.h"
#include "tests/ir/random_program.h"
#include "tests/support/checked_call.h"
#include "tests/support/flags.h"
#include "tests/support/guarded.h"

namespace jitkern::test {
namespace {

using Role = RandomProgram::Role;

constexpr float kFloatArgument = 0.375F;

// The arrays of one run of a program.
template <class T>
class Operands {
 public:
  Operands(const RandomProgram& drawn, uint64_t seed) : fields_(drawn.sizes()) {
    std::mt19937_64 random(seed);
    const Guard guard = kGuards[random() % 2];
    for (const auto [role, size] : drawn.arrays()) {
      const void* data = nullptr;
      if (role == Role::kRowIndices) {
        for (int64_t& row : indices_.emplace_back(size, guard)) {
          row = static_cast<int64_t>(random() % RandomProgram::kTableRows);
        }
        data = indices_.back().data();
      } else {
        auto& list = role == Role::kScratch ? scratch_ : compared_;
        for (T& x : list.emplace_back(size, guard)) {
          x = static_cast<T>(random() % 17) - 8;
        }
        data = list.back().data();
      }
      fields_.push_back(reinterpret_cast<int64_t>(data));
    }
  }

  const int64_t* fields() const { return fields_.data(); }
  const std::deque<Guarded<T>>& compared() const { return compared_; }

 private:
  std::vector<int64_t> fields_;
  std::deque<Guarded<T>> compared_;
  std::deque<Guarded<T>> scratch_;
  std::deque<Guarded<int64_t>> indices_;
};

bool Same(double a, double b) {
  return std::bit_cast<uint64_t>(a) == std::bit_cast<uint64_t>(b) ||
         (std::isnan(a) && std::isnan(b));
}

template <class T>
void CompareOnce(uint64_t seed, const Target& target, bool reduces) {
  SCOPED_TRACE(testing::Message() << "--seed=" << seed << " --cases=1");
  const RandomProgram drawn(seed, target.isa, internal::PrecisionOf(T()),
                            reduces);

  const Operands<T> expected(drawn, seed);
  const refer::Interpreter interpreter(drawn.program());
  std::vector<int64_t> scratch(interpreter.scratch_bytes() / sizeof(int64_t) +
                               1);
  const int64_t arguments[] = {reinterpret_cast<int64_t>(expected.fields())};
  interpreter.Run(arguments, kFloatArgument, scratch.data());

  const Operands<T> actual(drawn, seed);
  const std::shared_ptr<const void> code =
      gen::LoadSeparately(gen::Generate(drawn.program(), target));
  const CallReport report =
      CheckedCall(reinterpret_cast<Function>(const_cast<void*>(code.get())),
                  {actual.fields(), kFloatArgument});
  EXPECT_TRUE(report.kept_registers && report.kept_mxcsr &&
              report.cleared_upper);

  for (size_t array = 0; array < actual.compared().size(); ++array) {
    const Guarded<T>& got = actual.compared()[array];
    const Guarded<T>& want = expected.compared()[array];
    for (size_t i = 0; i < got.size(); ++i) {
      if (Same(got[i], want[i])) continue;
      FAIL() << "array " << array << " has " << got[i] << " at " << i
             << ", where the interpreter has " << want[i];
    }
  }
}

void CompareMany(int most_vector_registers, bool reduces) {
  Target target = GetRuntime().target;
  if (target.isa == Isa::kScalar) GTEST_SKIP() << "nothing is generated";
  target.most_vector_registers = most_vector_registers;
  target.caches.l1 = 1024;  // so that small matrices are prefetched too
  const uint64_t end = Seed() + CaseCount(Quick() ? 150 : 1000);
  for (uint64_t seed = Seed(); seed < end && !testing::Test::HasFailure();
       ++seed) {
    seed % 2 == 0 ? CompareOnce<float>(seed, target, reduces)
                  : CompareOnce<double>(seed, target, reduces);
  }
}

TEST(RandomPrograms, Elementwise) { CompareMany(32, /*reduces=*/false); }

TEST(RandomPrograms, ElementwiseInFourRegisters) {
  CompareMany(4, /*reduces=*/false);
}

TEST(RandomPrograms, WithReductions) { CompareMany(32, /*reduces=*/true); }

// On AVX2 these columns are two vectors that overlap, and so go together.
TEST(Generator, HasRegistersForFourMaximaDownOverlappingColumns) {
  const Target target = GetRuntime().target;
  if (target.isa == Isa::kScalar) GTEST_SKIP() << "nothing is generated";
  constexpr int kColumns = 11;
  gen::Builder b(target.isa, Precision::kFloat);
  b.Rows(2).Columns(kColumns);
  const gen::Value x = b.Load(b.Matrix(b.Pointer(0)));
  gen::Value total = 0;
  for (const double factor : {1, 2, 3, 4}) {
    total = total + b.DownColumn(ir::Op::kMaxOf, x * factor);
  }
  b.Store(b.Row(b.Pointer(1)), total);
  const auto code = gen::LoadSeparately(gen::Generate(b.program(), target));

  std::vector<float> input(kColumns, 1);
  input.resize(2 * kColumns, 3);
  std::vector<float> output(kColumns);
  reinterpret_cast<void (*)(const float*, float*)>(
      const_cast<void*>(code.get()))(input.data(), output.data());
  EXPECT_EQ(output, std::vector<float>(kColumns, 30));
}

}  // namespace
}  // namespace jitkern::test

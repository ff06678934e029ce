// Generated code against the interpreter, bit for bit.
#include <gtest/gtest.h>

#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <deque>
#include <memory>
#include <random>
#include <vector>

#include "gen/generate.h"
#include "gen/x86/code_memory.h"
#include "helper/runtime/runtime.h"
#include "jit/base/narrow_float.h"
#include "refer/ir/interpreter.h"
#include "tests/gen/ir/random_program.h"
#include "tests/support/checked_call.h"
#include "tests/support/flags.h"
#include "tests/support/guarded.h"

namespace jitkern::test {
namespace {

using Role = RandomProgram::Role;

constexpr float kFloatArgument = 0.375F;

// The arrays of one run of a program.
class Operands {
 public:
  struct Array {
    Array(const RandomProgram::Array& drawn, Guard guard)
        : drawn(drawn), bytes(drawn.size * ElementBytes(drawn.type), guard) {}
    double operator[](int64_t i) const {
      return ElementAt(bytes.data(), drawn.type, i);
    }

    RandomProgram::Array drawn;
    Guarded<uint8_t> bytes;
  };

  Operands(const RandomProgram& drawn, uint64_t seed) : fields_(drawn.sizes()) {
    std::mt19937_64 random(seed);
    const Guard guard = kGuards[random() % 2];
    for (const RandomProgram::Array& array : drawn.arrays()) {
      void* data = arrays_.emplace_back(array, guard).bytes.data();
      for (int64_t i = 0; i < array.size; ++i) {
        const auto value = static_cast<double>(
            array.role == Role::kRowIndices
                ? static_cast<int>(random() % RandomProgram::kTableRows)
                : static_cast<int>(random() % 17) - 8);
        NarrowElement(value, data, array.type, i);
      }
      fields_.push_back(reinterpret_cast<int64_t>(data));
    }
  }

  const int64_t* fields() const { return fields_.data(); }
  const std::deque<Array>& arrays() const { return arrays_; }

 private:
  std::vector<int64_t> fields_;
  std::deque<Array> arrays_;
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

  const Operands expected(drawn, seed);
  const refer::Interpreter interpreter(drawn.program());
  std::vector<int64_t> scratch(interpreter.scratch_bytes() / sizeof(int64_t) +
                               1);
  const int64_t arguments[] = {reinterpret_cast<int64_t>(expected.fields())};
  interpreter.Run(arguments, kFloatArgument, scratch.data());

  const Operands actual(drawn, seed);
  const std::shared_ptr<const void> code =
      gen::LoadSeparately(gen::Generate(drawn.program(), target));
  const CallReport report =
      CheckedCall(reinterpret_cast<Function>(const_cast<void*>(code.get())),
                  {actual.fields(), kFloatArgument});
  EXPECT_TRUE(report.kept_registers && report.kept_mxcsr &&
              report.cleared_upper);

  for (size_t array = 0; array < actual.arrays().size(); ++array) {
    const Operands::Array& got = actual.arrays()[array];
    const Operands::Array& want = expected.arrays()[array];
    if (got.drawn.role == Role::kScratch) continue;
    for (int64_t i = 0; i < got.drawn.size; ++i) {
      if (Same(got[i], want[i])) continue;
      FAIL() << to_string(got.drawn.type) << " array " << array << " has "
             << got[i] << " at " << i << ", where the interpreter has "
             << want[i];
    }
  }
}

void CompareMany(int max_vector_registers, bool reduces) {
  Target target = GetRuntime().target;
  if (target.isa == Isa::kScalar) GTEST_SKIP() << "nothing is generated";
  target.max_vector_registers = max_vector_registers;
  target.caches.l1 = 1024;  // so that small matrices are prefetched too
  const uint64_t end = Seed() + CaseCount(Quick() ? 150 : 1000);
  for (uint64_t seed = Seed(); seed < end && !testing::Test::HasFailure();
       ++seed) {
    target.tuning = kTunings[seed % std::size(kTunings)];
    seed % 2 == 0 ? CompareOnce<float>(seed, target, reduces)
                  : CompareOnce<double>(seed, target, reduces);
  }
}

// Bochs addresses the elements of the upper 16 wrongly; see docs/building.md.
int AllRegisters() { return Quick() ? 16 : 32; }

TEST(RandomPrograms, Elementwise) {
  CompareMany(AllRegisters(), /*reduces=*/false);
}

TEST(RandomPrograms, ElementwiseInFourRegisters) {
  CompareMany(4, /*reduces=*/false);
}

TEST(RandomPrograms, WithReductions) {
  CompareMany(AllRegisters(), /*reduces=*/true);
}

struct Narrowed {
  DType type;
  double value;
  double stored;
};

template <class T>
void ExpectStores(const Narrowed& row) {
  const Target target = GetRuntime().target;
  const auto [in, out] = gen::kArguments<void (*)(const T*, T*)>;
  gen::Builder b(target.isa, internal::PrecisionOf(T()));
  b.Store({.base = b.Read(out), .type = row.type}, b.Load(b.Scalar(in)));
  const auto value = static_cast<T>(row.value);
  int32_t element = 0;
  NarrowElement(value, &element, row.type, 0);
  EXPECT_PRED2(Same, ElementAt(&element, row.type, 0), row.stored);
  if (target.isa == Isa::kScalar) return;
  element = 0x55555555;
  const auto code = gen::LoadSeparately(gen::Generate(b.program(), target));
  reinterpret_cast<void (*)(const T*, void*)>(const_cast<void*>(code.get()))(
      &value, &element);
  EXPECT_PRED2(Same, ElementAt(&element, row.type, 0), row.stored);
}

class Narrowing : public testing::TestWithParam<Narrowed> {};

// The interpreter and generated code could agree on a wrong value.
TEST_P(Narrowing, RoundsToEvenAndSaturates) {
  ExpectStores<float>(GetParam());
  ExpectStores<double>(GetParam());
}

constexpr Narrowed kNarrowed[] = {{DType::kF16, 2049, 2048},
                                  {DType::kF16, 2051, 2052},
                                  {DType::kF16, 65520, INFINITY},
                                  {DType::kF16, 0x1p-24F, 0x1p-24},
                                  {DType::kBF16, 257, 256},
                                  {DType::kBF16, 259, 260},
                                  {DType::kBF16, FLT_MAX, INFINITY},
                                  {DType::kBF16, -NAN, NAN},
                                  {DType::kI8, 2.5F, 2},
                                  {DType::kI8, -3.5F, -4},
                                  {DType::kI8, INFINITY, 127},
                                  {DType::kI8, NAN, -128},
                                  {DType::kU8, -1, 0},
                                  {DType::kU8, 255.5F, 255},
                                  {DType::kI32, 3e9F, INT32_MIN},
                                  {DType::kI32, -7.5F, -8},
                                  {DType::kBool, -0.0F, 0},
                                  {DType::kBool, NAN, 1}};
INSTANTIATE_TEST_SUITE_P(, Narrowing, testing::ValuesIn(kNarrowed));

// As floats, all these would be ties.
TEST(NarrowingDoubles, RoundsOnce) {
  constexpr Narrowed kNearTies[] = {
      {DType::kF16, 2049.0000001, 2050},
      {DType::kF16, -2050.9999999, -2050},
      {DType::kF16, 65519.9999999, 65504},
      {DType::kF16, 0x1.0000000000001p-25, 0x1p-24},
      {DType::kBF16, 257.0000001, 258},
      {DType::kBF16, -258.9999999, -258},
      {DType::kBF16, 0x1.fefffffffffffp127, 0x1.fep127},
      {DType::kBF16, 0x1.0000000000001p-134, 0x1p-133},
      {DType::kBF16, 0x1.7ffffffffffffp-133, 0x1p-133}};
  for (const Narrowed& row : kNearTies) ExpectStores<double>(row);
}

// On AVX2 these columns are two vectors that overlap, and so go together.
TEST(Generator, HasRegistersForFourMaximaDownOverlappingColumns) {
  const Target target = GetRuntime().target;
  if (target.isa == Isa::kScalar) GTEST_SKIP() << "nothing is generated";
  constexpr int kColumns = 11;
  gen::Builder b(target.isa, Precision::kFloat);
  const auto [in, out] = gen::kArguments<void (*)(const float*, float*)>;
  b.Rows(2).Columns(kColumns).WalkDownColumns();
  const gen::Value x = b.Load(b.Matrix(in));
  gen::Value total = 0;
  for (const double factor : {1, 2, 3, 4}) {
    total = total + b.Reduce(ir::Op::kMaxOf, x * factor);
  }
  b.Store(b.Row(out), total);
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

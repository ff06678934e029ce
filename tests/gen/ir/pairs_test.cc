// What random programs leave out, in the interpreter. The tests of
// RoPEInterleaved and ArgMax cover the same in generated code.
#include <gmock/gmock.h>

#include <bit>
#include <numeric>
#include <vector>

#include "gen/ir/builder.h"
#include "refer/ir/interpreter.h"

namespace jitkern::test {
namespace {

TEST(Interpreter, TurnsPairsLoadsByPairAndStoresIntegers) {
  constexpr int kColumns = 70;
  gen::Builder b(Isa::kAvx2, Precision::kDouble);
  b.Columns(kColumns);
  const auto [in, out, max] =
      gen::kArguments<void (*)(const double*, double*, int*)>;
  const gen::Value x = b.Load(b.Row(in));
  const gen::Value half =
      b.Load({.base = b.Read(in), .column_stride = 1, .repeat = 2});
  b.Store(b.Row(out), TurnPairs(x) * 100.0 + half);
  b.Store(b.Column(max), RowMax(x));

  std::vector<double> input(kColumns);
  std::iota(input.begin(), input.end(), 0);
  std::vector<double> output(kColumns);
  int32_t largest[] = {-1, -1};
  const refer::Interpreter interpreter(b.program());
  std::vector<std::byte> scratch(interpreter.scratch_bytes());
  const int64_t arguments[] = {std::bit_cast<int64_t>(input.data()),
                               std::bit_cast<int64_t>(output.data()),
                               std::bit_cast<int64_t>(&largest[0])};
  interpreter.Run(arguments, 0, scratch.data());

  for (int i = 0; i < kColumns; ++i) {
    EXPECT_EQ(output[i], (i % 2 == 0 ? -(i + 1) : i - 1) * 100 + i / 2) << i;
  }
  EXPECT_THAT(largest, testing::ElementsAre(kColumns - 1, -1));
}

}  // namespace
}  // namespace jitkern::test

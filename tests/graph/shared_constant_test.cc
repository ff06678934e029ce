#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "tests/graph/support.h"
#include "tests/support/errors.h"

namespace jitkern::test {
namespace {

Program Compile(const SharedConstant& w, const Shape& x, const char* text) {
  Graph graph;
  graph.Input("x", x);
  graph.Share("w", w);
  graph.Define(text);
  graph.Output("y");
  return graph.CompileAndClear();
}

// A program that is compiled after the loan gives what one from during it gave.
SharedConstant ExpectToOutlastItsLoan(const char* text, const Shape& weights,
                                      const Shape& x) {
  Buffer lent = RandomFloats(weights);
  SharedConstant w(lent);
  const Buffer input = RandomFloats(x, 2);
  const Program first = Compile(w, x, text);
  const std::vector<float> expected = ValuesOf(Evaluate(first, {input})[0]);
  w.EndLoan();
  std::fill_n(lent.data<float>(), lent.size(), 0.0F);

  Shape dynamic = x;
  dynamic[0] = kDynamic;
  for (const Program& program : {first, Compile(w, dynamic, text)}) {
    EXPECT_EQ(ValuesOf(Evaluate(program, {input})[0]), expected) << text;
  }
  return w;
}

TEST(SharedConstant, KeepsOnlyItsPackingIfThatIsAllThatWasUsed) {
  for (const SharedConstant& w :
       {ExpectToOutlastItsLoan("y = matmul(x, w)", {20, 20}, {3, 20}),
        ExpectToOutlastItsLoan("y = conv(x, w)", {20, 20, 1}, {1, 20, 5})}) {
    EXPECT_TRUE(Refuses([&] { Compile(w, {1}, "y = x + w"); },
                        {"only as it was packed"}));
  }
}

TEST(SharedConstant, KeepsElementsThatWereRead) {
  const SharedConstant w =
      ExpectToOutlastItsLoan("y = matmul(x + w, w)", {20, 20}, {20, 20});
  EXPECT_EQ(Compile(w, {3, 20}, "y = matmul(x, w, transpose_b = true)")
                .kernel_count(),
            1);
}

}  // namespace
}  // namespace jitkern::test

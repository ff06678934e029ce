// What the compiler makes of the layers of real models.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <string>

#include "jit/base/text.h"
#include "jitkern/runtime.h"
#include "tests/graph/support.h"

namespace jitkern::test {
namespace {

using testing::FloatNear;
using testing::HasSubstr;
using testing::Not;
using testing::Pointwise;
using enum DType;

TEST(Patterns, FindActivationsHoweverTheyAreWritten) {
  const std::pair<const char*, const char*> cases[] = {
      {"x * (1 + erf(x / sqrt(2))) * 0.5", "gelu("},
      {"0.5 * x * (erf(0.70710678 * x) + 1)", "gelu("},
      {"x * (0.5 + 0.5 * erf(x * sqrt(0.5)))", "gelu("},
      {"x * (1 + erf(x / 1.41421356)) / 2", "gelu("},
      {"0.5 * x * (1 + tanh(0.7978845608 * (x + 0.044715 * pow(x, 3))))",
       "gelu_tanh("},
      {"x * 0.5 * (1 + tanh(x * 0.7978845608 * (1 + 0.044715 * x * x)))",
       "gelu_tanh("},
      {"sigmoid(x) * x", "silu("},
      {"x / sqrt(reduce_mean(pow(x, 2), [-1]) + 1e-6)", "rms_norm("},
      {"0.5 * x * (1 + erf(0.7 * x))", "erf("},
      {"x * (1 + erf(x / sqrt(2)))", "erf("},
      {"sigmoid(2 * x) * x", "sigmoid("},
  };
  for (const auto& [text, found] : cases) {
    EXPECT_THAT(GraphOf({{"x", kF32, {kDynamic, 8}}}, Concat("y = ", text))
                    .Compile()
                    .Explain(),
                HasSubstr(Concat(" = ", found)))
        << text;
  }
}

TEST(Fusion, GoesThroughViews) {
  const std::pair<const char*, int> cases[] = {
      {"y = relu(transpose(x)) + 1", 1},
      {"a, b = split(x, 2, axis = -1); y = silu(a) * b", 1},
      {"y = concat(-slice(x, 1, 4, 8), slice(x, 1, 0, 4) * 2)", 1},
      {"y = reshape(gelu(reshape(matmul(x, w), [-1, 2, 4])), [-1])", 1},
      {"y = reduce_mean(x * x, axes = [0])", 2},
      {"y = matmul(x, exp(transpose(w)) * 2) + reduce_sum(w, [0], false)", 1},
      {"y = matmul(slice(x, 1, 2, 6), slice(w, 0, 0, 4))", 1},
      {"y = cast(cast(x, f16) * 2, bf16)", 1},
  };
  for (const auto& [text, kernels] : cases) {
    Graph graph = GraphOf({{"x", kF32, {kDynamic, 8}}}, "");
    graph.Constant("w", RandomFloats({8, 8}));
    graph.Define(text);
    EXPECT_EQ(graph.Compile().kernel_count(), kernels) << text;
  }
}

// x is [batch, tokens, 16], and m a mask for each key. `attend` defines o.
Program EncoderLayer(const std::string& attend, int64_t size) {
  Graph graph = GraphOf(
      {{"x", kF32, {size, size, 16}}, {"m", kF32, {size, 1, 1, size}}}, "");
  for (uint64_t seed = 0; const char* name : {"q", "k", "v", "o"}) {
    graph.Constant(Concat("w", name), RandomFloats({16, 16}, ++seed));
    graph.Constant(Concat("b", name), RandomFloats({16}, ++seed));
  }
  for (const char* name : {"q", "k", "v"}) {
    graph.Define(Concat(name, " = transpose(reshape(matmul(x, w", name, ") + b",
                        name, ", [0, 0, 2, -1]), [0, 2, 1, 3])"));
  }
  graph.Define("kt = transpose(k, [0, 1, 3, 2]);" + attend);
  graph.Define(
      "y = layer_norm(matmul(reshape(transpose(o, [0, 2, 1, 3]), [0, 0, 16]), "
      "wo) + bo + x)");
  return graph.Compile();
}

TEST(Attention, IsOneKernelAlsoWhereItIsWrittenOut) {
  const char* const spellings[] = {
      "o = attention(q, k, v, m, scale = 0.04)",
      "o = matmul(softmax(matmul(q, k, transpose_b = true) / 25 + m), v)",
      "o = matmul(masked_softmax(matmul(q, kt), m, scale = 0.04), v)",
      "p = softmax(m + matmul(q * 0.2, kt * 0.2)); o = matmul(where(p != p, 0, "
      "p), v)",
      "s = matmul(q, kt) * 0.04; e = exp(s + m - row_max(s + m)); o = matmul(e "
      "/ row_sum(e), v)",
      "o = matmul(softmax(where(m > -9, matmul(q, kt) * 0.04, -inf) + m), v)",
  };
  const Program apart = EncoderLayer(
      "o = matmul(abs(softmax(matmul(q, kt) * 0.04 + m)), v)", kDynamic);
  EXPECT_THAT(apart.Explain(), Not(HasSubstr("attention")));
  for (const char* spelling : spellings) {
    for (const int64_t size : {kDynamic, kStretchable}) {
      SCOPED_TRACE(spelling);
      const Program program = EncoderLayer(spelling, size);
      EXPECT_THAT(program.Explain(), Not(HasSubstr("softmax")));
      if (size == kDynamic && spelling != spellings[5]) {
        EXPECT_EQ(program.kernel_count(), 4);
      }
      const int64_t generated = Stats().kernels_generated;
      for (const auto& [batch, tokens] :
           {std::pair(1, 1), {3, 7}, {2, 205}, {2, 0}}) {
        const Buffer x = RandomFloats({batch, tokens, 16});
        const Buffer m = RandomFloats({batch, 1, 1, tokens});
        EXPECT_THAT(
            ValuesOf(Evaluate(program, {x, m})[0]),
            Pointwise(FloatNear(2e-4), ValuesOf(Evaluate(apart, {x, m})[0])));
      }
      EXPECT_EQ(Stats().kernels_generated, generated);
    }
  }
}

TEST(Attention, IsFoundWhereHeadsAreFoldedIntoTheBatch) {
  const char* text =
      "s = matmul(reshape(q, [-1, shape(q, 2), 8]), reshape(kt, [-1, 8, "
      "shape(q, 2)]));"
      "t = reshape(reshape(s, [shape(q, 0), 2, shape(q, 2), -1]) * 0.04 + m, "
      "shape(s));"
      "o = reshape(matmul(softmax(t), reshape(v, [-1, shape(q, 2), 8])), "
      "shape(q))";
  const Program program = EncoderLayer(text, kDynamic);
  EXPECT_THAT(program.Explain(), Not(HasSubstr("softmax")));
  const Buffer x = RandomFloats({3, 5, 16});
  const Buffer m = RandomFloats({3, 1, 1, 5});
  EXPECT_THAT(
      ValuesOf(Evaluate(program, {x, m})[0]),
      Pointwise(
          FloatNear(2e-4),
          ValuesOf(Evaluate(
              EncoderLayer("o = attention(q, k, v, m, scale = 0.04)", kDynamic),
              {x, m})[0])));
}

TEST(Attention, TakesGroupedHeadsAndANarrowCache) {
  const Program program = GraphOf({{"q", kF32, {4, kDynamic, 1}},
                                   {"k", DType::kF16, {2, kDynamic, 1}}},
                                  "y = attention(q * 0, k, k, causal = true)")
                              .Compile();
  const Buffer cache = BufferBuilder(DType::kF16, {2, 4, 1}).Arange(1).Build();
  EXPECT_THAT(ValuesOf(Evaluate(program, {RandomFloats({4, 2, 1}), cache})[0]),
              Pointwise(FloatNear(1e-6), {2., 2.5, 2., 2.5, 6., 6.5, 6., 6.5}));
}

}  // namespace
}  // namespace jitkern::test

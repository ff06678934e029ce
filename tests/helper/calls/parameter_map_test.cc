// How a kernel's parameters are matched to a call by name, and which mistakes
// in a catalog entry stop the build.
#include "helper/catalog/parameter_map.h"

#include <gmock/gmock.h>

#include <vector>

namespace jitkern::catalog {
namespace {

using Names = std::vector<std::string_view>;

constexpr Signature kNorm = "x[..., n], scale?[n] -> y[..., n]";
constexpr AttributeList kEpsilon = {
    {"epsilon", AttributeSpec::kReal, 1, "eps"}};

bool IsComplete(const Names& names, const Signature& signature,
                const AttributeList& attributes = {}) {
  const ParameterMap map = MapParameters(names, signature, attributes);
  return !map.Has({Source::kUnmatched}) &&
         PassesEverything(map, signature, attributes);
}

TEST(ParameterMap, PassesEachArgumentByName) {
  static constexpr std::string_view kNames[] = {"n", "y",     "eps",
                                                "x", "scale", "rows"};
  constexpr ParameterMap kMap = MapParameters(kNames, kNorm, kEpsilon);
  float operands[] = {10, 20, 0};
  Arguments arguments = {};
  for (int i = 0; i < 3; ++i) arguments.data[i] = &operands[i];
  arguments.rows = 2;
  arguments.n = 3;
  arguments.attributes[0] = 0.5;
  const auto kernel = +[](int n, float* y, float eps, const float* x,
                          const float* scale, int rows) {
    EXPECT_THAT((std::vector<float>{*x, *scale, eps}),
                testing::ElementsAre(10, 20, 0.5));
    *y += static_cast<float>(rows * 10 + n);
  };
  MappedBinding<kMap>::Run(kernel, arguments);
  EXPECT_EQ(operands[2], 23);
  EXPECT_EQ(FloatAttributes(kernel, kMap), 1);
}

TEST(ParameterMap, RefusesANameThatMatchesNothing) {
  EXPECT_TRUE(IsComplete({"x", "scale", "y", "n"}, kNorm));
  EXPECT_FALSE(IsComplete({"x", "scale", "y", "n", "eps"}, kNorm));
  EXPECT_FALSE(IsComplete({"x", "scale", "out", "n"}, kNorm));
  // Here n counts every element, so rows times n would overrun the buffers.
  EXPECT_FALSE(IsComplete({"x", "y", "n", "rows"}, "x[...] -> y[...]"));
}

TEST(ParameterMap, RefusesToDropAnArgument) {
  EXPECT_FALSE(IsComplete({"x", "y", "n"}, kNorm));
  EXPECT_FALSE(IsComplete({"x", "scale", "y", "rows"}, kNorm));
  EXPECT_FALSE(IsComplete({"x", "scale", "y", "n"}, kNorm, kEpsilon));
  EXPECT_FALSE(IsComplete({"x", "y", "n"}, "x[h, n] -> y[n]"));
  constexpr Signature kMasked = "x[..., n], m[*, n] -> y[..., n]";
  EXPECT_TRUE(IsComplete({"x", "m", "y", "n", "rows", "m_rows"}, kMasked));
  EXPECT_FALSE(IsComplete({"x", "m", "y", "n", "rows"}, kMasked));
  EXPECT_FALSE(IsComplete({"x", "m", "y", "n", "m_rows"}, kMasked));
}

TEST(ParameterMap, RefusesAPointerOfAnotherType) {
  const auto fits = [](const Signature& signature) {
    using Kernel = void (*)(const double*, int*, int);
    const Names names = {"x", "index", "n"};
    return PointersFit(Kernel(), MapParameters(names, signature, {}),
                       signature);
  };
  EXPECT_TRUE(fits("x[..., n] -> index:i32[...]"));
  EXPECT_FALSE(fits("x[..., n] -> index[...]"));
  EXPECT_FALSE(fits("index:i32[..., n] -> x[...]"));
}

}  // namespace
}  // namespace jitkern::catalog

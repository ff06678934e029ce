// Calls need no more stack than docs/safety.md says, and on a stack that is too
// small they fault at its guard page.
#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include "jitkern/gemm.h"
#include "jitkern/graph.h"
#include "jitkern/kernels.h"
#include "tests/helper/process/fixture.h"
#include "tests/helper/process/small_stack.h"
#include "tests/support/child.h"

namespace jitkern::test {
namespace {

constexpr size_t kCachedLookupBytes = 4 << 10;
constexpr size_t kGenerationBytes = 32 << 10;
constexpr size_t kRunBytes = 64 << 10;
constexpr size_t kCallBytes = 80 << 10;
// A call that needs less than this could not skip a guard page, so it would
// prove nothing about probes.
constexpr size_t kLargeFrameBytes = 12 << 10;

// m, n and k for which B is copied to the stack: in strips, and as columns.
constexpr std::array<int, 3> kShapes[] = {
    {64, 64, 32}, {96, 1024, 300}, {16, 3, 3000}};
constexpr int kMostElements = 1024 * 300;

class Stack : public Process {
 protected:
  // Runs `body` in a child for each instruction set, with generation and
  // without.
  static void ForEachSetting(const std::function<void(bool generates)>& body) {
    for (const Isa isa : {Isa::kAvx2, Isa::kAvx512}) {
      if (isa > DetectIsa()) continue;
      for (const bool generates : {true, false}) {
        SCOPED_TRACE(testing::Message()
                     << to_string(isa) << (generates ? "" : ", no generation"));
        InChild([&] {
          Options options;
          options.max_isa = isa;
          if (!generates) options.code_budget_mib = 0;
          Configure(options);
          body(generates);
        });
      }
    }
  }

  template <class T>
  static void CheckMatMul() {
    const std::vector<T> ones(kMostElements, 1);
    std::vector<T> c(kMostElements);
    size_t most = 0;
    for (const auto& [m, n, k] : kShapes) {
      const matmul_attr_t attr(m, n, k);
      const auto multiply = GetDefaultBestFunc<MatMulTuple<T>>(attr);
      const auto refer = GetReferFunc<MatMulTuple<T>>();
      const auto need = [&](auto function) {
        return StackNeed(
            [&] { function(ones.data(), ones.data(), c.data(), &attr); });
      };
      most = std::max(most, need(multiply));
      if (attr.m * attr.n < 10000) {  // the reference is slow
        EXPECT_LE(need(refer), kRunBytes);
      }
    }
    EXPECT_GE(most, kLargeFrameBytes);
    EXPECT_LE(most, kRunBytes);
  }
};

TEST_F(Stack, MatMulStopsAtTheGuard) {
  ForEachSetting([](bool generates) {
    CheckMatMul<float>();
    CheckMatMul<double>();
    EXPECT_EQ(Stats().kernels_generated > 0, generates);
  });
}

TEST_F(Stack, GemmStopsAtTheGuard) {
  ForEachSetting([](bool) {
    const std::vector<float> ones(kMostElements, 1);
    std::vector<float> c(kMostElements);
    size_t most = 0;
    for (const auto& [m, n, k] : kShapes) {
      // With beta, the sums may wait on the stack too.
      for (const float beta : {0.0f, 0.5f}) {
        for (const bool transpose_b : {false, true}) {
          const Gemm gemm(
              {.n = n, .k = k, .transpose_b = transpose_b, .beta = beta});
          const GemmArgs args = {
              .m = m, .a = ones.data(), .b = ones.data(), .c = c.data()};
          most = std::max(most, StackNeed([&] { gemm.Run(args); }));
        }
      }
    }
    EXPECT_GE(most, kLargeFrameBytes);
    EXPECT_LE(most, kRunBytes);
  });
}

TEST_F(Stack, AGraphStopsAtTheGuard) {
  ForEachSetting([](bool generates) {
    Buffer x = BufferBuilder(DType::kF32, {4, 100}).Random(-1, 1).Build();
    Graph graph;
    graph.Input("x", x.shape());
    graph.Define("y = softmax(gelu(x) + x)");
    graph.Output("y");
    const Program program = graph.Compile();
    const size_t need = StackNeed([&] {
      if (!program.Run({x}, {x}).ok()) std::abort();
    });
    // The interpreter keeps its values on the stack.
    if (!generates) {
      EXPECT_GE(need, kLargeFrameBytes);
    }
  });
}

// An attribute of each type, for rows of n.
int Example(int n, int*) { return n; }
int64_t Example(int n, int64_t*) { return n; }
lstm_attr_t Example(int n, lstm_attr_t*) {
  return {n, kVSigmoid, kVTanh, kVTanh, true};
}
gru_attr_t Example(int n, gru_attr_t*) { return {n, kVSigmoid, kVTanh}; }
seq_pool_attr_t Example(int n, seq_pool_attr_t*) { return {n, kSqrt}; }
emb_seq_pool_attr_t Example(int n, emb_seq_pool_attr_t*) {
  return {9, n, 2, 1, n, kAvg};
}
sgd_attr_t Example(int n, sgd_attr_t*) { return {9, n, 2, n, 2}; }
matmul_attr_t Example(int n, matmul_attr_t*) { return {n, n, n}; }

void LookUpEveryKernel() {
  for (const int n : {22, 5000}) {
#define JITKERN_LOOK_UP(name, attr, parameters)                       \
  GetDefaultBestFunc<name##Tuple<float>>(Example(n, (attr*)nullptr)); \
  GetDefaultBestFunc<name##Tuple<double>>(Example(n, (attr*)nullptr));
    JITKERN_KERNELS(JITKERN_LOOK_UP)
#undef JITKERN_LOOK_UP
  }
}

TEST_F(Stack, LookupsFit) {
  ForEachSetting([](bool) {
    EXPECT_TRUE(FitsOnStack(kGenerationBytes, LookUpEveryKernel));
    LookUpEveryKernel();
    EXPECT_TRUE(FitsOnStack(kCachedLookupBytes, LookUpEveryKernel));
  });
}

TEST_F(Stack, MakingAGemmFits) {
  ForEachSetting([](bool) {
    const std::vector<float> ones(100 * 100, 1);
    const auto make = [&] {
      const Gemm gemm({.n = 100,
                       .k = 100,
                       .transpose_b = true,
                       .weights = DType::kI8,
                       .bias = true,
                       .activation = kVGelu});
      gemm.Pack(ones.data());
    };
    EXPECT_TRUE(FitsOnStack(kGenerationBytes, make));
  });
}

TEST_F(Stack, CallFits) {
  ForEachSetting([](bool) {
    const Buffer a = BufferBuilder(DType::kF32, {96, 300}).Build();
    const Buffer b = BufferBuilder(DType::kF32, {300, 1024}).Build();
    Buffer c = BufferBuilder(DType::kF32, {96, 1024}).Build();
    const auto call = [&] {
      if (!Call("matmul", {a, b}, {c}).ok() ||
          !Call("layer_norm", {c}, {c}).ok() ||
          Call("matmul", {b, a}, {c}).ok() || Call("matmull", {a}, {c}).ok()) {
        std::abort();
      }
    };
    EXPECT_TRUE(FitsOnStack(kCallBytes, call));
  });
}

}  // namespace
}  // namespace jitkern::test

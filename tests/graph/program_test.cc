// Fusion, the catalog as operators, and everything around Run.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <thread>
#include <vector>

#include "jit/base/error.h"
#include "jitkern/runtime.h"
#include "tests/graph/support.h"
#include "tests/support/allocations.h"
#include "tests/support/flags.h"
#include "tests/support/guarded.h"

namespace jitkern::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;
using enum DType;
constexpr int64_t kWidth = 40;

// Of the input x [?, 40], with the constants w [40, 40] and b [40].
Program Layer(std::string_view text, const std::string& outputs = "y") {
  Graph graph = GraphOf({{"x", kF32, {kDynamic, kWidth}}}, "", outputs);
  graph.Constant("w", RandomFloats({kWidth, kWidth}, 2));
  graph.Constant("b", RandomFloats({kWidth}, 3));
  graph.Define(text);
  return graph.Compile();
}

TEST(Fusion, CountsKernels) {
  const struct {
    const char* text;
    int kernels;
    const char* outputs = "y";
  } cases[] = {
      {"h = gelu(matmul(x, w) + b); y = h * rsqrt(row_mean(h * h) + 1e-6)", 2},
      {"y = softmax(layer_norm(tanh(x), b, b) * exp(b)) / row_max(x)", 1},
      {"z = x + 1; y = x * exp(b); m = row_sum(z * y)", 1, "y z m"},
      {"y = relu(matmul(x, w) * 2 + exp(x)) - b", 1},
      {"y = silu(matmul(x, w)) * matmul(x, w, transpose_b = true)", 1},
      {"y = matmul(x, w) + matmul(x, w)", 1},
      {"dead = matmul(matmul(x, w), w); y = x * 2", 1},
      {"y = masked_softmax(rms_norm(x + b, b), b, scale = 0.5)", 1},
      {"y = softmax(x + 1, remain = 2) * 2", 3},
  };
  for (const auto& [text, kernels, outputs] : cases) {
    EXPECT_EQ(Layer(text, outputs).kernel_count(), kernels) << text;
  }
}

TEST(Explain, ShowsTheKernelsAndTheirIr) {
  const std::string text =
      Layer(
          "h = gelu(matmul(x, w) + b); e = exp(h - row_max(h));"
          "y = e / row_sum(e)")
          .Explain();
  for (const char* part :
       {"input x: f32 [x.0, 40]", "packed as f32, with an epilogue",
        "h = gelu(", "kernel 2: fused", "y = softmax(h)", "sum_of(", "stash(",
        "y[row, column] = "}) {
    EXPECT_THAT(text, HasSubstr(part));
  }
  EXPECT_THAT(Layer("d = x - row_mean(x);"
                    "y = b * d / sqrt(1e-5 + row_mean(square(d)))")
                  .Explain(),
              HasSubstr("layer_norm(x, 1e-05)"));
}

TEST(Catalog, KernelsGiveWhatCallGives) {
  const Buffer x = RandomFloats({5, kWidth});
  const Buffer b = RandomFloats({kWidth}, 3);
  const struct {
    const char* name;
    size_t inputs;
    std::vector<Attribute> attributes = {};
  } cases[] = {{"gelu_tanh", 1},
               {"silu", 1},
               {"hsum", 1},
               {"hmax", 1},
               {"layer_norm", 3},
               {"rms_norm", 2, {{"epsilon", 0.5}}},
               {"masked_softmax", 2, {{"scale", 3}}},
               {"softmax", 1, {{"remain", 4}}},
               {"stride_asum", 1, {{"stride", 3}}}};
  for (const auto& [name, count, attributes] : cases) {
    Graph graph;
    const Graph::Node row = graph.Constant("b", b);
    const Graph::Node nodes[] = {graph.Input("x", {kDynamic, kDynamic}), row,
                                 row};
    graph.Output(graph.Op(name, {nodes, count}, attributes));
    std::vector<Buffer> results = Evaluate(graph.Compile(), {x});
    const std::vector<float> fused = ValuesOf(results[0]);
    const ConstTensor inputs[] = {x, b, b};
    ASSERT_EQ(Call(name, {inputs, count}, {results[0]}, attributes).message(),
              "");
    EXPECT_THAT(fused, Pointwise(FloatNear(1e-5), ValuesOf(results[0])))
        << name;
  }
}

TEST(Catalog, UsersKernelsAndGraphsAreOperators) {
  Operator swap;
  swap.name = "graph_test_swap";
  swap.inputs = swap.outputs = {"a", "b"};
  swap.in_place = false;
  swap.output_type = [](const Context& context, int) {
    const Shape& shape = context.inputs()[0].shape();
    if (context.inputs()[1].shape() != shape) throw Error("the shapes differ");
    return TensorType{kF32, shape};
  };
  swap.compute = [](const Context& context) {
    for (const int i : {0, 1}) {
      std::ranges::copy(ValuesOf(context.inputs()[i]),
                        context.outputs()[1 - i].data<float>());
    }
    return Status();
  };
  ASSERT_TRUE(Register(swap).ok());
  const std::vector<Port> ports = {{"a", kF32, {kDynamic}},
                                   {"b", kF32, {kDynamic}}};
  ASSERT_TRUE(
      Register("graph_test_gap",
               GraphOf(ports, "p, q = graph_test_swap(a, b); y = p - q"))
          .ok());

  const Program program =
      GraphOf(ports, "y = 2 * GraphTestGap(a, b) + 1").Compile();
  EXPECT_EQ(program.kernel_count(), 2);
  const Buffer a = Floats({2}, {1, 2});
  const Buffer b = Floats({2}, {10, 30});
  std::vector<Buffer> y = Evaluate(program, {a, b});
  EXPECT_THAT(ValuesOf(y[0]), ElementsAre(19, 57));
  EXPECT_TRUE(Call("graph_test_gap", {a, b}, {y[0]}).ok());
  EXPECT_THAT(ValuesOf(y[0]), ElementsAre(9, 28));
  EXPECT_TRUE(Says(program.Run({a, RandomFloats({3})}, {y[0]}), {"differ"}));
}

TEST(Catalog, ARegisteredGraphKeepsTheVersionsThatItCalls) {
  // Version n gives n elements, each of them n.
  const auto add_version = [](int n) {
    Operator op;
    op.name = "graph_test_count";
    op.version = n;
    op.inputs = {"x"};
    op.outputs = {"y"};
    op.output_type = [n](const Context&, int) { return TensorType{kF32, {n}}; };
    op.compute = [n](const Context& context) {
      std::fill_n(context.outputs()[0].data<float>(), n, n);
      return Status();
    };
    return Register(op).ok();
  };
  const std::vector<Port> ports = {{"x", kF32, {1}}};
  ASSERT_TRUE(add_version(2));
  ASSERT_TRUE(
      Register("graph_test_old", GraphOf(ports, "y = graph_test_count(x)"))
          .ok());
  ASSERT_TRUE(add_version(3));
  const Program program = GraphOf(ports, "y = graph_test_old(x)").Compile();
  EXPECT_THAT(ValuesOf(Evaluate(program, {Floats({1}, {0})})[0]),
              ElementsAre(2, 2));
}

TEST(MatMul, TakesTransposedAndNarrowWeights) {
  Graph graph = GraphOf({{"x", kF32, {1, 2}}}, "", "a b");
  graph.Constant("w", Floats({2, 2}, {1, 2, 3, 257}));
  graph.Constant("h", BufferBuilder(DType::kF16, {2, 1}).Arange(1).Build());
  graph.Define(
      "a = matmul(x, w, transpose_b = 1, weights = BF16)\n"
      "b = matmul(x, h)");
  const std::vector<Buffer> y =
      Evaluate(graph.Compile(), {Floats({1, 2}, {10, 1})});
  EXPECT_THAT(ValuesOf(y[0]), ElementsAre(12, 286));  // bf16 has no 257
  EXPECT_THAT(ValuesOf(y[1]), ElementsAre(12));
}

TEST(Values, SpecialOnesSurvive) {
  const auto of = [](const char* text, const std::vector<float>& x) {
    const Program program = GraphOf({{"x", kF32, {kDynamic}}}, text).Compile();
    return ValuesOf(Evaluate(program, {Floats({std::ssize(x)}, x)})[0]);
  };
  const auto nan = testing::IsNan();
  for (const char* text : {"y = max(x, 1)", "y = min(1, x)", "y = row_max(x)",
                           "y = max(x, x == x)", "y = min(x == x, x)"}) {
    EXPECT_THAT(of(text, {NAN}), ElementsAre(nan)) << text;
  }
  const char* softmax = "e = exp(x - row_max(x)); y = e * (1 / row_sum(e))";
  EXPECT_THAT(of(softmax, {-1, -INFINITY}), ElementsAre(1, 0));
  EXPECT_THAT(of(softmax, {-INFINITY, -INFINITY}), ElementsAre(nan, nan));
  EXPECT_THAT(of("y = masked_softmax(x)", {-INFINITY}), ElementsAre(0));
  EXPECT_THAT(of("y = x / row_max(x)", {1e-42F, 0}), ElementsAre(1, 0));
  EXPECT_THAT(of("y = row_mean(x)", {}), ElementsAre(0));
}

TEST(Values, EqualProductsCancel) {
  const Buffer x = RandomFloats({3, kWidth});
  const std::vector<Port> ports = {{"x", kF32, x.shape()},
                                   {"z", kF32, x.shape()}};
  for (const char* text :
       {"y = sqrt(x * 1e4 - z * 1e4)", "y = x * 1e4 + z * -1e4",
        "y = -(x * 1e4) + z * 1e4", "y = x * x - square(z)",
        "y = x * 1e4 + 0 - z * 1e4", "y = abs(x * 1e4) - abs(z) * 1e4",
        "y = max(x * 1e4, -inf) - z * 1e4",
        "y = row_max(x * 1e4 - row_max(z * 1e4))",
        "y = (p + 0.1) - (z * 1e4 + 0.1)", "y = p + 0.1 != z * 1e4 + 0.1",
        "y = p - z * 1e4", "y = z * (1e4 + 0 * stride_scal(1, p)) - p"}) {
    // p is shared and stored.
    const bool uses_p = std::string_view(text).find('p') != std::string::npos;
    const Program program =
        GraphOf(ports, Concat("p = x * 1e4;", text), uses_p ? "y p" : "y")
            .Compile();
    EXPECT_THAT(ValuesOf(Evaluate(program, {x, x})[0]), testing::Each(0))
        << text;
  }
  EXPECT_THAT(GraphOf(ports, "y = (x * 3 + 2) * x + z").Compile().Explain(),
              testing::ContainsRegex("fma.*fma"));
}

TEST(Run, StashesInAFewRowsForEachTask) {
  int tasks = 0;
  const Executor executor = CountingExecutor(3, tasks);
  const std::vector<Port> ports = {{"a", kF32, {kDynamic, kDynamic}},
                                   {"b", kF32, {kDynamic, kDynamic}}};
  const Program program =
      GraphOf(ports, "y = softmax(a) + softmax(b)").Compile();
  const ConstTensor large(nullptr, kF32, {16384, 1024});
  EXPECT_LE(program.workspace_size({large, large}, executor), 300 << 10);

  const Program softmax = GraphOf({ports[0]}, "y = softmax(a)").Compile();
  for (const Shape& shape : {Shape{1001, 50}, Shape{4, 70001}}) {
    const Buffer a = RandomFloats(shape, 1);
    const Buffer b = RandomFloats(shape, 2);
    const std::vector<float> y = ValuesOf(Evaluate(program, {a, b})[0]);
    std::vector<float> sum = ValuesOf(Evaluate(softmax, {a})[0]);
    std::ranges::transform(sum, ValuesOf(Evaluate(softmax, {b})[0]),
                           sum.begin(), std::plus());
    EXPECT_THAT(y, Pointwise(FloatNear(1e-7), sum));
    for (const bool sized_for_it : {false, true}) {
      const GuardedBytes workspace(
          sized_for_it ? program.workspace_size({a, b}, executor)
                       : program.workspace_size({a, b}),
          Guard::kAfter);
      Buffer in_place = RandomFloats(shape, 2);
      tasks = 0;
      EXPECT_EQ(program
                    .Run({a, in_place}, {in_place}, executor, workspace.data(),
                         workspace.size())
                    .message(),
                "");
      EXPECT_EQ(ValuesOf(in_place), y);
      // One long row leaves no room for a second task, so none is started.
      EXPECT_EQ(tasks, sized_for_it || shape[1] == 50 ? 3 : 0);
    }
  }
}

TEST(Run, ProductsOfOneInputShareItsQuantizedRows) {
  const auto workspace_for = [](const std::string& outputs) {
    Graph graph = GraphOf({{"x", kF32, {kDynamic, 256}}}, "", outputs);
    graph.Constant("w", RandomFloats({256, 16}));
    graph.Define(
        "y = matmul(x, w, weights = q4_0, compute = i8); z = matmul(x, -w, "
        "weights = q4_0, compute = i8)");
    return graph.Compile().workspace_size({{nullptr, kF32, {1000, 256}}});
  };
  EXPECT_LT(workspace_for("y z"), workspace_for("y") + 1000);
}

TEST(Run, BroadcastsAMiddleAxisInsideTheKernel) {
  int tasks = 0;
  const int64_t n = 100001;  // tasks start in the middle of a batch
  const Buffer a = RandomFloats({n, 2, 3}, 1);
  const Buffer b = RandomFloats({n, 1, 3}, 2);
  const Program program =
      GraphOf({{"a", kF32, {kDynamic, 2, 3}}, {"b", kF32, {kDynamic, 1, 3}}},
              "y = a * b")
          .Compile();
  EXPECT_THAT(program.Explain(), HasSubstr("b[batch, column]"));
  std::vector<float> wanted = ValuesOf(a);
  for (int64_t i = 0; i < a.size(); ++i)
    wanted[i] *= b.data<float>()[i / 6 * 3 + i % 3];
  EXPECT_EQ(ValuesOf(Evaluate(program, {a, b})[0]), wanted);
  EXPECT_EQ(ValuesOf(Evaluate(program, {a, b}, CountingExecutor(3, tasks))[0]),
            wanted);
  EXPECT_EQ(tasks, 3);
}

TEST(Run, ChecksItsArguments) {
  const Program program =
      GraphOf({{"x", kF32, {kDynamic, 4}}, {"r", kF32, {kDynamic, 4}}},
              "y = x + r")
          .Compile();
  Buffer x = RandomFloats({3, 4});
  Buffer y = RandomFloats({3, 4}, 2);
  const std::vector<float> before = ValuesOf(y);
  const auto view = [&x](int offset, const Shape& shape, DType dtype = kF32) {
    return Tensor(static_cast<char*>(x.data()) + offset, dtype, shape);
  };
  EXPECT_TRUE(Says(program.Run({x}, {y}), {"2 inputs (x, r)", "given 1"}));
  EXPECT_TRUE(Says(program.Run({x, x}, {}), {"1 output"}));
  EXPECT_TRUE(Says(program.Run({x, view(0, {2, 4})}, {y}),
                   {"input r", "must be 3 like axis 0 of x"}));
  EXPECT_TRUE(Says(program.Run({view(0, {12}), x}, {y}), {"[?, 4]"}));
  EXPECT_TRUE(Says(program.Run({view(0, {-1, 4}), x}, {y}), {"negative"}));
  EXPECT_TRUE(
      Says(program.Run({x, view(0, {3, 4}, DType::kI32)}, {y}), {"i32"}));
  EXPECT_TRUE(Says(program.Run({x, {nullptr, kF32, {3, 4}}}, {y}), {"null"}));
  EXPECT_TRUE(Says(program.Run({x, view(1, {3, 4})}, {y}), {"aligned"}));
  EXPECT_TRUE(Says(program.Run({x, x}, {view(0, {4, 3})}), {"must be [3, 4]"}));
  EXPECT_TRUE(Says(program.Run({x, x}, {view(4, {3, 4})}), {"in part"}));
  EXPECT_TRUE(Says(program.Run({x, x}, {y}, {}, y.data(), 4), {"workspace"}));
  EXPECT_EQ(ValuesOf(y), before);

  Buffer z = RandomFloats({2, kWidth});
  EXPECT_TRUE(Says(Layer("y = matmul(x, w)").Run({z}, {z}), {"overwrite"}));
  EXPECT_TRUE(
      Says(Layer("y = softmax(matmul(x, w))").Run({z}, {z}, {}, x.data(), 8),
           {"workspace has 8 bytes"}));
}

TEST(Run, ReusesItsWorkspaceAndNeitherAllocatesNorGenerates) {
  std::string text = "h0 = x\n";
  for (int i = 0; i < 8; ++i) {
    text += Concat("h", i + 1, " = softmax(matmul(h", i, ", w) + b)\n");
  }
  const Program program = Layer(text, "h8");
  const int64_t generated = Stats().kernels_generated;
  for (const int64_t rows : {0, 1, 30}) {
    const Buffer x = RandomFloats({rows, kWidth});
    Buffer y = RandomFloats(x.shape());
    std::vector<char> workspace(program.workspace_size({x}) + 1);
    EXPECT_LT(workspace.size(), 2 * x.size() * sizeof(float) + 512);
    Status status;
    EXPECT_EQ(CountAllocations([&] {
                status = program.Run({x}, {y}, {}, &workspace[1],
                                     workspace.size() - 1);
              }),
              0);
    EXPECT_EQ(status.message(), "");
  }
  EXPECT_EQ(Stats().kernels_generated, generated);
}

TEST(Run, AllocatesNothingToSplitAStage) {
  const Executor serial(3, [](int count, const Executor::Task& task) {
    while (count-- > 0) task(count);
  });
  const Buffer x = RandomFloats({301, 402});
  Buffer y = RandomFloats(x.shape());
  for (const char* text :
       {"y = causal_softmax(x)", "y = softmax(x, remain = 3)",
        "y = softmax(x) + softmax(-x)"}) {
    const Program program = GraphOf({{"x", kF32, x.shape()}}, text).Compile();
    std::vector<char> workspace(program.workspace_size({x}, serial));
    const auto run = [&] {
      EXPECT_TRUE(
          program.Run({x}, {y}, serial, workspace.data(), workspace.size())
              .ok());
    };
    run();  // looks up a called kernel's code
    EXPECT_EQ(CountAllocations(run), 0) << text;
  }
}

TEST(Run, GivesTheSameBitsOnAnyThreads) {
  int shared = 0;
  const Executor executor(3, [&shared](int count, const Executor::Task& task) {
    ++shared;
    std::vector<std::jthread> threads;
    while (count-- > 0) threads.emplace_back(task, count);
  });
  const std::pair<const char*, Shape> cases[] = {
      {"y = gelu(x) * tanh(x)", {30001}},
      {"y = softmax(tanh(x) + b)", {3, 131, 70}},
      {"y = gelu(layer_norm(x))", {4, 9000}},
      {"y = erf(matmul(x, x, transpose_b = true)) * 2", {2, 90, 70}}};
  for (const auto& [text, shape] : cases) {
    const Buffer x = RandomFloats(shape);
    const Buffer b = RandomFloats({131, 1});
    const Program program =
        GraphOf({{"x", kF32, shape}, {"b", kF32, b.shape()}}, text).Compile();
    std::vector<float> beside;
    std::jthread other([&] {
      beside = ValuesOf(Evaluate(program, {x, b})[0]);
    });
    shared = 0;
    const std::vector<float> y =
        ValuesOf(Evaluate(program, {x, b}, executor)[0]);
    other.join();
    EXPECT_EQ(y, beside) << text;
    EXPECT_EQ(shared, 1) << text;
  }
}

TEST(Program, FreesItsCode) {
  const int64_t before = Stats().code_bytes;
  for (int round = 0; round < (Quick() ? 3 : 200); ++round) {
    GraphOf({{"x", kF32, {9}}}, Concat("y = x + ", round)).Compile();
  }
  EXPECT_EQ(Stats().code_bytes, before);
}

}  // namespace
}  // namespace jitkern::test

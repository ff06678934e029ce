// Graphs: the time to compile one, and formulas beside the built-in kernels.
#include <benchmark/benchmark.h>
#include <unistd.h>

#include <fstream>
#include <string>

#include "jit/base/error.h"
#include "jitkern/graph.h"

namespace jitkern {
namespace {

Program Compile(const std::string& text, int64_t columns) {
  Graph graph;
  graph.Input("x", {kDynamic, columns});
  graph.Input("g", {columns});
  graph.Input("b", {columns});
  graph.Define(text);
  graph.Output("y");
  return graph.Compile();
}

// Twenty operators at a time, with two reductions if `reduces`.
std::string Chain(int64_t operators, bool reduces) {
  std::string text = "h0 = x\n";
  const char* mean = reduces ? "row_mean" : "neg";
  for (int64_t i = 0; i < operators / 20; ++i) {
    const std::string h = Concat("h", i);
    const std::string a = Concat("a", i);
    const std::string c = Concat("c", i);
    text += Concat(a, " = tanh(", h, " * g + b) * 0.5 + max(", h, ", 0.25)\n",
                   c, " = ", a, " - ", mean, "(abs(", a, ") + 1) * g\nh", i + 1,
                   " = ", c, " * rsqrt(abs(", mean, "(", c, " * ", c,
                   ")) + 1e-6) * g - b + 2\n");
  }
  return Concat(text, "y = h", operators / 20);
}

// From the text to code that can run, and freeing it again.
void CompileChain(benchmark::State& state) {
  const std::string text = Chain(state.range(0), state.range(1) != 0);
  for ([[maybe_unused]] auto _ : state) Compile(text, 384);
}
BENCHMARK(CompileChain)
    ->Name("Graph/Compile")
    ->ArgNames({"operators", "reductions"})
    ->ArgsProduct({{20, 100, 1000}, {0, 1}})
    ->Unit(benchmark::kMicrosecond);

double ResidentKiB() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * getpagesize() / 1024;
}

void CompileAndDrop(benchmark::State& state) {
  const auto compile = [](int64_t round) {
    Compile(Concat("y = x * g + ", round), 384);
  };
  int64_t round = 0;
  compile(round);
  const double before = ResidentKiB();
  for ([[maybe_unused]] auto _ : state) compile(++round);
  state.counters["grown_KiB"] = ResidentKiB() - before;
}
BENCHMARK(CompileAndDrop)
    ->Name("Graph/CompileAndDrop")
    ->Iterations(100000)
    ->Unit(benchmark::kMicrosecond);

// The arguments are rows, columns, and whether to run the formula.
void WrittenOut(benchmark::State& state, KernelType kernel, const char* text) {
  const auto random = [](const Shape& shape) {
    return BufferBuilder(DType::kF32, shape).Random(-2, 2).Build();
  };
  const Buffer x = random({state.range(0), state.range(1)});
  const Buffer g = random({state.range(1)});
  const Buffer b = random({state.range(1)});
  Buffer y = random(x.shape());
  const ConstTensor inputs[] = {x, g, b};
  const Program program = Compile(text, state.range(1));
  for ([[maybe_unused]] auto _ : state) {
    const Status status =
        state.range(2) != 0
            ? program.Run({inputs, 3}, {y})
            : Call(kernel, 1, {inputs, kernel == kSoftmax ? 1U : 3U}, {y});
    if (!status.ok()) return state.SkipWithError(status.message().c_str());
  }
}

void Shapes(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgNames({"rows", "n", "formula"})->Unit(benchmark::kMicrosecond);
  for (const int formula : {0, 1}) {
    benchmark->Args({128, 384, formula})->Args({32, 4096, formula});
  }
}
BENCHMARK_CAPTURE(WrittenOut, softmax, kSoftmax,
                  "e = exp(x - row_max(x)); y = e / row_sum(e)")
    ->Name("Graph/Softmax")
    ->Apply(Shapes);
BENCHMARK_CAPTURE(WrittenOut, layer_norm, kLayerNorm,
                  "d = x - row_mean(x);"
                  "y = d * rsqrt(row_mean(d * d) + 1e-5) * g + b")
    ->Name("Graph/LayerNorm")
    ->Apply(Shapes);

// [N, 2, 3] times [N, 1, 3], beside the same product without broadcasting.
void Broadcast(benchmark::State& state) {
  constexpr int64_t kBatches = 4096;
  const int64_t middle = state.range(0);
  Graph graph;
  graph.Output(graph.Op("mul", {graph.Input("a", {kDynamic, 2, 3}),
                                graph.Input("b", {kDynamic, middle, 3})}));
  const Program program = graph.Compile();
  const auto ones = [](const Shape& shape) {
    return BufferBuilder(DType::kF32, shape).Fill(1).Build();
  };
  const Buffer a = ones({kBatches, 2, 3});
  const Buffer b = ones({kBatches, middle, 3});
  Buffer y = ones(a.shape());
  for ([[maybe_unused]] auto _ : state) {
    const Status status = program.Run({a, b}, {y});
    if (!status.ok()) return state.SkipWithError(status.message().c_str());
  }
}
BENCHMARK(Broadcast)
    ->Name("Graph/Broadcast")
    ->ArgName("middle")
    ->DenseRange(1, 2)
    ->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace jitkern

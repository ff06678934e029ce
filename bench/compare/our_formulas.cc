#include <memory>

#include "bench/compare/ours.h"
#include "jitkern/graph.h"

namespace compare {
namespace {

// `inputs` has a letter for each of the problem's a, b and c that the text
// uses: M for a matrix, R for a row.
struct Formula {
  std::string inputs;
  std::string text;
};

Formula FormulaOf(Op op) {
  switch (op) {
    case Op::kBiasGelu:
      return {"MR", "y = gelu(a + b)"};
    case Op::kSwiGlu:
      return {"MM", "y = silu(a) * b"};
    case Op::kAddRmsNorm:
      return {"MMR", "h = a + b; y = h * rsqrt(row_mean(h * h) + 1e-5) * c"};
    case Op::kMaskedSoftmax:
      return {"MR", "y = softmax(a + b)"};
    case Op::kSoftmax:
      return {"M", "e = exp(a - row_max(a)); y = e / row_sum(e)"};
    case Op::kLayerNorm:
      return {
          "MRR",
          "d = a - row_mean(a); y = d * rsqrt(row_mean(d * d) + 1e-5) * b + c"};
    case Op::kCompile:  // 20 operators
      return {"MMR",
              "h = a + b; d = h - row_mean(h);"
              "u = d * rsqrt(row_mean(d * d) + 1e-5) * c;"
              "g = u * sigmoid(u * 1.702) + tanh(b) * c;"
              "e = exp(g - row_max(g)); y = e / row_sum(e)"};
    default:
      return {};
  }
}

jitkern::Program Compile(const Formula& formula, int64_t n) {
  jitkern::Graph graph;
  for (char name = 'a'; const char kind : formula.inputs) {
    graph.Input(
        std::string(1, name++),
        kind == 'M' ? jitkern::Shape{jitkern::kDynamic, n} : jitkern::Shape{n});
  }
  graph.Define(formula.text);
  graph.Output("y");
  return graph.Compile();
}

Runner Bind(const Formula& formula, const Problem& p) {
  constexpr auto kF32 = jitkern::DType::kF32;
  const jitkern::Shape matrix = {p.m, p.n};
  const float* const data[] = {p.a, p.b, p.c};
  std::vector<jitkern::ConstTensor> inputs;
  for (const char kind : formula.inputs) {
    inputs.emplace_back(data[inputs.size()], kF32,
                        kind == 'M' ? matrix : jitkern::Shape{p.n});
  }
  const std::vector<jitkern::Tensor> outputs = {{p.out, kF32, matrix}};
  const auto program =
      std::make_shared<jitkern::Program>(Compile(formula, p.n));
  return Repeat([=] {
    const jitkern::Status status = program->Run(inputs, outputs);
    if (!status.ok()) throw jitkern::Error(status.message());
  });
}

}  // namespace

std::vector<Contender> FormulaContenders(const Problem& p, Match match) {
  const Formula formula = FormulaOf(p.op);
  if (match == Match::kBudget) {
    return {{Role::kOurs, "jitkern", "Graph",
             Repeat([formula] { Compile(formula, 384); })},
            {Role::kRival, "budget", "", nullptr, 0, 200e-6}};
  }
  std::vector<Contender> all = {
      {Role::kOurs, "jitkern", "Graph", Bind(formula, p)}};
  if (match == Match::kFormula)
    all.push_back(
        {Role::kRival, "jitkern kernel", "", KernelContenders(p).front().run});
  return all;
}

}  // namespace compare

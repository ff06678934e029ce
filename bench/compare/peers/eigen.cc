// Eigen's array expressions, over maps of the shared buffers.
#include <Eigen/Core>
#include <cmath>
#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

#include "bench/compare/peer.h"

namespace compare {
namespace {

using Array = Eigen::Map<Eigen::ArrayXf>;

Array Row(float* matrix, int64_t row, int n) { return {matrix + row * n, n}; }

void Add(float* a, float* b, float* out, int n) {
  Array(out, n) = Array(a, n) + Array(b, n);
}
void AddRelu(float* a, float* b, float* out, int n) {
  Array(out, n) = (Array(a, n) + Array(b, n)).max(0.0F);
}
void Scale(float factor, float* a, float* out, int n) {
  Array(out, n) = factor * Array(a, n);
}
void Sum(float* a, float* out, int n) { *out = Array(a, n).sum(); }
void Max(float* a, float* out, int n) { *out = Array(a, n).maxCoeff(); }
void Exp(float* a, float* out, int n) { Array(out, n) = Array(a, n).exp(); }
void Tanh(float* a, float* out, int n) { Array(out, n) = Array(a, n).tanh(); }

// Two ways to a sigmoid: which is faster depends on the CPU.
struct Logistic {
  static constexpr const char* kName = "logistic";
  static auto Of(const Array& x) { return x.logistic(); }
};
struct FromExp {
  static constexpr const char* kName = "1/(1+exp)";
  static auto Of(const Array& x) { return (1.0F + (-x).exp()).inverse(); }
};

template <class S>
void Sigmoid(float* a, float* out, int n) {
  Array(out, n) = S::Of(Array(a, n));
}

template <class S>
void Lstm(float* gates, float* previous, float* out, int n) {
  Array cell(out, n);
  cell = Row(gates, 0, n).tanh() * S::Of(Row(gates, 1, n)) +
         Array(previous, n) * S::Of(Row(gates, 2, n));
  Row(out, 1, n) = cell.tanh() * S::Of(Row(gates, 3, n));
}

template <class S>
void Gru(float* gates, float* previous, float* out, int n) {
  const Array state(previous, n);
  Array(out, n) =
      state + S::Of(Row(gates, 0, n)) * (Row(gates, 2, n).tanh() - state);
}

template <class S>
void SwiGlu(float* a, float* b, float* out, int n) {
  Array(out, n) = Array(a, n) * S::Of(Array(a, n)) * Array(b, n);
}

void SoftmaxOfRow(const Array& x, Array y) {
  y = (x - x.maxCoeff()).exp();
  y *= 1 / y.sum();
}

void Softmax(float* a, float* out, int m, int n) {
  for (int i = 0; i < m; ++i) SoftmaxOfRow(Row(a, i, n), Row(out, i, n));
}

// One exp over the whole matrix, which spares short rows their scalar ends.
void FlatSoftmax(float* a, float* out, int m, int n) {
  for (int i = 0; i < m; ++i) {
    Row(out, i, n) = Row(a, i, n) - Row(a, i, n).maxCoeff();
  }
  Exp(out, out, m * n);
  for (int i = 0; i < m; ++i) Row(out, i, n) *= 1 / Row(out, i, n).sum();
}

void MaskedSoftmax(float* a, float* mask, float* out, int m, int n) {
  for (int i = 0; i < m; ++i) {
    Array y = Row(out, i, n);
    y = Row(a, i, n) + Array(mask, n);
    SoftmaxOfRow(y, y);
  }
}

void LayerNorm(float* a, float* scale, float* bias, float* out, int m, int n) {
  for (int i = 0; i < m; ++i) {
    const Array x = Row(a, i, n);
    const float mean = x.mean();
    const float factor = 1 / std::sqrt((x - mean).square().mean() + kEpsilon);
    Row(out, i, n) = (x - mean) * factor * Array(scale, n) + Array(bias, n);
  }
}

void AddRmsNorm(float* a, float* b, float* scale, float* out, int m, int n) {
  for (int i = 0; i < m; ++i) {
    Array y = Row(out, i, n);
    y = Row(a, i, n) + Row(b, i, n);
    y *= 1 / std::sqrt(y.square().mean() + kEpsilon) * Array(scale, n);
  }
}

void BiasGelu(float* a, float* bias, float* out, int m, int n) {
  constexpr float kRootHalf = std::numbers::sqrt2_v<float> / 2;
  for (int i = 0; i < m; ++i) {
    const auto x = Row(a, i, n) + Array(bias, n);
    Row(out, i, n) = 0.5F * x * (1.0F + (x * kRootHalf).erf());
  }
}

template <class S>
Runner SolveWithSigmoid(const Problem& p) {
  switch (p.op) {
    case Op::kSigmoid:
      return RepeatCall(Sigmoid<S>, p.a, p.out, p.n);
    case Op::kLstm:
      return RepeatCall(Lstm<S>, p.a, p.b, p.out, p.n);
    case Op::kGru:
      return RepeatCall(Gru<S>, p.a, p.b, p.out, p.n);
    case Op::kSwiGlu:
      return RepeatCall(SwiGlu<S>, p.a, p.b, p.out, p.m * p.n);
    default:
      return nullptr;
  }
}

Runner Solve(const Problem& p) {
  switch (p.op) {
    case Op::kAdd:
      return RepeatCall(Add, p.a, p.b, p.out, p.n);
    case Op::kAddRelu:
      return RepeatCall(AddRelu, p.a, p.b, p.out, p.n);
    case Op::kScale:
      return RepeatCall(Scale, kFactor, p.a, p.out, p.n);
    case Op::kSum:
      return RepeatCall(Sum, p.a, p.out, p.n);
    case Op::kMax:
      return RepeatCall(Max, p.a, p.out, p.n);
    case Op::kExp:
      return RepeatCall(Exp, p.a, p.out, p.n);
    case Op::kTanh:
      return RepeatCall(Tanh, p.a, p.out, p.n);
    case Op::kSoftmax:
      return RepeatCall(Softmax, p.a, p.out, p.m, p.n);
    case Op::kLayerNorm:
      return RepeatCall(LayerNorm, p.a, p.b, p.c, p.out, p.m, p.n);
    case Op::kBiasGelu:
      return RepeatCall(BiasGelu, p.a, p.b, p.out, p.m, p.n);
    case Op::kAddRmsNorm:
      return RepeatCall(AddRmsNorm, p.a, p.b, p.c, p.out, p.m, p.n);
    case Op::kMaskedSoftmax:
      return RepeatCall(MaskedSoftmax, p.a, p.b, p.out, p.m, p.n);
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace compare

void Enter(const compare::Problem& p, compare::Entries& entries) {
  using namespace compare;
  if (auto run = Solve(p)) entries.push_back({"", run});
  if (auto run = SolveWithSigmoid<Logistic>(p)) {
    entries.push_back({Logistic::kName, run});
    entries.push_back({FromExp::kName, SolveWithSigmoid<FromExp>(p)});
  }
  if (p.op == Op::kSoftmax) {
    entries.push_back(
        {"flat exp", RepeatCall(FlatSoftmax, p.a, p.out, p.m, p.n)});
  }
}

void GetVersion(std::string& version) {
  version = std::to_string(EIGEN_WORLD_VERSION) + "." +
            std::to_string(EIGEN_MAJOR_VERSION) + "." +
            std::to_string(EIGEN_MINOR_VERSION);
}

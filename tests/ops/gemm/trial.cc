#include "tests/ops/gemm/trial.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

#include "jit/base/error.h"
#include "ops/gemm/checks.h"
#include "ops/gemm/engine.h"
#include "ops/gemm/pack.h"
#include "refer/scalar.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

// Weights are multiples of this up to 127, which every format holds exactly.
constexpr float kWeightStep = 1.0F / 128;

double Activate(KernelType activation, double x) {
  if (activation == kVGelu) return refer::Gelu(x);
  return activation == kVSquare ? x * x : refer::Activate(activation, x);
}

}  // namespace

int DrawExtent(std::mt19937& random, int most) {
  const int limits[] = {4, 8, 20, 40, 40, Quick() ? std::min(most, 140) : most};
  const int limit = limits[random() % std::size(limits)];
  return random() % 40 == 0 ? 0 : static_cast<int>(random() % limit) + 1;
}

GemmCase DrawCase(std::mt19937& random) {
  const auto one_in = [&](int n) { return random() % n == 0; };
  const auto pick = [&]<class T>(std::initializer_list<T> choices) {
    return choices.begin()[random() % choices.size()];
  };
  GemmCase c;
  c.m = DrawExtent(random, 210);
  c.n = DrawExtent(random, 300);
  c.k = DrawExtent(random, 600);
  c.batch = one_in(5) ? 3 : 1;
  c.padding = pick({0, 0, 1, 13});
  c.packed = one_in(2);
  c.caches = one_in(2) ? kTinyCaches : Caches{};
  c.guard = one_in(4) ? Guard::kBefore : Guard::kAfter;
  GemmDesc& desc = c.desc;
  desc.n = one_in(2) ? c.n : kDynamic;
  desc.k = one_in(2) ? c.k : kDynamic;
  desc.transpose_a = one_in(4);
  desc.transpose_b = one_in(2);
  desc.weights = pick({DType::kF32, DType::kF16, DType::kBF16, DType::kI8});
  desc.alpha = pick({1.0F, -0.3F});
  desc.beta = pick({0.0F, 0.0F, 0.0F, 1.0F, 0.7F});
  desc.bias = one_in(2);
  if (one_in(2)) {
    desc.activation = pick({kVRelu, kVGelu, kVSigmoid, kVTanh, kVSquare});
  }
  desc.residual = one_in(3);
  c.residual_is_c = desc.residual && one_in(2);
  desc.reproducible = one_in(4);
  return c;
}

std::string Describe(const GemmCase& c) {
  const GemmDesc& d = c.desc;
  return Concat(c.batch, " of ", c.m, "x", c.n, "x", c.k, ", padding ",
                c.padding, ", L1 ", c.caches.l1, ", ",
                c.packed ? to_string(d.weights) : "not packed", ", alpha ",
                d.alpha, ", beta ", d.beta, ", ", to_string(d.activation),
                d.transpose_a ? ", transpose_a" : "",
                d.transpose_b ? ", transpose_b" : "", d.bias ? ", bias" : "",
                d.residual ? ", residual" : "", c.residual_is_c ? " in C" : "",
                d.reproducible ? ", reproducible" : "");
}

Matrices::Matrices(const GemmCase& c, int64_t rows, int64_t columns,
                   bool transposed)
    : batch_(c.batch),
      rows_(rows),
      columns_(columns),
      transposed_(transposed),
      ld_((transposed ? rows : columns) + c.padding),
      stride_((transposed ? columns : rows) * ld_),
      memory_(rows * columns == 0 ? 0 : batch_ * stride_ - c.padding, c.guard) {
}

float& Matrices::at(int64_t batch, int64_t row, int64_t column) const {
  return memory_[batch * stride_ +
                 (transposed_ ? column * ld_ + row : row * ld_ + column)];
}

std::vector<uint32_t> Matrices::Bits() const {
  std::vector<uint32_t> bits(memory_.size());
  std::ranges::transform(memory_, bits.begin(),
                         [](float x) { return std::bit_cast<uint32_t>(x); });
  return bits;
}

GemmTrial::GemmTrial(const GemmCase& c)
    : case_(c),
      a_(c, c.m, c.k, c.desc.transpose_a),
      b_(c, c.k, c.n, c.desc.transpose_b),
      old_c_(c, c.m, c.n),
      residual_(c, c.m, c.n),
      c_(c, c.m, c.n),
      bias_(c.n, c.guard) {
  std::minstd_rand random(c.m + c.n + c.k + 1);
  const auto real = [&] { return static_cast<float>(random()) / 0x1p30F - 1; };
  a_.Fill(real);
  b_.Fill(
      [&] { return (static_cast<float>(random() % 255) - 127) * kWeightStep; });
  // The largest weight of a column fixes its int8 scale.
  for (int64_t column = 0; c.k > 0 && column < c.n; ++column) {
    b_.at(0, column % c.k, column) = 127 * kWeightStep;
    for (int64_t i = 0; i < c.k; ++i) b_.at(0, i, column) /= 1 << column % 3;
  }
  if (c.desc.beta != 0 || c.residual_is_c) old_c_.Fill(real);
  residual_.Fill(real);
  std::ranges::generate(bias_, real);
}

std::vector<uint32_t> GemmTrial::Run(const Executor& executor) {
  const GemmDesc& desc = case_.desc;
  const internal::GemmEngine engine(desc, case_.caches);
  GemmArgs args = {.m = case_.m,
                   .n = case_.n,
                   .k = case_.k,
                   .a = a_.data(),
                   .lda = a_.ld(),
                   .c = c_.data(),
                   .ldc = c_.ld(),
                   .batch = case_.batch,
                   .stride_a = a_.stride(),
                   .stride_c = c_.stride()};
  PackedWeights packed;
  if (case_.packed) {
    const GemmDesc fixed = {case_.n, case_.k, desc.transpose_b};
    packed = PackMatrix(internal::CheckedSource(fixed, b_.data(), b_.ld()),
                        engine.layout(), executor)
                 .Share();
    args.packed = &packed;
  } else {
    args.b = b_.data();
    args.ldb = b_.ld();
    args.stride_b = b_.stride();
  }
  if (desc.bias) args.bias = bias_.data();
  if (desc.residual) {
    args.residual = case_.residual_is_c ? c_.data() : residual_.data();
    args.ldr = residual_.ld();
    args.stride_r = residual_.stride();
  }
  std::copy_n(old_c_.data(), old_c_.Bits().size(), c_.data());
  engine.Run({args}, executor);
  return c_.Bits();
}

float GemmTrial::Weight(int64_t batch, int64_t row, int64_t column) const {
  return b_.at(case_.packed ? 0 : batch, row, column);
}

float GemmTrial::Residual(int64_t batch, int64_t row, int64_t column) const {
  if (!case_.desc.residual) return 0;
  return (case_.residual_is_c ? old_c_ : residual_).at(batch, row, column);
}

// `check` takes a place in C, and gives its right value and a tolerance.
template <class Check>
testing::AssertionResult GemmTrial::CheckEach(Check check) const {
  for (int64_t batch = 0; batch < case_.batch; ++batch) {
    for (int64_t i = 0; i < case_.m; ++i) {
      for (int64_t j = 0; j < case_.n; ++j) {
        const auto [right, tolerance] = check(batch, i, j);
        if (std::abs(c_.at(batch, i, j) - right) <= tolerance) continue;
        return testing::AssertionFailure()
               << Describe(case_) << ": C[" << batch << "][" << i << "][" << j
               << "] is " << c_.at(batch, i, j) << ", not " << right;
      }
    }
  }
  const std::vector<uint32_t> bits = c_.Bits();
  if (std::ssize(bits) - std::ranges::count(bits, ~0U) !=
      case_.batch * case_.m * case_.n) {
    return testing::AssertionFailure() << Describe(case_) << ": wrote in a gap";
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult GemmTrial::IsAccurate() const {
  const GemmDesc& desc = case_.desc;
  return CheckEach([&](int64_t batch, int64_t i, int64_t j) {
    double sum = 0;
    double size = 0;
    const auto add = [&](double term) {
      sum += term;
      size += std::abs(term);
    };
    for (int64_t l = 0; l < case_.k; ++l) {
      add(double{desc.alpha} * a_.at(batch, i, l) * Weight(batch, l, j));
    }
    if (desc.beta != 0) add(double{desc.beta} * old_c_.at(batch, i, j));
    if (desc.bias) add(bias_[j]);
    const double error = static_cast<double>(case_.k + 4) * FLT_EPSILON * size;
    const double slope =
        desc.activation == kVSquare ? 2 * std::abs(sum) + error : 1.2;
    const double y = Activate(desc.activation, sum);
    return std::pair(y + Residual(batch, i, j),
                     slope * error + 5 * FLT_EPSILON * (std::abs(y) + 1));
  });
}

testing::AssertionResult GemmTrial::IsTheFmaChain() const {
  const GemmDesc& desc = case_.desc;
  return CheckEach([&](int64_t batch, int64_t i, int64_t j) {
    float sum = 0;
    for (int64_t l = 0; l < case_.k; ++l) {
      sum = std::fma(a_.at(batch, i, l), Weight(batch, l, j), sum);
    }
    // An FMA with a neutral operand is an operation that cannot be contracted.
    sum = std::fma(sum, desc.alpha, 0.0F);
    if (desc.bias) sum += bias_[j];
    if (desc.beta != 0)
      sum += std::fma(desc.beta, old_c_.at(batch, i, j), 0.0F);
    return std::pair(
        refer::Activate(desc.activation, sum) + Residual(batch, i, j), 0.0F);
  });
}

}  // namespace jitkern::test

#include "tests/support/oracle.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace jitkern::test {
namespace {

template <class T>
constexpr Format kFormat = {
    internal::PrecisionOf(T()), std::numeric_limits<T>::epsilon(),
    std::numeric_limits<T>::denorm_min(), std::numeric_limits<T>::max()};

// `formula` is a generic lambda, compiled for both wide types.
constexpr UnaryFunction Define(KernelType kernel, double ulps, auto formula,
                               bool absolute_below_zero = false) {
  return {kernel, formula, formula, ulps, absolute_below_zero};
}

constexpr auto kGelu = [](auto x) {
  using W = decltype(x);
  return x < -100 ? W{0} : x * std::erfc(-x * std::sqrt(W{0.5})) / 2;
};

constexpr auto kSilu = [](auto x) {
  return x < -1000 ? 0 : x / (1 + std::exp(-x));
};

constexpr auto kGeluTanh = [](auto x) {
  using W = decltype(x);
  const W u = std::sqrt(2 / std::acos(W{-1})) * x * (1 + W(0.044715L) * x * x);
  return x < -100 ? 0 : x * (1 + std::tanh(u)) / 2;
};

constexpr UnaryFunction kFunctions[] = {
    Define(kVIdentity, 0, [](auto x) { return x; }),
    Define(kVCopy, 0, [](auto x) { return x; }),
    Define(kVRelu, 0, [](auto x) { return x < 0 ? 0 : x; }),
    Define(kVExp, 1.5, [](auto x) { return std::exp(x); }),
    Define(kVSigmoid, 3, [](auto x) { return 1 / (1 + std::exp(-x)); }),
    Define(kVTanh, 3, [](auto x) { return std::tanh(x); }),
    Define(kVGelu, 4, kGelu, /*absolute_below_zero=*/true),
    Define(kVGeluTanh, 4, kGeluTanh, /*absolute_below_zero=*/true),
    Define(kVSilu, 4, kSilu, /*absolute_below_zero=*/true),
};

}  // namespace

const Format& Format::Of(Precision precision) {
  return precision == Precision::kFloat ? kFormat<float> : kFormat<double>;
}

Real Format::Round(Real x) const {
  if (precision == Precision::kFloat) return static_cast<float>(x);
  return static_cast<double>(x);
}

Real Format::Ulp(Real x) const {
  const Real magnitude = std::min(std::abs(x), largest);
  if (!(magnitude * epsilon > smallest)) return smallest;
  return std::ldexp(epsilon, std::ilogb(magnitude));
}

bool Expected::Admits(Real result, const Format& format) const {
  if (error == kInf) return true;
  if (std::isnan(value)) return std::isnan(result);
  if (std::isinf(result)) {
    return format.Round(value + std::copysign(error, result)) == result;
  }
  return std::abs(result - value) <= error;
}

Expected Rounded(Real exact, const Format& format) {
  constexpr Real kOraclesOwnRounding = 0x1p-11;
  return {exact, format.Ulp(exact) * (0.5 + kOraclesOwnRounding)};
}

Real UnaryFunction::Unit(Real x, Real y, const Format& format) const {
  return absolute_below_zero && x < 0 ? format.epsilon : format.Ulp(y);
}

Expected UnaryFunction::At(Real x, const Format& format) const {
  const Real y = exact(x);
  return {y, std::isfinite(x) ? ulps * Unit(x, y, format) : 0};
}

const UnaryFunction& FunctionOf(KernelType kernel) {
  for (const UnaryFunction& function : kFunctions) {
    if (function.kernel == kernel) return function;
  }
  throw std::logic_error("kFunctions lacks a kernel");
}

std::vector<KernelType> ApproximatedKernels() {
  std::vector<KernelType> kernels;
  for (const UnaryFunction& function : kFunctions) {
    if (function.ulps > 0) kernels.push_back(function.kernel);
  }
  return kernels;
}

void Sum::Add(Real term) {
  total_ += term;
  if (std::isfinite(term)) magnitude_ += std::abs(term);
  ++count_;
}

Expected Sum::Times(Real factor, const Format& format) const {
  if (count_ == 0) return {};
  if (std::isnan(total_)) return {kNan};
  const Real error = count_ * (format.epsilon * magnitude_ + format.smallest);
  if (magnitude_ + error > format.largest) return Expected::Anything();
  return {total_ * factor, error * factor + format.smallest};
}

Expected Formula::Step(Expected a, Expected b, Real value, Real error) const {
  if (std::isnan(a.value) || std::isnan(b.value)) return {kNan};
  error += format_.epsilon * (std::abs(value) + error) + format_.smallest;
  const bool finite = std::abs(value) + error < format_.largest;
  return finite ? Expected{value, error} : Expected::Anything();
}

Expected Formula::Add(Expected a, Expected b) const {
  return Step(a, b, a.value + b.value, a.error + b.error);
}

Expected Formula::Sub(Expected a, Expected b) const {
  return Add(a, {-b.value, b.error});
}

Expected Formula::Mul(Expected a, Expected b) const {
  return Step(
      a, b, a.value * b.value,
      a.error * (std::abs(b.value) + b.error) + b.error * std::abs(a.value));
}

Expected Formula::Div(Expected a, Expected b) const {
  const Real least = std::abs(b.value) - b.error;
  const Real quotient = a.value / b.value;
  return Step(
      a, b, quotient,
      least > 0 ? (a.error + std::abs(quotient) * b.error) / least : kInf);
}

Expected Formula::Sqrt(Expected x) const {
  if (x.error == kInf) return x;
  const Real root = std::sqrt(x.value);
  return Step(x, x, root, std::min(std::sqrt(x.error), x.error / root));
}

Expected Formula::Activate(KernelType activation, Expected x) const {
  if (x.error == kInf) return x;
  Expected y = FunctionOf(activation).At(x.value, format_);
  y.error += activation == kVSigmoid ? x.error / 4 : x.error;  // steepest slope
  return y;
}

}  // namespace jitkern::test

// The largest errors of the functions that only graphs have.
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdio>
#include <limits>
#include <numbers>
#include <random>
#include <vector>

#include "tests/graph/support.h"
#include "tests/support/flags.h"
#include "tests/support/oracle.h"

namespace jitkern::test {
namespace {

// By a series, since an emulator's x87 logarithm may be less exact than a
// double.
Real Logarithm(Real x) {
  if (!std::isfinite(x) || x <= 0) return std::log(x);
  int exponent = 0;
  std::frexp(x * std::numbers::sqrt2_v<Real> / 2, &exponent);
  const Real mantissa = std::ldexp(x, -exponent);
  const Real s = (mantissa - 1) / (mantissa + 1);
  Real sum = 0;
  for (int power = 31; power > 0; power -= 2) sum = sum * s * s + 2.0L / power;
  return exponent * std::numbers::ln2_v<Real> + s * sum;
}

// Special values, then in turn any bits, the range where formulas join, and
// the neighbours of a sine's or a cosine's zeros.
template <class T, class Bits>
std::vector<T> Arguments() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> x;
  for (const T value :
       {T{0}, T{1}, Limits::denorm_min(), Limits::min(), Limits::max(),
        Limits::infinity(), Limits::quiet_NaN()}) {
    x.insert(x.end(), {value, -value});
  }
  // Of each type, the number that is nearest to a multiple of pi / 2.
  const T hardest =
      sizeof(T) == sizeof(float) ? 0x1.f37c8ap95 : 0x1.6ac5b262ca1ffp849;
  x.insert(x.end(), {hardest, 2 * hardest});
  std::mt19937_64 random(Seed());
  for (int64_t i = CaseCount(Quick() ? 1000 : 50000); i > 0; --i) {
    x.push_back(std::bit_cast<T>(static_cast<Bits>(random())));
    x.push_back(std::uniform_real_distribution<T>(0, i % 2 ? 2 : 7)(random));
    x.push_back(static_cast<T>(static_cast<Real>(random() >> i % 64) *
                               std::numbers::pi_v<Real> / 2));
  }
  return x;
}

template <class T>
void Check(const std::vector<T>& x, DType dtype, Precision precision) {
  const struct {
    const char* text;
    Real (*exact)(Real);
    double ulps = 1.5;
  } functions[] = {{"y = log(x)", Logarithm},
                   {"y = erf(x)", [](Real a) { return std::erf(a); }},
                   {"y = rsqrt(x)", [](Real a) { return 1 / std::sqrt(a); }},
                   {"y = sin(x)", [](Real a) { return std::sin(a); }, 2},
                   {"y = cos(x)", [](Real a) { return std::cos(a); }, 2}};
  const Format& format = Format::Of(precision);
  for (const auto& [text, exact, ulps] : functions) {
    const std::vector<Buffer> outputs =
        Evaluate(GraphOf({{"x", dtype, {kDynamic}}}, text).Compile(),
                 {{x.data(), dtype, {std::ssize(x)}}});
    Real worst = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      const Real wanted = exact(x[i]);
      const Real y = outputs[0].data<T>()[i];
      if (std::isfinite(wanted) && wanted != 0) {
        ASSERT_TRUE(std::isfinite(y)) << text << " at " << x[i];
        worst = std::max(worst, std::abs(y - wanted) / format.Ulp(wanted));
      } else {
        ASSERT_TRUE(std::isnan(wanted)
                        ? std::isnan(y)
                        : y == wanted &&
                              std::signbit(y) == std::signbit(wanted))
            << text << " at " << x[i] << " is " << y;
      }
    }
    std::printf("%s, %s: %.2Lf ULP\n", text, to_string(dtype), worst);
    EXPECT_LE(worst, ulps) << text;
  }
}

TEST(Accuracy, OfFloats) {
  Check(Arguments<float, uint32_t>(), DType::kF32, Precision::kFloat);
}

TEST(Accuracy, OfDoubles) {
  Check(Arguments<double, uint64_t>(), DType::kF64, Precision::kDouble);
}

}  // namespace
}  // namespace jitkern::test

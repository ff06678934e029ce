// Arithmetic in long double that carries, beside each value, how far from it an
// implementation in float or double may land.
#ifndef JITKERN_TESTS_SUPPORT_ORACLE_H_
#define JITKERN_TESTS_SUPPORT_ORACLE_H_

#include <cstdint>
#include <limits>
#include <vector>

#include "jit/base/kernel_list.h"

namespace jitkern::test {

using Real = long double;
inline constexpr Real kInf = std::numeric_limits<Real>::infinity();
inline constexpr Real kNan = std::numeric_limits<Real>::quiet_NaN();

// float or double.
struct Format {
  static const Format& Of(Precision precision);

  Real Round(Real x) const;
  Real Ulp(Real x) const;

  Precision precision;
  Real epsilon;
  Real smallest;  // subnormal
  Real largest;
};

struct Expected {
  // Any result is right, as when an intermediate value overflows.
  static Expected Anything() { return {0, kInf}; }

  bool Admits(Real result, const Format& format) const;

  Real value = 0;  // NaN demands NaN
  Real error = 0;
};

// One operation, rounded once.
Expected Rounded(Real exact, const Format& format);

// A function of one variable, and its promised accuracy.
struct UnaryFunction {
  // The distance that `ulps` counts in, at argument x and exact result y.
  Real Unit(Real x, Real y, const Format& format) const;
  Expected At(Real x, const Format& format) const;

  KernelType kernel;
  Real (*exact)(Real);
  double (*exact_for_float)(double);  // much faster, for the exhaustive sweep
  double ulps;
  bool absolute_below_zero = false;  // there the unit is epsilon
};

const UnaryFunction& FunctionOf(KernelType kernel);
// The kernels whose function is allowed an error.
std::vector<KernelType> ApproximatedKernels();

// A sum of n terms in any order: within n * epsilon * (the sum of magnitudes).
class Sum {
 public:
  void Add(Real term);
  Expected Times(Real factor, const Format& format) const;

 private:
  Real total_ = 0;
  Real magnitude_ = 0;  // of the finite terms
  int64_t count_ = 0;
};

// Error bounds for a longer formula. Each step may be off by epsilon, twice a
// rounding, which leaves room for an equivalent order of steps.
class Formula {
 public:
  explicit Formula(const Format& format) : format_(format) {}

  Expected Add(Expected a, Expected b) const;
  Expected Sub(Expected a, Expected b) const;
  Expected Mul(Expected a, Expected b) const;
  Expected Div(Expected a, Expected b) const;
  Expected Sqrt(Expected x) const;
  Expected Activate(KernelType activation, Expected x) const;

 private:
  Expected Step(Expected a, Expected b, Real value, Real error) const;

  const Format& format_;
};

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_SUPPORT_ORACLE_H_

// The largest error of each transcendental kernel, in ULP: over a sample, and
// on request over every float.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <limits>
#include <string>
#include <type_traits>
#include <vector>

#include "jit/base/error.h"
#include "tests/kernels/case.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

constexpr int kBlock = 4096;

// Feeds blocks of arguments to every implementation, computing the oracle once.
template <class T>
class Sweep {
 public:
  explicit Sweep(KernelType kernel) : function_(FunctionOf(kernel)) {
    const Precision precision = internal::PrecisionOf(T());
    const Function best = internal::Best(kernel, precision, kBlock);
    for (const auto& [name, function] :
         internal::Candidates(kernel, precision, best)) {
      subjects_.push_back({name, function});
    }
  }

  void Measure(const std::vector<T>& x) {
    for (int i = 0; i < kBlock; ++i) {
      if constexpr (std::is_same_v<T, float>) {
        exact_[i] = function_.exact_for_float(x[i]);
      } else {
        exact_[i] = function_.exact(x[i]);
      }
    }
    Worst ulps;
    Worst absolute;
    for (Subject& subject : subjects_) {
      y_.swap(previous_);
      reinterpret_cast<void (*)(const T*, T*, int)>(subject.function)(
          x.data(), y_.data(), kBlock);
      if (&subject == &subjects_.front() ||
          std::memcmp(y_.data(), previous_.data(), kBlock * sizeof(T)) != 0) {
        ulps = absolute = {};
        for (int i = 0; i < kBlock; ++i) {
          const bool below = function_.absolute_below_zero && x[i] < 0;
          (below ? absolute : ulps)
              .Take({Error(y_[i], exact_[i], below), x[i]});
        }
      }
      subject.ulps.Take(ulps);
      subject.absolute.Take(absolute);
    }
  }

  void Report() const {
    for (const Subject& subject : subjects_) {
      Report(subject.name.c_str(), subject.ulps, "ULP");
      if (function_.absolute_below_zero) {
        Report(subject.name.c_str(), subject.absolute, "epsilon, below zero,");
      }
    }
  }

 private:
  using Limits = std::numeric_limits<T>;
  using Wide = std::conditional_t<std::is_same_v<T, float>, double, Real>;
  using Bits = std::conditional_t<std::is_same_v<T, float>, uint32_t, uint64_t>;

  struct Worst {
    void Take(Worst other) {
      if (other.error > error) *this = other;
    }

    double error = 0;
    T argument = 0;
  };
  struct Subject {
    std::string name;
    Function function;
    Worst ulps = {};
    Worst absolute = {};
  };

  // Infinity stands for the power of two after the largest finite number.
  static double Error(T result, Wide exact, bool absolute) {
    if (std::isnan(result) || std::isnan(exact)) {
      return std::isnan(result) == std::isnan(exact) ? 0 : Limits::infinity();
    }
    constexpr Wide kLimit = Wide{Limits::max()} / (1 - Limits::epsilon() / 2);
    const Wide distance = std::abs(std::clamp<Wide>(result, -kLimit, kLimit) -
                                   std::clamp(exact, -kLimit, kLimit));
    if (absolute) return distance / Limits::epsilon();
    const Wide magnitude =
        std::clamp<Wide>(std::abs(exact), Limits::min(), Limits::max());
    Wide binade = std::bit_cast<T>(std::bit_cast<Bits>(T(magnitude)) &
                                   std::bit_cast<Bits>(Limits::infinity()));
    if (binade > magnitude) binade /= 2;
    return distance / (binade * Limits::epsilon());
  }

  void Report(const char* name, Worst worst, const char* unit) const {
    std::printf("%-8s f%zu %-6s %-9s %.3f %s at %a\n",
                KernelName(function_.kernel), 8 * sizeof(T),
                to_string(ActiveIsa()), name, worst.error, unit,
                worst.argument);
    EXPECT_LE(worst.error, function_.ulps) << name << " at " << worst.argument;
  }

  const UnaryFunction& function_;
  std::vector<Subject> subjects_;
  std::vector<Wide> exact_ = std::vector<Wide>(kBlock);
  std::vector<T> y_ = std::vector<T>(kBlock);
  std::vector<T> previous_ = y_;  // implementations often agree to the bit
};

// Any bit pattern; then ranges that end where results overflow, turn subnormal
// or saturate.
template <class T>
void SweepSample(KernelType kernel) {
  const double underflow = std::log(std::numeric_limits<T>::denorm_min());
  const double subnormal = std::log(std::numeric_limits<T>::min());
  const double overflow = std::log(std::numeric_limits<T>::max());
  const std::pair<double, double> ranges[] = {{underflow - 2, subnormal + 1},
                                              {overflow - 1, overflow + 0.1},
                                              {underflow, overflow},
                                              {-40, 40},
                                              {-6, 6},
                                              {-1, 1},
                                              {-0.1, 0.1}};
  const Format& format = Format::Of(internal::PrecisionOf(T()));
  Sweep<T> sweep(kernel);
  Random random(Seed());
  std::vector<T> x(kBlock);
  for (int64_t round = CaseCount(Quick() ? 1 : 16); round > 0; --round) {
    std::ranges::copy(random.Draw(kBlock, Values::kAnyScale, format),
                      x.begin());
    sweep.Measure(x);
    for (const auto& [low, high] : ranges) {
      for (T& value : x) value = random.Between(low, high);
      sweep.Measure(x);
    }
  }
  sweep.Report();
}

class Accuracy : public testing::TestWithParam<KernelType> {};

TEST_P(Accuracy, SampledFloats) { SweepSample<float>(GetParam()); }

TEST_P(Accuracy, SampledDoubles) { SweepSample<double>(GetParam()); }

// Minutes long: ./dev sweep
TEST_P(Accuracy, DISABLED_EveryFloat) {
  Sweep<float> sweep(GetParam());
  std::vector<float> x(kBlock);
  uint32_t bits = 0;
  do {
    for (float& value : x) value = std::bit_cast<float>(bits++);
    sweep.Measure(x);
  } while (bits != 0);
  sweep.Report();
}

INSTANTIATE_TEST_SUITE_P(, Accuracy, testing::ValuesIn(ApproximatedKernels()),
                         [](const auto& info) {
                           return std::string(KernelName(info.param));
                         });

}  // namespace
}  // namespace jitkern::test

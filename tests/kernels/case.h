// One test of one kernel, as plain data that a line of text reproduces.
#ifndef JITKERN_TESTS_KERNELS_CASE_H_
#define JITKERN_TESTS_KERNELS_CASE_H_

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "tests/support/guarded.h"
#include "tests/support/oracle.h"

namespace jitkern::test {

// What the inputs are like.
enum class Values {
  kOrdinary,  // within 3 of zero
  kWide,      // within 110: exp overflows in float, sigmoid saturates
  kNegative,  // a zero lane in a tail would be the maximum
  kIntegers,  // ties
  kOffset,    // a mean of up to 1e5 times the spread
  kOutliers,  // a few are 1e4 times the rest, often the first
  kAnyScale,  // every exponent, subnormals included
  kMasked,    // some are -inf
  kSpecial,   // a few are NaN, infinite, zero, tiny or huge
};
inline constexpr int kValueKinds = static_cast<int>(Values::kSpecial) + 1;

struct Case {
  KernelType kernel = kNone;
  Precision precision = Precision::kFloat;
  int n = 0;     // the width that code is specialised on
  int rows = 1;  // or steps, or m, where the kernel has them
  Values values = Values::kOrdinary;
  bool in_place = false;
  Guard guard = Guard::kAfter;
  int gap = 0;        // elements between each buffer and its guard page
  uint64_t seed = 0;  // of the values, and of the kernel's other choices
};

// "kVAdd:0:57:1:0:0:0:0:9", and back.
std::string ToText(const Case& c);
Case CaseFromText(const std::string& text);

class Random {
 public:
  explicit Random(uint64_t seed);

  int Below(int bound) { return static_cast<int>(Bits() % bound); }
  bool OneIn(int count) { return Below(count) == 0; }
  double Between(double low, double high);
  uint64_t Bits() { return engine_() >> 16; }  // 48; the low ones are poor

  template <class T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }

  // Numbers that `format` holds exactly.
  std::vector<Real> Draw(int64_t count, Values values, const Format& format);

 private:
  std::linear_congruential_engine<uint64_t, 6364136223846793005U,
                                  1442695040888963407U, 0>
      engine_;
};

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_KERNELS_CASE_H_

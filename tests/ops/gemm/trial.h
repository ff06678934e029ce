// One Gemm call on seeded data, with every buffer against a guard page.
#ifndef JITKERN_TESTS_OPS_GEMM_TRIAL_H_
#define JITKERN_TESTS_OPS_GEMM_TRIAL_H_

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "jit/target/target.h"
#include "jitkern/gemm.h"
#include "tests/support/executors.h"
#include "tests/support/guarded.h"

namespace jitkern::test {

// With these, small matrices need several blocks along every axis.
inline constexpr Caches kTinyCaches = {1 << 10, 8 << 10, 64 << 10};

// Mostly small, where the edges are; sometimes up to `most`.
int DrawExtent(std::mt19937& random, int most);

struct GemmCase {
  GemmDesc desc;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int64_t batch = 1;
  int64_t padding = 0;  // after each row of each matrix
  bool packed = false;
  bool residual_is_c = false;
  Caches caches = {};
  Guard guard = Guard::kAfter;
};

GemmCase DrawCase(std::mt19937& random);
std::string Describe(const GemmCase& c);

// `batch` matrices, transposed in memory if asked, with NaN between their rows.
class Matrices {
 public:
  Matrices(const GemmCase& c, int64_t rows, int64_t columns,
           bool transposed = false);

  float& at(int64_t batch, int64_t row, int64_t column) const;
  float* data() const { return memory_.data(); }
  int64_t ld() const { return ld_; }
  int64_t stride() const { return stride_; }
  std::vector<uint32_t> Bits() const;  // the gaps included

  template <class Draw>
  void Fill(Draw draw) {
    for (int64_t i = 0; i < batch_ * rows_ * columns_; ++i) {
      at(i / columns_ / rows_, i / columns_ % rows_, i % columns_) = draw();
    }
  }

 private:
  int64_t batch_, rows_, columns_;
  bool transposed_;
  int64_t ld_, stride_;
  Guarded<float> memory_;
};

class GemmTrial {
 public:
  explicit GemmTrial(const GemmCase& c);

  // Resets C, multiplies, and returns the bits of C and its gaps.
  std::vector<uint32_t> Run(const Executor& executor = {});
  // Against sums in double; the gaps must be as they were.
  testing::AssertionResult IsAccurate() const;
  // Against one chain of FMAs for each element. Needs no activation but relu.
  testing::AssertionResult IsTheFmaChain() const;

 private:
  float Weight(int64_t batch, int64_t row, int64_t column) const;
  float Residual(int64_t batch, int64_t row, int64_t column) const;
  template <class Check>
  testing::AssertionResult CheckEach(Check check) const;

  GemmCase case_;
  Matrices a_, b_, old_c_, residual_, c_;
  Guarded<float> bias_;
};

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_OPS_GEMM_TRIAL_H_

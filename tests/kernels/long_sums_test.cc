// Sums of millions of equal terms, which a plain float sum gets wrong by
// several percent.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <vector>

#include "jitkern/kernels.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

constexpr float kTerm = 0.7F;

class LongSums : public testing::Test {
 protected:
  // `mean` gets an implementation, and gives the mean of the terms by it.
  template <class Tuple, class Mean>
  static void ExpectMean(const typename Tuple::attr_type& attr, Mean mean) {
    for (const auto& [name, kernel] :
         GetAllCandidateFuncsWithTypes<Tuple>(attr)) {
      EXPECT_NEAR(mean(kernel), kTerm, 1e-5) << name;
    }
  }

  const int count_ = Quick() ? 300'000 : 20'000'000;
  std::vector<float> terms_ = std::vector<float>(count_, kTerm);
  float results_[40] = {};
};

TEST_F(LongSums, DownAColumn) {
  for (const int width : {1, 40}) {
    const seq_pool_attr_t attr(width, kAvg, count_ / width);
    ExpectMean<SeqPoolTuple<float>>(attr, [&](auto pool) {
      pool(terms_.data(), results_, &attr);
      return results_[width - 1];
    });
  }
  const std::vector<int64_t> rows(count_ / 4);
  const emb_seq_pool_attr_t attr(1, 3, count_ / 4, 1, 3, kAvg);
  ExpectMean<EmbSeqPoolTuple<float>>(attr, [&](auto pool) {
    pool(terms_.data(), rows.data(), results_, &attr);
    return results_[2];
  });
}

TEST_F(LongSums, AlongARow) {
  ExpectMean<HSumTuple<float>>(count_, [&](auto sum) {
    sum(terms_.data(), results_, count_);
    return results_[0] / count_;
  });
  ExpectMean<StrideASumTuple<float>>(count_, [&](auto sum) {
    sum(terms_.data(), results_, count_, 2);
    return results_[0] * 2 / count_;
  });
}

// The first row scores higher, so that the other weights are not round.
TEST_F(LongSums, InTheColumnsOfASoftmax) {
  const int n = count_ / 10;
  terms_[0] = terms_[1] = kTerm + 1;
  std::vector<float> y(n);
  ExpectMean<SoftmaxTuple<float>>(n, [&](auto softmax) {
    softmax(terms_.data(), y.data(), n, 1, 2);
    return kTerm * (y[0] + y[2] * (n / 2.0 - 1));
  });
}

TEST_F(LongSums, KeepAnInfinity) {
  terms_[5] = INFINITY;
  const seq_pool_attr_t attr(1, kSum, 10000);
  for (const auto pool : GetAllCandidateFuncs<SeqPoolTuple<float>>(attr)) {
    pool(terms_.data(), results_, &attr);
    EXPECT_EQ(results_[0], INFINITY);
  }
  for (const auto sum : GetAllCandidateFuncs<HSumTuple<float>>(10000)) {
    sum(terms_.data(), results_, 10000);
    EXPECT_EQ(results_[0], INFINITY);
  }
}

}  // namespace
}  // namespace jitkern::test

// Values that libraries like this one have got wrong, through the public API,
// on every implementation, in the vector body and in the tail.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "jitkern/kernels.h"
#include "tests/support/errors.h"

namespace jitkern::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
constexpr int kLength = 39;  // whole vectors, then every piece of a tail

using Doubles = std::vector<double>;

// `relative` 0 demands the exact value, with the sign of a zero.
void ExpectNear(const Doubles& results, const Doubles& wanted,
                double relative = 0) {
  ASSERT_EQ(results.size(), wanted.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const double result = results[i];
    const bool same =
        result == wanted[i] && std::signbit(result) == std::signbit(wanted[i]);
    const bool near = std::abs(result / wanted[i] - 1) < relative;
    ASSERT_TRUE(std::isnan(wanted[i]) ? std::isnan(result) : same || near)
        << "element " << i << " is " << result << ", not " << wanted[i];
  }
}

template <class T>
class KnownValues : public testing::Test {
 protected:
  using Vector = std::vector<T>;

  static Doubles Wide(const Vector& x) { return {x.begin(), x.end()}; }

  template <template <class> class Tuple, class Body>
  static void ForEach(const typename Tuple<T>::attr_type& attr, Body body) {
    for (const auto& [name, function] :
         GetAllCandidateFuncsWithTypes<Tuple<T>>(attr)) {
      SCOPED_TRACE(name);
      body(function);
    }
  }

  template <template <class> class Tuple>
  static void ExpectMaps(double x, double y, double relative = 0) {
    SCOPED_TRACE(to_string(Tuple<T>::kernel_type));
    ForEach<Tuple>(kLength, [&](auto function) {
      Vector values(kLength, x);
      function(values.data(), values.data(), kLength);
      ExpectNear(Wide(values), Doubles(kLength, y), relative);
    });
  }

  static void ExpectSoftmax(const Doubles& x, int n, int remain,
                            const Doubles& y, double relative = 0) {
    ForEach<SoftmaxTuple>(n, [&](auto softmax) {
      Vector values(x.begin(), x.end());
      softmax(values.data(), values.data(), n, x.size() / n, remain);
      ExpectNear(Wide(values), y, relative);
    });
  }

  static void ExpectLayerNorm(const Doubles& x, const Doubles& y) {
    ForEach<LayerNormTuple>(x.size(), [&](auto norm) {
      Vector values(x.begin(), x.end());
      norm(values.data(), values.data(), nullptr, nullptr, nullptr, nullptr, 1,
           1e-5F, x.size());
      ExpectNear(Wide(values), y, 2e-6);
    });
  }
};

using Types = testing::Types<float, double>;
TYPED_TEST_SUITE(KnownValues, Types);

TYPED_TEST(KnownValues, ActivationsAreNotClamped) {
  this->template ExpectMaps<VSigmoidTuple>(-18, 1.522998e-8, 1e-6);
  this->template ExpectMaps<VSigmoidTuple>(89, 1);
  this->template ExpectMaps<VSigmoidTuple>(-kInfinity, 0);
  this->template ExpectMaps<VTanhTuple>(1e-8, 1e-8, 2e-7);
  this->template ExpectMaps<VTanhTuple>(-0.0, -0.0);
  this->template ExpectMaps<VTanhTuple>(-1e4, -1);
  this->template ExpectMaps<VExpTuple>(-kInfinity, 0);
  this->template ExpectMaps<VExpTuple>(1000, kInfinity);
  this->template ExpectMaps<VGeluTuple>(kInfinity, kInfinity);
}

TYPED_TEST(KnownValues, NanPropagates) {
  for (const double nan : {kNotANumber, -kNotANumber}) {
    this->template ExpectMaps<VReluTuple>(nan, nan);
    this->template ExpectMaps<VExpTuple>(nan, nan);
    this->template ExpectMaps<VSigmoidTuple>(nan, nan);
    this->template ExpectMaps<VTanhTuple>(nan, nan);
    this->template ExpectMaps<VGeluTuple>(nan, nan);
  }
  for (const int n : {1, 7, kLength, 300, 4111}) {
    this->template ForEach<HMaxTuple>(n, [n](auto max) {
      std::vector<TypeParam> x(n, 1);
      for (int i = 0; i < n; i += n < 1000 || i > n - 100 ? 1 : 37) {
        TypeParam result = 0;
        x[i] = i % 2 == 0 ? kNotANumber : -kNotANumber;
        max(x.data(), &result, n);
        x[i] = i % 3 == 0 ? kInfinity : 2;
        ASSERT_TRUE(std::isnan(result)) << "NaN at " << i << " of " << n;
      }
    });
  }
}

TYPED_TEST(KnownValues, Softmax) {
  this->ExpectSoftmax({-1, -kInfinity}, 2, 1, {1, 0});
  this->ExpectSoftmax({-kInfinity, -kInfinity, 3, 3}, 2, 1,
                      {kNotANumber, kNotANumber, 0.5, 0.5});
  this->ExpectSoftmax({0, -200, 1, -201}, 4, 2,
                      {0.2689414, 0.7310586, 0.7310586, 0.2689414}, 1e-6);
  for (int i = 0; i < kLength; ++i) {
    Doubles x(kLength, -kInfinity);
    Doubles y(kLength, 0);
    x[i] = -1;
    y[i] = 1;
    this->ExpectSoftmax(x, kLength, 1, y);
  }
}

TYPED_TEST(KnownValues, LayerNormSurvivesALargeMean) {
  this->ExpectLayerNorm(Doubles(256, 1234), Doubles(256, 0));
  Doubles x;
  Doubles y;
  while (x.size() < 40) {
    x.insert(x.end(), {40000, 40001, 40002, 40003});
    y.insert(y.end(), {-1.341635, -0.447212, 0.447212, 1.341635});
    this->ExpectLayerNorm(x, y);
  }
}

// Every third row is an ordinary one, which its neighbours must leave alone.
TYPED_TEST(KnownValues, NormsOfValuesWhoseSquaresOverflow) {
  constexpr int kRows = 11;
  const double largest = std::numeric_limits<TypeParam>::max();
  for (const double size : {1e20, std::sqrt(largest) * 7, largest}) {
    for (const int n : {2, 16, 38, 100, 770, 5000}) {
      SCOPED_TRACE(testing::Message() << n << " of " << size);
      std::vector<TypeParam> x;
      Doubles signs;
      for (int i = 0; i < kRows * n; ++i) {
        signs.push_back(i % n < n / 2 ? 1 : -1);
        x.push_back(signs.back() * (i / n % 3 == 0 ? 3 : size));
      }
      this->template ForEach<RMSNormTuple>(n, [&](auto norm) {
        std::vector<TypeParam> y = x;
        norm(y.data(), y.data(), nullptr, kRows, 1e-12F, n);
        ExpectNear(this->Wide(y), signs, 1e-5);
      });
      this->template ForEach<LayerNormTuple>(n, [&](auto norm) {
        std::vector<TypeParam> y = x;
        norm(y.data(), y.data(), nullptr, nullptr, nullptr, nullptr, kRows,
             1e-12F, n);
        ExpectNear(this->Wide(y), signs, 1e-5);
      });
      this->ExpectLayerNorm(Doubles(n, size), Doubles(n, 0));
    }
  }
}

TYPED_TEST(KnownValues, StrideASumTakesEveryMagnitude) {
  this->template ForEach<StrideASumTuple>(3, [](auto sum) {
    const TypeParam x[] = {-1, -2, -3};
    TypeParam result = 0;
    sum(x, &result, 3, 1);
    EXPECT_EQ(result, 6);
  });
}

TYPED_TEST(KnownValues, MatMulNeverReadsC) {
  const std::vector<TypeParam> ones(17 * 3, 1);
  for (const auto& [attr, wanted] :
       {std::pair{matmul_attr_t(5, 17, 3), 3.0},
        std::pair{matmul_attr_t(5, 17, 0), 0.0},
        std::pair{matmul_attr_t(0, 17, 3), kNotANumber}}) {
    this->template ForEach<MatMulTuple>(
        attr, [&, attr = attr, wanted = wanted](auto multiply) {
          std::vector<TypeParam> c(5 * 17, kNotANumber);
          const TypeParam* input = wanted == 3 ? ones.data() : nullptr;
          multiply(input, input, c.data(), &attr);
          ExpectNear(this->Wide(c), Doubles(c.size(), wanted));
        });
  }
}

TYPED_TEST(KnownValues, PoolsOfNoRowsAreZero) {
  for (const SeqPoolType type : {kSum, kAvg, kSqrt}) {
    const seq_pool_attr_t rows(kLength, type, 0);
    this->template ForEach<SeqPoolTuple>(rows, [&](auto pool) {
      std::vector<TypeParam> y(kLength, kNotANumber);
      pool(nullptr, y.data(), &rows);
      ExpectNear(this->Wide(y), Doubles(kLength, 0));
    });
    const emb_seq_pool_attr_t table(4, kLength, 0, 1, kLength, type);
    this->template ForEach<EmbSeqPoolTuple>(table, [&](auto pool) {
      std::vector<TypeParam> y(kLength, kNotANumber);
      pool(nullptr, nullptr, y.data(), &table);
      ExpectNear(this->Wide(y), Doubles(kLength, 0));
    });
  }
}

TYPED_TEST(KnownValues, HMaxFindsANanInEveryPlace) {
  for (const int n : {1, 4, 8, 11, 16, 32, 57, 200, 384, 600, 1100}) {
    this->template ForEach<HMaxTuple>(n, [&](auto max) {
      std::vector<TypeParam> x(n, -kInfinity);
      x[n / 2] = kInfinity;
      TypeParam result = 0;
      for (TypeParam& value : x) {
        const TypeParam old = std::exchange(value, -kNotANumber);
        max(x.data(), &result, n);
        ASSERT_TRUE(std::isnan(result)) << &value - x.data() << " of " << n;
        value = old;
      }
      max(x.data(), &result, n);
      EXPECT_EQ(result, kInfinity);
    });
  }
}

TYPED_TEST(KnownValues, ArgMaxTakesTheFirstOfAWideRow) {
  constexpr int kWidth = 3 * 4096 + 5;
  const std::vector<int> places = {0, 511, 4095, 4096, 8200, kWidth - 1};
  const auto expect = [&](int first, double a, int second, double b,
                          int index) {
    std::vector<TypeParam> x(2 * kWidth, -kInfinity);
    x[kWidth + second] = b;
    x[kWidth + first] = a;
    this->template ForEach<ArgMaxTuple>(kWidth, [&](auto arg_max) {
      std::vector<int> found(2, -1);
      arg_max(x.data(), found.data(), kWidth, 2);
      EXPECT_EQ(found, (std::vector{0, index}));
    });
  };
  for (const int first : places) {
    for (const int second : places) {
      if (second <= first) continue;
      expect(first, 1, second, 1, first);
      expect(first, 1, second, 2, second);
      expect(first, kInfinity, second, kNotANumber, second);
      expect(first, kNotANumber, second, kInfinity, first);
      expect(first, kNotANumber, second, kNotANumber, first);
    }
  }
}

TYPED_TEST(KnownValues, AnIndexOutsideTheTableThrows) {
  const std::vector<TypeParam> ones(11 * kLength, 1);
  const auto expect_refused = [&](const std::vector<int64_t>& rows,
                                  int64_t bad) {
    const int64_t count = std::ssize(rows);
    const int64_t slots = 2 - count % 2;
    const sgd_attr_t update(4, kLength, count, kLength, count);
    const emb_seq_pool_attr_t pooling(4, kLength, count / slots, slots,
                                      slots * kLength);
    std::vector<TypeParam> out = ones;
    TypeParam* y = out.data();
    this->template ForEach<SgdTuple>(update, [&](auto sgd) {
      EXPECT_TRUE(Refuses(
          [&] { sgd(ones.data(), y, ones.data(), rows.data(), y, &update); },
          {"Sgd", std::to_string(bad)}));
      EXPECT_TRUE(out == ones);
    });
    this->template ForEach<EmbSeqPoolTuple>(pooling, [&](auto pool) {
      EXPECT_TRUE(Refuses([&] { pool(ones.data(), rows.data(), y, &pooling); },
                          {"EmbSeqPool", std::to_string(bad)}));
    });
  };
  for (const int64_t bad : {4L, -1L, 1L << 32, INT64_MIN, INT64_MAX}) {
    for (int count = 1; count <= 11; ++count) {
      for (int place = 0; place < count; ++place) {
        std::vector<int64_t> rows(count, 3);
        rows[place] = bad;
        expect_refused(rows, bad);
      }
    }
  }
}

}  // namespace
}  // namespace jitkern::test

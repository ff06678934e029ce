// MatMul's generator on tiny caches and on huge strides, which reach all of its
// ways of blocking with little arithmetic.
#include <climits>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include "gen/generate.h"
#include "gen/x86/code_memory.h"
#include "jitkern/kernels.h"
#include "jitkern/runtime.h"
#include "tests/ops/gemm/trial.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

Key MatMulKey(Precision precision, int m, int n, int k, bool packed) {
  return {.type = kMatMul,
          .precision = precision,
          .packed = packed,
          .width = n,
          .m = m,
          .k = k};
}

// Small integers, so that every order of summing is exact.
template <class T>
void CheckProduct(const Key& key, const Target& target, Guard guard) {
  const int m = key.m, n = static_cast<int>(key.width), k = key.k;
  const int64_t rows = m, columns = n, depth = k;
  const Guarded<T> a(rows * depth, guard), b(depth * columns, guard),
      c(rows * columns, guard);
  std::minstd_rand random(m + n + k + 1);
  for (const Guarded<T>* matrix : {&a, &b}) {
    for (T& x : *matrix) x = static_cast<T>(random() % 5) - 2;
  }
  const Guarded<T> packed(key.packed ? packed_weights_size<T>(n, k) : 0, guard);
  if (key.packed) pack_weights(b.data(), packed.data(), n, k);
  std::vector<T> right(c.size());
  for (int64_t i = 0; i < rows * depth; ++i) {
    const T* from = b.data() + i % depth * columns;
    T* to = right.data() + i / depth * columns;
    for (int j = 0; j < n; ++j) to[j] += a[i] * from[j];
  }

  const auto code = gen::LoadSeparately(gen::Generate(key, target));
  const matmul_attr_t attr(m, n, k, key.packed ? packed.data() : nullptr);
  reinterpret_cast<typename MatMulTuple<T>::func_type>(const_cast<void*>(
      code.get()))(a.data(), key.packed ? nullptr : b.data(), c.data(), &attr);
  ASSERT_TRUE(c.values() == right)
      << Describe(key) << ", L1 " << target.caches.l1 << ", "
      << target.tuning.name;
}

class GeneratedMatMul : public testing::Test {
  void SetUp() override {
    if (ActiveIsa() == Isa::kScalar) GTEST_SKIP() << "nothing is generated";
  }
};

TEST_F(GeneratedMatMul, IsRightInEveryBlock) {
  std::mt19937 random(Seed());
  for (int64_t i = 0; i < CaseCount(Quick() ? 250 : 3000) && !HasFailure();
       ++i) {
    const int m = DrawExtent(random, 250);
    const int n = DrawExtent(random, 400);
    const int k = DrawExtent(random, 700);
    const bool packed = random() % 2 == 0;
    const Target target = {.isa = ActiveIsa(),
                           .caches = random() % 4 == 0 ? Caches{} : kTinyCaches,
                           .tuning = kTunings[random() % std::size(kTunings)]};
    const Guard guard = random() % 4 == 0 ? Guard::kBefore : Guard::kAfter;
    if (i % 3 == 0) {
      CheckProduct<double>(MatMulKey(Precision::kDouble, m, n, k, packed),
                           target, guard);
    } else {
      CheckProduct<float>(MatMulKey(Precision::kFloat, m, n, k, packed), target,
                          guard);
    }
  }
}

TEST_F(GeneratedMatMul, IsRightWithStridesTooFarForADisplacement) {
  if (Quick()) GTEST_SKIP() << "too large";
  constexpr int kFar = (1 << 22) + 3;
  for (const Key& key :
       {MatMulKey(Precision::kFloat, 5, 2, kFar, false),
        MatMulKey(Precision::kFloat, 4, 5, kFar, false),
        MatMulKey(Precision::kFloat, 1, 50, kFar / 16 + 1, true),
        MatMulKey(Precision::kFloat, 3, kFar, 5, false)}) {
    CheckProduct<float>(key, {ActiveIsa()}, Guard::kAfter);
  }
}

TEST_F(GeneratedMatMul, CodeSizeIsBounded) {
  const int extents[] = {1, 7, 1001, 1 << 26, INT_MAX};
  for (const int m : extents) {
    for (const int n : extents) {
      for (const int k : extents) {
        // Two such extents make a matrix that no address space holds.
        if ((m == INT_MAX) + (n == INT_MAX) + (k == INT_MAX) > 1) continue;
        const Key key =
            MatMulKey(Precision::kFloat, m, n, k, (m ^ n ^ k) % 2 == 0);
        EXPECT_LT(gen::Generate(key, {ActiveIsa()}).bytes.size(), 48 << 10)
            << Describe(key);
      }
    }
  }
}

}  // namespace
}  // namespace jitkern::test

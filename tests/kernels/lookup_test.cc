// What a lookup accepts, refuses and shares.
#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "jit/base/kernel_list.h"
#include "tests/support/errors.h"

namespace jitkern::test {
namespace {

template <class Attr>
Function Best(KernelType kernel, const Attr& attr,
              Precision precision = Precision::kFloat) {
  return internal::Best(kernel, precision, attr);
}

template <class Attr>
void ExpectRefused(KernelType kernel, const Attr& attr, const char* words) {
  const std::string name = to_string(kernel) + 1;
  EXPECT_TRUE(Refuses([&] { Best(kernel, attr); }, {name, words}));
}

// Each kernel's attribute for the width n.
Function BestOfWidth(KernelType kernel, Precision precision, int n) {
  switch (kernel) {
    case kLSTMCtHt:
    case kLSTMC1H1:
      return Best(kernel, lstm_attr_t(n, kVSigmoid, kVTanh, kVTanh, true),
                  precision);
    case kGRUH1:
    case kGRUHtPart1:
    case kGRUHtPart2:
      return Best(kernel, gru_attr_t(n, kVSigmoid, kVTanh), precision);
    case kSeqPool:
      return Best(kernel, seq_pool_attr_t(n, kAvg), precision);
    case kEmbSeqPool:
      return Best(kernel, emb_seq_pool_attr_t(1, n, 1, 1, n), precision);
    case kSgd:
      return Best(kernel, sgd_attr_t(1, n, 1, n, 1), precision);
    case kMatMul:
      return Best(kernel, matmul_attr_t(7, n, 3), precision);
    case kRoPE:
    case kRoPEInterleaved:
      return Best(kernel, n < 0 ? n : n / 2 * 2, precision);
    default:
      return Best(kernel, n, precision);
  }
}

void ExpectSmallGeneratedCode(const std::function<void()>& look_up) {
  const Statistics before = Stats();
  look_up();
  EXPECT_LE(Stats().code_bytes - before.code_bytes, 64 << 10);
  EXPECT_EQ(Stats().fallbacks.code_budget, before.fallbacks.code_budget);
}

TEST(Lookup, AnyWidthGetsSmallCode) {
  for (const KernelType kernel : kBuiltInKernels) {
    SCOPED_TRACE(to_string(kernel));
    for (const int n : {4095, 1 << 20, (1 << 29) + 1, INT32_MAX}) {
      for (const Precision type : {Precision::kFloat, Precision::kDouble}) {
        ExpectSmallGeneratedCode([&] { BestOfWidth(kernel, type, n); });
      }
    }
  }
  float packed = 0;
  for (const matmul_attr_t& attr :
       {matmul_attr_t(INT32_MAX, 5, 3), matmul_attr_t(5, 3, INT32_MAX),
        matmul_attr_t(1, INT32_MAX, 1 << 20, &packed),
        matmul_attr_t(1 << 29, 1 << 29, 1 << 29)}) {
    ExpectSmallGeneratedCode([&] { Best(kMatMul, attr); });
  }
  static constexpr int64_t kWide = int64_t{1} << 40;
  ExpectSmallGeneratedCode([] { Best(kVBroadcast, kWide); });
  ExpectSmallGeneratedCode(
      [] { Best(kSgd, sgd_attr_t(1, kWide, 1, kWide, 1)); });
  ExpectSmallGeneratedCode(
      [] { Best(kEmbSeqPool, emb_seq_pool_attr_t(1, kWide, 1, 1, kWide)); });
}

// Under -fcf-protection, a call through a pointer may land on nothing else.
TEST(Lookup, GeneratedCodeStartsWithEndbr64) {
  if (ActiveIsa() == Isa::kScalar) GTEST_SKIP() << "nothing is generated";
  for (const KernelType kernel : kBuiltInKernels) {
    const auto* code = reinterpret_cast<const char*>(
        BestOfWidth(kernel, Precision::kFloat, 20));
    EXPECT_EQ(std::string(code, 4), "\xf3\x0f\x1e\xfa") << to_string(kernel);
  }
}

TEST(Lookup, RefusesANegativeSize) {
  for (const KernelType kernel : kBuiltInKernels) {
    if (kernel == kNCHW16CMulNC) continue;  // its attribute means nothing
    EXPECT_TRUE(Refuses([&] { BestOfWidth(kernel, Precision::kFloat, -5); },
                        {to_string(kernel) + 1, "= -5"}));
  }
  ExpectRefused(kMatMul, matmul_attr_t(-1, 2, 3), "m = -1");
  ExpectRefused(kMatMul, matmul_attr_t(1, 2, INT32_MIN), "k = -2147483648");
}

TEST(Lookup, RefusesAHeadOfOddWidth) {
  ExpectRefused(kRoPE, 7, "n = 7");
  ExpectRefused(kRoPEInterleaved, 7, "n = 7");
}

TEST(Lookup, RefusesSizesWhoseBytesOverflow) {
  constexpr int64_t kHuge = int64_t{1} << 62;
  ExpectRefused(kVBroadcast, kHuge, "len");
  ExpectRefused(kSgd, sgd_attr_t(1, kHuge, 1, kHuge, 1), "param_width");
  ExpectRefused(kEmbSeqPool, emb_seq_pool_attr_t(1, kHuge, 1, 1, kHuge),
                "table_width");
  ExpectRefused(kMatMul, matmul_attr_t(INT32_MAX, INT32_MAX, 1), "m x n");
  EXPECT_TRUE(Refuses([] { packed_weights_size<double>(INT32_MAX, INT32_MAX); },
                      {"2147483647"}));
}

TEST(Lookup, RefusesABadChoice) {
  ExpectRefused(kGRUH1, gru_attr_t(8, kMatMul, kVTanh), "act_gate = kMatMul");
  ExpectRefused(kGRUH1, gru_attr_t(), "act_gate = kNone");
  ExpectRefused(kLSTMCtHt,
                lstm_attr_t(8, kVRelu, kVRelu, static_cast<KernelType>(-7)),
                "act_cell = -7");
  ExpectRefused(kSeqPool, seq_pool_attr_t(8, kNonePoolType), "kNonePoolType");
  ExpectRefused(kSgd, sgd_attr_t(1, 8, 1, 9, 1), "grad_width = 9");
}

TEST(Lookup, IgnoresTheFreeFields) {
  EXPECT_EQ(Best(kSeqPool, seq_pool_attr_t(8, kAvg, 1)),
            Best(kSeqPool, seq_pool_attr_t(8, kAvg, 9)));
  EXPECT_EQ(Best(kEmbSeqPool, emb_seq_pool_attr_t(1, 8, 1, 1, 8)),
            Best(kEmbSeqPool, emb_seq_pool_attr_t(5, 8, 4, 3, 24)));
  EXPECT_EQ(Best(kSgd, sgd_attr_t(1, 8, 1, 8, 1)),
            Best(kSgd, sgd_attr_t(5, 8, 4, 8, 4)));
  float weights[2] = {};
  EXPECT_EQ(Best(kMatMul, matmul_attr_t(2, 3, 4, &weights[0])),
            Best(kMatMul, matmul_attr_t(2, 3, 4, &weights[1])));
}

TEST(Lookup, EveryOtherFieldIsInTheKey) {
  if (ActiveIsa() == Isa::kScalar) GTEST_SKIP() << "nothing is generated";
  float weights = 0;
  const std::vector<Function> functions = {
      Best(kLSTMCtHt, lstm_attr_t(8, kVRelu, kVRelu, kVRelu)),
      Best(kLSTMCtHt, lstm_attr_t(9, kVRelu, kVRelu, kVRelu)),
      Best(kLSTMCtHt, lstm_attr_t(8, kVTanh, kVRelu, kVRelu)),
      Best(kLSTMCtHt, lstm_attr_t(8, kVRelu, kVTanh, kVRelu)),
      Best(kLSTMCtHt, lstm_attr_t(8, kVRelu, kVRelu, kVTanh)),
      Best(kLSTMCtHt, lstm_attr_t(8, kVRelu, kVRelu, kVRelu, true)),
      Best(kSeqPool, seq_pool_attr_t(8, kSum)),
      Best(kSeqPool, seq_pool_attr_t(8, kAvg)),
      Best(kSeqPool, seq_pool_attr_t(8, kAvg), Precision::kDouble),
      Best(kMatMul, matmul_attr_t(2, 3, 4)),
      Best(kMatMul, matmul_attr_t(1, 3, 4)),
      Best(kMatMul, matmul_attr_t(2, 1, 4)),
      Best(kMatMul, matmul_attr_t(2, 3, 1)),
      Best(kMatMul, matmul_attr_t(2, 3, 4, &weights))};
  EXPECT_EQ(std::set(functions.begin(), functions.end()).size(),
            functions.size());
}

}  // namespace
}  // namespace jitkern::test

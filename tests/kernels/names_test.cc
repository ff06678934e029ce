#include <gtest/gtest.h>

#include "jit/base/kernel_list.h"
#include "tests/support/errors.h"

namespace jitkern::test {
namespace {

TEST(Names, EveryKernelIsFoundByItsOwnName) {
  for (const KernelType type : kBuiltInKernels) {
    EXPECT_EQ(to_kerneltype(to_string(type)), type);
  }
}

TEST(Names, IgnoreCaseUnderscoresAndPrefixes) {
  EXPECT_EQ(to_kerneltype("relu"), kVRelu);
  EXPECT_EQ(to_kerneltype("VRELU"), kVRelu);
  EXPECT_EQ(to_kerneltype("layer_norm"), kLayerNorm);
  EXPECT_EQ(to_kerneltype(""), kVIdentity);
}

TEST(Names, UnknownOnesAreRefused) {
  for (const char* name : {"sigmod", "k", "v", "_", "kNone"}) {
    EXPECT_TRUE(Refuses([&] { to_kerneltype(name); }, {name}));
  }
}

TEST(Names, AttributesPrintTheirFields) {
  using testing::PrintToString;
  EXPECT_EQ(PrintToString(lstm_attr_t(8, kVSigmoid, kVTanh, kVRelu, true)),
            "d=8 act_gate=kVSigmoid act_cand=kVTanh act_cell=kVRelu "
            "use_peephole=true");
  EXPECT_EQ(PrintToString(gru_attr_t()), "d=0 act_gate=kNone act_cand=kNone");
  EXPECT_EQ(PrintToString(seq_pool_attr_t(1, kAvg, 2)), "w=1 type=kAvg h=2");
  EXPECT_EQ(PrintToString(emb_seq_pool_attr_t(1, 2, 3, 4, 8, kSqrt)),
            "table_height=1 table_width=2 index_height=3 index_width=4 "
            "out_width=8 pool_type=kSqrt");
  EXPECT_EQ(PrintToString(sgd_attr_t(1, 2, 3, 4, 5)),
            "param_height=1 param_width=2 grad_height=3 grad_width=4 "
            "selected_rows_size=5");
  float weight = 0;
  EXPECT_EQ(PrintToString(matmul_attr_t(1, 2, 3, &weight)),
            "m=1 n=2 k=3 packed");
}

}  // namespace
}  // namespace jitkern::test

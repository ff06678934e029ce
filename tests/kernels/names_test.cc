#include <gtest/gtest.h>

#include "helper/catalog/name.h"
#include "helper/catalog/registry.h"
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

TEST(Names, ATypingMistakeGetsASuggestion) {
  for (const auto& [typed, meant] :
       {std::pair("sigmod", "VSigmoid"), std::pair("rleu", "VRelu"),
        std::pair("lyer_nrom", "LayerNorm"), std::pair("matmull", "MatMul")}) {
    EXPECT_TRUE(Refuses([name = typed] { to_kerneltype(name); },
                        {std::string("did you mean ") + meant + "?"}));
  }
}

// A later kernel may have one of these names, and is then the right guess.
TEST(Names, AnotherFunctionGetsNoWrongSuggestion) {
  for (const char* name : {"gelu_new", "clamp", "sin", "selu", "prelu", "relu6",
                           "atanh", "exp2", "argmin", "softmin", "k"}) {
    const std::string guess =
        catalog::SuggestName(name, catalog::KernelNames());
    EXPECT_TRUE(guess.empty() || catalog::Name(guess) == catalog::Name(name))
        << name << " suggests " << guess;
  }
}

TEST(Names, SuggestionsComeFromAnyList) {
  const std::string_view names[] = {"row_max", "row_min", "min", "sqrt",
                                    "sqrt"};
  EXPECT_EQ(catalog::SuggestName("Sqr_tt", names), "sqrt");
  EXPECT_EQ(catalog::SuggestName("row_man", names), "row_max or row_min");
  EXPECT_EQ(catalog::SuggestName("sin", names), "");
  EXPECT_EQ(catalog::SuggestName("sqrt", {}), "");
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

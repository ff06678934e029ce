#include <gtest/gtest.h>

#include "jitkern/kernels.h"
#include "tests/support/errors.h"

namespace jitkern::test {
namespace {

TEST(Names, EveryKernelIsFoundByItsOwnName) {
  for (int id = kCRFDecoding; id <= kVGelu; ++id) {
    const auto type = static_cast<KernelType>(id);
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

}  // namespace
}  // namespace jitkern::test

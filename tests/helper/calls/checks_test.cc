// What Call accepts and refuses.
#include <gmock/gmock.h>

#include <cmath>

#include "jitkern/catalog.h"
#include "tests/helper/calls/operands.h"

namespace jitkern::test {
namespace {

using enum DType;

class Checks : public testing::Test {
 protected:
  // No refused call may write.
  void TearDown() override {
    EXPECT_THAT(Elements<float>(out), testing::Each(7));
  }

  static Tensor View(Buffer& buffer, const Shape& shape, int offset = 0) {
    return {buffer.data<float>() + offset, kF32, shape};
  }

  Buffer x = Filled({4, 4}, 1);
  Buffer y = Filled({4, 4}, 2);
  Buffer out = Filled({4, 4});
};

TEST_F(Checks, NamesAndVersions) {
  constexpr auto kNotFound = StatusCode::kNotFound;
  EXPECT_TRUE(Fails(Call("sigmod", {x}, {out}), "mean VSigmoid?", kNotFound));
  EXPECT_TRUE(
      Fails(Call(std::string(1 << 20, 'a'), {x}, {out}), "a...\"", kNotFound));
  EXPECT_TRUE(Fails(Call(kVRelu, 2, {x}, {out}), "no version 2", kNotFound));
  EXPECT_TRUE(Fails(Call(KernelType{-5}, 1, {x}, {out}), "id -5", kNotFound));
  EXPECT_TRUE(Succeeds(Call(" Layer_Norm\r\n", {x}, {y})));
  EXPECT_TRUE(Succeeds(Call(kVRelu, 1, {x}, {y})));
}

TEST_F(Checks, Counts) {
  EXPECT_TRUE(
      Fails(Call("add", {x}, {out}), "VAdd: got 1 input, but takes x, y"));
  EXPECT_TRUE(Fails(Call("add", {}, {out}), "got 0 inputs"));
  EXPECT_TRUE(Fails(Call("relu", {x, x}, {out}), "got 2 inputs"));
  EXPECT_TRUE(Fails(Call("relu", {x}, {out, y}), "got 2 outputs"));
  EXPECT_TRUE(Fails(Call("layer_norm", {x}, {}), "out, mean (optional)"));
}

TEST_F(Checks, DTypes) {
  EXPECT_TRUE(Fails(Call("relu", {Filled({4, 4}, 0, kI32)}, {out}),
                    "input x has dtype i32, but must be f32 or f64"));
  EXPECT_TRUE(Fails(Call("relu", {Filled({4, 4}, 0, kF64)}, {out}),
                    "output y has dtype f32, but must be f64"));
  EXPECT_TRUE(Fails(Call("emb_seq_pool", {x, y}, {out}), "idx has dtype f32"));
  EXPECT_TRUE(
      Fails(Call("relu", {{x.data(), DType{99}, {4, 4}}}, {out}), "99"));
}

TEST_F(Checks, Shapes) {
  EXPECT_TRUE(Fails(Call("add", {x, View(y, {2, 8})}, {out}),
                    "input y has shape [2, 8], but must be [...] = [4, 4]"));
  EXPECT_TRUE(
      Fails(Call("matmul", {x, View(y, {3, 4})}, {out}), "[k, n] = [4, 4]"));
  EXPECT_TRUE(
      Fails(Call("matmul", {x, View(y, {4})}, {out}), "must be [k, n]"));
  EXPECT_TRUE(Fails(Call("gru_h1", {x}, {out}), "must be [..., 3*d]"));
  EXPECT_TRUE(Fails(Call("softmax", {View(x, {})}, {out}), "must be [..., n]"));
  EXPECT_TRUE(Fails(Call("scal", {x, x}, {out}), "input a has shape"));
  EXPECT_TRUE(Fails(Call("relu", {View(x, {-4, -4})}, {out}), "negative"));
  EXPECT_TRUE(Fails(Call("relu", {View(x, {INT64_MAX})}, {out}), "too large"));
  EXPECT_TRUE(Fails(Call("relu", {View(x, {65536, 32768})}, {out}), "2^31"));
  EXPECT_TRUE(Fails(Call("hsum", {View(x, {1L << 31})}, {out}), "2^31"));
}

TEST_F(Checks, AxesOfOneAndEmptyOperandsAreFine) {
  EXPECT_TRUE(Succeeds(Call("hsum", {x}, {View(y, {4, 1})})));
  EXPECT_EQ(y.data<float>()[3], 4);
  EXPECT_TRUE(Succeeds(Call("scal", {View(x, {1}), x}, {y})));
  const Tensor empty(nullptr, kF32, {INT32_MAX, 0});
  EXPECT_TRUE(Succeeds(Call("softmax", {empty}, {empty})));
}

TEST_F(Checks, OptionalOperandsMayBeLeftOut) {
  ASSERT_TRUE(Succeeds(Call("layer_norm", {x, Tensor(), Filled({4}, 3)}, {y})));
  EXPECT_THAT(Elements<float>(y), testing::Each(3));
  EXPECT_TRUE(Fails(Call("layer_norm", {x, {nullptr, kF32, {4}}}, {out}),
                    "input scale has null data"));
}

TEST_F(Checks, ARepeatedOperandIsALastPartOfTheShape) {
  const auto masked = [&](const Shape& mask) {
    return Call("masked_softmax", {View(x, {2, 2, 4}), View(y, mask)},
                {View(out, {2, 2, 4})});
  };
  for (const Shape& mask : {Shape{2, 1, 4}, Shape{4, 4}, Shape{2}, Shape{}}) {
    EXPECT_TRUE(Fails(masked(mask), "a last part of [2, 2, 4]"));
  }
  EXPECT_TRUE(
      Fails(Call("rope", {View(x, {4, 1, 4}), View(y, {4, 2}), View(y, {2})},
                 {View(out, {4, 1, 4})}),
            "input sin"));
}

TEST_F(Checks, Pointers) {
  EXPECT_TRUE(Fails(Call("relu", {x}, {{nullptr, kF32, {4, 4}}}),
                    "output y has null data"));
  const ConstTensor odd(static_cast<char*>(x.data()) + 1, kF32, {2});
  EXPECT_TRUE(Fails(Call("relu", {odd}, {View(out, {2})}), "aligned to 4"));
}

TEST_F(Checks, Overlap) {
  EXPECT_TRUE(Succeeds(Call("add", {y, y}, {y})));
  EXPECT_TRUE(Succeeds(Call("relu", {View(y, {8})}, {View(y, {8}, 8)})));
  for (const int offset : {0, 2}) {
    EXPECT_TRUE(
        Fails(Call("relu", {View(out, {8}, 1)}, {View(out, {8}, offset)}),
              "output y overlaps input x"));
  }
  EXPECT_TRUE(Fails(Call("matmul", {out, x}, {out}), "c overlaps input a"));
  const Tensor stats = View(out, {4});
  EXPECT_TRUE(Fails(Call("layer_norm", {x}, {y, stats, stats}),
                    "var overlaps output mean"));
  Buffer track = Filled({4, 4}, 0, kI32);
  EXPECT_TRUE(Fails(Call("crf_decoding", {out, Filled({6, 4})}, {out, track}),
                    "overlaps"));
  const Buffer rows = Filled({4}, 0, kI64);
  EXPECT_TRUE(Fails(Call("sgd", {Filled({}), x, out, rows}, {out}),
                    "overlaps input grad"));
  EXPECT_TRUE(Succeeds(Call("sgd", {Filled({}), y, x, rows}, {y})));
}

TEST_F(Checks, Indices) {
  for (const int64_t bad : {4L, -1L, 1L << 32}) {
    Buffer indices = Filled({1, 4}, 0, kI64);
    indices.data<int64_t>()[3] = bad;
    const std::string words = "[3] = " + std::to_string(bad);
    EXPECT_TRUE(Fails(Call("emb_seq_pool", {x, indices}, {out}), words,
                      StatusCode::kOutOfRange));
    EXPECT_TRUE(Fails(Call("sgd", {Filled({}), x, y, indices}, {out}), words,
                      StatusCode::kOutOfRange));
  }
}

TEST_F(Checks, Attributes) {
  const auto norm = [&](Span<Attribute> attributes) {
    return Call("layer_norm", {x}, {out}, attributes);
  };
  EXPECT_TRUE(Fails(norm({{"eps", 1}}), "named \"eps\"; it has epsilon"));
  EXPECT_TRUE(Fails(norm({{"epsilon", -1e-5}}), "epsilon = -1e-05"));
  EXPECT_TRUE(Fails(norm({{"epsilon", NAN}}), "finite"));
  EXPECT_TRUE(Fails(norm({{"epsilon", "small"}}), "a number"));
  EXPECT_TRUE(Fails(norm({{"epsilon", 1}, {"Epsilon", 2}}), "twice"));
  EXPECT_TRUE(Fails(Call("softmax", {x}, {out}, {{"remain", 0}}), "from 1"));
  EXPECT_TRUE(Fails(Call("softmax", {x}, {out}, {{"remain", 1.5}}), "integer"));
  EXPECT_TRUE(Fails(Call("softmax", {x}, {out}, {{"remain", 3}}), "divide"));
  EXPECT_TRUE(Fails(Call("seq_pool", {x}, {View(out, {4})}, {{"type", "max"}}),
                    "sum, avg, sqrt"));
  EXPECT_TRUE(Fails(
      Call("gru_h1", {View(x, {3})}, {View(out, {1})}, {{"act_gate", kMatMul}}),
      "act_gate"));
}

TEST_F(Checks, AnAttributeIsNotLostInAFloat) {
  const Buffer x64 = Filled({4, 4}, 1, kF64);
  Buffer y64 = Filled({4, 4}, 1, kF64);
  for (const auto& [kernel, name] :
       {std::pair("layer_norm", "epsilon"), std::pair("rms_norm", "epsilon"),
        std::pair("masked_softmax", "scale"),
        std::pair("causal_softmax", "scale")}) {
    const std::string words = std::string(name) + " = 1e-50 is too small";
    EXPECT_TRUE(Fails(Call(kernel, {x}, {out}, {{name, 1e-50}}), words));
    EXPECT_TRUE(Fails(Call(kernel, {x64}, {y64}, {{name, 1e-50}}), words));
    // The nearest float is 1.4e-45.
    EXPECT_TRUE(Fails(Call(kernel, {x64}, {y64}, {{name, 1e-45}}), name));
    EXPECT_TRUE(Succeeds(Call(kernel, {x}, {y}, {{name, 1e-45}})));
    for (const double value : {0.0, 1e-38, 0x1p-149}) {
      EXPECT_TRUE(Succeeds(Call(kernel, {x64}, {y64}, {{name, value}})));
    }
  }
  EXPECT_TRUE(Fails(Call("masked_softmax", {x}, {out}, {{"scale", -1e-50}}),
                    "scale = -1e-50"));
  Buffer v = Filled({4, 4});
  for (const char* name : {"lr", "beta1", "beta2", "epsilon", "weight_decay"}) {
    EXPECT_TRUE(Fails(Call("adamw", {x, x, x, x}, {out, y, v}, {{name, 1e-50}}),
                      std::string(name) + " = 1e-50"));
  }
}

}  // namespace
}  // namespace jitkern::test

// Kernels by name, against results worked out from their definitions. They show
// that operands and attributes reach the right parameters. A new kernel needs
// none, since the build checks the parameters that are matched by name.
#include <gmock/gmock.h>

#include <cmath>

#include "jitkern/catalog.h"
#include "jitkern/graph.h"
#include "tests/helper/calls/operands.h"

namespace jitkern::test {
namespace {

struct Array {
  Shape shape;
  std::vector<double> values;
  std::optional<DType> dtype = {};
};

struct Example {
  const char* name;
  std::vector<Array> inputs;
  std::vector<Array> outputs;  // 7 is what they start as
  std::vector<Attribute> attributes = {};
};

std::vector<Example> Examples() {
  const Array x = {{2, 2}, {1, -2, 3, 0}};
  const Array y = {{2, 2}, {4, 1, -5, 2}};
  const Array two = {{}, {2}};
  const auto square = [](std::vector<double> values) {
    return Array{{2, 2}, std::move(values)};
  };
  const auto of_x = [&](double (*f)(double)) {
    return square({f(1), f(-2), f(3), f(0)});
  };
  const std::vector<Attribute> gru = {{"act_gate", "identity"},
                                      {"act_cand", kVRelu}};
  const std::vector<Attribute> lstm = {
      gru[0], gru[1], {"act_cell", "kVIdentity"}};
  const Array gru_gates = {{2, 3}, {2, 3, 4, -1, 5, -6}};
  const Array lstm_gates = {{2, 4}, {1, 2, 3, 4, -1, 1, 2, -3}};
  const Array state = {{2, 1}, {10, 20}};
  const double ln3 = std::log(3);
  const Array heads = {{2, 1, 4}, {1, 2, 3, 4, 5, 6, 7, 8}};
  const Array cos = {{2}, {0, 2}};
  const Array sin = {{2}, {1, 1}};
  const std::vector<Attribute> adam = {{"step", 2},     {"lr", 0.5},
                                       {"beta1", 0.25}, {"beta2", 0.5},
                                       {"epsilon", 3},  {"weight_decay", 1}};
  // With a gradient of 4, m becomes 2 + 3 and v becomes 1 + 8.
  const auto adam_outputs = [](double param) {
    const double change = 0.5 * (5 / 0.9375) / (std::sqrt(9 / 0.75) + 3);
    return std::vector<Array>{{{}, {param - change}}, {{}, {5}}, {{}, {9}}};
  };
  return {
      {"add", {x, y}, {square({5, -1, -2, 2})}},
      {"sub", {x, y}, {square({-3, -3, 8, -2})}},
      {"mul", {x, y}, {square({4, -2, -15, 0})}},
      {"add_relu", {x, y}, {square({5, 0, 0, 2})}},
      {"scal", {two, x}, {square({2, -4, 6, 0})}},
      {"add_bias", {two, x}, {square({3, 0, 5, 2})}},
      {"relu", {x}, {square({1, 0, 3, 0})}},
      {"square", {x}, {square({1, 4, 9, 0})}},
      {"copy", {x}, {x}},
      {"identity", {two}, {two}},
      {"exp", {x}, {of_x(std::exp)}},
      {"tanh", {x}, {of_x(std::tanh)}},
      {"sigmoid", {x}, {of_x([](double v) { return 1 / (1 + std::exp(-v)); })}},
      {"gelu", {x}, {of_x([](double v) {
         return v * std::erfc(-v * M_SQRT1_2) / 2;
       })}},
      {"hsum", {x}, {{{2}, {-1, 3}}}},
      {"hsum", {{{2, 0}, {}}}, {{{2}, {0, 0}}}},
      {"hmax", {x}, {{{2}, {1, 3}}}},
      {"stride_asum", {y}, {{{2}, {4, 5}}}, {{"stride", 2}}},
      {"stride_scal", {two, y}, {square({8, 1, -10, 2})}, {{"stride", 2}}},
      {"broadcast", {{{2}, {1, 2}}}, {{{3, 2}, {1, 2, 1, 2, 1, 2}}}},
      {"nchw16c_mul_nc",
       {{{2, 1, 16}, std::vector<double>(32, 2)},
        {{16}, std::vector<double>(16, 3)}},
       {{{2, 1, 16}, std::vector<double>(32, 6)}}},
      {"softmax", {square({0, ln3, 5, 5})}, {square({0.25, 0.75, 0.5, 0.5})}},
      {"softmax",
       {{{4}, {0, 5, ln3, 5}}},
       {{{4}, {0.25, 0.5, 0.75, 0.5}}},
       {{"remain", 2}}},
      {"layer_norm",
       {square({0, 6, 9, 3}), {{2}, {5, 10}}, {{2}, {1, 2}}},
       {square({-2, 8, 4, -4}), {{2}, {3, 6}}, {{2}, {9, 9}}},
       {{"epsilon", 16}}},
      {"crf_decoding",
       {x, {{4, 2}, {1, 2, 9, 9, 0, -5, 1, 0}}},
       {square({2, 0, 5, 0}), {{2, 2}, {7, 7, 0, 1}, DType::kI32}}},
      {"gru_h1", {gru_gates}, {{{2, 1}, {8, 0}}}, gru},
      {"gru_ht_part1", {gru_gates, state}, {{{2, 1}, {30, 100}}}, gru},
      {"gru_ht_part2", {gru_gates, state}, {{{2, 1}, {-2, 40}}}, gru},
      {"lstm_c1h1", {lstm_gates}, {{{2, 1}, {2, 0}}, {{2, 1}, {8, 0}}}, lstm},
      {"lstm_ct_ht",
       {lstm_gates, state, {{3}, {0.5, -0.25, 1}}},
       {{{2, 1}, {12, -60}}, {{2, 1}, {192, 3780}}},
       lstm},
      {"seq_pool",
       {{{2, 2, 1}, x.values}},
       {{{2, 1}, {-0.5, 1.5}}},
       {{"type", kAvg}}},
      {"emb_seq_pool",
       {{{3, 1}, {1, 10, 100}}, {{2, 2}, {0, 2, 1, 2}, DType::kI64}},
       {{{2, 1}, {5.5, 100}}},
       {{"pool_type", " AVG "}}},
      {"silu", {x}, {of_x([](double v) { return v / (1 + std::exp(-v)); })}},
      {"gelu_tanh", {x}, {of_x([](double v) {
         return v *
                (1 +
                 std::tanh(std::sqrt(M_2_PI) * (v + 0.044715 * v * v * v))) /
                2;
       })}},
      {"rms_norm",
       {square({1, 7, -5, 5}), {{2}, {6, 12}}},
       {square({1, 14, -5, 10})},
       {{"epsilon", 11}}},
      {"rope", {heads, cos, sin}, {{{2, 1, 4}, {-3, 0, 1, 10, -7, 4, 5, 22}}}},
      {"rope_interleaved",
       {heads, cos, sin},
       {{{2, 1, 4}, {-2, 1, 2, 11, -6, 5, 6, 23}}}},
      {"masked_softmax",
       {{{2, 2, 2}, {0, ln3 / 2, 1, 2, 4, 4, 3, 4}},
        square({0, 0, -INFINITY, -INFINITY})},
       {{{2, 2, 2}, {0.25, 0.75, 0, 0, 0.5, 0.5, 0, 0}}},
       {{"scale", 2}}},
      {"masked_softmax",
       {x, {{1, 1, 2}, {0, -INFINITY}}},
       {square({1, 0, 1, 0})}},
      {"causal_softmax",
       {{{2, 3}, {0, -ln3, NAN, 0, 0, -std::log(2)}}},
       {{{2, 3}, {0.25, 0.75, 0, 0.25, 0.25, 0.5}}},
       {{"scale", -1}}},
      {"argmax", {y}, {{{2}, {0, 1}, DType::kI32}}},
      {"adam", {two, two, {{}, {8}}, {{}, {2}}}, adam_outputs(2), adam},
      {"adamw", {two, {{}, {4}}, {{}, {8}}, {{}, {2}}}, adam_outputs(1), adam},
      {"sgd",
       {two, x, {{1, 2}, {1, 2}}, {{1}, {1}, DType::kI64}},
       {square({7, 7, 1, -4})}},
      {"matmul",
       {{{3, 1, 2}, {1, 2, 3, 4, 5, 6}}, {{2, 1}, {10, 1}}},
       {{{3, 1, 1}, {12, 34, 56}}}},
      {"matmul", {{{1, 0}, {}}, {{0, 2}, {}}}, {{{1, 2}, {0, 0}}}},
  };
}

// Calls `action` with a pointer to the elements.
void Visit(const Tensor& tensor, auto action) {
  if (tensor.dtype() == DType::kF32) action(tensor.data<float>());
  if (tensor.dtype() == DType::kF64) action(tensor.data<double>());
  if (tensor.dtype() == DType::kI32) action(tensor.data<int32_t>());
  if (tensor.dtype() == DType::kI64) action(tensor.data<int64_t>());
}

void Expect(const Example& example, DType dtype) {
  std::vector<Buffer> buffers;
  const auto allocate = [&](const Array& array) -> Tensor {
    return buffers.emplace_back(
        Filled(array.shape, 7, array.dtype.value_or(dtype)));
  };
  std::vector<ConstTensor> inputs;
  for (const Array& array : example.inputs) {
    inputs.push_back(allocate(array));
    Visit(buffers.back(),
          [&](auto* data) { std::ranges::copy(array.values, data); });
  }
  std::vector<Tensor> outputs;
  for (const Array& array : example.outputs) outputs.push_back(allocate(array));
  ASSERT_TRUE(
      Succeeds(Call(example.name, inputs, outputs, example.attributes)));

  std::vector<TensorType> types;
  ASSERT_TRUE(
      Succeeds(InferOutputs(example.name, inputs, example.attributes, &types)));
  for (size_t i = 0; i < outputs.size(); ++i) {
    std::vector<double> values;
    Visit(outputs[i],
          [&](auto* data) { values.assign(data, data + outputs[i].size()); });
    EXPECT_THAT(values,
                testing::Pointwise(
                    testing::DoubleNear(dtype == DType::kF32 ? 4e-6 : 1e-13),
                    example.outputs[i].values));
    EXPECT_EQ(types[i].dtype, outputs[i].dtype());
    // No input says how many copies a broadcast makes.
    if (to_kerneltype(example.name) == kVBroadcast) continue;
    EXPECT_EQ(to_string(types[i].shape), to_string(outputs[i].shape()));
  }
}

TEST(Call, GivesTheWorkedResults) {
  for (const Example& example : Examples()) {
    SCOPED_TRACE(example.name);
    Expect(example, DType::kF32);
    Expect(example, DType::kF64);
  }
}

// With x = [-1e-25, 1e-25], the variance and the mean square are 1e-50.
TEST(Call, GraphsKeepAnEpsilonThatNoFloatHolds) {
  for (const std::string norm : {"layer_norm", "rms_norm"}) {
    Graph graph;
    graph.Input("x", {2}, DType::kF64);
    graph.Define("y = " + norm + "(x, epsilon = 3e-50)");
    graph.Output("y");
    Buffer x = BufferBuilder(DType::kF64, {2}).Arange(-1e-25, 2e-25).Build();
    Buffer y = Filled({2}, 7, DType::kF64);
    ASSERT_TRUE(Succeeds(graph.Compile().Run({x}, {y})));
    EXPECT_NEAR(y.data<double>()[1], 0.5, 1e-13) << norm;
  }
}

TEST(Call, AdamInF64KeepsAnEpsilonThatNoFloatHolds) {
  const Buffer zero = Filled({}, 0, DType::kF64);
  const Buffer grad = Filled({}, 1e-50, DType::kF64);
  Buffer param = Filled({}, 0, DType::kF64);
  Buffer m = Filled({}, 0, DType::kF64);
  Buffer v = Filled({}, 0, DType::kF64);
  ASSERT_TRUE(Succeeds(Call("adam", {zero, grad, zero, zero}, {param, m, v},
                            {{"lr", 1}, {"epsilon", 3e-50}})));
  EXPECT_NEAR(*param.data<double>(), -0.25, 1e-13);
}

}  // namespace
}  // namespace jitkern::test

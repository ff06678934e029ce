// Kernels that have a row formula fuse, whichever they are.
#include "gen/formulas/row_formula.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

#include "jit/base/narrow_float.h"
#include "tests/graph/support.h"

namespace jitkern::test {
namespace {

using testing::HasSubstr;

// Checks 2 * kernel(-(-x), ...), with `count` inputs, against Call.
void CheckFused(const KernelInfo& kernel, DType dtype, size_t count,
                int64_t width, bool dynamic) {
  SCOPED_TRACE(testing::Message() << kernel.name << " " << to_string(dtype)
                                  << ", " << count << " inputs of " << width);
  std::vector<Attribute> attributes;
  if (!kernel.attributes.empty() &&
      std::holds_alternative<double>(kernel.attributes[0].value)) {
    attributes.emplace_back(kernel.attributes[0].name, 0.75);
  }
  Graph graph;
  std::vector<Buffer> buffers;
  std::vector<Graph::Node> nodes;
  for (size_t i = 0; i < count; ++i) {
    const Shape shape = i == 0 ? Shape{11, width} : Shape{width};
    const Shape unknown = std::vector<int64_t>(shape.size(), kDynamic);
    buffers.push_back(BufferBuilder(dtype, shape).Random(-2, 2, i).Build());
    nodes.push_back(
        graph.Input(kernel.inputs[i].name, dynamic ? unknown : shape, dtype));
  }
  nodes[0] = graph.Op("neg", {graph.Op("neg", {nodes[0]})});
  graph.Output(graph.Op("mul", {graph.Op(kernel.name, nodes, attributes), 2}));
  const Program program = graph.Compile();
  EXPECT_EQ(program.kernel_count(), 1);

  const std::vector<ConstTensor> inputs(buffers.begin(), buffers.end());
  const std::vector<Buffer> fused = Evaluate(program, inputs);
  Buffer called = BufferBuilder(dtype, {11, width}).Build();
  ASSERT_EQ(Call(kernel.name, inputs, {called}, attributes).message(), "");
  ASSERT_EQ(fused[0].shape(), called.shape());
  for (int64_t i = 0; i < called.size(); ++i) {
    ASSERT_NEAR(ElementAt(fused[0].data(), dtype, i) / 2,
                ElementAt(called.data(), dtype, i),
                dtype == DType::kF32 ? 1e-5 : 1e-13);
  }
}

TEST(RowFormulas, FuseAndAgreeWithCall) {
  int kernels = 0;
  for (const KernelInfo& kernel : Catalog()) {
    if (gen::RowFormulaOf(kernel.type) == nullptr) continue;
    ++kernels;
    for (const DType dtype : kernel.dtypes) {
      for (size_t count = 1; count <= kernel.inputs.size(); ++count) {
        CheckFused(kernel, dtype, count, 5, false);
        CheckFused(kernel, dtype, count, 131, true);
      }
    }
  }
  EXPECT_GE(kernels, 4);
}

TEST(RowFormulas, ReplaceAWrittenOutRmsNorm) {
  for (const char* text : {"y = x * rsqrt(row_mean(x * x) + 0.5)",
                           "y = x / sqrt(0.5 + row_mean(square(x)))",
                           "y = 1 * x / sqrt(row_mean(x * x) + 0.5)"}) {
    const Program program = GraphOf({{"x", DType::kF32, {2}}}, text).Compile();
    EXPECT_THAT(program.Explain(), HasSubstr("rms_norm(x, 0.5)")) << text;
    EXPECT_THAT(ValuesOf(Evaluate(program, {Floats({2}, {1, 0})})[0]),
                testing::ElementsAre(testing::FloatEq(1), 0));
  }
}

}  // namespace
}  // namespace jitkern::test

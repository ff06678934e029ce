// What a graph promises for every built-in kernel, and for users' kernels.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>
#include <vector>

#include "helper/catalog/arguments.h"
#include "jit/base/error.h"
#include "jit/base/narrow_float.h"
#include "tests/graph/support.h"
#include "tests/support/errors.h"

namespace jitkern::test {
namespace {

using testing::ElementsAre;
using Sizes = decltype(catalog::Arguments::sizes);
using enum DType;

std::string Bits(const ConstTensor& tensor) {
  const auto* bytes = static_cast<const char*>(tensor.data());
  return {bytes, bytes + BytesOf(tensor).bytes};
}

// Runs with the outputs and the workspace filled with the byte `poison`.
std::vector<Buffer> RunPoisoned(const Program& program,
                                Span<ConstTensor> inputs, char poison,
                                const Executor& executor = {}) {
  std::vector<Buffer> outputs;
  std::vector<Tensor> views;
  for (const auto& [dtype, shape] : program.output_types(inputs)) {
    views.push_back(outputs.emplace_back(BufferBuilder(dtype, shape).Build()));
    std::fill_n(static_cast<char*>(views.back().data()),
                BytesOf(views.back()).bytes, poison);
  }
  std::vector<char> workspace(program.workspace_size(inputs), poison);
  EXPECT_EQ(
      program.Run(inputs, views, executor, workspace.data(), workspace.size())
          .message(),
      "");
  return outputs;
}

// A graph of one built-in kernel, with random inputs that fit its signature.
struct Case {
  Case(KernelType type, const std::vector<int64_t>& leading, const Sizes& sizes,
       bool dynamic)
      : kernel(catalog::Find(type)) {
    const catalog::Signature& signature = kernel.built_in->signature;
    for (int i = 0; i < signature.inputs; ++i) {
      const catalog::Operand& operand = signature.operands[i];
      // An operand that repeats gets the last leading axis only.
      const Shape shape = catalog::ShapeOf(
          operand, operand.repeats ? std::vector{leading.back()} : leading,
          sizes);
      if (operand.index_limit) {
        // Every index is 0, so rows repeat, and the others are left out.
        buffers.push_back(BufferBuilder(DType::kI64, shape).Zero().Build());
        is_valid &= shape.elements() == 0 || sizes[*operand.index_limit] > 0;
      } else {
        buffers.push_back(BufferBuilder(kF32, shape).Random(0.1, 1, i).Build());
      }
      inputs.push_back(buffers.back());
      const Shape unknown = std::vector<int64_t>(shape.size(), kDynamic);
      nodes.push_back(graph.Input(signature[operand.name],
                                  dynamic ? unknown : shape,
                                  buffers.back().dtype()));
      trace += " " + to_string(shape);
    }
    results = graph.Ops(kernel.name(), nodes);
  }

  Program Compile() const {
    Graph copy = graph;
    for (const Graph::Node& result : results) copy.Output(result);
    return copy.Compile();
  }

  catalog::Kernel kernel;
  std::string trace = kernel.name();
  bool is_valid = true;
  Graph graph;
  std::vector<Buffer> buffers;
  std::vector<ConstTensor> inputs;
  std::vector<Graph::Node> nodes;
  std::vector<Graph::Node> results;
};

// Call's results, on outputs that start as a graph's do.
std::vector<Buffer> Called(const Case& c) {
  std::vector<TensorType> types;
  EXPECT_TRUE(InferOutputs(c.kernel.name(), c.inputs, {}, &types).ok());
  std::vector<Buffer> outputs;
  std::vector<ConstTensor> inputs = c.inputs;
  for (const auto& [dtype, shape] : types) {
    outputs.push_back(BufferBuilder(dtype, shape).Zero().Build());
  }
  if (c.kernel.type == kSgd) {
    outputs[0] = BufferBuilder(kF32, types[0].shape).Copy(inputs[1]).Build();
    inputs[1] = outputs[0];
  }
  const std::vector<Tensor> views(outputs.begin(), outputs.end());
  EXPECT_EQ(Call(c.kernel.name(), inputs, views).message(), "");
  return outputs;
}

void CheckDefined(const Case& c) {
  SCOPED_TRACE(c.trace);
  const Program direct = c.Compile();
  // The float results pass through the workspace here.
  Graph graph = c.graph;
  for (size_t i = 0; i < c.results.size(); ++i) {
    graph.Output(direct.outputs()[i].dtype == kF32
                     ? graph.Op("mul", {c.results[i], 1})
                     : c.results[i]);
  }
  const std::vector<Buffer> wanted = Called(c);
  for (const Program& program : {direct, graph.Compile()}) {
    const std::vector<Buffer> first = RunPoisoned(program, c.inputs, 0x55);
    const std::vector<Buffer> second = RunPoisoned(program, c.inputs, 0x66);
    for (size_t i = 0; i < first.size(); ++i) {
      ASSERT_EQ(Bits(first[i]), Bits(second[i])) << "output " << i;
      ASSERT_EQ(first[i].size(), wanted[i].size());
      if (first[i].dtype() != kF32) {
        EXPECT_EQ(Bits(first[i]), Bits(wanted[i])) << "output " << i;
        continue;
      }
      for (int64_t j = 0; j < first[i].size(); ++j) {
        const double got = ElementAt(first[i].data(), first[i].dtype(), j);
        const double exact = ElementAt(wanted[i].data(), wanted[i].dtype(), j);
        ASSERT_TRUE(got == exact || std::abs(got - exact) < 1e-4)
            << "output " << i << "[" << j << "]: " << got << ", not " << exact;
      }
    }
  }
}

TEST(EveryKernel, DefinesEveryElementOnFixedDynamicAndEmptySizes) {
  for (const catalog::Entry& entry : catalog::kEntries) {
    for (const bool dynamic : {false, true}) {
      const Sizes sizes = {5, 6, 3, 2};
      CheckDefined({entry.type, {2, 3}, sizes, dynamic});
      CheckDefined({entry.type, {2, 0}, sizes, dynamic});
      for (int i = 0; i < entry.signature.size_count; ++i) {
        Sizes empty = sizes;
        empty[i] = 0;
        const Case c(entry.type, {2, 3}, empty, dynamic);
        if (c.is_valid) CheckDefined(c);
      }
    }
  }
}

TEST(EveryKernel, WorksInPlaceOrIsRefusedBeforeAnyWrite) {
  int served = 0;
  int refused = 0;
  for (const catalog::Entry& entry : catalog::kEntries) {
    // Equal sizes give the most operands of one shape.
    Case c(entry.type, {4}, {4, 4, 4, 4}, false);
    SCOPED_TRACE(c.trace);
    c.results.push_back(
        c.graph.Op("exp", {c.graph.Constant("early", RandomFloats({3}))}));
    const Program program = c.Compile();
    const std::vector<Buffer> wanted = RunPoisoned(program, c.inputs, 0);
    for (size_t out = 0; out + 1 < wanted.size(); ++out) {
      for (size_t in = 0; in < c.inputs.size(); ++in) {
        if (BytesOf(wanted[out]).bytes != BytesOf(c.inputs[in]).bytes) continue;
        std::vector<Buffer> outputs;
        for (const Buffer& like : wanted) {
          outputs.push_back(
              BufferBuilder(like.dtype(), like.shape()).Fill(7).Build());
        }
        std::memcpy(outputs[out].data(), c.inputs[in].data(),
                    BytesOf(wanted[out]).bytes);
        std::vector<ConstTensor> inputs = c.inputs;
        inputs[in] = {outputs[out].data(), inputs[in].dtype(),
                      inputs[in].shape()};
        std::vector<std::string> before(outputs.size());
        std::ranges::transform(outputs, before.begin(), Bits);
        const Status status = program.Run(
            inputs, std::vector<Tensor>(outputs.begin(), outputs.end()));
        ++(status.ok() ? served : refused);
        for (size_t i = 0; i < outputs.size(); ++i) {
          EXPECT_EQ(Bits(outputs[i]), status.ok() ? Bits(wanted[i]) : before[i])
              << "output " << out << " as input " << in << ": "
              << status.message();
        }
      }
    }
  }
  EXPECT_GT(served, 50);
  EXPECT_GT(refused, 3);
}

TEST(EveryKernel, WithLeadingAxesUsesAllThreadsAndKeepsItsBits) {
  int tasks = 0;
  const Executor executor = CountingExecutor(3, tasks);
  for (const catalog::Entry& entry : catalog::kEntries) {
    if (!entry.signature.operands[0].has_leading) continue;
    // About 110,000 elements in the first input, in rows that do not divide
    // evenly, with a repeating operand whose period is cut.
    const Sizes sizes = {37, 21};
    const int64_t row =
        catalog::ShapeOf(entry.signature.operands[0], {}, sizes).elements();
    const Case c(entry.type, {110000 / 7 / row / 3 * 3 + 4, 7}, sizes, false);
    SCOPED_TRACE(c.trace);
    const Program program = c.Compile();
    const std::vector<Buffer> alone = RunPoisoned(program, c.inputs, 1);
    tasks = 0;
    const std::vector<Buffer> split =
        RunPoisoned(program, c.inputs, 2, executor);
    if (program.Explain().find("a call") != std::string::npos) {
      EXPECT_EQ(tasks, 3);
    }
    for (size_t i = 0; i < alone.size(); ++i) {
      EXPECT_TRUE(Bits(alone[i]) == Bits(split[i])) << "output " << i;
    }
  }
}

TEST(CalledKernels, SplitOneCausalHeadAndStridedSoftmaxes) {
  int tasks = 0;
  const Executor executor = CountingExecutor(3, tasks);
  const std::pair<const char*, Shape> cases[] = {
      {"y = causal_softmax(x, scale = 0.3)", {301, 401}},
      {"y = causal_softmax(x)", {2, 1403, 39}},
      {"y = causal_softmax(x)", {21, 5003}},
      {"y = softmax(x, remain = 3)", {1001, 111}}};
  for (const auto& [text, shape] : cases) {
    for (const DType dtype : {kF32, DType::kF64}) {
      const Buffer x = BufferBuilder(dtype, shape).Random(-2, 2, 1).Build();
      const Program program = GraphOf({{"x", dtype, shape}}, text).Compile();
      tasks = 0;
      EXPECT_TRUE(Bits(RunPoisoned(program, {x}, 1)[0]) ==
                  Bits(RunPoisoned(program, {x}, 2, executor)[0]))
          << text;
      EXPECT_EQ(tasks, 3) << text;
    }
  }
}

TEST(CalledKernels, SgdKeepsTheOtherRowsAndAccumulates) {
  const Program program =
      GraphOf(
          {{"p", kF32, {3, 2}}, {"g", kF32, {2, 2}}, {"r", DType::kI64, {2}}},
          "y = relu(sgd(0.5, p, g, r))")
          .Compile();
  const Buffer p = Floats({3, 2}, {1, -2, 3, 4, 5, 6});
  const Buffer g = Floats({2, 2}, {1, 2, 3, 4});
  const Buffer r = BufferBuilder(DType::kI64, {2}).Fill(1).Build();
  EXPECT_THAT(ValuesOf(RunPoisoned(program, {p, g, r}, 0x55)[0]),
              ElementsAre(1, 0, 1, 1, 5, 6));
}

TEST(CalledKernels, AUsersOutputsStartAsZeros) {
  Operator op;
  op.name = "graph_test_first";
  op.inputs = {"x"};
  op.outputs = {"y"};
  op.in_place = false;
  op.output_type = [](const Context& context, int) {
    return TensorType{kF32, context.inputs()[0].shape()};
  };
  op.compute = [](const Context& context) {
    context.outputs()[0].data<float>()[0] =
        context.inputs()[0].data<float>()[0];
    return Status();
  };
  ASSERT_TRUE(Register(op).ok());
  const Program program =
      GraphOf({{"x", kF32, {kDynamic}}},
              "a = x + 1; y = graph_test_first(x); z = graph_test_first(a) + 1",
              "a y z")
          .Compile();
  Buffer x = Floats({3}, {4, 5, 6});
  std::vector<Buffer> outputs = RunPoisoned(program, {x}, 0x55);
  EXPECT_THAT(ValuesOf(outputs[1]), ElementsAre(4, 0, 0));
  EXPECT_THAT(ValuesOf(outputs[2]), ElementsAre(6, 1, 1));

  Buffer a = Floats({3}, {7, 7, 7});
  EXPECT_TRUE(Says(program.Run({x}, {a, x, outputs[2]}), {"cannot overwrite"}));
  EXPECT_THAT(ValuesOf(a), ElementsAre(7, 7, 7));
}

TEST(CalledKernels, TakeTheirShapesFromTheSignature) {
  const Program rope = GraphOf({{"x", kF32, {kDynamic, 4, 8}},
                                {"c", kF32, {kDynamic, 4}},
                                {"s", kF32, {kDynamic, 4}}},
                               "y = rope(x, c, s)")
                           .Compile();
  EXPECT_EQ(rope.outputs()[0].shape, (Shape{kDynamic, 4, 8}));
  const Buffer x = RandomFloats({3, 4, 8});
  const Buffer c = RandomFloats({3, 4});
  Buffer y = RandomFloats(x.shape());
  EXPECT_EQ(rope.Run({x, c, c}, {y}).message(), "");
  EXPECT_TRUE(Says(rope.Run({x, c, RandomFloats({2, 4})}, {y}),
                   {"input s", "like axis 0 of x"}));

  const Program cells =
      GraphOf({{"g", kF32, {kDynamic}}, {"b", kF32, {kDynamic}}},
              "y = gru_h1(gru_h1(g)) + b")
          .Compile();
  const Buffer b = RandomFloats({2});
  EXPECT_EQ(Evaluate(cells, {RandomFloats({18}), b})[0].shape(), Shape{2});
  EXPECT_TRUE(Says(cells.Run({RandomFloats({19}), b}, {y}),
                   {"must divide evenly", "g.0 = 19"}));
  EXPECT_TRUE(Says(cells.Run({RandomFloats({27}), b}, {y}),
                   {"(g.0 / 3) / 3 = 3 differs from b.0 = 2"}));

  const std::pair<const char*, const char*> mistakes[] = {
      {"y = rope(x, c, c)",
       "input cos has shape [?, 3], but must be [*, half], with ... = [?], "
       "heads = 4, half = 4"},
      {"y = rope(x, c)", "got 2 inputs"},
      {"y = gru_h1(x)", "but must be [..., 3*d]"},
      {"y = sgd(1, c, c, c)", "input rows has dtype f32"}};
  for (const auto& [text, cause] : mistakes) {
    Graph graph = GraphOf(
        {{"x", kF32, {kDynamic, 4, 8}}, {"c", kF32, {kDynamic, 3}}}, "");
    EXPECT_TRUE(Refuses([&, t = text] { graph.Define(t); }, {cause}));
  }
}

}  // namespace
}  // namespace jitkern::test

// The catalog, and users' kernels in it.
#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "jit/base/kernel_list.h"
#include "jitkern/c_api.h"
#include "jitkern/catalog.h"
#include "jitkern/graph.h"
#include "tests/helper/calls/operands.h"
#include "tests/support/allocations.h"
#include "tests/support/child.h"
#include "tests/support/errors.h"

namespace jitkern::test {
namespace {

constexpr auto kTaken = StatusCode::kAlreadyExists;

// y = x + step * version, in i32.
Operator Increment(const std::string& name, int version = 1) {
  Operator op;
  op.name = name;
  op.version = version;
  op.inputs = {"x"};
  op.outputs = {"y"};
  op.attributes = {{"step", 1}};
  op.dtypes = {DType::kI32};
  op.output_type = [](const Context& context, int) {
    return TensorType{DType::kI32, context.inputs()[0].shape()};
  };
  op.compute = [version](const Context& context) {
    const auto step = static_cast<int>(context.attribute("step").integer());
    const int32_t* x = context.inputs()[0].data<int32_t>();
    for (int64_t i = 0; i < context.inputs()[0].size(); ++i) {
      context.outputs()[0].data<int32_t>()[i] = x[i] + step * version;
    }
    return Status();
  };
  return op;
}

Buffer Counter() { return Filled({1}, 0, DType::kI32); }

TEST(Catalog, DescribesAKernel) {
  const KernelInfo info = FindKernel("layer_norm");
  EXPECT_EQ(info.name, "LayerNorm");
  EXPECT_EQ(info.type, kLayerNorm);
  EXPECT_TRUE(info.built_in);
  EXPECT_EQ(info.inputs.at(0).shape, "[..., n]");
  EXPECT_TRUE(info.outputs.at(2).optional);
  EXPECT_EQ(to_string(info.attributes.at(0)), "epsilon = 1e-05");
  std::vector<std::string> candidates;
  for (const auto& named :
       GetAllCandidateFuncsWithTypes<LayerNormTuple<float>>(8)) {
    candidates.push_back(named.first);
  }
  EXPECT_EQ(info.implementations, candidates);
  EXPECT_EQ(FindKernel(kSgd, 1).inputs.at(3).dtype, DType::kI64);
  EXPECT_TRUE(Refuses([] { FindKernel("lyer_norm"); }, {"mean LayerNorm?"}));
}

TEST(Catalog, ListsEachKernelOnceAndInOrder) {
  std::pair previous(kNone, 0);
  for (const KernelInfo& info : Catalog()) {
    EXPECT_EQ(to_kerneltype(info.name), info.type);
    EXPECT_LT(previous, std::pair(info.type, info.version));
    previous = {info.type, info.version};
  }
}

TEST(Register, VersionsShareAnIdAndTheNewestRuns) {
  for (const int version : {1, 3, 2}) {
    ASSERT_TRUE(Succeeds(Register(Increment("my::step", version))));
  }
  const KernelType type = to_kerneltype("My::Step");
  EXPECT_GE(type, 1000);
  EXPECT_STREQ(to_string(type), "my::step");
  EXPECT_FALSE(FindKernel(type, 2).built_in);
  EXPECT_EQ(Catalog().back().version, 3);
  Buffer x = Counter();
  EXPECT_TRUE(Succeeds(Call("my::step", {x}, {x})));
  EXPECT_TRUE(Succeeds(Call(type, 2, {x}, {x}, {{"step", 10}})));
  EXPECT_EQ(*x.data<int32_t>(), 23);
}

TEST(Register, RefusesDuplicatesAndBadOperators) {
  ASSERT_TRUE(Succeeds(Register(Increment("once"))));
  EXPECT_TRUE(Fails(Register(Increment("once")), "version 1", kTaken));
  EXPECT_TRUE(Fails(Register(Increment("v_once", 2)), "names once", kTaken));

  for (const char* name : {"", "k_v", "two words"}) {
    EXPECT_TRUE(Fails(Register(Increment(name)), "name = "));
  }
  EXPECT_TRUE(Fails(Register(Increment("zero", 0)), "version = 0"));
  Operator idle = Increment("idle");
  idle.compute = nullptr;
  EXPECT_TRUE(Fails(Register(idle), "compute"));
}

// What Increment gives in a graph, for an input of 0.
int32_t RunInAGraph(const std::string& name) {
  Graph graph;
  graph.Output(graph.Op(name, {graph.Input("x", {1}, DType::kI32)}));
  Buffer y = Counter();
  EXPECT_TRUE(Succeeds(graph.Compile().Run({Counter()}, {y})));
  return *y.data<int32_t>();
}

void ExpectIsHidden(KernelType built_in) {
  const std::string name = FindKernel(built_in).name;
  const std::string spelling = name + "_";
  const size_t listed = Catalog().size();
  ASSERT_TRUE(Succeeds(Register(Increment(spelling))));
  const KernelType user = to_kerneltype(name);
  EXPECT_GE(user, 1000);
  EXPECT_EQ(FindKernel(name).name, spelling);
  Buffer x = Counter();
  EXPECT_TRUE(Succeeds(Call(name, {x}, {x})));
  EXPECT_EQ(*x.data<int32_t>(), 1);
  EXPECT_EQ(RunInAGraph(name), 1);

  EXPECT_EQ(Catalog().size(), listed);
  EXPECT_EQ(jk_kernel_count(), listed);
  for (const KernelInfo& info : Catalog()) {
    EXPECT_EQ(to_kerneltype(info.name), info.type);
  }
  // From now on the name behaves as that of any user's kernel.
  EXPECT_TRUE(Fails(Register(Increment(spelling)), "version 1", kTaken));
  EXPECT_TRUE(Fails(Register(Increment(name, 2)), "names " + spelling, kTaken));
  EXPECT_TRUE(Succeeds(Register(Increment(spelling, 2))));
  EXPECT_EQ(to_kerneltype(name), user);

  EXPECT_TRUE(FindKernel(built_in).built_in);
  EXPECT_TRUE(Fails(Call(built_in, 1, {x}, {x}), name + ": "));
}

TEST(Register, HidesAnyBuiltInKernel) {
  for (const KernelType type : kBuiltInKernels) {
    SCOPED_TRACE(to_string(type));
    InChild([type] { ExpectIsHidden(type); });
  }
}

TEST(Catalog, DeclarationsStayWhereTheyAre) {
  ASSERT_TRUE(Succeeds(Register(Increment("declared"))));
  const KernelDeclaration& first = FindDeclaration("declared");
  ASSERT_TRUE(Succeeds(Register(Increment("declared", 2))));
  EXPECT_EQ(&FindDeclaration("Declared", 1), &first);
  EXPECT_THAT(KernelDeclarations(), testing::Contains(&first));
  EXPECT_EQ(first.signature, "x -> y");
  EXPECT_THAT(first.implementations, testing::IsEmpty());
  EXPECT_EQ(FindDeclaration("hsum").signature, "x[..., n] -> res[...]");
}

TEST(Catalog, AnExceptionKeepsItsCode) {
  std::exception_ptr thrown;
  EXPECT_TRUE(Succeeds(ToStatus(thrown)));
  try {
    FindKernel("no_such_kernel");
  } catch (const Error&) {
    thrown = std::current_exception();
  }
  EXPECT_TRUE(Fails(ToStatus(thrown), "no_such_kernel", StatusCode::kNotFound));
  EXPECT_TRUE(Fails(ToStatus(std::make_exception_ptr(std::bad_alloc())),
                    "out of memory", StatusCode::kOutOfMemory));
}

TEST(Register, CallChecksWhatWasDeclared) {
  Operator op = Increment("checked");
  op.in_place = false;
  ASSERT_TRUE(Succeeds(Register(op)));
  Buffer x = Counter();
  Buffer y = Counter();
  Buffer real = Filled({1});
  Buffer pair = Filled({2}, 0, DType::kI32);
  EXPECT_TRUE(Fails(Call("checked", {}, {y}), "checked: got 0 inputs"));
  EXPECT_TRUE(Fails(Call("checked", {x}, {}), "got 0 outputs"));
  EXPECT_TRUE(Fails(Call("checked", {real}, {y}), "x has dtype f32"));
  EXPECT_TRUE(Fails(Call("checked", {x}, {real}), "y has dtype f32"));
  EXPECT_TRUE(Fails(Call("checked", {x}, {pair}), "must be [1]"));
  EXPECT_TRUE(
      Fails(Call("checked", {{nullptr, DType::kI32, {1}}}, {y}), "null"));
  EXPECT_TRUE(Fails(Call("checked", {x}, {x}), "overlaps"));
  EXPECT_TRUE(Fails(Call("checked", {x}, {y}, {{"step", 0.5}}), "integer"));
  EXPECT_TRUE(Fails(Call("checked", {x}, {y}, {{"stop", 1}}), "it has step"));
  std::vector<TensorType> types;
  ASSERT_TRUE(Succeeds(InferOutputs("checked", {pair}, {}, &types)));
  EXPECT_EQ(types.at(0).shape, pair.shape());
}

TEST(Register, AKernelMayTakeU8) {
  Operator op;
  op.name = "invert";
  op.inputs = {"x"};
  op.outputs = {"y"};
  op.dtypes = {DType::kU8};
  op.compute = [](const Context& context) {
    *context.outputs()[0].data<uint8_t>() =
        255 - *context.inputs()[0].data<uint8_t>();
    return Status();
  };
  ASSERT_TRUE(Succeeds(Register(op)));
  Buffer x = Filled({1}, 55, DType::kU8);
  EXPECT_TRUE(Succeeds(Call("invert", {x}, {x})));
  EXPECT_EQ(*x.data<uint8_t>(), 200);
  EXPECT_TRUE(Fails(Call("invert", {Filled({1}, 0, DType::kI8)}, {x}),
                    "has dtype i8, but must be u8"));
}

TEST(Register, AnExceptionBecomesAStatus) {
  Operator op = Increment("thrower");
  op.compute = [](const Context&) -> Status { throw std::logic_error("oops"); };
  ASSERT_TRUE(Succeeds(Register(op)));
  Buffer x = Counter();
  EXPECT_TRUE(
      Fails(Call("thrower", {x}, {x}), "thrower: oops", StatusCode::kInternal));
}

TEST(Register, OneOfRacingThreadsWins) {
  static constexpr int kNames = 300;
  std::atomic<int> wins = 0;
  {
    std::jthread threads[4];
    for (std::jthread& thread : threads) {
      thread = std::jthread([&wins] {
        Buffer x = Counter();
        for (int i = 0; i < kNames; ++i) {
          const std::string name = "raced" + std::to_string(i);
          wins += Register(Increment(name)).ok() ? 1 : 0;
          EXPECT_TRUE(Succeeds(Call(name, {x}, {x})));
        }
        EXPECT_EQ(*x.data<int32_t>(), kNames);
      });
    }
  }
  EXPECT_EQ(wins, kNames);
}

TEST(Call, AllocatesNothingWhenRepeated) {
  ASSERT_TRUE(
      Succeeds(Register(Increment("a_name_too_long_for_a_short_string"))));
  Buffer x = Filled({2, 8});
  Buffer count = Counter();
  bool ok = true;
  const auto calls = [&] {
    ok &= Call("layer_norm", {x}, {x}, {{"epsilon", 1e-6}}).ok();
    ok &= Call("a_name_too_long_for_a_short_string", {count}, {count}).ok();
  };
  calls();
  EXPECT_EQ(CountAllocations(calls), 0);
  EXPECT_GT(CountAllocations([] { Catalog(); }), 0);
  EXPECT_TRUE(ok);
}

}  // namespace
}  // namespace jitkern::test

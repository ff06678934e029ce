// The stack that each call needs, as docs/graphs.md states it.
#include <gtest/gtest.h>
#include <pthread.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <optional>
#include <string>

#include "graph/model/limits.h"
#include "jit/base/error.h"
#include "jitkern/runtime.h"
#include "tests/graph/support.h"
#include "tests/support/errors.h"
#include "tests/support/guarded.h"

namespace jitkern::test {
namespace {

using enum DType;

// Runs `action` on a stack of 128 KiB, and returns the bytes that it touched.
size_t StackUsedBy(std::function<void()> action) {
  const GuardedBytes stack(128 << 10, Guard::kBefore);
  struct Task {
    std::function<void()> action;
    const std::byte* top = nullptr;
  } task = {std::move(action)};
  const auto start = [](void* pointer) -> void* {
    Task& own = *static_cast<Task*>(pointer);
    own.top = static_cast<std::byte*>(__builtin_frame_address(0));
    own.action();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack.data(), stack.size());
  pthread_t thread;
  const int error = pthread_create(&thread, &attributes, start, &task);
  pthread_attr_destroy(&attributes);
  if (error != 0) Fail({"pthread_create failed with ", error});
  pthread_join(thread, nullptr);
  return task.top -
         std::find_if(stack.data(), stack.data() + stack.size(),
                      [](std::byte byte) { return byte != std::byte{0xff}; });
}

std::string Nested(const char* opening, const char* closing, int depth) {
  std::string text = "x";
  while (depth-- > 0) text = Concat(opening, text, closing);
  return "y = " + text;
}

// All `count` values are live at once: each is needed again after their sum.
std::string WithLiveValues(int count, const char* source = "x") {
  std::string text = Concat("h = ", source, "; s0 = h; t0 = h\n");
  for (int i = 1; i <= count; ++i) {
    text +=
        Concat("v", i, " = h + ", i, "; s", i, " = s", i - 1, " + v", i, "\n");
  }
  for (int i = 1; i <= count; ++i) {
    text += Concat("t", i, " = max(t", i - 1, ", s", count, " - v", i, ")\n");
  }
  return text + Concat("y = t", count);
}

TEST(Stack, StaysWithinTheStatedNeeds) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "sanitizers enlarge frames";
#endif
  const int limit = graph::kMaxNesting;
  const std::string texts[] = {
      Nested("abs(", ")", limit), Nested("(", ")", limit),
      Nested("-", "", limit), Nested("x ? x : ", "", limit),
      Nested("x < x + x * tanh(", ")", limit),
      Nested("layer_norm(", ", epsilon = 1)", limit),
      Nested("causal_softmax(", ")", limit),
      Nested("gelu(matmul(", ", w, transpose_b = true))", limit / 2),
      Nested("", " + x", 9999),
      // The deepest run: an epilogue that spills, and turns an operand.
      WithLiveValues(graph::kMaxKernelNodes / 4 - 1,
                     "matmul(x, w, transpose_b = true) + transpose(x)")};
  const Buffer x = RandomFloats({70, 70});
  Buffer y = RandomFloats(x.shape());
  struct Need {
    void Measure(std::function<void()> action) {
      bytes = std::max(bytes, StackUsedBy(std::move(action)));
    }
    const char* call;
    size_t stated_kib;
    size_t bytes = 0;
  };
  Need define = {"Define", 16};
  Need compile = {"Compile", 32};
  Need explain = {"Explain", 8};
  Need run = {"Run", 80};
  Need destroy = {"Destructors", 8};
  for (const std::string& text : texts) {
    std::optional<Graph> graph =
        GraphOf({{"x", kF32, {kDynamic, 70}}, {"w", kF32, {70, 70}}}, "");
    std::optional<Program> program;
    define.Measure(
        [&] { EXPECT_THROW(graph->Define(text + " + unknown"), Error); });
    define.Measure([&] { graph->Define(text); });
    compile.Measure([&] { program = graph->Compile(); });
    explain.Measure([&] { program->Explain(); });
    run.Measure([&] { EXPECT_EQ(program->Run({x, x}, {y}).message(), ""); });
    destroy.Measure([&] {
      graph.reset();
      program.reset();
    });
  }
  for (const Need& need : {define, compile, explain, run, destroy}) {
    std::printf("%s: %zu bytes of stack\n", need.call, need.bytes);
    EXPECT_LE(need.bytes, need.stated_kib << 10) << need.call;
  }
}

TEST(Stack, ManyLiveValuesGoToSeveralKernels) {
  const Program program =
      GraphOf({{"x", kF32, {kDynamic}}}, WithLiveValues(1700)).Compile();
  // The sum, less its least term.
  EXPECT_EQ(ValuesOf(Evaluate(program, {Floats({1}, {0})})[0])[0],
            1700 * 1701 / 2 - 1);
}

}  // namespace
}  // namespace jitkern::test

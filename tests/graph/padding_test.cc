// Rows that no output can depend on are skipped, and no result changes.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "jit/base/text.h"
#include "tests/graph/support.h"
#include "tests/support/dice.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

constexpr int64_t kHeads = 2;

// Two layers on x [batch, tokens, width], under the mask m [batch, tokens].
// Their result is h, and y is what the head makes of that.
struct Encoder {
  // It takes `at` too: a position in each sequence.
  Graph Build(const std::string& outputs) const {
    const int64_t own_batch = is_dynamic ? kDynamic : batch;
    const int64_t own_tokens = is_dynamic ? kDynamic : tokens;
    Graph graph;
    graph.Input("x", {own_batch, own_tokens, width});
    graph.Input("m", {own_batch, own_tokens});
    graph.Input("at", {own_batch}, DType::kI64);
    Dice dice(1);
    const auto constant = [&](const char* name, const Shape& shape,
                              double peak) {
      graph.Constant(name, Floats(shape, dice.Floats(shape.elements(), peak)));
    };
    constant("wqkv", {width, 3 * width}, gain / std::sqrt(width));
    constant("w", {width, width}, 1 / std::sqrt(width));
    constant("bias", {width}, 1);
    constant("slopes", {kHeads, 1, 1}, 1);
    graph.Define(Text());
    for (const char name : outputs) graph.Output(std::string(1, name));
    return graph;
  }

  std::string Layer(int i) const {
    std::string text =
        Concat("e# = ", norm, "(h@); a# = reshape(matmul(e#, wqkv), [",
               tokens_first ? "t, b" : "b, t", ", 3, ", kHeads,
               ", -1]); u#, j#, v# = split(transpose(a#, ",
               tokens_first ? "[2, 1, 3, 0, 4]" : "[2, 0, 3, 1, 4]", "), 3);");
    for (const auto& [name, part] : {std::pair("q#", "u#"), {"k#", "j#"}}) {
      const std::string given = Concat("squeeze(", part, ", [0])");
      const std::string turned =
          Concat(given, " * cos(p) + concat(-slice(", given, ", 3, 2), slice(",
                 given, ", 3, 0, 2)) * sin(p)");
      text += Concat(name, " = ", rotates ? turned : given, ";");
    }
    text += Concat(
        "z# = squeeze(v#, [0]); s# = matmul(q#, k#, transpose_b = true);"
        "o# = reshape(transpose(",
        attention, ", ", tokens_first ? "[2, 0, 1, 3]" : "[0, 2, 1, 3]",
        "), shape(h@)); r# = h@ + matmul(o#, w) + bias;"
        "h# = r# + gelu(matmul(r#, w)) * sigmoid(matmul(r#, w, "
        "transpose_b = true));");
    std::ranges::replace(text, '#', '0' + i);
    std::ranges::replace(text, '@', '0' + i - 1);
    return text;
  }

  std::string Text() const {
    const std::string input = tokens_first ? "transpose(x, [1, 0, 2])" : "x";
    return Concat(
        "same_sizes = x * unsqueeze(m, [2]); b = shape(x, 0); t = shape(x, 1);"
        "c = unsqueeze(cast(range(0, t), f32), [1]); p = c * 0.3;"
        "shown = unsqueeze(m, [1, 2]); fill = ",
        fill, "; added = shown ? 0 : fill; h0 = ",
        is_flat ? Concat("reshape(", input, ", [b * t, ", width, "])") : input,
        ";", Layer(1), Layer(2), "h = ",
        tokens_first ? "transpose(reshape(h2, [t, b, -1]), [1, 0, 2])"
                     : "reshape(h2, [b, t, -1])",
        "; y = ", head);
  }

  int64_t batch = 4;
  int64_t tokens = 32;
  int64_t width = 64;
  bool is_dynamic = true;
  bool tokens_first = false;
  bool is_flat = false;
  bool rotates = false;
  double gain = 1;  // of q, k and v
  const char* norm = "layer_norm";
  const char* fill = "-3e38";
  const char* attention = "matmul(softmax(s# * 0.2 + added), z#)";
  const char* head = "gather(h, 0, axis = 1)";
};

Encoder DrawEncoder(Dice& dice) {
  return {
      .batch = dice.Pick({1, 2, 3, 9}),
      .tokens = dice.Pick({2, 3, 8, 13}),
      .width = 8,
      .is_dynamic = dice.OneIn(2),
      .tokens_first = dice.OneIn(3),
      .is_flat = dice.OneIn(3),
      .rotates = dice.OneIn(3),
      .norm = dice.Pick({"layer_norm", "rms_norm", "tanh"}),
      .fill = dice.Pick({"-inf", "-3.4028234e38", "-1e9", "-1e4", "-3"}),
      .attention = dice.Pick(
          {"matmul(softmax(s# * 0.5 + added), z#)",
           "matmul(softmax(shown ? s# : fill), z#)",
           "matmul(masked_softmax(s#, added + slopes * abs(c - "
           "transpose(c))), z#)",
           "matmul(softmax(s# + (c < transpose(c) ? fill : added)), z#)",
           "matmul(softmax(s# + (shown * transpose(shown, [0, 1, 3, 2]) ? "
           "0 : fill)), z#)",
           "attention(q#, k#, z#, added)",
           "attention(q#, k#, z#, added, causal = true)",
           "attention(q#, k#, z#, added, window = 3)",
           "attention(q#, k#, z#)"}),
      .head = dice.Pick(
          {"gather(h, 0, axis = 1)", "slice(h, 1, -1)", "slice(h, 1, 0, 2)",
           "gather(reshape(h, [b * t, -1]), range(0, b) * t + at)",
           "gather_nd(h, concat(unsqueeze(range(0, b), [1]), unsqueeze(at, "
           "[1])))",
           "gather_elements(h, expand(unsqueeze(at, [1, 2]), [b, 1, 8]), "
           "axis = 1)",
           "reduce_sum(h * unsqueeze(m, [2]), [1])",
           "reduce_max(unsqueeze(m, [2]) ? log(abs(h) + 1) : -9, [1])",
           "reduce_max(expand(unsqueeze(m, [2]), shape(h)) == 0 ? -9 : h, [1])",
           "reduce_sum(h / max(sqrt(row_sum(h * h)), 1e-9) * unsqueeze(m, "
           "[2]), [1])",
           "reduce_sum(unsqueeze(m, [2]) ? 0 : h, [1])"})};
}

// Padded on the right, on the left or anywhere; or wholly, or not at all.
Buffer DrawMask(Dice& dice, const Encoder& encoder) {
  std::vector<float> mask;
  for (int64_t sequence = 0; sequence < encoder.batch; ++sequence) {
    const int64_t kind = dice.Between(0, 2);
    const int64_t length = dice.Between(0, encoder.tokens);
    for (int64_t i = 0; i < encoder.tokens; ++i) {
      const int64_t place = kind == 0 ? i : encoder.tokens - 1 - i;
      mask.push_back(kind == 2 ? dice.OneIn(2) : place < length);
    }
  }
  return Floats({encoder.batch, encoder.tokens}, mask);
}

// Each sequence has `length` tokens, every so many of the first.
Buffer MaskOf(const Encoder& encoder, int64_t length, int64_t step = 1) {
  std::vector<float> mask(encoder.batch * encoder.tokens);
  for (int64_t sequence = 0; sequence < encoder.batch; ++sequence) {
    for (int64_t i = 0; i < length; ++i)
      mask[sequence * encoder.tokens + i * step] = 1;
  }
  return Floats({encoder.batch, encoder.tokens}, mask);
}

Buffer TokensOf(const Encoder& encoder) {
  return RandomFloats({encoder.batch, encoder.tokens, encoder.width});
}

Buffer PositionsOf(const Encoder& encoder, int64_t position = 1) {
  return BufferBuilder(DType::kI64, {encoder.batch})
      .Fill(static_cast<double>(position))
      .Build();
}

bool SkipsRows(const Program& program) {
  return program.Explain().find("the rows that are needed") !=
         std::string::npos;
}

void ExpectNear(const Buffer& ours, const Buffer& wanted) {
  ASSERT_EQ(ours.shape(), wanted.shape());
  const std::vector<float> a = ValuesOf(ours);
  const std::vector<float> b = ValuesOf(wanted);
  for (size_t i = 0; i < a.size(); ++i) {
    if (!std::isfinite(b[i])) {
      ASSERT_FALSE(std::isfinite(a[i])) << i;
    } else {
      ASSERT_NEAR(a[i], b[i], 2e-4 * (1 + std::abs(b[i]))) << i;
    }
  }
}

// With h as an output, every row is computed.
void ExpectSameAsWhole(const Encoder& encoder, Span<ConstTensor> inputs) {
  ExpectNear(Evaluate(encoder.Build("y").Compile(), inputs)[0],
             Evaluate(encoder.Build("yh").Compile(), inputs)[0]);
}

// Stages start tasks in proportion to their arithmetic.
int TasksOf(const Program& program, Span<ConstTensor> inputs) {
  int tasks = 0;
  Evaluate(program, inputs,
           Executor(256, [&tasks](int count, const auto& task) {
             tasks += count;
             for (int i = 0; i < count; ++i) task(i);
           }));
  return tasks;
}

TEST(Padding, ChangesNoResultOfRandomEncoders) {
  const int encoders = Quick() ? 12 : 40;
  int skipping = 0;
  for (int seed = 0; seed < encoders; ++seed) {
    Dice dice(seed);
    const Encoder encoder = DrawEncoder(dice);
    SCOPED_TRACE(Concat("seed ", seed, ": ", encoder.Text()));
    const Program program = encoder.Build("y").Compile();
    const Program whole = encoder.Build("yh").Compile();
    skipping += SkipsRows(program);
    ASSERT_FALSE(SkipsRows(whole));
    for (int call = 0; call < 4; ++call) {
      Buffer x = TokensOf(encoder);
      // Whether `causal` keeps a NaN from earlier tokens depends on the tiles.
      if (call == 3 && std::strchr(encoder.attention, '=') == nullptr)
        x.data<float>()[dice.Between(0, x.size() - 1)] = NAN;
      const Buffer mask = DrawMask(dice, encoder);
      const Buffer at =
          PositionsOf(encoder, dice.Between(0, encoder.tokens - 1));
      ExpectNear(Evaluate(program, {x, mask, at})[0],
                 Evaluate(whole, {x, mask, at})[0]);
    }
  }
  EXPECT_GT(skipping, encoders * 9 / 10);
}

TEST(Padding, HalvesTheArithmeticOfAHalfPaddedBatch) {
  for (const char* fill : {"-3e38", "-1e4"}) {
    const Encoder encoder = {.tokens = 64, .fill = fill};
    const Program program = encoder.Build("y").Compile();
    const Buffer x = TokensOf(encoder);
    const Buffer at = PositionsOf(encoder);
    const int full = TasksOf(program, {x, MaskOf(encoder, 64), at});
    EXPECT_LT(TasksOf(program, {x, MaskOf(encoder, 32), at}), 0.55 * full);
    EXPECT_LT(TasksOf(program, {x, MaskOf(encoder, 32, 2), at}), 0.55 * full);
    // The last layer has one query, even without padding.
    EXPECT_LT(full, 0.8 * TasksOf(encoder.Build("yh").Compile(),
                                  {x, MaskOf(encoder, 64), at}));
  }
}

TEST(Padding, KeepsTheKeysWhoseScoresOutweighTheirMask) {
  const Encoder encoder = {
      .gain = 300,
      .fill = "-1e4",
      .attention = "matmul(softmax(s# + added), z# / 300)"};
  ExpectSameAsWhole(
      encoder, {TokensOf(encoder), MaskOf(encoder, 2), PositionsOf(encoder)});
}

TEST(Padding, KeepsTheRowsThatMayGiveANan) {
  for (const char* head :
       {"reduce_sum(sqrt(h + 9 * unsqueeze(m, [2])) * unsqueeze(m, [2]), [1])",
        "reduce_sum(h, [1])"}) {
    const Encoder encoder = {.head = head};
    EXPECT_FALSE(SkipsRows(encoder.Build("y").Compile())) << head;
  }
}

TEST(Padding, StillRefusesAPositionOutsideTheSequence) {
  const Encoder encoder = {.head = "gather(h, at, axis = 1)"};
  const Program program = encoder.Build("y").Compile();
  Buffer y = RandomFloats({4, 4, 64});
  EXPECT_TRUE(Says(program.Run({TokensOf(encoder), MaskOf(encoder, 9),
                                PositionsOf(encoder, 32)},
                               {y}),
                   {"index 32", "outside"}));
}

TEST(Padding, SkipGivesZerosForHiddenTokensAndLeavesTheRest) {
  for (int seed = 0; seed < 12; ++seed) {
    Dice dice(seed);
    Encoder encoder = DrawEncoder(dice);
    encoder.fill = dice.Pick({"-3e38", "-1e4"});
    encoder.attention = Encoder().attention;
    SCOPED_TRACE(Concat("seed ", seed, ": ", encoder.Text()));
    encoder.head = Encoder().head;
    const Graph graph = encoder.Build("yh");
    const Program program = graph.Compile({}, {.padding = Padding::kSkip});
    EXPECT_TRUE(SkipsRows(program));
    const Buffer x = TokensOf(encoder);
    const Buffer mask = DrawMask(dice, encoder);
    const Buffer at = PositionsOf(encoder);
    const std::vector<Buffer> ours = Evaluate(program, {x, mask, at});
    std::vector<Buffer> wanted = Evaluate(graph.Compile(), {x, mask, at});
    for (int64_t i = 0; i < x.size(); ++i) {
      if (mask.data<float>()[i / encoder.width] != 0) continue;
      wanted[1].data<float>()[i] = 0;
      ASSERT_EQ(ours[1].data<float>()[i], 0);
    }
    ExpectNear(ours[0], wanted[0]);
    ExpectNear(ours[1], wanted[1]);
  }
}

TEST(Padding, SkipLeavesAnotherSequenceOfTheSameSizes) {
  const Shape shape = {1, 4, 8};
  Graph graph = GraphOf({{"source", DType::kF32, shape},
                         {"target", DType::kF32, shape},
                         {"positions", DType::kF32, shape},
                         {"m", DType::kF32, {4}}},
                        "added = m ? 0 : -inf", "");
  graph.Constant("w", RandomFloats({8, 8}));
  graph.Define(
      "s = matmul(positions + source, w); e = attention(s, s, s, added);"
      "t = matmul(positions + target, w); y = attention(t, e, e, added)");
  graph.Output("y");
  const Buffer x = RandomFloats(shape);
  const Buffer mask = Floats({4}, {1, 1, 0, 0});
  ExpectNear(Evaluate(graph.Compile({}, {.padding = Padding::kSkip}),
                      {x, x, x, mask})[0],
             Evaluate(graph.Compile(), {x, x, x, mask})[0]);
}

TEST(Padding, TheThreadsChangeNoBit) {
  const Encoder encoder = {.batch = 9};
  const Program program = encoder.Build("y").Compile();
  Dice dice(3);
  const Buffer x = TokensOf(encoder);
  const Buffer mask = DrawMask(dice, encoder);
  const Buffer at = PositionsOf(encoder);
  int tasks = 0;
  EXPECT_EQ(
      ValuesOf(Evaluate(program, {x, mask, at}, CountingExecutor(3, tasks))[0]),
      ValuesOf(Evaluate(program, {x, mask, at})[0]));
  EXPECT_GT(tasks, 0);
}

}  // namespace
}  // namespace jitkern::test

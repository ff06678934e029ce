#include "jitkern/attention.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <thread>
#include <vector>

#include "jit/base/narrow_float.h"
#include "jit/base/text.h"
#include "jitkern/runtime.h"
#include "tests/ops/attention/heads.h"
#include "tests/support/allocations.h"
#include "tests/support/executors.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;

constexpr float kInf = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

Executor OnThreads(int threads) {
  return {threads, [](int count, const Executor::Task& task) {
            std::vector<std::jthread> running;
            for (int i = 0; i < count; ++i) running.emplace_back(task, i);
          }};
}

AttentionDesc DrawDesc(Dice& dice) {
  const auto size = [&] {
    if (dice.OneIn(40)) return dice.Pick<int64_t>({272, 300});
    return dice.OneIn(2) ? dice.Between(1, 40) : 16 * dice.Between(1, 9);
  };
  AttentionDesc desc;
  desc.kv_heads = dice.Between(1, 3);
  desc.heads = desc.kv_heads * dice.Pick({1, 1, 2, 3, 4, 7, 16});
  desc.head_size = size();
  desc.value_size = dice.OneIn(3) ? size() : 0;
  desc.scale = dice.Pick({0.0F, 0.0F, 0.3F, -0.2F});
  desc.causal = dice.OneIn(2);
  desc.window = dice.Pick<int64_t>({0, 0, 0, 1, 5, 130, 1100, INT64_MAX});
  desc.softcap = dice.Pick({0.0F, 0.0F, 0.0F, 1.5F, 30.0F});
  desc.kv = dice.Pick({DType::kF32, DType::kF16, DType::kBF16});
  return desc;
}

AttentionArgs DrawSizes(Dice& dice, const AttentionDesc& desc) {
  const int64_t most_work = Quick() ? 200'000 : 6'000'000;
  AttentionArgs args;
  args.batch = dice.Pick({1, 1, 1, 2, 3});
  args.queries = dice.Between(1, dice.Pick({1, 1, 4, 20, 500}));
  args.keys = dice.Between(0, dice.Pick({8, 140, 400, 400, 2600}));
  const int64_t size = desc.head_size + desc.value_size;
  while (args.batch * desc.heads * args.queries * args.keys * size >
         most_work) {
    (args.queries > 1 && !dice.OneIn(4) ? args.queries : args.keys) /= 2;
  }
  return args;
}

// A random call, and the formula of attention.h in double.
class Trial {
 public:
  explicit Trial(Dice& dice)
      : attention(DrawDesc(dice)),
        desc(attention.desc()),
        args(DrawSizes(dice, desc)),
        out(dice, DType::kF32, ByQuery(), desc.value_size),
        q_(dice, DType::kF32, ByQuery(), desc.head_size, true),
        k_(dice, desc.kv, ByKey(), desc.head_size, true),
        v_(dice, desc.kv, ByKey(), desc.value_size, true) {
    const double spread = dice.Pick({1, 1, 6});
    q_.Fill([&](Row, int64_t) { return spread * dice.Real(); });
    k_.Fill([&](Row, int64_t) { return dice.Real(); });
    v_.Fill([&](Row, int64_t) { return dice.Real(); });
    args.q = q_.data<float>();
    args.k = k_.data();
    args.v = v_.data();
    args.out = out.data<float>();
    args.q_strides = q_.given();
    args.k_strides = k_.given();
    args.v_strides = v_.given();
    args.out_strides = out.given();
    if (dice.OneIn(2)) DrawMask(dice);
    if (!dice.OneIn(4)) return;
    for (int64_t head = 0; head < desc.heads; ++head)
      sinks_.push_back(dice.OneIn(5) ? -kInf : 6 * dice.Real());
    args.sinks = sinks_.data();
  }

  std::string Describe() const {
    return Concat(args.batch, " x ", args.queries, " x ", args.keys, ", heads ",
                  desc.heads, "/", desc.kv_heads, " of ", desc.head_size, "/",
                  desc.value_size, " ", to_string(desc.kv), ", causal ",
                  int{desc.causal}, ", window ", desc.window, ", cap ",
                  desc.softcap, mask_ ? ", masked" : "");
  }

  // NaN if any result is.
  double WorstError() const {
    double worst = 0;
    out.ForEachRow([&](Row row) {
      for (int64_t i = 0; const double expected : Expected(row)) {
        const double error = std::abs(out.Get(row, i++) - expected);
        if (error > worst || std::isnan(error)) worst = error;
      }
    });
    return worst;
  }

  const Attention attention;
  const AttentionDesc& desc;
  AttentionArgs args;
  Heads out;

 private:
  Row ByQuery() const { return {args.batch, args.queries, desc.heads}; }
  Row ByKey() const { return {args.batch, args.keys, desc.kv_heads}; }

  // It hides single keys, and a run of them that may move with the query.
  void DrawMask(Dice& dice) {
    mask_.emplace(dice, DType::kF32, ByQuery(), args.keys, true);
    const int64_t from = dice.Between(-args.keys / 2, args.keys);
    const int64_t length = dice.Between(0, 2 * args.keys);
    const int64_t slope = dice.Between(0, 1);
    const bool only_hides = dice.OneIn(2);
    mask_->Fill([&](Row row, int64_t key) {
      const int64_t into = key - from - slope * row.token;
      if (into >= 0 && into < length) return -kInf;
      if (only_hides) return 0.0F;
      return dice.OneIn(9) ? -kInf : static_cast<float>(3 * dice.Real());
    });
    args.mask = mask_->data<float>();
    args.mask_strides = mask_->strides();
  }

  std::vector<double> Expected(Row row) const {
    const int64_t position = row.token + args.keys - args.queries;
    const auto at = [&](int64_t key) {
      return Row{row.batch, key, row.head / (desc.heads / desc.kv_heads)};
    };
    std::vector<double> sums(desc.value_size);
    double total = sinks_.empty() ? 0 : std::exp(double{sinks_[row.head]});
    for (int64_t key = 0; key < args.keys; ++key) {
      if (desc.causal && key > position) continue;
      if (desc.window > 0 && position - key >= desc.window) continue;
      double score = 0;
      for (int64_t i = 0; i < desc.head_size; ++i) {
        score += desc.scale * q_.Get(row, i) * k_.Get(at(key), i);
      }
      if (desc.softcap > 0)
        score = desc.softcap * std::tanh(score / desc.softcap);
      const double weight =
          std::exp(score + (mask_ ? mask_->Get(row, key) : 0));
      total += weight;
      for (int64_t i = 0; i < desc.value_size; ++i) {
        sums[i] += weight * v_.Get(at(key), i);
      }
    }
    for (double& sum : sums) sum = total > 0 ? sum / total : 0;
    return sums;
  }

  Heads q_;
  Heads k_;
  Heads v_;
  std::optional<Heads> mask_;
  std::vector<float> sinks_;
};

TEST(Attention, MatchesTheFormulaWithTheSameBitsOnAnyThreads) {
  double worst = 0;
  for (int64_t i = 0; i < CaseCount(Quick() ? 40 : 300); ++i) {
    Dice dice(Seed() + i);
    Trial trial(dice);
    SCOPED_TRACE(Concat("--seed=", Seed() + i, ": ", trial.Describe()));
    trial.attention.Run(trial.args);
    const double error = trial.WorstError();
    ASSERT_LT(error, 1e-5);
    worst = std::max(worst, error);
    const std::vector<std::byte> alone = trial.out.Bytes();
    ASSERT_TRUE(trial.out.Reset());

    const int threads = dice.Pick({2, 3, 64});
    const Executor executor =
        threads < 4 && !Quick() ? OnThreads(threads) : Backwards(threads);
    const GuardedBytes workspace(
        dice.OneIn(4) ? trial.attention.workspace_size(trial.args)
                      : trial.attention.workspace_size(trial.args, executor),
        Guard::kAfter, dice.Between(0, 63));
    trial.args.workspace = workspace.data();
    trial.args.workspace_bytes = workspace.size();
    trial.attention.Run(trial.args, executor);
    ASSERT_TRUE(trial.out.Bytes() == alone) << threads << " threads";
  }
  RecordProperty("worst_error", Concat(worst));
}

// Zeros for q and k, so that the scores are equal.
struct Equal {
  Equal(const AttentionDesc& desc, int64_t queries, int64_t keys)
      : attention(desc),
        q(queries * desc.heads * desc.head_size),
        k(keys * attention.desc().kv_heads * desc.head_size),
        v(k.size()),
        args{.queries = queries, .keys = keys} {}

  std::vector<float> Run(const Executor& executor = {}) {
    std::vector<float> out(q.size(), kNan);
    std::vector<float> cache[] = {k, v};
    for (int64_t i = 0; i < std::ssize(k); ++i) {
      NarrowElement(k[i], cache[0].data(), attention.desc().kv, i);
      NarrowElement(v[i], cache[1].data(), attention.desc().kv, i);
    }
    args.q = q.data();
    args.k = cache[0].data();
    args.v = cache[1].data();
    args.mask = mask.empty() ? nullptr : mask.data();
    args.out = out.data();
    attention.Run(args, executor);
    return out;
  }

  Attention attention;
  std::vector<float> q;
  std::vector<float> k;
  std::vector<float> v;
  std::vector<float> mask;
  AttentionArgs args;
};

// For a thin tile, and for a wide one.
constexpr int kQueryCounts[] = {1, 13};

TEST(Attention, LosesNothingOverALongCache) {
  for (const int queries : kQueryCounts) {
    Equal call({.head_size = Quick() ? 1 : 16, .kv = DType::kF16}, queries,
               40000);
    std::ranges::fill(call.v, 3);
    EXPECT_THAT(call.Run(), Each(3));
    call.attention = Attention({.head_size = call.attention.desc().head_size});
    std::ranges::fill(call.v, 0.1F);
    EXPECT_THAT(call.Run(), Each(FloatNear(0.1F, 1e-6F)));
  }
}

TEST(Attention, SeesOnlyWhatTheMaskLeaves) {
  for (const int queries : kQueryCounts) {
    Equal call({.head_size = 1}, queries, 1024);
    for (int key = 0; key < 1024; ++key) call.v[key] = static_cast<float>(key);
    call.mask.assign(queries * size_t{1024}, -kInf);
    EXPECT_THAT(call.Run(), Each(0));
    for (int query = 1; query <= queries; ++query) {
      std::fill_n(&call.mask[query * 1024 - 2], 2, 0);
    }
    EXPECT_THAT(call.Run(), Each(1022.5));
    // As Transformers hides keys.
    std::ranges::replace(call.mask, -kInf,
                         std::numeric_limits<float>::lowest());
    EXPECT_THAT(call.Run(), Each(1022.5));
  }
}

TEST(Attention, ReadsNothingPastTheKeys) {
  Equal call({.head_size = 1, .causal = true}, 2, 6);
  call.k = {0, 0, 0, 0, kNan, kNan};
  call.v = {1, 2, 3, 4, kNan, kNan};
  call.args.keys = 4;
  EXPECT_THAT(call.Run(), ElementsAre(2, 2.5));
}

// A block that was multiplied would spread its NaNs.
TEST(Attention, SkipsHiddenBlocks) {
  for (const int queries : kQueryCounts) {
    Equal call({.head_size = 16, .window = 600}, queries, 1000);
    call.mask.assign(queries * size_t{1000}, 0);
    for (int key = 0; key < 1000; ++key) {
      const bool is_skipped = key <= 400 - queries || (key > 650 && key < 850);
      std::fill_n(&call.v[key * size_t{16}], 16, is_skipped ? kNan : 5);
      for (int query = 0; query < queries && key > 500 && key < 990; ++query) {
        call.mask[query * 1000 + key] = -kInf;
      }
    }
    EXPECT_THAT(call.Run(), Each(5));
  }
}

TEST(Attention, GroupsHeads) {
  Equal call({.heads = 6, .kv_heads = 2, .head_size = 80}, 1, 3);
  for (size_t i = 0; i < call.v.size(); ++i) call.v[i] = i / 80 % 2 ? 20 : 10;
  std::vector<float> expected(6 * 80, 20);
  std::fill_n(expected.begin(), 3 * 80, 10);
  EXPECT_EQ(call.Run(), expected);
}

TEST(Attention, TakesHugeScoresAndValues) {
  for (const int queries : kQueryCounts) {
    Equal call({.head_size = 1}, queries, 1500);
    std::ranges::fill(call.q, 1e15F);
    std::ranges::fill(call.k, -1e15F);
    call.k[700] = call.k[1400] = 1e15F;
    call.v[700] = 0x1p126F;
    EXPECT_THAT(call.Run(), Each(0x1p125F));
  }
}

TEST(Attention, KeepsANanToItsOwnQuery) {
  for (const int queries : {3, 13}) {
    Equal call({.head_size = 1}, queries, 1100);
    std::ranges::fill(call.v, 1);
    call.q.back() = kNan;
    std::vector<float> out = call.Run();
    EXPECT_TRUE(std::isnan(out.back()));
    out.pop_back();
    EXPECT_THAT(out, Each(1));
  }
}

TEST(Attention, SpreadsOneQueryOverThreads) {
  // The reference spreads only heads.
  const int heads = ActiveIsa() == Isa::kScalar ? 4 : 1;
  Equal call({.heads = heads, .kv_heads = 1, .head_size = 32}, 1, 4096);
  int tasks = 0;
  call.Run(Backwards(4, &tasks));
  EXPECT_EQ(tasks, 4);
}

TEST(Attention, NeitherAllocatesNorGeneratesWithAWorkspace) {
  const Attention attention(
      {.heads = 4, .kv_heads = 2, .head_size = 16, .causal = true});
  const Executor executor = Backwards(3);
  const std::vector<float> input(size_t{1100} * 64, 0.5F);
  std::vector<float> out(input.size());
  AttentionArgs args = {
      9, 1100, input.data(), input.data(), input.data(), out.data()};
  std::vector<char> workspace(attention.workspace_size(args, executor));
  args.workspace = workspace.data();
  args.workspace_bytes = workspace.size();
  const int64_t generated = Stats().kernels_generated;
  for (const int queries : {9, 2, 1}) {
    for (const int keys : {1100, 77, 0}) {
      args.queries = queries;
      args.keys = keys;
      EXPECT_EQ(CountAllocations([&] { attention.Run(args, executor); }), 0);
    }
  }
  EXPECT_EQ(Stats().kernels_generated, generated);
}

TEST(Attention, NeedsABoundedWorkspaceThatServesSmallerSizes) {
  Dice dice(Seed());
  for (int i = 0; i < (Quick() ? 2 : 20); ++i) {
    const Attention attention(DrawDesc(dice));
    AttentionArgs args = {.queries = 1, .keys = 1};
    for (size_t bytes = 0; args.keys < 1'000'000;) {
      int64_t& size = *dice.Pick({&args.keys, &args.keys, &args.queries,
                                  args.batch < 9 ? &args.batch : &args.keys});
      size += dice.Between(1, size);
      ASSERT_GE(attention.workspace_size(args), bytes);
      bytes = attention.workspace_size(args);
      ASSERT_LT(bytes, 8 << 20);
    }
  }
}

}  // namespace
}  // namespace jitkern::test

// Each way to store a cache or a mask, against the same values in plain floats.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "jit/base/narrow_float.h"
#include "jit/base/text.h"
#include "jitkern/attention.h"
#include "tests/support/dice.h"
#include "tests/support/errors.h"
#include "tests/support/executors.h"
#include "tests/support/flags.h"
#include "tests/support/guarded.h"

namespace jitkern::test {
namespace {

// Rows of [batch][row][head][size], whose values every type holds exactly.
class StoredCache {
 public:
  StoredCache(Dice& dice, const AttentionDesc& desc, int64_t batch,
              int64_t rows, int64_t size, bool transposed)
      : rows_(rows),
        width_(desc.kv_heads * size),
        values_(batch * rows * width_),
        bytes_(desc.kv_format == WeightFormat::kQ8_0
                   ? values_.size() / 32 * 34
                   : values_.size() * ElementBytes(desc.kv),
               Guard::kAfter) {
    float scale = 0;
    for (int64_t i = 0; i < std::ssize(values_); ++i) {
      if (i % 32 == 0) scale = dice.Pick({0x1p-7F, -0x1p-8F});
      const auto code = static_cast<int8_t>(dice.Between(-128, 127));
      values_[i] = scale * static_cast<float>(code);
      if (desc.kv_format == WeightFormat::kQ8_0) {
        std::byte* block = bytes_.data() + i / 32 * 34;
        NarrowElement(scale, block, DType::kF16, 0);
        block[2 + i % 32] = static_cast<std::byte>(code);
        continue;
      }
      const int64_t row = i / width_;
      const int64_t across =
          (row / rows * width_ + i % width_) * rows + row % rows;
      NarrowElement(values_[i], bytes_.data(), desc.kv,
                    transposed ? across : i);
    }
  }

  const void* data() const { return bytes_.data(); }

  std::vector<float> Gather(const std::vector<int32_t>& key_rows,
                            int64_t keys) const {
    std::vector<float> floats(key_rows.size() * width_);
    for (int64_t i = 0; i < std::ssize(key_rows); ++i) {
      if (key_rows[i] < 0) continue;
      std::copy_n(&values_[(i / keys * rows_ + key_rows[i]) * width_], width_,
                  &floats[i * width_]);
    }
    return floats;
  }

 private:
  int64_t rows_;
  int64_t width_;
  std::vector<float> values_;
  GuardedBytes bytes_;
};

AttentionDesc DrawStorage(Dice& dice) {
  AttentionDesc desc =
      dice.Pick<AttentionDesc>({{.kv = DType::kF16},
                                {.kv = DType::kF32},
                                {.kv_format = WeightFormat::kQ8_0},
                                {.kv = DType::kF16, .transpose_v = true},
                                {.kv = DType::kF32, .transpose_v = true}});
  const auto size = [&] {
    const bool whole = desc.kv_format == WeightFormat::kQ8_0 || dice.OneIn(2);
    return whole ? 32 * dice.Between(1, 2) : dice.Between(1, 40);
  };
  desc.kv_heads = dice.Between(1, 2);
  desc.heads = desc.kv_heads * dice.Between(1, 3);
  desc.head_size = size(), desc.value_size = size();
  desc.causal = dice.OneIn(4);
  return desc;
}

// Runs of neighbours, and of padding.
std::vector<int32_t> DrawRows(Dice& dice, int64_t count, int64_t rows) {
  const int run = dice.Pick({1, 20, 300});
  std::vector<int32_t> key_rows;
  for (int64_t row = 0; std::ssize(key_rows) < count;) {
    if (row == rows || dice.OneIn(run)) row = dice.Between(-rows / 4, rows - 1);
    key_rows.push_back(static_cast<int32_t>(row++));
  }
  return key_rows;
}

TEST(Storage, ChangesNoResult) {
  for (int64_t i = 0; i < CaseCount(Quick() ? 10 : 80); ++i) {
    Dice dice(Seed() + i);
    SCOPED_TRACE(Concat("--seed=", Seed() + i));
    const AttentionDesc desc = DrawStorage(dice);
    const int64_t batch = dice.Between(1, 2);
    const int64_t queries = dice.Pick({1, 2, Quick() ? 7 : 20});
    const int64_t keys = dice.Between(1, Quick() || queries > 2 ? 150 : 1200);
    const bool gathers = !desc.transpose_v && dice.OneIn(2);
    const int64_t rows = gathers ? dice.Between(1, 2 * keys) : keys;
    std::vector<int32_t> key_rows = DrawRows(dice, batch * keys, rows);
    for (int64_t key = 0; !gathers && key < batch * keys; ++key)
      key_rows[key] = static_cast<int32_t>(key % keys);
    const StoredCache k(dice, desc, batch, rows, desc.head_size, false);
    const StoredCache v(dice, desc, batch, rows, desc.value_size,
                        desc.transpose_v);

    std::vector<float> mask(queries * keys);
    const Guarded<uint16_t> halves(queries * keys);
    const int64_t shown = dice.Between(0, keys);
    for (int64_t at = 0; at < queries * keys; ++at) {
      if (dice.OneIn(200)) mask[at] = -1.5F;
      if (at % keys > shown + at / keys) mask[at] = -INFINITY;
      halves[at] = Narrow(mask[at], DType::kF16);
    }

    const std::vector<float> q =
        dice.Floats(batch * queries * desc.heads * desc.head_size);
    std::vector<float> got(batch * queries * desc.heads * desc.value_size);
    Attention(desc).Run({.queries = queries,
                         .keys = keys,
                         .q = q.data(),
                         .k = k.data(),
                         .v = v.data(),
                         .out = got.data(),
                         .batch = batch,
                         .f16_mask = halves.data(),
                         .key_rows = gathers ? key_rows.data() : nullptr,
                         .cache_rows = rows},
                        Backwards(3));
    std::vector<float> right(got.size());
    Attention({desc.heads, desc.kv_heads, desc.head_size, desc.value_size, 0,
               desc.causal})
        .Run({.queries = queries,
              .keys = keys,
              .q = q.data(),
              .k = k.Gather(key_rows, keys).data(),
              .v = v.Gather(key_rows, keys).data(),
              .out = right.data(),
              .mask = mask.data(),
              .batch = batch});
    ASSERT_TRUE(got == right);
  }
}

TEST(Storage, OfQ8HasStridesOfWholeBlocks) {
  const Attention attention(
      {.head_size = 32, .kv_format = WeightFormat::kQ8_0});
  const float input[64] = {};
  float out[32];
  AttentionArgs args = {1, 2, input, input, input, out};
  args.v_strides.token = 34;
  EXPECT_TRUE(Refuses([&] { attention.Run(args); }, {"stride", "34", "32"}));
}

}  // namespace
}  // namespace jitkern::test

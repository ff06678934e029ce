// The steps of attention's tiles, and the moves in and out of them.
#include "jit/base/arithmetic.h"
#include "jit/math/activations.h"
#include "jit/math/online_softmax.h"
#include "more/attention/transpose.h"
#include "more/exports.h"
#include "more/simd/vec.h"

namespace jitkern::more {
namespace {

using attention::kBlockKeys;
using attention::kWideGroup;
using attention::Step;
using V = Vec<float>;
constexpr int kWidth = kLanes<float>;

const float* Floats(const attention::Block& block) {
  return static_cast<const float*>(block.data);
}

// How many of the elements from `at` up to `end` one vector takes.
int CountAt(int64_t at, int64_t end) {
  return end - at < kWidth ? static_cast<int>(end - at) : kWidth;
}

JITKERN_INLINE V Average(V sum, V total) {
  return IfEqual(total, 0.0, 0.0, sum / total);
}

// Row i of `result` becomes the sum over k of left[i * pitch + k * advance]
// times row k of `right`, plus `rescale` times itself if that is not null.
struct WideProduct {
  const float* left;
  int64_t pitch;
  int64_t advance;
  const float* right;
  int64_t depth;
  float* result;
  int64_t height;
  const float* rescale;
};

template <int kVectors>
void Multiply(const WideProduct& product) {
  using Row = Vec<float, kVectors>;
  constexpr int kHeight =
      kWideGroup * kVectors < kVectorRegisters ? kWideGroup : kWideGroup / 2;
  for (int64_t first = 0; first < product.height; first += kHeight) {
    Row sums[kHeight];
    JITKERN_FOR(i, kHeight) sums[i] = 0.0;
    const float* left = product.left + first * product.pitch;
    for (int64_t k = 0; k < product.depth; ++k, left += product.advance) {
      const Row right = Row::Load(product.right + k * Row::kSize).Pinned();
      JITKERN_FOR(i, kHeight) {
        sums[i] = Fma(Row::Broadcast(left[i * product.pitch]), right, sums[i]);
      }
    }
    float* result = product.result + first * Row::kSize;
    if (product.rescale != nullptr) {
      const Row rescale = Row::Load(product.rescale);
      JITKERN_FOR(i, kHeight) {
        sums[i] = Fma(Row::Load(result + i * Row::kSize), rescale, sums[i]);
      }
    }
    JITKERN_FOR(i, kHeight) sums[i].Store(result + i * Row::kSize);
  }
}

constexpr void (*kMultiply[attention::kMaxWideVectors])(const WideProduct&) = {
    Multiply<1>, Multiply<2>, Multiply<3>};

void WideScore(const Step* step) {
  kMultiply[step->rows / kWidth - 1]({Floats(step->k), step->shape->key.pitch,
                                      1, step->q, step->shape->key.size,
                                      step->scores, step->keys, nullptr});
}

void WideAccumulate(const Step* step) {
  kMultiply[step->rows / kWidth - 1](
      {Floats(step->v), 1, step->shape->value.pitch, step->scores, step->keys,
       step->sums, step->shape->value.size, step->rescale});
}

// Of `count` vectors that are `pitch` floats apart.
V Peak(const float* scores, int64_t count, int64_t pitch, V peak) {
  for (int64_t i = 0; i < count; ++i) {
    peak = Max(V::Load(scores + i * pitch), peak);
  }
  return peak;
}

// Turns those into weights, and returns their sum.
V Weigh(float* scores, int64_t count, int64_t pitch, V peak) {
  V total = 0.0;
  for (int64_t i = 0; i < count; ++i) {
    const V weight = math::WeightUnder(peak, V::Load(scores + i * pitch));
    weight.Store(scores + i * pitch);
    total = total + weight;
  }
  return total;
}

void WideWeigh(const Step* step) {
  for (int64_t row = 0; row < step->rows; row += kWidth) {
    float* scores = step->scores + row;
    const V earlier = V::Load(step->peak + row);
    const V peak = Peak(scores, step->keys, step->rows, earlier);
    const V rescale = math::WeightUnder(peak, earlier);
    const V total = Weigh(scores, step->keys, step->rows, peak);
    Fma(V::Load(step->total + row), rescale, total).Store(step->total + row);
    rescale.Store(step->rescale + row);
    peak.Store(step->peak + row);
  }
}

template <int kCount>
JITKERN_INLINE Vec<float, kCount> SumLanes(Vec<float, kCount> x) {
  return CombineLanes(x, [](auto a, auto b) JITKERN_BODY { return a + b; });
}

// Goes on to a multiple of four keys, which a widened block has.
void ThinScore(const Step* step) {
  const int64_t pitch = step->shape->key.pitch;
  for (int64_t key = 0; key < step->keys; key += kQuad) {
    const float* k = Floats(step->k) + key * pitch;
    for (int64_t row = 0; row < step->rows; ++row) {
      Columns sums = 0.0;
      for (int at = 0; at < step->shape->key.size; at += kWidth) {
        const auto keys = [&](int i)
                              JITKERN_BODY { return k + i * pitch + at; };
        sums = Fma(Columns::Repeat(V::Load(step->q + row * pitch + at)),
                   Columns::LoadEach(keys), sums);
      }
      sums = TransposeQuads(sums);
      V all = (sums.Part(0) + sums.Part(1)) + (sums.Part(2) + sums.Part(3));
      if constexpr (kVectorBytes == 64)
        all = all + all.Swapped<kVectorBytes / 2>();
      all = all + all.Swapped<16>();
      all.StoreFirst(step->scores + row * kBlockKeys + key, kQuad);
    }
  }
}

void ThinWeigh(const Step* step) {
  const int64_t vectors = CeilDiv(step->keys, kWidth);
  for (int64_t row = 0; row < step->rows; ++row) {
    float* scores = step->scores + row * kBlockKeys;
    for (int64_t key = step->keys; key < vectors * kWidth; ++key) {
      scores[key] = -math::kInfinity;
    }
    const V earlier = V::Broadcast(step->peak[row]);
    const V peak =
        CombineLanes(Peak(scores, vectors, kWidth, earlier),
                     [](V a, V b) JITKERN_BODY { return Max(a, b); });
    const float rescale = math::WeightUnder(peak, earlier).First();
    const V total = SumLanes(Weigh(scores, vectors, kWidth, peak));
    step->total[row] = step->total[row] * rescale + total.First();
    step->rescale[row] = rescale;
    step->peak[row] = peak.First();
  }
}

// Takes a whole tile's worth of rows, of which the last may be repeated.
void ThinAccumulate(const Step* step) {
  using Rows = Vec<float, attention::kMaxThinRows>;
  const int64_t pitch = step->shape->value.pitch;
  const auto row_at = [rows = step->rows](int i)
                          JITKERN_BODY { return i < rows ? i : rows - 1; };
  const auto spread = [&](const float* column, int64_t stride) JITKERN_BODY {
    return Rows::Gather([&](int i) JITKERN_BODY {
      return V::Broadcast(column[row_at(i) * stride]);
    });
  };
  for (int at = 0; at < step->shape->value.size; at += kWidth) {
    Rows sums = 0.0;
    for (int64_t key = 0; key < step->keys; ++key) {
      const V value = V::Load(Floats(step->v) + key * pitch + at);
      sums = Fma(spread(step->scores + key, kBlockKeys), Rows::Repeat(value),
                 sums);
    }
    const auto place = [&](int i) JITKERN_BODY {
      return step->sums + row_at(i) * pitch + at;
    };
    Fma(Rows::LoadEach(place), spread(step->rescale, 1), sums).StoreEach(place);
  }
}

void WideStart(const Step& step, const float* const* q, float scale) {
  const int64_t rows = step.rows;
  for (int64_t row = 0; row < rows; row += kWidth) {
    ReadColumns(q + row, step.shape->key.size,
                [&, to = step.q + row](int64_t at, V column) JITKERN_BODY {
                  (column * V::Broadcast(scale)).Store(to + at * rows);
                });
  }
  __builtin_memset(
      step.sums, 0,
      RoundUp(step.shape->value.size, kWideGroup) * rows * sizeof(float));
}

JITKERN_INLINE V Kept(V score, V keep) {
  return IfEqual(keep, 0.0, 0.0, score);
}
JITKERN_INLINE V Masked(V score, V mask) { return score + mask; }

template <V (*kCombine)(V, V)>
void WideMask(const Step& step, const float* const* mask) {
  const int64_t rows = step.rows;
  for (int64_t row = 0; row < rows; row += kWidth) {
    ReadColumns(
        mask + row, step.keys,
        [&, to = step.scores + row](int64_t at, V column) JITKERN_BODY {
          kCombine(V::Load(to + at * rows), column).Store(to + at * rows);
        });
  }
}

void WideFinish(const Step& step, float* const* out) {
  const int64_t rows = step.rows;
  for (int64_t row = 0; row < rows; row += kWidth) {
    const V total = V::Load(step.total + row);
    WriteColumns(out + row, step.shape->value.size,
                 [&, sums = step.sums + row](int64_t at) JITKERN_BODY {
                   return Average(V::Load(sums + at * rows), total);
                 });
  }
}

void ThinStart(const Step& step, const float* const* q, float scale) {
  const attention::Shape& shape = *step.shape;
  for (int64_t row = 0; row < step.rows; ++row) {
    for (int at = 0; at < shape.key.size; at += kWidth) {
      const V x = V::LoadFirst(q[row] + at, CountAt(at, shape.key.size));
      (x * V::Broadcast(scale)).Store(step.q + row * shape.key.pitch + at);
    }
  }
  __builtin_memset(step.sums, 0, step.rows * shape.value.pitch * sizeof(float));
}

template <V (*kCombine)(V, V)>
void ThinMask(const Step& step, const float* const* mask) {
  for (int64_t row = 0; row < step.rows; ++row) {
    float* scores = step.scores + row * kBlockKeys;
    for (int64_t at = 0; at < step.keys; at += kWidth) {
      const V own = V::LoadFirst(mask[row] + at, CountAt(at, step.keys));
      kCombine(V::Load(scores + at), own).Store(scores + at);
    }
  }
}

void ThinFinish(const Step& step, float* const* out) {
  const attention::Shape& shape = *step.shape;
  for (int64_t row = 0; row < step.rows; ++row) {
    const float* sums = step.sums + row * shape.value.pitch;
    for (int at = 0; at < shape.value.size; at += kWidth) {
      Average(V::Load(sums + at), V::Broadcast(step.total[row]))
          .StoreFirst(out[row] + at, CountAt(at, shape.value.size));
    }
  }
}

bool AllBelow(const float* x, int64_t count, float limit) {
  V others = 0.0;
  for (int64_t at = 0; at < count; at += kWidth) {
    const V own = count - at >= kWidth
                      ? V::Load(x + at)
                      : V::LoadFirst(x + at, CountAt(at, count));
    others = IfLess(math::Abs(own), V::Broadcast(limit), others, 1.0);
  }
  return SumLanes(others).First() == 0;
}

void Cap(float* scores, int64_t count, float cap) {
  const V limit = V::Broadcast(cap);
  for (int64_t at = 0; at < count; at += kWidth) {
    (limit * math::Tanh(V::Load(scores + at) / limit)).Store(scores + at);
  }
}

}  // namespace

constinit const attention::Intrinsics JITKERN_ISA::kAttentionTiles = {
    kWidth,
    {WideScore, WideWeigh, WideAccumulate},
    {ThinScore, ThinWeigh, ThinAccumulate},
    {WideStart, WideMask<Kept>, WideMask<Masked>, WideFinish},
    {ThinStart, ThinMask<Kept>, ThinMask<Masked>, ThinFinish},
    Cap,
    AllBelow};

}  // namespace jitkern::more

// The last vector of a row moves back to end with it. Only a row that is
// shorter than a vector is stored in part.
#include "jit/math/windows.h"
#include "more/exports.h"
#include "more/simd/vec.h"

namespace jitkern::more {
namespace {

using Floats = Vec<float>;
constexpr int kSize = Floats::kSize;

JITKERN_INLINE int64_t Least(int64_t a, int64_t b) { return a < b ? a : b; }

// Calls move(from, to) for each `width` columns of each row.
template <class Move>
JITKERN_INLINE void ForEachRun(const PlaneCopy copy, int64_t width, Move move) {
  const int64_t last = copy.columns - width;
  for (int64_t channel = 0; channel < copy.channels; ++channel) {
    const float* from = copy.from + channel * copy.from_steps.channel;
    float* to = copy.to + channel * copy.to_steps.channel;
    for (int64_t row = 0; row < copy.rows; ++row) {
      for (int64_t i = 0; i < last; i += width)
        move(from + i * copy.stride, to + i);
      move(from + last * copy.stride, to + last);
      from += copy.from_steps.row;
      to += copy.to_steps.row;
    }
  }
}

// Picks `count` floats out of kStride loads, which never pass the last.
template <int kStride>
JITKERN_INLINE void CopyPermuted(const PlaneCopy& copy, int count) {
  using Words [[gnu::vector_size(kVectorBytes)]] = int32_t;
  const int span = (count - 1) * kStride + 1;
  const auto loaded = static_cast<int>(Least(span, kSize));
  const Words places =
      __builtin_convertvector(Floats::LaneIndices().part[0], Words) * kStride;
  ForEachRun(copy, count, [=](const float* from, float* to) JITKERN_BODY {
    Words picked = {};
    JITKERN_FOR(i, kStride) {
      const auto start = static_cast<int>(Least(i * kSize, span - loaded));
      const Raw part = (Raw)Floats::LoadFirst(from + start, loaded).part[0];
      const auto moved = (Words)PermuteWords(part, (Raw)(places - start));
      picked = i == 0 ? moved : (places >= start ? moved : picked);
    }
    Floats result;
    result.part[0] = (Floats::Register)picked;
    result.StoreFirst(to, count);
  });
}

void Copy(const PlaneCopy& copy) {
  const auto count = static_cast<int>(Least(copy.columns, kSize));
  if (copy.stride == 1) {
    ForEachRun(copy, count, [=](const float* from, float* to) JITKERN_BODY {
      Floats::LoadFirst(from, count).StoreFirst(to, count);
    });
  } else if (copy.stride == 2) {
    CopyPermuted<2>(copy, count);
  } else if (copy.stride == 3) {
    CopyPermuted<3>(copy, count);
  } else if (copy.stride == 4) {
    CopyPermuted<4>(copy, count);
  } else {
    // Single floats move faster than so many vectors do.
    ForEachRun(copy, 1,
               [](const float* from, float* to) JITKERN_BODY { *to = *from; });
  }
}

template <WindowOp kOp>
constexpr double kIdentity = kOp == WindowOp::kMax ? -math::kInfinity : 0.0;

// The test for NaN is of `x`, and so does not wait for the total.
template <WindowOp kOp, class V>
JITKERN_INLINE V Pooled(V total, V x) {
  return kOp == WindowOp::kMax ? math::MaxOrNan(x.Pinned(), total) : total + x;
}

template <WindowOp kOp>
JITKERN_INLINE void FoldAs(const PlaneFold fold) {
  const Window& window = fold.window;
  const int64_t step = window.dilation * fold.image.width;
  const int64_t whole = fold.columns / kSize * kSize;
  const auto rest = static_cast<int>(fold.columns - whole);
  float* to = fold.to;
  for (int64_t row = 0; row < fold.rows; ++row) {
    int64_t first = fold.top + row * window.stride;
    int64_t last = first + (window.size - 1) * window.dilation;
    while (first < 0) first += window.dilation;
    while (last >= fold.image.height) last -= window.dilation;
    const int64_t start = first * fold.image.width;
    const int64_t end = last * fold.image.width;
    const auto fold_vector = [&](int64_t column, int count) JITKERN_BODY {
      const float* from = fold.from + column;
      Floats total = kIdentity<kOp>;
      if (first <= last) total = Floats::LoadFirst(from + start, count);
      for (int64_t at = start + step; at <= end; at += step)
        total = Pooled<kOp>(total, Floats::LoadFirst(from + at, count));
      total.Store(to + column);
    };
    for (int64_t i = 0; i < whole; i += kSize) fold_vector(i, kSize);
    if (rest > 0) fold_vector(whole, rest);
    to += FoldedFloats(fold.columns);
  }
}

void Fold(const PlaneFold& fold) {
  if (fold.op == WindowOp::kMax) return FoldAs<WindowOp::kMax>(fold);
  FoldAs<WindowOp::kAverage>(fold);
}

// Goes through the vectors of all rows, and then stays at the last.
struct Cursor {
  JITKERN_INLINE void Advance() {
    if (column < last_column) {
      column = Least(column + kSize, last_column);
    } else if (row < last_row) {
      column = 0;
      ++row;
    } else {
      is_done = true;
    }
  }

  int64_t last_row;
  int64_t last_column;
  int64_t row = 0;
  int64_t column = 0;
  bool is_done = false;
};

// Computes kChannels channels from `channel` on, kVectors vectors at a time.
template <WindowOp kOp, int kChannels, int kVectors>
[[gnu::noinline]] void RunChannels(const PlaneWindows& given, int64_t channel) {
  using Totals = Vec<float, kChannels>;
  const PlaneWindows w = given;  // which no store can change
  const auto count = static_cast<int>(Least(w.columns, kSize));
  for (Cursor next = {w.rows - 1, w.columns - count}; !next.is_done;) {
    Cursor at = next;
    const float* x[kVectors];
    Totals totals[kVectors];
    JITKERN_FOR(v, kVectors) {
      x[v] = w.x + next.row * w.row_step + next.column;
      HideFromOptimizer(x[v]);
      totals[v] = kIdentity<kOp>;
      next.Advance();
    }
    for (int64_t i = 0; i < w.depth; ++i) {
      const int64_t tap = w.taps[i].input;
      Floats inputs[kVectors];
      JITKERN_FOR(v, kVectors) inputs[v] = Floats::Load(x[v] + tap);
      if constexpr (kOp == WindowOp::kWeightedSum) {
        const float* weights = w.weights + channel + w.taps[i].weight;
        JITKERN_FOR(c, kChannels) {
          const Floats weight = Floats::Broadcast(weights[c]);
          JITKERN_FOR(v, kVectors) {
            totals[v].SetPart(c, Fma(inputs[v], weight, totals[v].Part(c)));
          }
        }
      } else {
        JITKERN_FOR(v, kVectors) totals[v] = Pooled<kOp>(totals[v], inputs[v]);
      }
    }
    JITKERN_FOR(v, kVectors) {
      Totals total = totals[v];
      if constexpr (kOp == WindowOp::kWeightedSum) {
        total = total + Totals::Gather([&](int c) JITKERN_BODY {
                  return Floats::Broadcast(w.bias[channel + c]);
                });
        total = math::Clamp(total, w.bounds.low, w.bounds.high);
      } else if constexpr (kOp == WindowOp::kAverage) {
        total = total / (Floats::Broadcast(w.row_counts[at.row]) *
                         Floats::Load(w.column_counts + at.column));
      }
      float* y = w.y + channel * w.y_steps.channel + at.row * w.y_steps.row +
                 at.column;
      total.StoreEach(
          [&](int c) JITKERN_BODY { return y + c * w.y_steps.channel; }, count);
      at.Advance();
    }
  }
}

void Run(const PlaneWindows& w) {
  using enum WindowOp;
  if (w.op == kMax) return RunChannels<kMax, 1, 4>(w, 0);
  if (w.op == kAverage) return RunChannels<kAverage, 1, 4>(w, 0);
  // Three vectors of so many channels fill three quarters of the registers.
  constexpr int kMost = kVectorRegisters / 4;
  int64_t done = 0;
  for (; w.channels - done >= kMost; done += kMost)
    RunChannels<kWeightedSum, kMost, 3>(w, done);
  // The rest take one more pass over the inputs.
  if constexpr (kMost > 4) {
    if (w.channels - done == 7) RunChannels<kWeightedSum, 7, 3>(w, done);
    if (w.channels - done == 6) RunChannels<kWeightedSum, 6, 4>(w, done);
    if (w.channels - done == 5) RunChannels<kWeightedSum, 5, 4>(w, done);
    if (w.channels - done == 4) RunChannels<kWeightedSum, 4, 4>(w, done);
  }
  if (w.channels - done == 3) RunChannels<kWeightedSum, 3, 3>(w, done);
  if (w.channels - done == 2) RunChannels<kWeightedSum, 2, 4>(w, done);
  if (w.channels - done == 1) RunChannels<kWeightedSum, 1, 8>(w, done);
}

}  // namespace

constinit const PlaneKernels JITKERN_ISA::kPlaneKernels = {kSize, Copy, Fold,
                                                           Run};

}  // namespace jitkern::more

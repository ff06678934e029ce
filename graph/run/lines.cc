#include "graph/run/lines.h"

#include <algorithm>
#include <cstring>

#include "ops/parallel.h"

namespace jitkern::graph {
namespace {

constexpr int64_t kLinesPerItem = 256;
// Fewer go one at a time, and keep their state in a register.
constexpr int64_t kFewestForVectors = 8;

// Some neighbouring lines, in each of some matrices of [length, inner].
struct Lines {
  IndexRange matrices;
  IndexRange columns;
  int64_t length;
  int64_t inner;
};

// Integers are unsigned, so that they wrap.
template <class T>
void Accumulate(const LineStage& stage, const Frame& frame, Lines lines) {
  const auto [matrices, columns, length, inner] = lines;
  const bool is_exclusive = (stage.code & kExclusiveSum) != 0;
  const bool is_reversed = (stage.code & kReversedSum) != 0;
  const int64_t step = is_reversed ? -inner : inner;
  const int64_t lag = is_exclusive ? step : 0;
  const int64_t first =
      columns.start + (is_reversed ? (length - 1) * inner : 0);
  const T* const all_terms = frame.Address<T>(stage.x, first);
  T* const all_sums = frame.Address<T>(stage.y, first);
  for (int64_t matrix = matrices.start; matrix < End(matrices); ++matrix) {
    const T* const x = all_terms + matrix * length * inner;
    T* const y = all_sums + matrix * length * inner;
    if (columns.size < kFewestForVectors) {
      for (int64_t i = 0; i < columns.size; ++i) {
        T sum = y[i] = is_exclusive ? 0 : x[i];
        for (int64_t at = step; at != length * step; at += step)
          y[at + i] = sum += x[at + i - lag];
      }
      continue;
    }
    if (is_exclusive) {
      std::memset(y, 0, columns.size * sizeof(T));
    } else {
      std::memcpy(y, x, columns.size * sizeof(T));
    }
    for (int64_t at = step; at != length * step; at += step) {
      const T* __restrict const terms = x + (at - lag);
      const T* __restrict const sums = y + (at - step);
      T* __restrict const out = y + at;
      for (int64_t i = 0; i < columns.size; ++i) out[i] = sums[i] + terms[i];
    }
  }
}

bool Beats(float value, float best) {
  return !(value <= best) & (best == best);
}

void FindMaxima(const LineStage& stage, const Frame& frame, Lines lines) {
  const auto [matrices, columns, length, inner] = lines;
  const float sign = stage.code == kPlaceOfMin ? -1 : 1;
  const float* const all = frame.Address<float>(stage.x, columns.start);
  int32_t* const all_places = frame.Address<int32_t>(stage.y, columns.start);
  for (int64_t matrix = matrices.start; matrix < End(matrices); ++matrix) {
    const float* const x = all + matrix * length * inner;
    int32_t* __restrict const places = all_places + matrix * inner;
    if (inner == 1) {
      int32_t place = 0;
      for (int32_t at = 1; at < length; ++at)
        place += (at - place) * Beats(sign * x[at], sign * x[place]);
      *places = place;
      continue;
    }
    float best[kLinesPerItem];
    for (int64_t i = 0; i < columns.size; ++i) best[i] = sign * x[i];
    std::memset(places, 0, columns.size * sizeof(int32_t));
    for (int32_t at = 1; at < length; ++at) {
      for (int64_t i = 0; i < columns.size; ++i) {
        const float value = sign * x[at * inner + i];
        const bool beats = Beats(value, best[i]);
        places[i] += (at - places[i]) & -int32_t{beats};
        best[i] = beats ? value : best[i];
      }
    }
  }
}

// One line at a time. A new maximum is rare, so a branch costs little.
void FindIntegerMaxima(const LineStage& stage, const Frame& frame,
                       Lines lines) {
  const auto [matrices, columns, length, inner] = lines;
  const int64_t flip = stage.code == kPlaceOfMin ? -1 : 0;
  const int64_t* const all = frame.Address<int64_t>(stage.x);
  int32_t* const places = frame.Address<int32_t>(stage.y);
  for (int64_t matrix = matrices.start; matrix < End(matrices); ++matrix) {
    for (int64_t i = columns.start; i < End(columns); ++i) {
      const int64_t* const x = all + matrix * length * inner + i;
      int32_t& place = places[matrix * inner + i] = 0;
      int64_t best = x[0] ^ flip;
#pragma GCC unroll 4
      for (int64_t at = 1; at < length; ++at) {
        if ((x[at * inner] ^ flip) <= best) continue;
        best = x[at * inner] ^ flip;
        place = static_cast<int32_t>(at);
      }
    }
  }
}

auto WalkOf(Opcode op, DType dtype) {
  if (op == Opcode::kPlaceOfMax)
    return dtype == DType::kF32 ? FindMaxima : FindIntegerMaxima;
  if (dtype == DType::kF32) return Accumulate<float>;
  if (dtype == DType::kF64) return Accumulate<double>;
  return dtype == DType::kI32 ? Accumulate<uint32_t> : Accumulate<uint64_t>;
}

}  // namespace

void LineStage::Run(const Frame& frame, const Executor& executor) const {
  constexpr double kElementCost = 16;
  const Shape shape = frame.Sizes(x.shape);
  if (shape.elements() == 0) {
    // Only the places of maxima can be left to write.
    std::fill_n(frame.Address<int32_t>(y), frame.Sizes(y.shape).elements(), -1);
    return;
  }
  const int64_t inner = shape[2];
  const int64_t across = CeilDiv(inner, kLinesPerItem);
  const auto walk = WalkOf(op, x.dtype);
  const auto run = [&](IndexRange items, std::byte*) {
    ForEachRectangle(items, across, [&](IndexRange matrices, IndexRange units) {
      const int64_t at_once = op == Opcode::kPlaceOfMax ? 1 : units.size;
      for (int64_t unit = units.start; unit < End(units); unit += at_once) {
        walk(*this, frame,
             {matrices, InUnits({unit, at_once}, kLinesPerItem, inner),
              shape[1], inner});
      }
    });
  };
  internal::ParallelFor(
      executor,
      {shape[0] * across, static_cast<double>(shape.elements()) * kElementCost},
      run);
}

}  // namespace jitkern::graph

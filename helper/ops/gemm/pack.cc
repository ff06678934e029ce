#include "helper/ops/gemm/pack.h"

#include <sys/mman.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <new>

#include "jit/base/error.h"
#include "jit/base/narrow_float.h"
#include "jit/gemm/block.h"
#include "jit/gemm/packed_layout.h"
#include "jit/target/target.h"

namespace jitkern::internal {
namespace {

constexpr double kLargestI8 = 127;

// Weights are streamed from memory, where huge pages save most TLB misses. The
// last one is taken if they fill three quarters of it.
void* Allocate(size_t bytes) {
  constexpr size_t kHugePageBytes = size_t{2} << 20;
  const size_t huge_bytes =
      (bytes + kHugePageBytes / 4) / kHugePageBytes * kHugePageBytes;
  void* memory = nullptr;
  if (posix_memalign(&memory, huge_bytes > 0 ? kHugePageBytes : kCacheLineBytes,
                     std::max(bytes, huge_bytes))) {
    throw std::bad_alloc();
  }
  if (huge_bytes > 0) madvise(memory, huge_bytes, MADV_HUGEPAGE);
  return memory;
}

double StoredAt(const WeightSource& b, int64_t row, int64_t column) {
  return ElementAt(b.data, b.type,
                   row * b.row_stride + column * b.column_stride);
}

double WeightAt(const WeightSource& b, int64_t row, int64_t column) {
  const double stored = StoredAt(b, row, column);
  return b.type == DType::kI8 ? stored * b.scales[column] : stored;
}

[[noreturn]] void FailRange(const WeightSource& b, int64_t row, int64_t column,
                            DType type) {
  Fail("Gemm::Pack: the weight at k = ", row, ", n = ", column, " is ",
       WeightAt(b, row, column), ", which is outside the range of ",
       to_string(type));
}

// Calls visit(row, column) over the panels, their padding included, in order.
template <class Visit>
void ForEachPlace(const WeightSource& b, Visit visit) {
  for (int64_t first = 0; b.k > 0 && first < b.n; first += kPanelWidth) {
    for (int64_t row = 0; row < b.k; ++row) {
      for (int i = 0; i < kPanelWidth; ++i) visit(row, first + i);
    }
  }
}

template <class Stored, class Convert>
void Fill(const WeightSource& b, Panels& panels, Convert convert) {
  auto* next = static_cast<Stored*>(panels.data.get());
  ForEachPlace(b, [&](int64_t row, int64_t column) {
    *next++ = column < b.n ? static_cast<Stored>(convert(row, column)) : 0;
  });
}

// The scales that map each column's largest magnitude to 127.
std::vector<float> ChooseScales(const WeightSource& b) {
  std::vector<float> scales(b.n);
  ForEachPlace(b, [&](int64_t row, int64_t column) {
    if (column >= b.n) return;
    const double magnitude = std::abs(WeightAt(b, row, column));
    if (!(magnitude <= FLT_MAX)) FailRange(b, row, column, DType::kI8);
    scales[column] = std::max(scales[column], static_cast<float>(magnitude));
  });
  for (float& scale : scales) {
    const double exact = scale / kLargestI8;
    scale = static_cast<float>(exact);
    // A subnormal scale is coarse, and rounding it down would overflow int8.
    if (scale < FLT_MIN && scale < exact) scale = std::nextafter(scale, 1.0F);
    // Rounding it up could carry the largest weight past float's range.
    if (scale * kLargestI8 > FLT_MAX) scale = std::nextafter(scale, 0.0F);
  }
  return scales;
}

void FillWithI8(const WeightSource& b, Panels& panels) {
  const bool as_is = b.type == DType::kI8;
  panels.scales = as_is ? b.scales : ChooseScales(b);
  Fill<int8_t>(b, panels, [&](int64_t row, int64_t column) {
    const double stored = StoredAt(b, row, column);
    if (as_is && std::abs(WeightAt(b, row, column)) > FLT_MAX) {
      FailRange(b, row, column, DType::kF32);
    }
    if (as_is) return stored;
    const double scale = panels.scales[column];
    return scale == 0 ? 0
                      : std::trunc(stored / scale + std::copysign(0.5, stored));
  });
}

void FillWithFloats(const WeightSource& b, Panels& panels) {
  const DType type = panels.type;
  const auto check = [&](int64_t row, int64_t column, float rounded) {
    if (std::isinf(rounded) && std::isfinite(WeightAt(b, row, column))) {
      FailRange(b, row, column, type);
    }
  };
  if (type == DType::kF32) {
    return Fill<float>(b, panels, [&](int64_t row, int64_t column) {
      const auto weight = static_cast<float>(WeightAt(b, row, column));
      check(row, column, weight);
      return weight;
    });
  }
  Fill<uint16_t>(b, panels, [&](int64_t row, int64_t column) {
    const uint16_t weight = Narrow(WeightAt(b, row, column), type);
    check(row, column, Widen(weight, type));
    return weight;
  });
}

}  // namespace

Panels PackPanels(const WeightSource& source, DType type) {
  CheckBytes("Gemm::Pack", "k x n",
             {source.k, CeilDiv(source.n, kPanelWidth), kPanelWidth},
             WeightBytes(type));
  Panels panels;
  panels.n = source.n;
  panels.k = source.k;
  panels.type = type;
  panels.bytes = PackedSize(source.n, source.k) * WeightBytes(type);
  panels.data.reset(Allocate(panels.bytes));
  if (type == DType::kI8) {
    FillWithI8(source, panels);
  } else {
    FillWithFloats(source, panels);
  }
  return panels;
}

}  // namespace jitkern::internal

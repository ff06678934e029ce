#include "ops/copy.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "helper/runtime/tier.h"
#include "jit/base/arithmetic.h"

namespace jitkern::internal {
namespace {

// Calls visit(from, to) at the start of each row.
template <class Visit>
[[gnu::flatten]] void ForEachRow(const StridedCopy& copy, Visit visit) {
  const CopyLoop rows = copy.rows;
  const CopyLoop batches = copy.batches;
  for (int64_t batch = 0; batch < batches.count; ++batch) {
    const std::byte* from = copy.from + batch * batches.from_stride;
    std::byte* to = copy.to + batch * batches.to_stride;
    for (int64_t row = 0; row < rows.count; ++row) {
      visit(from + row * rows.from_stride, to + row * rows.to_stride);
    }
  }
}

// For rows of kBytes to twice as many: two moves, which may overlap.
template <int kBytes>
void CopyShortRows(const StridedCopy& copy, int64_t bytes) {
  const int64_t last = bytes - kBytes;
  ForEachRow(copy, [last](const std::byte* from, std::byte* to) {
    std::memcpy(to, from, kBytes);
    std::memcpy(to + last, from + last, kBytes);
  });
}

void CopyRows(const StridedCopy& copy) {
  const int64_t bytes = copy.columns.count * copy.element_bytes;
  switch (std::bit_floor<uint64_t>(bytes - 1)) {
    case 1:
      return CopyShortRows<1>(copy, bytes);
    case 2:
      return CopyShortRows<2>(copy, bytes);
    case 4:
      return CopyShortRows<4>(copy, bytes);
    case 8:
      return CopyShortRows<8>(copy, bytes);
    case 16:
      return CopyShortRows<16>(copy, bytes);
    case 32:
      return CopyShortRows<32>(copy, bytes);
    default:
      return ForEachRow(copy, [bytes](const std::byte* from, std::byte* to) {
        std::memcpy(to, from, bytes);
      });
  }
}

constexpr int64_t kFillBytes = 16;

// For rows of kFillBytes at least.
template <class Element>
void FillRows(const StridedCopy& copy) {
  using Vector [[gnu::vector_size(kFillBytes)]] = Element;
  const int64_t last = copy.columns.count * sizeof(Element) - kFillBytes;
  ForEachRow(copy, [last](const std::byte* from, std::byte* to) {
    Element element;
    std::memcpy(&element, from, sizeof(element));
    const Vector vector = Vector() + element;
#pragma GCC unroll 4
    for (int64_t at = 0; at < last; at += kFillBytes) {
      std::memcpy(to + at, &vector, kFillBytes);
    }
    std::memcpy(to + last, &vector, kFillBytes);
  });
}

// A short inner loop costs more than its elements, so a longer one takes its
// place, in runs that stay in L1.
template <class Element>
void CopyElements(StridedCopy copy) {
  constexpr int64_t kShortLoop = 8;
  constexpr int64_t kRun = 128;
  int64_t run = copy.columns.count;
  if (run < kShortLoop) {
    CopyLoop& longer =
        copy.rows.count >= copy.batches.count ? copy.rows : copy.batches;
    if (longer.count > run) std::swap(copy.columns, longer);
    run = kRun;
  }
  const CopyLoop columns = copy.columns;
  for (int64_t first = 0; first < columns.count; first += run) {
    const int64_t end = std::min(first + run, columns.count);
    ForEachRow(copy, [=](const std::byte* from, std::byte* to) {
#pragma GCC unroll 4
      for (int64_t i = first; i < end; ++i) {
        std::memcpy(to + i * columns.to_stride, from + i * columns.from_stride,
                    sizeof(Element));
      }
    });
  }
}

// Drops the first `count` steps of one of its loops.
void Skip(StridedCopy& copy, CopyLoop& loop, int64_t count) {
  copy.from += count * loop.from_stride;
  copy.to += count * loop.to_stride;
  loop.count -= count;
}

template <class Element>
void CopyOfType(StridedCopy copy) {
  constexpr int64_t kBytes = sizeof(Element);
  if (copy.columns.to_stride != kBytes) return CopyElements<Element>(copy);
  if (copy.columns.from_stride == kBytes) return CopyRows(copy);
  if (copy.columns.from_stride == 0) {
    if (copy.columns.count * kBytes >= kFillBytes)
      return FillRows<Element>(copy);
  } else if (const auto transpose = PrecompiledTier().transpose;
             transpose != nullptr && copy.rows.from_stride == kBytes) {
    const Corner done = transpose(copy);
    if (done.columns < copy.columns.count) {
      Skip(copy, copy.columns, done.columns);
    } else if (done.rows < copy.rows.count) {
      Skip(copy, copy.rows, done.rows);
    } else {
      return;
    }
  }
  CopyElements<Element>(copy);
}

}  // namespace

void Copy(StridedCopy copy) {
  if (copy.columns.count == 0 || copy.rows.count == 0) return;
  if (copy.columns.count == 1) std::swap(copy.columns, copy.rows);
  switch (copy.element_bytes) {
    case 1:
      return CopyOfType<uint8_t>(copy);
    case 2:
      return CopyOfType<uint16_t>(copy);
    case 4:
      return CopyOfType<uint32_t>(copy);
    default:
      return CopyOfType<uint64_t>(copy);
  }
}

void CopyFloats(const float* from, float* to, CopyLoop columns, CopyLoop rows,
                CopyLoop batches) {
  const auto in_bytes = [](CopyLoop loop) -> CopyLoop {
    return {loop.count, loop.from_stride * kFloatBytes,
            loop.to_stride * kFloatBytes};
  };
  Copy({reinterpret_cast<const std::byte*>(from),
        reinterpret_cast<std::byte*>(to), kFloatBytes, in_bytes(columns),
        in_bytes(rows), in_bytes(batches)});
}

void Transpose(const float* from, int64_t from_stride, int64_t rows,
               int64_t columns, float* to, int64_t to_stride) {
  CopyFloats(from, to, {rows, from_stride, 1}, {columns, 1, to_stride});
}

}  // namespace jitkern::internal

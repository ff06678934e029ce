// Intrinsic kernels that copy, scale or update whole rows.
#ifndef JITKERN_MORE_KERNELS_ROWS_H_
#define JITKERN_MORE_KERNELS_ROWS_H_

#include <cstdint>

#include "more/simd/indices.h"
#include "more/simd/loops.h"

namespace jitkern::more {
namespace {

// Calls prepare(span)(row) for the spans of every row, each column in the order
// of the rows. Short rows share their spans, whose choice would else cost as
// much as their work.
template <class T, class Prepare>
JITKERN_INLINE void ForEachSpanOfRows(int64_t rows, int64_t n,
                                      Prepare prepare) {
  constexpr int64_t kSharingRows = 16;
  if (n <= 0) return;
  if (n > 8 * kLanes<T> || rows < 4) {
    for (int64_t row = 0; row < rows; ++row) {
      ForEachSpan<T>(n, [&](auto span) JITKERN_BODY { prepare(span)(row); });
    }
    return;
  }
  for (int64_t first = 0; first < rows; first += kSharingRows) {
    const int64_t end =
        first + kSharingRows < rows ? first + kSharingRows : rows;
    ForEachSpan<T, 4, kHeavy>(n, [&](auto span) JITKERN_BODY {
      const auto body = prepare(span);
      int64_t row = first;
      do {
        body(row);
      } while (++row < end);
    });
  }
}

template <class T>
void VBroadcast(const T* x, T* y, int64_t h, int64_t len) {
  ForEachSpanOfRows<T>(h, len, [=](auto span) JITKERN_BODY {
    return [=, values = span.Load(x)](int64_t row)
               JITKERN_BODY { span.Store(y + row * len, values); };
  });
}

template <class T>
void NCHW16CMulNC(const T* x, const T* y, T* z, int height, int width) {
  using V = Vec<T, 16 / kLanes<T>>;
  const int64_t size = int64_t{height} * width * V::kSize;
  if (size <= 0) return;
  const V factors = V::Load(y);
  for (int64_t i = 0; i < size; i += V::kSize) {
    (V::Load(x + i) * factors).Store(z + i);
  }
}

template <class T>
void Sgd(const T* lr, const T* param, const T* grad, const int64_t* rows,
         T* out, const sgd_attr_t* attr) {
  const int64_t count = attr->selected_rows_size;
  const int64_t width = attr->param_width;
  GuardIndices(kSgd, rows, count, attr->param_height);
  if (count <= 0 || width <= 0) return;
  const T rate = *lr;
  ForEachSpanOfRows<T>(count, width, [=](auto span) JITKERN_BODY {
    return [=](int64_t i) JITKERN_BODY {
      const int64_t start = rows[i] * width;
      const auto slope = span.Load(grad + i * width);
      span.Store(out + start,
                 Fnma(slope.Broadcast(rate), slope, span.Load(param + start)));
    };
  });
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_KERNELS_ROWS_H_

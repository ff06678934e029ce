// Reference kernels that copy, scale or update whole rows.
#ifndef JITKERN_REFER_KERNELS_ROWS_H_
#define JITKERN_REFER_KERNELS_ROWS_H_

#include <cmath>
#include <cstdint>

#include "jit/base/error.h"
#include "refer/scalar.h"

namespace jitkern::refer {

template <class T>
void VBroadcast(const T* x, T* y, int64_t h, int64_t len) {
  if (len <= 0) return;
  for (int64_t row = 0; row < h; ++row) {
    for (int64_t i = 0; i < len; ++i) y[row * len + i] = x[i];
  }
}

template <class T>
void NCHW16CMulNC(const T* x, const T* y, T* z, int height, int width) {
  const int64_t size = int64_t{height} * width * 16;
  for (int64_t i = 0; i < size; ++i) z[i] = x[i] * y[i % 16];
}

template <class T>
void Sgd(const T* lr, const T* param, const T* grad, const int64_t* rows,
         T* out, const sgd_attr_t* attr) {
  CheckIndices(kSgd, rows, attr->selected_rows_size, attr->param_height);
  const int64_t width = attr->param_width;
  for (int64_t i = 0; i < attr->selected_rows_size; ++i) {
    for (int64_t j = 0; j < width; ++j) {
      const int64_t at = rows[i] * width + j;
      out[at] = param[at] - Wide<T>{*lr} * grad[i * width + j];
    }
  }
}

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_KERNELS_ROWS_H_

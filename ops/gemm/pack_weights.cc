#include <algorithm>

#include "jit/base/error.h"
#include "jit/gemm/packed_layout.h"
#include "jitkern/kernels.h"

namespace jitkern {

template <typename T>
size_t packed_weights_size(int n, int k) {
  CheckSize("pack_weights", "n", n);
  CheckSize("pack_weights", "k", k);
  CheckBytes("pack_weights", "k x n", {k, PackedSize(n, 1)}, sizeof(T));
  return PackedSize(n, k);
}

template <typename T>
void pack_weights(const T* src, T* dst, int n, int k) {
  if (packed_weights_size<T>(n, k) == 0) return;
  CheckNotNull("pack_weights", "src", src);
  CheckNotNull("pack_weights", "dst", dst);
  for (int64_t column = 0; column < n; column += kPanelWidth) {
    const int64_t width = std::min<int64_t>(kPanelWidth, n - column);
    for (int64_t row = 0; row < k; ++row) {
      T* panel_row = dst + PackedIndex(row, column, k);
      std::copy_n(src + row * n + column, width, panel_row);
      std::fill(panel_row + width, panel_row + kPanelWidth, T{0});
    }
  }
}

template size_t packed_weights_size<float>(int, int);
template size_t packed_weights_size<double>(int, int);
template void pack_weights(const float*, float*, int, int);
template void pack_weights(const double*, double*, int, int);

}  // namespace jitkern

// Reading the shapes of ggml's tensors, whose first axis is the innermost.
#ifndef JITKERN_BINDINGS_GGML_TENSORS_H_
#define JITKERN_BINDINGS_GGML_TENSORS_H_

#include <ggml.h>

#include <cstddef>
#include <cstdint>

namespace jitkern::ggml {

inline int64_t RowCount(const ggml_tensor& x) {
  return x.ne[1] * x.ne[2] * x.ne[3];
}

// `row` counts through the three outer axes.
template <class T>
T* RowAt(const ggml_tensor& x, int64_t row) {
  const size_t offset = row % x.ne[1] * x.nb[1] +
                        row / x.ne[1] % x.ne[2] * x.nb[2] +
                        row / x.ne[1] / x.ne[2] * x.nb[3];
  return reinterpret_cast<T*>(static_cast<char*>(x.data) + offset);
}

}  // namespace jitkern::ggml

#endif  // JITKERN_BINDINGS_GGML_TENSORS_H_

// Reference Adam optimisers.
#ifndef JITKERN_REFER_KERNELS_ADAM_H_
#define JITKERN_REFER_KERNELS_ADAM_H_

#include <cmath>

#include "refer/scalar.h"

namespace jitkern::refer {

template <bool kDecoupled, class T>
void AdamStep(const adam_t<T>* step, const T* param, const T* grad, const T* m,
              const T* v, T* param_out, T* m_out, T* v_out, int n) {
  for (int i = 0; i < n; ++i) {
    const Wide<T> p = param[i];
    const Wide<T> g = kDecoupled ? grad[i] : grad[i] + step->weight_decay * p;
    const Wide<T> mean = Wide<T>{step->beta1} * m[i] + step->rest1 * g;
    const Wide<T> square = Wide<T>{step->beta2} * v[i] + step->rest2 * g * g;
    const Wide<T> root = std::sqrt(square) * step->root_gain + step->epsilon;
    param_out[i] = (kDecoupled ? p * step->kept : p) - step->rate * mean / root;
    m_out[i] = mean;
    v_out[i] = square;
  }
}

template <class T>
constexpr auto Adam = AdamStep<false, T>;
template <class T>
constexpr auto AdamW = AdamStep<true, T>;

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_KERNELS_ADAM_H_

// Reference kernels over one vector.
#ifndef JITKERN_REFER_KERNELS_VECTOR_H_
#define JITKERN_REFER_KERNELS_VECTOR_H_

#include <cmath>
#include <cstdint>
#include <limits>

#include "refer/kernels/scalar.h"

namespace jitkern::refer {

template <class T>
void VAdd(const T* x, const T* y, T* z, int n) {
  for (int i = 0; i < n; ++i) z[i] = x[i] + y[i];
}

template <class T>
void VSub(const T* x, const T* y, T* z, int n) {
  for (int i = 0; i < n; ++i) z[i] = x[i] - y[i];
}

template <class T>
void VMul(const T* x, const T* y, T* z, int n) {
  for (int i = 0; i < n; ++i) z[i] = x[i] * y[i];
}

template <class T>
void VAddRelu(const T* x, const T* y, T* z, int n) {
  for (int i = 0; i < n; ++i) z[i] = Relu(x[i] + y[i]);
}

template <class T>
void StrideScal(const T* a, const T* x, T* y, int n, int stride) {
  if (n <= 0) return;
  const T factor = *a;
  for (int i = 0; i < n; ++i) y[i] = i % stride == 0 ? factor * x[i] : x[i];
}

template <class T>
void VScal(const T* a, const T* x, T* y, int n) {
  if (n <= 0) return;
  const T factor = *a;
  for (int i = 0; i < n; ++i) y[i] = factor * x[i];
}

template <class T>
void VAddBias(const T* a, const T* x, T* y, int n) {
  if (n <= 0) return;
  const T bias = *a;
  for (int i = 0; i < n; ++i) y[i] = bias + x[i];
}

template <class T>
void VRelu(const T* x, T* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = Relu(x[i]);
}

template <class T>
void VSquare(const T* x, T* y, int n) {
  VMul(x, x, y, n);
}

template <class T>
void VCopy(const T* x, T* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = x[i];
}

template <class T>
void VIdentity(const T* x, T* y, int n) {
  VCopy(x, y, n);
}

template <class T>
void VExp(const T* x, T* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = std::exp(Wide<T>{x[i]});
}

template <class T>
void VSigmoid(const T* x, T* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = Sigmoid(Wide<T>{x[i]});
}

template <class T>
void VTanh(const T* x, T* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = std::tanh(Wide<T>{x[i]});
}

template <class T>
void VGelu(const T* x, T* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = Gelu(Wide<T>{x[i]});
}

template <class T>
void VGeluTanh(const T* x, T* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = GeluTanh(Wide<T>{x[i]});
}

template <class T>
void VSilu(const T* x, T* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = Gate<Wide<T>>(x[i], x[i]);
}

template <class T>
void HSum(const T* x, T* res, int n) {
  Wide<T> sum = 0;
  for (int i = 0; i < n; ++i) sum += x[i];
  *res = sum;
}

template <class T>
void HMax(const T* x, T* res, int n) {
  T max = -std::numeric_limits<T>::infinity();
  for (int i = 0; i < n; ++i) max = MaxOrNan(max, x[i]);
  *res = max;
}

template <class T>
void StrideASum(const T* x, T* res, int n, int stride) {
  Wide<T> sum = 0;
  for (int64_t i = 0; i < n; i += stride) sum += std::abs(x[i]);
  *res = sum;
}

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_KERNELS_VECTOR_H_

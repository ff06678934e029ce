// Reference kernels over one vector.
#ifndef JITKERN_REFER_KERNELS_VECTOR_H_
#define JITKERN_REFER_KERNELS_VECTOR_H_

#include <cmath>
#include <cstdint>

#include "refer/scalar.h"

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

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_KERNELS_VECTOR_H_

// Intrinsic kernels over one vector.
#ifndef JITKERN_MORE_KERNELS_VECTOR_H_
#define JITKERN_MORE_KERNELS_VECTOR_H_

#include <cstdint>

#include "jit/math/activations.h"
#include "more/simd/loops.h"

namespace jitkern::more {
namespace {

template <class T>
void VAdd(const T* x, const T* y, T* z, int n) {
  Map(x, y, z, n, [](auto a, auto b) { return a + b; });
}

template <class T>
void VSub(const T* x, const T* y, T* z, int n) {
  Map(x, y, z, n, [](auto a, auto b) { return a - b; });
}

template <class T>
void VMul(const T* x, const T* y, T* z, int n) {
  Map(x, y, z, n, [](auto a, auto b) { return a * b; });
}

template <class T>
void VAddRelu(const T* x, const T* y, T* z, int n) {
  Map(x, y, z, n, [](auto a, auto b) { return math::Relu(a + b); });
}

template <class T>
void VScal(const T* a, const T* x, T* y, int n) {
  if (n <= 0) return;
  Map(x, y, n, [a = *a](auto v) { return v.Broadcast(a) * v; });
}

template <class T>
void VAddBias(const T* a, const T* x, T* y, int n) {
  if (n <= 0) return;
  Map(x, y, n, [a = *a](auto v) { return v.Broadcast(a) + v; });
}

template <KernelType kType, class T>
void Unary(const T* x, T* y, int n) {
  constexpr bool kCheap =
      kType == kVCopy || kType == kVRelu || kType == kVSquare;
  Map<kCheap ? kLight : kHeavy>(
      x, y, n, [](auto v) JITKERN_BODY { return math::Activate(kType, v); });
}

template <class T>
constexpr auto VCopy = Unary<kVCopy, T>;
template <class T>
constexpr auto VIdentity = VCopy<T>;
template <class T>
constexpr auto VRelu = Unary<kVRelu, T>;
template <class T>
constexpr auto VSquare = Unary<kVSquare, T>;
template <class T>
constexpr auto VExp = Unary<kVExp, T>;
template <class T>
constexpr auto VSigmoid = Unary<kVSigmoid, T>;
template <class T>
constexpr auto VTanh = Unary<kVTanh, T>;
template <class T>
constexpr auto VGelu = Unary<kVGelu, T>;
template <class T>
constexpr auto VGeluTanh = Unary<kVGeluTanh, T>;
template <class T>
constexpr auto VSilu = Unary<kVSilu, T>;

// The sum of x, or of its magnitudes.
template <bool kMagnitudes, class T>
void SumOf(const T* x, T* res, int n);

// Apart from SumOf, whose short sums would else pay for the loop over blocks.
template <bool kMagnitudes, class T>
[[gnu::noinline]] void LongSumOf(const T* x, T* res, int n) {
  const auto block_sum = [x](int64_t start, int64_t end) JITKERN_BODY {
    T sum;
    SumOf<kMagnitudes>(x + start, &sum, end - start);
    return Vec<T>::Broadcast(sum);
  };
  *res = SumInBlocks<Vec<T>>(n, math::kLongestSum, block_sum).First();
}

template <bool kMagnitudes, class T>
[[gnu::noinline]] void SumOf(const T* x, T* res, int n) {
  if (n > math::kLongestSum) return LongSumOf<kMagnitudes>(x, res, n);
  const Vec<T> lanes =
      ReduceBlock<T, Sum, 8, kLight>(0, n, [x](auto span) JITKERN_BODY {
        return kMagnitudes ? math::Abs(span.Load(x)) : span.Load(x);
      });
  *res = CombineLanes(lanes, Sum()).First();
}

template <class T>
constexpr auto HSum = SumOf<false, T>;

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_KERNELS_VECTOR_H_

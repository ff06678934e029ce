// Views of dense, row-major memory that someone else owns. Making or copying
// one allocates nothing.
#ifndef JITKERN_TENSOR_H_
#define JITKERN_TENSOR_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string>
#include <type_traits>
#include <vector>

#include "jitkern/error.h"
#include "jitkern/version.h"

namespace jitkern {

// The values are stable, and are those of the C API's jk_dtype.
enum class DType { kF32, kF64, kF16, kBF16, kI8, kI32, kI64, kBool, kU8 };

// "f32", "bf16", "bool" and so on. Both throw Error for a value not listed.
JITKERN_API const char* to_string(DType dtype);
JITKERN_API int ElementBytes(DType dtype);

// Whether T is the C++ type of `dtype`. f16 and bf16 are uint16_t bits.
template <class T>
constexpr bool IsElementOf(DType dtype) {
  using U = std::remove_cv_t<T>;
  switch (dtype) {
    case DType::kF32:
      return std::is_same_v<U, float>;
    case DType::kF64:
      return std::is_same_v<U, double>;
    case DType::kF16:
    case DType::kBF16:
      return std::is_same_v<U, uint16_t>;
    case DType::kI8:
      return std::is_same_v<U, int8_t>;
    case DType::kI32:
      return std::is_same_v<U, int32_t>;
    case DType::kI64:
      return std::is_same_v<U, int64_t>;
    case DType::kBool:
      return std::is_same_v<U, bool>;
    case DType::kU8:
      return std::is_same_v<U, uint8_t>;
  }
  return false;
}

// A size that is given with each call. Not -1, so that a negative size which
// was computed by mistake stays an error.
inline constexpr int64_t kDynamic = std::numeric_limits<int64_t>::min();

// Not part of the supported interface.
namespace internal {
[[noreturn]] JITKERN_API void FailRank(size_t rank);
[[noreturn]] JITKERN_API void FailElementType(DType dtype);
}  // namespace internal

// A list that is passed as an argument: {a, b}, a vector, or a pointer and a
// count. Like string_view, it must not outlive what it was made from.
template <class T>
class Span {
 public:
  Span() = default;
  Span(const T* data, size_t size) : data_(data), size_(size) {}
  Span(std::initializer_list<T> list) : Span(list.begin(), list.size()) {}
  Span(const std::vector<T>& list) : Span(list.data(), list.size()) {}

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const T& operator[](size_t i) const { return data_[i]; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

// Dimensions, outermost first. The default, of rank 0, is a scalar.
class Shape {
 public:
  static constexpr int kMaxRank = 8;

  Shape() = default;
  // Throws Error past kMaxRank.
  Shape(const int64_t* first, const int64_t* last) {
    const auto rank = static_cast<size_t>(last - first);
    if (rank > kMaxRank) internal::FailRank(rank);
    std::copy(first, last, dims_);
    rank_ = static_cast<int>(rank);
  }
  Shape(std::initializer_list<int64_t> dims)
      : Shape(dims.begin(), dims.end()) {}
  Shape(const std::vector<int64_t>& dims)
      : Shape(dims.data(), dims.data() + dims.size()) {}

  int rank() const { return rank_; }
  size_t size() const { return static_cast<size_t>(rank_); }  // as a container
  int64_t operator[](int axis) const { return dims_[axis]; }
  int64_t& operator[](int axis) { return dims_[axis]; }
  const int64_t* begin() const { return dims_; }
  const int64_t* end() const { return dims_ + rank_; }

  // The product of the dimensions; -1 if one is negative or it overflows.
  int64_t elements() const {
    int64_t product = 1;
    bool overflows = false;
    bool empty = false;
    for (const int64_t dim : *this) {
      if (dim < 0) return -1;
      empty |= dim == 0;
      overflows |= __builtin_mul_overflow(product, dim, &product);
    }
    return overflows && !empty ? -1 : product;
  }

  friend bool operator==(const Shape& a, const Shape& b) {
    // A loop, since calling memcmp costs more than these few comparisons.
    bool same = a.rank_ == b.rank_;
    for (int axis = 0; same && axis < a.rank_; ++axis)
      same = a[axis] == b[axis];
    return same;
  }
  friend bool operator!=(const Shape& a, const Shape& b) { return !(a == b); }

 private:
  int64_t dims_[kMaxRank] = {};
  int rank_ = 0;
};

// "[128, 384]", with "?" for kDynamic.
JITKERN_API std::string to_string(const Shape& shape);

// A read-only view. Nothing is checked until it is used. The default is empty.
class ConstTensor {
 public:
  ConstTensor() = default;
  ConstTensor(const void* data, DType dtype, const Shape& shape)
      : data_(data), dtype_(dtype), shape_(shape) {}

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return shape_.elements(); }

  const void* data() const { return data_; }
  // Throws Error unless T is the type of dtype().
  template <class T>
  const T* data() const {
    if (!IsElementOf<T>(dtype_)) internal::FailElementType(dtype_);
    return static_cast<const T*>(data_);
  }

 private:
  const void* data_ = nullptr;
  DType dtype_ = DType::kF32;
  Shape shape_ = {0};
};

// A view that may be written through.
class Tensor : public ConstTensor {
 public:
  Tensor() = default;
  Tensor(void* data, DType dtype, const Shape& shape)
      : ConstTensor(data, dtype, shape) {}

  void* data() const { return const_cast<void*>(ConstTensor::data()); }
  template <class T>
  T* data() const {
    return const_cast<T*>(ConstTensor::data<T>());
  }
};

}  // namespace jitkern

#endif  // JITKERN_TENSOR_H_

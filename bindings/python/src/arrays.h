// NumPy arrays and DLPack producers as the library's tensors. In each function,
// `name` is what an error calls the argument.
#ifndef JITKERN_BINDINGS_PYTHON_SRC_ARRAYS_H_
#define JITKERN_BINDINGS_PYTHON_SRC_ARRAYS_H_

#include <nanobind/nanobind.h>
#include <nanobind/typing.h>

#include <optional>
#include <string_view>

#include "errors.h"
#include "jitkern/catalog.h"
#include "jitkern/tensor.h"

namespace jitkern::python {

// Comes before anything else here.
void ImportNumpy();

bool IsArray(nb::handle object);
bool IsNumpyNumber(nb::handle object);  // such as a numpy.float32
// The object itself, or a view of its memory.
nb::object AsNumpy(nb::handle object, std::string_view name);

// A result that the stubs leave untyped.
using Any = nb::any;

// To and from numpy.dtype.
nb::object ToNumpy(DType dtype);
DType ToDType(nb::handle dtype, std::string_view name);

// Keeps its memory alive. It is aligned and in the machine's byte order, and
// copied only where the caller's is not.
class Array {
 public:
  // Row-major and without gaps.
  static Array Dense(nb::handle object, std::string_view name);
  // With any strides, but for those along the last axis and negative ones.
  static Array DenseRows(nb::handle object, std::string_view name);
  static Array Uninitialized(const TensorType& type);

  nb::handle object() const { return array_; }
  DType dtype() const { return tensor_.dtype(); }
  const Shape& shape() const { return tensor_.shape(); }
  // As a measure of work.
  double elements() const { return static_cast<double>(tensor_.size()); }
  // In elements; 0 for an axis of size 1.
  int64_t stride(int axis) const;
  // Of a dense array, or for its address.
  const Tensor& tensor() const { return tensor_; }

  void Expect(DType dtype, std::string_view name) const;
  void Expect(const TensorType& type, std::string_view name) const;
  // Whether the ranges of addresses meet.
  bool MayOverlap(const Array& other) const;

 private:
  friend class Output;

  Array(nb::object array, std::string_view name);
  static Array Writable(nb::handle object);

  nb::object array_;
  Tensor tensor_;
};

// A result: a new array, or the caller's `out`, in any layout.
class Output {
 public:
  Output(nb::handle out, const TensorType& type);
  // Of any type. Elements that are not written keep their values.
  explicit Output(nb::handle out);

  const Array& array() const { return dense_; }
  // If `input` may share the caller's memory, has the result written elsewhere
  // first, and returns true.
  bool Avoid(const Array& input);
  // After the result is written, gives it as a NumPy array.
  nb::object Finish() const;

 private:
  std::optional<Array> given_;
  Array dense_;
};

}  // namespace jitkern::python

#endif  // JITKERN_BINDINGS_PYTHON_SRC_ARRAYS_H_

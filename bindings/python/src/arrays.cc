#include "arrays.h"

#include <nanobind/ndarray.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

#include <utility>

namespace jitkern::python {
namespace {

using nb::dlpack::dtype_code;

struct Element {
  DType dtype;
  const char* name;  // NumPy's
  dtype_code code;
  PyArray_Descr* descriptor = nullptr;  // found at first use
};

// In the order of DType.
Element elements[] = {
    {DType::kF32, "float32", dtype_code::Float},
    {DType::kF64, "float64", dtype_code::Float},
    {DType::kF16, "float16", dtype_code::Float},
    {DType::kBF16, "bfloat16", dtype_code::Bfloat},
    {DType::kI8, "int8", dtype_code::Int},
    {DType::kI32, "int32", dtype_code::Int},
    {DType::kI64, "int64", dtype_code::Int},
    {DType::kBool, "bool", dtype_code::Bool},
    {DType::kU8, "uint8", dtype_code::UInt},
};

Element& ElementOf(DType dtype) { return elements[static_cast<int>(dtype)]; }

PyArrayObject* AsArray(nb::handle array) {
  return reinterpret_cast<PyArrayObject*>(array.ptr());
}

PyArray_Descr* Descriptor(DType dtype) {
  Element& element = ElementOf(dtype);
  if (element.descriptor == nullptr) {
    // Importing it teaches NumPy the name.
    if (dtype == DType::kBF16) nb::module_::import_("ml_dtypes");
    if (!PyArray_DescrConverter(nb::str(element.name).ptr(),
                                &element.descriptor)) {
      throw nb::python_error();
    }
  }
  return element.descriptor;
}

[[noreturn]] void RefuseDType(std::string_view name, std::string_view dtype) {
  std::string names;
  for (const Element& element : elements) {
    names += (names.empty() ? "" : ", ") + std::string(element.name);
  }
  Raise(PyExc_TypeError, name, " has ", dtype, ", but jitkern takes ", names);
}

DType Find(PyArray_Descr* descriptor, std::string_view name) {
  for (const Element& element : elements) {
    if (element.descriptor == descriptor) return element.dtype;
  }
  const nb::str spelling(
      nb::handle(reinterpret_cast<PyObject*>(descriptor)).attr("name"));
  for (const Element& element : elements) {
    if (std::string_view(element.name) != spelling.c_str()) continue;
    Descriptor(element.dtype);
    return element.dtype;
  }
  RefuseDType(name, std::string("dtype ") + spelling.c_str());
}

// Without `data`, the array has new memory of its own.
nb::object NewArray(DType dtype, int rank, const int64_t* sizes,
                    const int64_t* byte_strides = nullptr,
                    const void* data = nullptr, int flags = 0) {
  PyArray_Descr* descriptor = Descriptor(dtype);
  Py_INCREF(reinterpret_cast<PyObject*>(descriptor));
  return Own(PyArray_NewFromDescr(&PyArray_Type, descriptor, rank, sizes,
                                  byte_strides, const_cast<void*>(data), flags,
                                  nullptr));
}

void SetOwner(nb::handle array, nb::object owner) {
  if (PyArray_SetBaseObject(AsArray(array), owner.release().ptr()) != 0) {
    throw nb::python_error();
  }
}

// numpy.from_dlpack would refuse bfloat16.
template <class... Access>
nb::object FromDlpack(nb::handle object, std::string_view name) {
  constexpr bool kWritable = sizeof...(Access) == 0;
  using Imported = nb::ndarray<nb::device::cpu, Access...>;
  Imported tensor;
  if (!nb::try_cast(object, tensor, /*convert=*/false)) {
    Raise(PyExc_ValueError, name, " exports no ", kWritable ? "writable " : "",
          "CPU memory through DLPack; if it requires gradients, pass its "
          "detach()");
  }
  for (const Element& element : elements) {
    const int bytes = ElementBytes(element.dtype);
    if (tensor.dtype() != nb::dlpack::dtype{static_cast<uint8_t>(element.code),
                                            static_cast<uint8_t>(8 * bytes),
                                            1}) {
      continue;
    }
    Shape strides(tensor.stride_ptr(), tensor.stride_ptr() + tensor.ndim());
    for (int axis = 0; axis < strides.rank(); ++axis) strides[axis] *= bytes;
    nb::object view = NewArray(
        element.dtype, strides.rank(), tensor.shape_ptr(), strides.begin(),
        tensor.data(), kWritable ? NPY_ARRAY_WRITEABLE : 0);
    SetOwner(view, nb::capsule(new Imported(tensor), [](void* held) noexcept {
               delete static_cast<Imported*>(held);
             }));
    return view;
  }
  RefuseDType(name, "another dtype");
}

template <class... Access>
nb::object View(nb::handle object, std::string_view name) {
  if (PyArray_CheckExact(object.ptr())) return nb::borrow(object);
  if (PyArray_Check(object.ptr())) {
    if (!nb::hasattr(object, "mask")) return nb::borrow(object);
    Raise(PyExc_TypeError, name,
          " is a masked array; pass its filled() values, or choose by its mask "
          "with where");
  }
  if (IsArray(object)) return FromDlpack<Access...>(object, name);
  Raise(PyExc_TypeError, name, " must be a NumPy array or support DLPack, not ",
        nb::inst_name(object).c_str());
}

bool HasDenseRows(PyArrayObject* array) {
  const int rank = PyArray_NDIM(array);
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t stride = PyArray_STRIDE(array, axis);
    const bool fits =
        axis < rank - 1 ? stride >= 0 : stride == PyArray_ITEMSIZE(array);
    if (!fits && PyArray_DIM(array, axis) > 1) return false;
  }
  return PyArray_ISBEHAVED_RO(array);
}

nb::object DenseCopy(nb::handle array, std::string_view name) {
  PyArrayObject* source = AsArray(array);
  nb::object copy = NewArray(Find(PyArray_DESCR(source), name),
                             PyArray_NDIM(source), PyArray_DIMS(source));
  if (PyArray_CopyInto(AsArray(copy), source) != 0) throw nb::python_error();
  return copy;
}

// The lowest address, and the one past the highest.
std::pair<const char*, const char*> Extent(PyArrayObject* array) {
  const char* begin = PyArray_BYTES(array);
  const char* end = begin + PyArray_ITEMSIZE(array);
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis) {
    const int64_t reach =
        PyArray_STRIDE(array, axis) * (PyArray_DIM(array, axis) - 1);
    (reach < 0 ? begin : end) += reach;
  }
  return {begin, end};
}

}  // namespace

void ImportNumpy() {
  if (_import_array() != 0) throw nb::python_error();
}

bool IsArray(nb::handle object) {
  if (PyArray_Check(object.ptr())) return true;
  // In recent versions NumPy's scalars have DLPack too.
  if (PyArray_IsScalar(object.ptr(), Generic)) return false;
  // Looking for a missing attribute is slow, so the usual others go first.
  return !object.is_none() && !PyLong_Check(object.ptr()) &&
         !PyUnicode_Check(object.ptr()) && !PyTuple_Check(object.ptr()) &&
         !PyList_Check(object.ptr()) && !PyFloat_Check(object.ptr()) &&
         nb::hasattr(object.type(), "__dlpack__");
}

bool IsNumpyNumber(nb::handle object) {
  return PyArray_IsScalar(object.ptr(), Number);
}

nb::object AsNumpy(nb::handle object, std::string_view name) {
  return View<nb::ro>(object, name);
}

nb::object ToNumpy(DType dtype) {
  return nb::borrow(reinterpret_cast<PyObject*>(Descriptor(dtype)));
}

DType ToDType(nb::handle dtype, std::string_view name) {
  if (nb::isinstance<nb::str>(dtype)) {
    const std::string_view spelling = nb::borrow<nb::str>(dtype).c_str();
    for (const Element& element : elements) {
      if (spelling == element.name || spelling == to_string(element.dtype)) {
        return element.dtype;
      }
    }
  }
  PyArray_Descr* descriptor = nullptr;
  PyArray_DescrConverter(dtype.ptr(), &descriptor);
  const nb::object owner = Own(descriptor);
  return Find(descriptor, name);
}

Array::Array(nb::object array, std::string_view name)
    : array_(std::move(array)) {
  PyArrayObject* view = AsArray(array_);
  const int64_t* sizes = PyArray_DIMS(view);
  tensor_ = Tensor(PyArray_DATA(view), Find(PyArray_DESCR(view), name),
                   Shape(sizes, sizes + PyArray_NDIM(view)));
}

Array Array::Dense(nb::handle object, std::string_view name) {
  nb::object array = AsNumpy(object, name);
  if (!PyArray_ISCARRAY_RO(AsArray(array))) array = DenseCopy(array, name);
  return Array(std::move(array), name);
}

Array Array::DenseRows(nb::handle object, std::string_view name) {
  nb::object array = AsNumpy(object, name);
  if (!HasDenseRows(AsArray(array))) array = DenseCopy(array, name);
  return Array(std::move(array), name);
}

Array Array::Writable(nb::handle object) {
  nb::object array = View<>(object, "out");
  if (!PyArray_ISWRITEABLE(AsArray(array))) {
    Raise(PyExc_ValueError, "out is read-only");
  }
  return Array(std::move(array), "out");
}

Array Array::Uninitialized(const TensorType& type) {
  // NumPy aligns to 16 bytes, and vectors that straddle cache lines are slow.
  constexpr int64_t kLine = 64;
  constexpr int64_t kLeastAligned = 4096;
  const auto& [dtype, shape] = type;
  const int64_t elements = shape.elements();
  if (elements < kLeastAligned || elements > INT64_MAX - kLine) {
    return Array(NewArray(dtype, shape.rank(), shape.begin()), "out");
  }
  const int64_t padded = elements + kLine;
  nb::object memory = NewArray(dtype, 1, &padded);
  const char* start = PyArray_BYTES(AsArray(memory));
  start += -reinterpret_cast<uintptr_t>(start) % kLine;
  nb::object view = NewArray(dtype, shape.rank(), shape.begin(), nullptr, start,
                             NPY_ARRAY_WRITEABLE);
  SetOwner(view, std::move(memory));
  return Array(std::move(view), "out");
}

int64_t Array::stride(int axis) const {
  PyArrayObject* array = AsArray(array_);
  return shape()[axis] == 1
             ? 0
             : PyArray_STRIDE(array, axis) / PyArray_ITEMSIZE(array);
}

void Array::Expect(DType wanted, std::string_view name) const {
  if (dtype() == wanted) return;
  Raise(PyExc_TypeError, name, " is ", ElementOf(dtype()).name,
        ", but must be ", ElementOf(wanted).name);
}

void Array::Expect(const TensorType& type, std::string_view name) const {
  Expect(type.dtype, name);
  if (shape() == type.shape) return;
  Raise(PyExc_ValueError, name, " has shape ", to_string(shape()),
        ", but must be ", to_string(type.shape));
}

bool Array::MayOverlap(const Array& other) const {
  if (tensor_.size() == 0 || other.tensor_.size() == 0) return false;
  const auto [begin, end] = Extent(AsArray(array_));
  const auto [other_begin, other_end] = Extent(AsArray(other.array_));
  return begin < other_end && other_begin < end;
}

Output::Output(nb::handle out, const TensorType& type)
    : given_(out.is_none() ? std::nullopt
                           : std::optional(Array::Writable(out))),
      dense_(given_ && PyArray_ISCARRAY(AsArray(given_->array_))
                 ? *given_
                 : Array::Uninitialized(type)) {
  if (given_) given_->Expect(type, "out");
}

Output::Output(nb::handle out)
    : given_(Array::Writable(out)),
      dense_(Array::Dense(given_->array_, "out")) {}

bool Output::Avoid(const Array& input) {
  if (!given_ || !dense_.MayOverlap(input)) return false;
  dense_ = Array::Uninitialized({dense_.dtype(), dense_.shape()});
  return true;
}

nb::object Output::Finish() const {
  if (!given_) return dense_.array_;
  if (!given_->array_.is(dense_.array_) &&
      PyArray_CopyInto(AsArray(given_->array_), AsArray(dense_.array_)) != 0) {
    throw nb::python_error();
  }
  return given_->array_;
}

}  // namespace jitkern::python

// The library's failures as Python's exceptions.
#ifndef JITKERN_BINDINGS_PYTHON_SRC_ERRORS_H_
#define JITKERN_BINDINGS_PYTHON_SRC_ERRORS_H_

#include <nanobind/nanobind.h>

#include <string>

#include "jitkern/status.h"

namespace jitkern::python {

namespace nb = nanobind;

// The message may quote a part of a character, from the user's text.
inline void SetError(PyObject* type, const std::string& message) {
  PyErr_Format(type, "%s", message.c_str());
}

inline PyObject* ExceptionType(StatusCode code) {
  switch (code) {
    case StatusCode::kOutOfRange:
      return PyExc_IndexError;
    case StatusCode::kOutOfMemory:
      return PyExc_MemoryError;
    case StatusCode::kInternal:
      return PyExc_RuntimeError;
    default:
      return PyExc_ValueError;
  }
}

inline void SetError(const Status& status) {
  SetError(ExceptionType(status.code()), status.message());
}

template <class... Texts>
[[noreturn, gnu::cold]] void Raise(PyObject* type, const Texts&... texts) {
  std::string message;
  ((message += texts), ...);
  SetError(type, message);
  throw nb::python_error();
}

inline void Check(const Status& status) {
  if (!status.ok()) Raise(ExceptionType(status.code()), status.message());
}

// Takes the result of a C API function that gives a new reference or fails.
inline nb::object Own(void* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(static_cast<PyObject*>(result));
}

}  // namespace jitkern::python

#endif  // JITKERN_BINDINGS_PYTHON_SRC_ERRORS_H_

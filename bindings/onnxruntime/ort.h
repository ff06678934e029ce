// ONNX Runtime's C++ interface, on the table of functions that the host passes
// in.
#ifndef JITKERN_BINDINGS_ONNXRUNTIME_ORT_H_
#define JITKERN_BINDINGS_ONNXRUNTIME_ORT_H_

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <exception>
#include <optional>

#include "jitkern/catalog.h"

namespace jitkern::onnx {

// Throws Error for a type that jitkern lacks.
DType ToDType(int64_t element_type);
// An unknown size is kStretchable. Throws Error unless the rank is known.
TensorType TypeOf(const Ort::ConstValueInfo& value);
ConstTensor ViewOf(const Ort::ConstValue& value);

// No exception may cross into the host.
template <class Body>
OrtStatus* Guarded(Body body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const Error& error) {
    return Ort::GetApi().CreateStatus(ORT_INVALID_ARGUMENT, error.what());
  } catch (const std::exception& error) {
    return Ort::GetApi().CreateStatus(ORT_EP_FAIL, error.what());
  }
}

}  // namespace jitkern::onnx

#endif  // JITKERN_BINDINGS_ONNXRUNTIME_ORT_H_

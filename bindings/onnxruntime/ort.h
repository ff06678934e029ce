// ONNX Runtime's C++ interface, on the table of functions that the host passes
// in.
#ifndef JITKERN_BINDINGS_ONNXRUNTIME_ORT_H_
#define JITKERN_BINDINGS_ONNXRUNTIME_ORT_H_

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <cstdint>
#include <exception>
#include <string_view>

#include "jitkern/buffer.h"
#include "jitkern/catalog.h"

namespace jitkern::onnx {

// As in "1.24.2". It is set when the host loads the plugin.
inline std::string_view host_version;

// Throws Error for a type that jitkern lacks.
DType ToDType(int64_t element_type);

ConstTensor ViewOf(const Ort::ConstValue& value);

inline void Require(bool condition, const char* reason) {
  if (!condition) throw Error(reason);
}

inline size_t BytesOf(const ConstTensor& tensor) {
  return tensor.size() * ElementBytes(tensor.dtype());
}

inline bool IsAligned(const ConstTensor& tensor) {
  return reinterpret_cast<uintptr_t>(tensor.data()) %
             ElementBytes(tensor.dtype()) ==
         0;
}

// Aligned, whatever `tensor` is.
Buffer CopyOf(const ConstTensor& tensor);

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

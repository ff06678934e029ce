// What the jk_ functions are made of.
#ifndef JITKERN_BINDINGS_C_BRIDGE_H_
#define JITKERN_BINDINGS_C_BRIDGE_H_

#include <cstddef>
#include <exception>
#include <memory_resource>
#include <string>
#include <type_traits>
#include <vector>

#include "jitkern/c_api.h"
#include "jitkern/catalog.h"
#include "jitkern/executor.h"

namespace jitkern::c_api {

// Keeps a failure's message for jk_last_error.
jk_status Report(const Status& status);

// Runs the body of a jk_ function, which may return a Status, or throw.
template <class Body>
jk_status Guard(Body body) try {
  if constexpr (std::is_void_v<decltype(body())>) {
    body();
    return JK_OK;
  } else {
    return Report(body());
  }
} catch (...) {
  return Report(ToStatus(std::current_exception()));
}

[[noreturn]] void FailNull(const char* name);
void CheckStructSize(const char* name, size_t given, size_t size);

template <class T>
T* NotNull(T* pointer, const char* name) {
  if (pointer == nullptr) FailNull(name);
  return pointer;
}

// Runs the body of a jk_ function that makes an object. `*handle` gets what
// `make` returns, or null if that throws.
template <class Handle, class Make>
jk_status Create(Handle** handle, const char* name, Make make) {
  return Guard([&] {
    *NotNull(handle, name) = nullptr;
    *handle = new Handle{make()};
  });
}

// Each struct has had one size so far.
template <class Struct>
const Struct& Sized(const Struct* given, const char* name) {
  CheckStructSize(name, NotNull(given, name)->struct_size, sizeof(Struct));
  return *given;
}

// `name` is for messages. Throws Error for a bad rank or dtype.
Tensor ToTensor(const jk_tensor& tensor, const char* name);

// Gives the first `count` outputs of `owner` their types.
void SetTypes(const char* owner, Span<TensorType> types, jk_tensor* outputs,
              size_t count);

// Null is the calling thread. The result refers to `executor`.
Executor ToExecutor(const jk_executor* executor);

// A call's lists in their C++ form. The usual few stay off the heap.
class Lists {
 public:
  Lists() {}  // not `= default`, which would have `Lists{}` clear the storage

  Span<ConstTensor> Inputs(const jk_tensor* tensors, size_t count);
  Span<Tensor> Outputs(const jk_tensor* tensors, size_t count);
  Span<Attribute> Attributes(const jk_attribute* attributes, size_t count);

 private:
  std::byte storage_[2048];
  std::pmr::monotonic_buffer_resource memory_{storage_, sizeof(storage_)};
  std::pmr::vector<ConstTensor> inputs_{&memory_};
  std::pmr::vector<Tensor> outputs_{&memory_};
  std::pmr::vector<Attribute> attributes_{&memory_};
};

}  // namespace jitkern::c_api

#endif  // JITKERN_BINDINGS_C_BRIDGE_H_

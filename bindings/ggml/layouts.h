// All that the plugin knows of ggml's private structs, which are in
// ggml-backend-impl.h, ggml-cpu-impl.h and traits.h. They move even within one
// version, so layouts.cc tries each before it is used.
#ifndef JITKERN_BINDINGS_GGML_LAYOUTS_H_
#define JITKERN_BINDINGS_GGML_LAYOUTS_H_

#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "host.h"

namespace jitkern::ggml {

// An entry that the host does without.
using Optional = void*;

struct TypeCallbacks {
  const char* (*get_name)(ggml_backend_buffer_type_t);
  ggml_backend_buffer_t (*alloc_buffer)(ggml_backend_buffer_type_t, size_t);
  size_t (*get_alignment)(ggml_backend_buffer_type_t);
};

struct BufferType09 {
  decltype(TypeCallbacks::get_name) get_name;
  decltype(TypeCallbacks::alloc_buffer) alloc_buffer;
  decltype(TypeCallbacks::get_alignment) get_alignment;
  Optional get_max_size, get_alloc_size, is_host;
  ggml_backend_dev_t device;
  void* context;
};

struct BufferType10 {
  decltype(TypeCallbacks::get_name) get_name;
  decltype(TypeCallbacks::alloc_buffer) alloc_buffer;
  Optional alloc_buffer_n;
  decltype(TypeCallbacks::get_alignment) get_alignment;
  Optional get_max_size, get_alloc_size, get_alloc_size_n, is_host;
  ggml_backend_dev_t device;
  void* context;
};

// Every layout starts with these.
struct BufferCallbacks {
  void (*free_buffer)(ggml_backend_buffer_t);
  void* (*get_base)(ggml_backend_buffer_t);
  ggml_status (*init_tensor)(ggml_backend_buffer_t, ggml_tensor*);
  void (*memset_tensor)(ggml_backend_buffer_t, ggml_tensor*, uint8_t value,
                        size_t offset, size_t size);
  void (*set_tensor)(ggml_backend_buffer_t, ggml_tensor*, const void* data,
                     size_t offset, size_t size);
  void (*get_tensor)(ggml_backend_buffer_t, const ggml_tensor*, void* data,
                     size_t offset, size_t size);
};
using ClearCallback = void (*)(ggml_backend_buffer_t, uint8_t value);

struct BufferInterface09 {
  BufferCallbacks first;
  Optional cpy_tensor;
  ClearCallback clear;
  Optional reset;
};

struct BufferInterface011 {
  BufferCallbacks first;
  Optional set_tensor_2d, get_tensor_2d, cpy_tensor;
  ClearCallback clear;
  Optional reset;
};

struct BufferInterface10 {
  BufferCallbacks first;
  Optional set_tensor_2d, get_tensor_2d, cpy_tensor;
  ClearCallback clear;
  Optional reset, set_tensor_n, get_tensor_n, cpy_tensor_n;
};

// The host allocates these, and may have more fields after them.
template <class Interface>
struct BufferStart {
  Interface interface;
  ggml_backend_buffer_type_t type;
  void* context;
  size_t size;
};

struct Registry {
  int api_version;
  const char* (*get_name)(ggml_backend_reg_t);
  size_t (*get_device_count)(ggml_backend_reg_t);
  Optional get_device, get_proc_address;
  void* context;
};

// What each thread has while it computes a graph; later hosts have more.
struct ComputeParams {
  int thread;
  int threads;
  size_t work_bytes;
  void* work;
  void* pool;
};

// The CPU backend offers these every node of a graph, in order. An answer of
// false leaves the node to the host.
class TensorTraits {
 public:
  virtual ~TensorTraits() = default;
  // On one thread, before any node is computed.
  virtual bool WorkSize(int threads, ggml_tensor* node, size_t& bytes) = 0;
  // On all threads, which must give one answer. A barrier follows.
  virtual bool Compute(const ComputeParams* params, ggml_tensor* node) = 0;
};

// The context of a buffer type that belongs to the CPU backend.
class ExtraBufferType {
 public:
  virtual ~ExtraBufferType() = default;
  // For a node with a source in a buffer of this type.
  virtual bool Supports(ggml_backend_dev_t device, const ggml_tensor* node) = 0;
  virtual TensorTraits* TraitsOf(const ggml_tensor* node) = 0;
};

// The layouts that one host has.
class Layouts {
 public:
  // Throws Refusal if any is unknown.
  explicit Layouts(const Host& host);

  // Makes a buffer type, which the host then prefers for weights. Throws
  // Refusal, and changes nothing, if the host does not take it.
  ggml_backend_buffer_type_t Install(const TypeCallbacks& callbacks,
                                     ExtraBufferType* extra) const;
  bool HasBufferType(const char* name) const;

  ggml_backend_buffer_t NewBuffer(ggml_backend_buffer_type_t type,
                                  const BufferCallbacks& callbacks,
                                  ClearCallback clear, void* context,
                                  size_t size) const;
  void* ContextOf(ggml_backend_buffer_t buffer) const;

  void Barrier(const ComputeParams& params) const { barrier_(params.pool); }

 private:
  const Host& host_;
  std::vector<ggml_backend_buffer_type_t>& extra_types_;
  void (*const barrier_)(void* pool);
  void* const buffer_init_;
  std::variant<BufferType09, BufferType10> type_;
  std::variant<BufferInterface09, BufferInterface011, BufferInterface10>
      interface_;
};

// A backend with no device, in the API version of the host's CPU backend.
ggml_backend_reg_t EmptyRegistry(ggml_backend_reg_t cpu);
bool IsEmptyRegistry(ggml_backend_reg_t registry);

}  // namespace jitkern::ggml

#endif  // JITKERN_BINDINGS_GGML_LAYOUTS_H_

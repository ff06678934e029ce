// The ggml that has loaded the plugin: its public functions, and its operators.
#ifndef JITKERN_BINDINGS_GGML_HOST_H_
#define JITKERN_BINDINGS_GGML_HOST_H_

#include <ggml-backend.h>
#include <ggml.h>

#include <bit>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace jitkern::ggml {

// Says why the plugin leaves a host as it is.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A function of the host, as the library that holds the address `inside` would
// find it. That library may have been opened with RTLD_LOCAL. Null if there is
// none.
void* FindSymbol(const char* name, const void* inside);

// Their numbers differ between hosts.
enum class Op : uint8_t {
  kOther,
  kView,  // of any kind; it computes nothing
  kMulMat,
  kMulMatId,
  kGetRows,
  kFlashAttention,
  kSoftMax,
  kScale,
  kTanh,
};

// clang-format off
#define JITKERN_GGML_FUNCTIONS(F) \
  F(version) F(init) F(free) F(new_tensor_4d) F(tensor_overhead) F(get_name) \
  F(get_data) F(nbytes) F(row_size) F(is_contiguous) F(type_name) F(op_name) \
  F(set_output) F(tanh) F(scale_bias) F(soft_max_ext) F(soft_max_add_sinks) \
  F(flash_attn_ext) F(flash_attn_ext_add_sinks) F(view_1d) F(new_graph_custom) \
  F(build_forward_expand) F(backend_reg_dev_get) F(backend_dev_init) \
  F(backend_graph_compute) F(backend_free) F(backend_reg_get_proc_address) \
  F(backend_buft_name) F(backend_buft_alloc_buffer) F(backend_buft_get_device) \
  F(backend_buft_get_alignment) F(backend_buffer_get_type) \
  F(backend_buffer_get_size) F(backend_buffer_get_usage) \
  F(backend_buffer_get_base) F(backend_buffer_init_tensor) \
  F(backend_buffer_clear) F(backend_buffer_free) F(backend_tensor_memset) \
  F(backend_tensor_set) F(backend_tensor_get)
// clang-format on

class Host {
 public:
  using Context = std::unique_ptr<ggml_context, decltype(&ggml_free)>;

  // Throws Refusal unless its version is known, and its tensors are those of
  // the headers.
  explicit Host(ggml_backend_reg_t cpu);

  // Throws Refusal if the library of the CPU backend has no such symbol.
  void* Symbol(const char* name) const;
  // Throws Refusal, which names the assumption, unless it holds.
  void Expect(bool holds, const char* assumption) const;
  // For a few small tensors, with their data.
  Context NewContext() const;

  ggml_backend_reg_t cpu() const { return cpu_; }
  Op OpOf(const ggml_tensor& node) const;
  // Whether flash attention may have a list of the cache's rows.
  bool has_key_rows() const { return has_key_rows_; }

#define JITKERN_DECLARE(name) decltype(&ggml_##name) name = nullptr;
  JITKERN_GGML_FUNCTIONS(JITKERN_DECLARE)
#undef JITKERN_DECLARE

 private:
  void CheckVersion() const;
  void CheckTensors(ggml_context* context) const;
  void FindOperators(ggml_context* context);

  ggml_backend_reg_t cpu_;
  std::vector<Op> ops_;  // by their numbers
  int32_t tanh_parameter_ = 0;
  bool has_key_rows_ = false;
};

inline float FloatParameter(const ggml_tensor& node, int index) {
  return std::bit_cast<float>(node.op_params[index]);
}

// A later host may give a node more of either, and so another meaning.
bool HasAtMost(const ggml_tensor& node, int sources, int parameters);

}  // namespace jitkern::ggml

#endif  // JITKERN_BINDINGS_GGML_HOST_H_

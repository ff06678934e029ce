#include "plugin.h"

#include <memory>

#include "buffer.h"
#include "jitkern/runtime.h"
#include "layouts.h"
#include "log.h"
#include "nodes.h"
#include "placement.h"

namespace jitkern::ggml {
namespace {

constexpr char kTypeName[] = "CPU_JITKERN";

class Plugin final : public ExtraBufferType {
 public:
  explicit Plugin(ggml_backend_reg_t cpu) : host(cpu), layouts(host) {}

  bool Supports(ggml_backend_dev_t /*device*/,
                const ggml_tensor* node) override {
    return OrAbort(
        [&] { return placement.Accepts(*node, nodes.buffer_type()); });
  }
  TensorTraits* TraitsOf(const ggml_tensor* /*node*/) override {
    return &nodes;
  }

  const Host host;
  const Layouts layouts;
  Placement placement{host};
  Nodes nodes{host, layouts};
};

// It outlives the host's models, which may be freed as the process exits.
constinit Plugin* plugin = nullptr;

WeightBuffer& BufferOf(ggml_backend_buffer_t buffer) {
  return *static_cast<WeightBuffer*>(plugin->layouts.ContextOf(buffer));
}

constexpr BufferCallbacks kBufferCallbacks = {
    .free_buffer =
        [](ggml_backend_buffer_t buffer) { delete &BufferOf(buffer); },
    .get_base =
        [](ggml_backend_buffer_t buffer) { return BufferOf(buffer).base(); },
    .init_tensor =
        [](ggml_backend_buffer_t buffer, ggml_tensor* tensor) {
          OrAbort([&] { BufferOf(buffer).Add(*tensor); });
          return GGML_STATUS_SUCCESS;
        },
    .memset_tensor =
        [](ggml_backend_buffer_t /*buffer*/, ggml_tensor* tensor, uint8_t value,
           size_t offset, size_t size) {
          OrAbort([&] { WeightBuffer::Fill(*tensor, value, offset, size); });
        },
    .set_tensor =
        [](ggml_backend_buffer_t buffer, ggml_tensor* tensor, const void* data,
           size_t offset, size_t size) {
          OrAbort([&] {
            if (BufferOf(buffer).Write(*tensor, data, offset, size))
              LogWhatWasTaken(BufferOf(buffer).Summary());
          });
        },
    .get_tensor =
        [](ggml_backend_buffer_t /*buffer*/, const ggml_tensor* tensor,
           void* data, size_t offset, size_t size) {
          OrAbort([&] { WeightBuffer::Read(*tensor, data, offset, size); });
        }};

void ClearBuffer(ggml_backend_buffer_t buffer, uint8_t value) {
  OrAbort([&] { BufferOf(buffer).Clear(value); });
}

ggml_backend_buffer_t AllocateBuffer(ggml_backend_buffer_type_t type,
                                     size_t bytes) {
  plugin->placement.EndModel();
  try {
    return plugin->layouts.NewBuffer(type, kBufferCallbacks, ClearBuffer,
                                     new WeightBuffer(plugin->host, bytes),
                                     bytes);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

constexpr TypeCallbacks kTypeCallbacks = {
    .get_name = [](ggml_backend_buffer_type_t) -> const char* {
      return kTypeName;
    },
    .alloc_buffer = AllocateBuffer,
    .get_alignment =
        [](ggml_backend_buffer_type_t) { return PackedMemory::kAlignment; }};

// The library's other tiers are slower than the host.
void CheckCodeGeneration() {
  const Gemm trial({.n = 1,
                    .k = 32,
                    .format = WeightFormat::kQ8_0,
                    .compute = Compute::kI8});
  const Statistics::Fallbacks fallbacks = Stats().fallbacks;
  if (fallbacks.scalar_isa > 0)
    throw Refusal("it needs AVX2, which the CPU or JITKERN_MAX_ISA denies");
  if (fallbacks.code_budget > 0)
    throw Refusal("JITKERN_CODE_BUDGET leaves no room for code");
  if (fallbacks.memory_refused > 0)
    throw Refusal("the system refuses executable memory");
}

}  // namespace

void Attach(ggml_backend_reg_t cpu) {
  if (plugin != nullptr)
    throw Refusal("it already serves another copy of ggml");
  auto own = std::make_unique<Plugin>(cpu);
  // Another copy of the plugin has been loaded.
  if (own->layouts.HasBufferType(kTypeName)) return;
  CheckCodeGeneration();
  own->nodes.set_buffer_type(own->layouts.Install(kTypeCallbacks, own.get()));
  plugin = own.release();
}

}  // namespace jitkern::ggml

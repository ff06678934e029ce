#include "layouts.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace jitkern::ggml {
namespace {

using TypeList = std::vector<ggml_backend_buffer_type_t>;

// Stands in for a struct of any layout. Each of its words is a function that
// tells which it is, so the host's public functions show where they look.
class Probe {
 public:
  template <class Handle>
  Handle As() {
    return reinterpret_cast<Handle>(words_.data());
  }

  bool Calls(size_t offset, auto action) const {
    called = kWords;
    action();
    return called == offset / sizeof(Word);
  }
  bool Holds(size_t offset, auto value) const {
    return std::bit_cast<Word>(value) == words_[offset / sizeof(Word)];
  }

 private:
  using Word = size_t (*)();
  static constexpr size_t kWords = 32;

  // It is not 0, which as a pointer would fail an assertion.
  template <size_t kIndex>
  static size_t Mark() {
    called = kIndex;
    return 1;
  }
  template <size_t... kIndices>
  static std::array<Word, kWords> Marks(
      std::index_sequence<kIndices...> /*all*/) {
    return {Mark<kIndices>...};
  }

  static inline size_t called = kWords;
  std::array<Word, kWords> words_ = Marks(std::make_index_sequence<kWords>());
};

template <class Type>
bool IsTypeOf(const Host& host) {
  Probe probe;
  auto* type = probe.As<ggml_backend_buffer_type_t>();
  return probe.Holds(offsetof(Type, device),
                     host.backend_buft_get_device(type)) &&
         probe.Calls(offsetof(Type, get_name),
                     [&] { host.backend_buft_name(type); }) &&
         probe.Calls(offsetof(Type, alloc_buffer),
                     [&] { host.backend_buft_alloc_buffer(type, 1); }) &&
         probe.Calls(offsetof(Type, get_alignment),
                     [&] { host.backend_buft_get_alignment(type); });
}

template <class Interface>
bool IsInterfaceOf(const Host& host) {
  using Start = BufferStart<Interface>;
  Probe probe;
  auto* buffer = probe.As<ggml_backend_buffer_t>();
  const Host::Context context = host.NewContext();
  ggml_tensor* x = host.new_tensor_4d(context.get(), GGML_TYPE_F32, 1, 1, 1, 1);
  x->buffer = buffer;
  char byte = 0;
  return probe.Holds(offsetof(Start, type),
                     host.backend_buffer_get_type(buffer)) &&
         probe.Holds(offsetof(Start, size),
                     host.backend_buffer_get_size(buffer)) &&
         probe.Calls(offsetof(BufferCallbacks, get_base),
                     [&] { host.backend_buffer_get_base(buffer); }) &&
         probe.Calls(offsetof(BufferCallbacks, init_tensor),
                     [&] { host.backend_buffer_init_tensor(buffer, x); }) &&
         probe.Calls(offsetof(BufferCallbacks, memset_tensor),
                     [&] { host.backend_tensor_memset(x, 0, 0, 1); }) &&
         probe.Calls(offsetof(BufferCallbacks, set_tensor),
                     [&] { host.backend_tensor_set(x, &byte, 0, 1); }) &&
         probe.Calls(offsetof(BufferCallbacks, get_tensor),
                     [&] { host.backend_tensor_get(x, &byte, 0, 1); }) &&
         probe.Calls(offsetof(Interface, clear),
                     [&] { host.backend_buffer_clear(buffer, 0); });
}

// Makes `choice` the first of its layouts that fits.
template <class... Layout>
bool Choose(std::variant<Layout...>& choice, auto fits) {
  return (fits(choice.template emplace<Layout>()) || ...);
}

// Whether a class has a destructor and two more virtual functions.
bool HasTwoMethods(const void* vtable) {
  constexpr size_t kEntries = 6;
  Dl_info place;
  void* symbol = nullptr;
  return dladdr1(vtable, &place, &symbol, RTLD_DL_SYMENT) != 0 &&
         symbol != nullptr &&
         static_cast<const ElfW(Sym)*>(symbol)->st_size ==
             kEntries * sizeof(void*);
}

// Has the host compute one node, to see how it calls an extra buffer type.
class Rehearsal final : public ExtraBufferType, TensorTraits {
 public:
  bool Run(const Host& host) {
    const Host::Context context = host.NewContext();
    ggml_tensor* x =
        host.new_tensor_4d(context.get(), GGML_TYPE_F32, 1, 1, 1, 1);
    *static_cast<float*>(x->data) = 0;
    node_ = host.tanh(context.get(), x);
    ggml_cgraph* graph = host.new_graph_custom(context.get(), 4, false);
    host.build_forward_expand(graph, node_);
    const auto set_threads = reinterpret_cast<ggml_backend_set_n_threads_t>(
        host.backend_reg_get_proc_address(host.cpu(),
                                          "ggml_backend_set_n_threads"));
    if (set_threads == nullptr) return false;
    ggml_backend_t backend =
        host.backend_dev_init(host.backend_reg_dev_get(host.cpu(), 0), nullptr);
    if (backend == nullptr) return false;
    set_threads(backend, 1);
    host.backend_graph_compute(backend, graph);
    host.backend_free(backend);
    return went_well_;
  }

 private:
  static constexpr size_t kWorkBytes = 1000;

  bool Supports(ggml_backend_dev_t /*device*/,
                const ggml_tensor* /*node*/) override {
    return false;
  }
  TensorTraits* TraitsOf(const ggml_tensor* node) override {
    return node == node_ ? this : nullptr;
  }
  bool WorkSize(int threads, ggml_tensor* node, size_t& bytes) override {
    if (threads != 1 || node != node_) return false;
    bytes = kWorkBytes;
    return true;
  }
  bool Compute(const ComputeParams* params, ggml_tensor* node) override {
    went_well_ = node == node_ && params->thread == 0 && params->threads == 1 &&
                 params->work_bytes / kWorkBytes == 1 &&
                 params->work != nullptr && params->pool != nullptr;
    return true;
  }

  ggml_tensor* node_ = nullptr;
  bool went_well_ = false;
};

// Another thread may be reading the list, so its old elements stay allocated.
void Replace(TypeList& list, TypeList elements) {
  static auto* const retired = new std::vector<TypeList>();
  list.swap(elements);
  retired->push_back(std::move(elements));
}

constinit Registry empty_registry = {
    0,
    [](ggml_backend_reg_t) { return "jitkern"; },
    [](ggml_backend_reg_t) { return size_t{0}; },
    nullptr,
    nullptr,
    nullptr};

}  // namespace

Layouts::Layouts(const Host& host)
    : host_(host),
      extra_types_(reinterpret_cast<TypeList& (*)()>(
          host.Symbol("_Z39ggml_backend_cpu_get_extra_buffer_typesv"))()),
      barrier_(reinterpret_cast<void (*)(void*)>(host.Symbol("ggml_barrier"))),
      buffer_init_(host.Symbol("ggml_backend_buffer_init")) {
  host.Expect(
      Choose(type_, [&]<class T>(const T&) { return IsTypeOf<T>(host); }),
      "a buffer type");
  host.Expect(Choose(interface_,
                     [&]<class T>(const T&) { return IsInterfaceOf<T>(host); }),
              "a buffer");
  host.Expect(
      HasTwoMethods(host.Symbol("_ZTVN4ggml3cpu13tensor_traitsE")) &&
          HasTwoMethods(host.Symbol("_ZTVN4ggml3cpu17extra_buffer_typeE")),
      "an extra buffer type");

  static bool is_freed = false;
  BufferCallbacks callbacks = {};
  callbacks.free_buffer = [](ggml_backend_buffer_t) { is_freed = true; };
  ggml_backend_buffer_t buffer =
      NewBuffer(nullptr, callbacks, nullptr, this, 1);
  const bool has_context = ContextOf(buffer) == this;
  host.backend_buffer_free(buffer);
  host.Expect(has_context && is_freed, "a buffer");
}

ggml_backend_buffer_type_t Layouts::Install(const TypeCallbacks& callbacks,
                                            ExtraBufferType* extra) const {
  ggml_backend_dev_t device = host_.backend_reg_dev_get(host_.cpu(), 0);
  const auto offered = reinterpret_cast<ggml_backend_dev_get_extra_bufts_t>(
      host_.backend_reg_get_proc_address(host_.cpu(),
                                         "ggml_backend_dev_get_extra_bufts"));
  host_.Expect(offered != nullptr, "its extra buffer types");

  const auto install = [&]<class Type>(const Type& /*layout*/) {
    // A host that looks for the context further on finds null, and skips it.
    struct Installed {
      Type type;
      void* zeros[8];
      Rehearsal rehearsal;
    };
    static auto* const installed = new Installed();
    Type& type = installed->type;
    type.get_name = callbacks.get_name;
    type.alloc_buffer = callbacks.alloc_buffer;
    type.get_alignment = callbacks.get_alignment;
    type.device = device;
    type.context = static_cast<ExtraBufferType*>(&installed->rehearsal);
    auto* handle = reinterpret_cast<ggml_backend_buffer_type_t>(&type);

    const TypeList before = extra_types_;
    TypeList after = before;
    after.insert(after.begin(), handle);
    Replace(extra_types_, after);
    const bool is_called = installed->rehearsal.Run(host_);
    // The host copies its list when it is first asked for it.
    if (is_called && offered(device)[0] == handle) {
      type.context = extra;
      return handle;
    }
    Replace(extra_types_, before);
    host_.Expect(is_called, "its threads' parameters");
    throw Refusal("a model has been loaded already");
  };
  return std::visit(install, type_);
}

bool Layouts::HasBufferType(const char* name) const {
  return std::ranges::any_of(
      extra_types_, [&](ggml_backend_buffer_type_t type) {
        return type != nullptr &&
               std::strcmp(host_.backend_buft_name(type), name) == 0;
      });
}

ggml_backend_buffer_t Layouts::NewBuffer(ggml_backend_buffer_type_t type,
                                         const BufferCallbacks& callbacks,
                                         ClearCallback clear, void* context,
                                         size_t size) const {
  const auto create = [&]<class Interface>(Interface interface) {
    using Init = ggml_backend_buffer_t(ggml_backend_buffer_type_t, Interface,
                                       void*, size_t);
    interface.first = callbacks;
    interface.clear = clear;
    return reinterpret_cast<Init*>(buffer_init_)(type, interface, context,
                                                 size);
  };
  return std::visit(create, interface_);
}

void* Layouts::ContextOf(ggml_backend_buffer_t buffer) const {
  const auto read = [&]<class Interface>(const Interface& /*layout*/) {
    return reinterpret_cast<BufferStart<Interface>*>(buffer)->context;
  };
  return std::visit(read, interface_);
}

ggml_backend_reg_t EmptyRegistry(ggml_backend_reg_t cpu) {
  empty_registry.api_version = reinterpret_cast<Registry*>(cpu)->api_version;
  return reinterpret_cast<ggml_backend_reg_t>(&empty_registry);
}

bool IsEmptyRegistry(ggml_backend_reg_t registry) {
  return reinterpret_cast<Registry*>(registry) == &empty_registry;
}

}  // namespace jitkern::ggml

#include "host.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <span>
#include <string_view>
#include <utility>

namespace jitkern::ggml {
namespace {

// Major and minor. docs/llama-cpp.md says how to add a later one.
constexpr std::pair kOldestVersion = {0, 9};
constexpr std::pair kNewestVersion = {1, 0};

constexpr std::pair<std::string_view, Op> kOpNames[] = {
    {"NONE", Op::kView},
    {"RESHAPE", Op::kView},
    {"VIEW", Op::kView},
    {"PERMUTE", Op::kView},
    {"TRANSPOSE", Op::kView},
    {"MUL_MAT", Op::kMulMat},
    {"MUL_MAT_ID", Op::kMulMatId},
    {"GET_ROWS", Op::kGetRows},
    {"FLASH_ATTN_EXT", Op::kFlashAttention},
    {"SOFT_MAX", Op::kSoftMax},
    {"SCALE", Op::kScale},
    {"UNARY", Op::kTanh}};

std::string VersionName(std::pair<int, int> version) {
  return std::to_string(version.first) + "." + std::to_string(version.second);
}

bool Has(const ggml_tensor& node, std::initializer_list<ggml_tensor*> sources,
         std::initializer_list<float> parameters) {
  const auto bits = [](float x) { return std::bit_cast<int32_t>(x); };
  return std::ranges::equal(sources, std::span(node.src, sources.size())) &&
         std::ranges::equal(parameters,
                            std::span(node.op_params, parameters.size()), {},
                            bits);
}

}  // namespace

void* FindSymbol(const char* name, const void* inside) {
  if (void* global = dlsym(RTLD_NEXT, name)) return global;
  Dl_info place;
  if (dladdr(inside, &place) == 0) return nullptr;
  // It is never closed, since the plugin keeps pointers into it.
  void* library = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  return library == nullptr ? nullptr : dlsym(library, name);
}

Host::Host(ggml_backend_reg_t cpu) : cpu_(cpu) {
  version = reinterpret_cast<decltype(version)>(Symbol("ggml_version"));
  CheckVersion();
#define JITKERN_FIND(name) \
  this->name = reinterpret_cast<decltype(this->name)>(Symbol("ggml_" #name));
  JITKERN_GGML_FUNCTIONS(JITKERN_FIND)
#undef JITKERN_FIND
  const Context context = NewContext();
  CheckTensors(context.get());
  FindOperators(context.get());
}

void* Host::Symbol(const char* name) const {
  void* symbol = FindSymbol(name, cpu_);
  if (symbol == nullptr) throw Refusal(std::string("this ggml has no ") + name);
  return symbol;
}

void Host::Expect(bool holds, const char* assumption) const {
  if (holds) return;
  throw Refusal(std::string("this ggml ") + version() +
                " has an unknown layout of " + assumption);
}

Host::Context Host::NewContext() const {
  constexpr size_t kBytes = 64 << 10;
  Context context(init({kBytes, nullptr, false}), free);
  if (context == nullptr) throw Refusal("ggml_init failed");
  return context;
}

Op Host::OpOf(const ggml_tensor& node) const {
  const Op op = node.op < ops_.size() ? ops_[node.op] : Op::kOther;
  return op == Op::kTanh && node.op_params[0] != tanh_parameter_ ? Op::kOther
                                                                 : op;
}

void Host::CheckVersion() const {
  std::pair<int, int> own;
  if (std::sscanf(version(), "%d.%d", &own.first, &own.second) == 2 &&
      kOldestVersion <= own && own <= kNewestVersion) {
    return;
  }
  throw Refusal(std::string("this is ggml ") + version() +
                ", and the plugin knows only " + VersionName(kOldestVersion) +
                " to " + VersionName(kNewestVersion));
}

void Host::CheckTensors(ggml_context* context) const {
  constexpr size_t kObjectBytes = 32;  // what a context adds to each
  Expect(tensor_overhead() == kObjectBytes + sizeof(ggml_tensor), "a tensor");
  ggml_tensor* x = new_tensor_4d(context, GGML_TYPE_F16, 2, 3, 5, 7);
  const ggml_tensor* view = view_1d(context, x, 1, 0);
  set_output(x);
  Expect(x->type == GGML_TYPE_F16 && x->ne[3] == 7 && x->nb[3] == 60 &&
             x->name == get_name(x) && x->data == get_data(x) &&
             x->flags == GGML_TENSOR_FLAG_OUTPUT && view->view_src == x,
         "a tensor");
}

void Host::FindOperators(ggml_context* context) {
  const auto floats = [&] {
    return new_tensor_4d(context, GGML_TYPE_F32, 1, 1, 1, 1);
  };
  ggml_tensor* q = floats();
  ggml_tensor* k = floats();
  ggml_tensor* v = floats();
  ggml_tensor* sinks = floats();
  // Older hosts want its rows padded.
  ggml_tensor* mask = new_tensor_4d(context, GGML_TYPE_F16, 1, 64, 1, 1);

  ggml_tensor* flash = flash_attn_ext(context, q, k, v, mask, 2, 3, 5);
  flash_attn_ext_add_sinks(flash, sinks);
  Expect(Has(*flash, {q, k, v, mask, sinks}, {2, 3, 5}), "flash attention");
  ggml_tensor* softmax = soft_max_ext(context, q, mask, 2, 3);
  soft_max_add_sinks(softmax, sinks);
  Expect(Has(*softmax, {q, mask, sinks}, {2, 3}), "a softmax");
  Expect(Has(*scale_bias(context, q, 2, 3), {q}, {2, 3}), "a scale");

  using WithRows =
      ggml_tensor*(ggml_context*, ggml_tensor*, ggml_tensor*, ggml_tensor*,
                   ggml_tensor*, ggml_tensor*, float, float, float);
  if (auto* with_rows = reinterpret_cast<WithRows*>(
          FindSymbol("ggml_flash_attn_ext_rows", cpu_))) {
    ggml_tensor* rows = new_tensor_4d(context, GGML_TYPE_I32, 1, 1, 1, 1);
    has_key_rows_ = Has(*with_rows(context, q, k, v, mask, rows, 2, 3, 5),
                        {q, k, v, mask, nullptr, rows}, {2, 3, 5});
  }

  // The host does not say how many names it has, but none that matters comes
  // after these two.
  const ggml_tensor* unary = tanh(context, q);
  tanh_parameter_ = unary->op_params[0];
  ops_.resize(std::max(unary->op, flash->op) + 1);
  size_t found = 0;
  for (size_t number = 0; number < ops_.size(); ++number) {
    for (const auto& [name, op] : kOpNames) {
      if (name != op_name(static_cast<ggml_op>(number))) continue;
      ops_[number] = op;
      ++found;
    }
  }
  Expect(found == std::size(kOpNames), "its operators");
}

bool HasAtMost(const ggml_tensor& node, int sources, int parameters) {
  return std::ranges::none_of(std::span(node.src).subspan(sources),
                              std::identity()) &&
         std::ranges::none_of(std::span(node.op_params).subspan(parameters),
                              std::identity());
}

}  // namespace jitkern::ggml

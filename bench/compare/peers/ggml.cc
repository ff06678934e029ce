// ggml's CPU backend, on the graphs that llama.cpp builds.
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpu.h>
#include <ggml.h>
#include <strings.h>

#include <array>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "bench/compare/peer.h"

namespace compare {
namespace {

ggml_backend_dev_t Cpu() {
  return ggml_backend_reg_dev_get(ggml_backend_cpu_reg(), 0);
}

// A way to run a graph, with the memory that it needs.
class Session {
 public:
  Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    for (const ggml_backend_buffer_t buffer : buffers_)
      ggml_backend_buffer_free(buffer);
    ggml_threadpool_free(pool_);
    ggml_free(context_);
  }

  ggml_context* context() const { return context_; }

  // Gives memory to the tensors that have none yet.
  void Allocate(
      ggml_backend_buffer_type_t type = ggml_backend_cpu_buffer_type()) {
    buffers_.push_back(
        ggml_backend_alloc_ctx_tensors_from_buft(context_, type));
  }

  // Over the problem's own buffer.
  ggml_tensor* View(float* data, int64_t inner, int64_t middle,
                    int64_t outer = 1) {
    ggml_tensor* tensor =
        ggml_new_tensor_3d(context_, GGML_TYPE_F32, inner, middle, outer);
    tensor->data = data;
    return tensor;
  }

  // A call that computes `result`. It must not outlive the session.
  auto Plan(ggml_tensor* result) {
    ggml_cgraph* graph = ggml_new_graph_custom(context_, kNodes, false);
    ggml_build_forward_expand(graph, result);
    ggml_cplan plan = ggml_graph_plan(graph, 1, pool_);
    // Every graph of a session has the same shapes.
    if (!work_) work_ = AllocateFloats(plan.work_size / 4 + 1);
    plan.work_data = reinterpret_cast<uint8_t*>(work_.get());
    return [graph, plan]() mutable { ggml_graph_compute(graph, &plan); };
  }

 private:
  static constexpr size_t kNodes = 32;
  static constexpr size_t kContextBytes = size_t{256}
                                          << 20;  // mostly untouched

  ggml_context* context_ = ggml_init({kContextBytes, nullptr, true});
  ggml_threadpool_params one_thread_ = ggml_threadpool_params_default(1);
  ggml_threadpool* pool_ = ggml_threadpool_new(&one_thread_);
  std::vector<ggml_backend_buffer_t> buffers_;
  std::shared_ptr<float[]> work_;
};

ggml_type TypeNamed(const std::string& format) {
  for (int i = 0; i < GGML_TYPE_COUNT; ++i) {
    const char* name = ggml_type_name(static_cast<ggml_type>(i));
    if (name != nullptr && strcasecmp(name, format.c_str()) == 0)
      return static_cast<ggml_type>(i);
  }
  throw std::runtime_error("ggml has no format " + format);
}

// The plain one, and those that lay weights out anew: repacked, or for AMX.
std::vector<ggml_backend_buffer_type_t> BufferTypes() {
  const auto extra_types = reinterpret_cast<ggml_backend_dev_get_extra_bufts_t>(
      ggml_backend_reg_get_proc_address(ggml_backend_cpu_reg(),
                                        "ggml_backend_dev_get_extra_bufts"));
  std::vector types = {ggml_backend_cpu_buffer_type()};
  for (auto* extra = extra_types(Cpu()); *extra != nullptr; ++extra)
    types.push_back(*extra);
  return types;
}

void EnterProduct(const Problem& p, ggml_backend_buffer_type_t type,
                  Entries& entries) {
  const auto session = std::make_shared<Session>();
  ggml_context* context = session->context();
  std::vector<ggml_tensor*> copies(p.copies());
  for (ggml_tensor*& weights : copies)
    weights = ggml_new_tensor_2d(context, TypeNamed(p.traits.format), p.k, p.n);
  session->Allocate(type);
  ggml_tensor* a = session->View(p.a, p.k, p.m);
  if (!ggml_backend_dev_supports_op(Cpu(), ggml_mul_mat(context, copies[0], a)))
    return;
  auto next = copies.begin();
  const Runner run = RepeatOverCopies(p, [&] {
    ggml_backend_tensor_set(*next, p.codes, 0, p.code_bytes);
    ggml_tensor* product = ggml_mul_mat(context, *next++, a);
    product->data = p.out;
    return session->Plan(product);
  });
  entries.push_back({ggml_backend_buft_name(type),
                     [session, run](int64_t calls) { run(calls); }});
}

// Where a cache's axes lie in memory, from the innermost on.
enum Axis { kElement, kToken, kHead };
using Layout = std::array<Axis, 3>;
constexpr Layout kByToken = {kElement, kHead, kToken};
constexpr Layout kByHead = {kElement, kToken, kHead};
constexpr Layout kTransposed = {kToken, kElement, kHead};

// A copy in that layout, seen with its axes in the order of Axis.
ggml_tensor* Cache(const Problem& p, Session& session, const float* from,
                   const Layout& layout) {
  const int64_t sizes[] = {p.k, p.n, p.traits.kv_heads};
  ggml_tensor* stored = ggml_new_tensor_3d(
      session.context(), p.traits.f16_cache ? GGML_TYPE_F16 : GGML_TYPE_F32,
      sizes[layout[0]], sizes[layout[1]], sizes[layout[2]]);
  session.Allocate();
  ggml_tensor* cache = ggml_permute(session.context(), stored, layout[0],
                                    layout[1], layout[2], 3);
  for (int token = 0; token < p.n; ++token) {
    for (int head = 0; head < p.traits.kv_heads; ++head) {
      for (int i = 0; i < p.k; ++i)
        ggml_set_f32_nd(cache, i, token, head, 0, *from++);
    }
  }
  return cache;
}

// Null if every query sees every key.
ggml_tensor* Mask(const Problem& p, Session& session, ggml_type type) {
  if (p.keys_seen_by(0) == p.n) return nullptr;
  ggml_tensor* mask = ggml_new_tensor_2d(session.context(), type, p.n, p.m);
  session.Allocate();
  for (int query = 0; query < p.m; ++query) {
    for (int key = 0; key < p.n; ++key) {
      ggml_set_f32_nd(mask, key, query, 0, 0,
                      key < p.keys_seen_by(query) ? 0 : -INFINITY);
    }
  }
  return mask;
}

Runner Attention(const Problem& p, bool flash, const Layout& layout) {
  const auto session = std::make_shared<Session>();
  ggml_context* c = session->context();
  ggml_tensor* k = Cache(p, *session, p.b, layout);
  ggml_tensor* v = Cache(p, *session, p.c, flash ? layout : kTransposed);
  ggml_tensor* mask = Mask(p, *session, flash ? GGML_TYPE_F16 : GGML_TYPE_F32);
  // Permuted here, since ggml makes views only of memory that it owns.
  ggml_tensor* q = session->View(p.a, p.k, p.m, p.traits.heads);
  q->nb[2] = q->nb[1];
  q->nb[1] *= p.traits.heads;
  const float scale = 1 / std::sqrt(static_cast<float>(p.k));
  ggml_tensor* out = nullptr;
  if (flash) {
    out = ggml_flash_attn_ext(c, q, k, v, mask, scale, 0, 0);
  } else {
    ggml_tensor* weights =
        ggml_soft_max_ext_inplace(c, ggml_mul_mat(c, k, q), mask, scale, 0);
    ggml_tensor* heads = ggml_mul_mat(c, ggml_transpose(c, v), weights);
    out = ggml_cont(c, ggml_permute(c, heads, 0, 2, 1, 3));
  }
  out->data = p.out;
  session->Allocate();
  return Repeat([session, call = session->Plan(out)]() mutable { call(); });
}

}  // namespace
}  // namespace compare

void Enter(const compare::Problem& p, compare::Entries& entries) {
  using namespace compare;
  ggml_cpu_init();
  ggml_log_set([](ggml_log_level, const char*, void*) {}, nullptr);
  if (p.op == Op::kBlocks) {
    for (const auto type : BufferTypes()) EnterProduct(p, type, entries);
  } else if (p.op == Op::kAttention) {
    entries.push_back({"flash, by token", Attention(p, true, kByToken)});
    entries.push_back({"flash, by head", Attention(p, true, kByHead)});
    entries.push_back({"products, by token", Attention(p, false, kByToken)});
    entries.push_back({"products, by head", Attention(p, false, kByHead)});
  }
}

void GetVersion(std::string& version) { version = ggml_version(); }

void Quantize(const std::string& format, std::vector<float>& row,
              std::vector<uint8_t>& blocks) {
  const ggml_type type = compare::TypeNamed(format);
  const int64_t k = std::ssize(row);
  blocks.resize(ggml_row_size(type, k));
  ggml_quantize_chunk(type, row.data(), blocks.data(), 0, 1, k, nullptr);
  ggml_get_type_traits(type)->to_float(blocks.data(), row.data(), k);
}

// oneDNN's primitives, with weights in the layout that it asks for. They run
// through the C interface, which spares each call a map of its arguments.
#include <dnnl.hpp>
#include <utility>

#include "bench/compare/peer.h"

namespace compare {
namespace {

using dnnl::algorithm;
using dnnl::memory;
using Tag = memory::format_tag;
constexpr auto kF32 = memory::data_type::f32;
constexpr auto kInference = dnnl::prop_kind::forward_inference;

const dnnl::engine& Engine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

memory Matrix(float* data, int m, int n) {
  return {{{m, n}, kF32, Tag::ab}, Engine(), data};
}
memory Vector(float* data, int n) {
  return {{{n}, kF32, Tag::a}, Engine(), data};
}

// A primitive with its arguments bound.
class Step {
 public:
  Step(const dnnl::primitive_desc& desc,
       std::vector<std::pair<int, memory>> args)
      : primitive_(desc), owned_(std::move(args)) {
    owned_.emplace_back(DNNL_ARG_SCRATCHPAD,
                        memory(desc.scratchpad_desc(), Engine()));
    for (const auto& [id, arg] : owned_) args_.push_back({id, arg.get()});
  }

  void operator()() const {
    dnnl_primitive_execute(primitive_.get(), stream_.get(),
                           static_cast<int>(args_.size()), args_.data());
  }

 private:
  dnnl::primitive primitive_;
  dnnl::stream stream_{Engine()};
  std::vector<std::pair<int, memory>> owned_;
  std::vector<dnnl_exec_arg_t> args_;
};

dnnl::primitive_attr Attributes(const dnnl::post_ops& post_ops = {}) {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attributes.set_post_ops(post_ops);
  return attributes;
}

dnnl::primitive_attr ThenGelu(bool gelu = true) {
  dnnl::post_ops post_ops;
  if (gelu) post_ops.append_eltwise(algorithm::eltwise_gelu_erf, 0, 0);
  return Attributes(post_ops);
}

Step Eltwise(algorithm function, const memory& x, const memory& y) {
  return {dnnl::eltwise_forward::primitive_desc(Engine(), kInference, function,
                                                x.get_desc(), y.get_desc(),
                                                1.0F, 0.0F, Attributes()),
          {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, y}}};
}

Step Binary(algorithm function, const memory& a, const memory& b,
            const memory& y,
            const dnnl::primitive_attr& attributes = Attributes()) {
  return {dnnl::binary::primitive_desc(Engine(), function, a.get_desc(),
                                       b.get_desc(), y.get_desc(), attributes),
          {{DNNL_ARG_SRC_0, a}, {DNNL_ARG_SRC_1, b}, {DNNL_ARG_DST, y}}};
}

Step Softmax(const memory& x, const memory& y) {
  return {dnnl::softmax_forward::primitive_desc(
              Engine(), kInference, algorithm::softmax_accurate, x.get_desc(),
              y.get_desc(), 1, Attributes()),
          {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, y}}};
}

// RMSNorm if there is no shift.
Step Norm(const memory& x, const memory& scale, const memory& shift,
          const memory& y) {
  using Flags = dnnl::normalization_flags;
  return {dnnl::layer_normalization_forward::primitive_desc(
              Engine(), kInference, x.get_desc(), y.get_desc(), kEpsilon,
              Flags::use_scale | (shift ? Flags::use_shift : Flags::rms_norm),
              Attributes()),
          {{DNNL_ARG_SRC, x},
           {DNNL_ARG_SCALE, scale},
           {DNNL_ARG_SHIFT, shift ? shift : scale},
           {DNNL_ARG_DST, y}}};
}

memory Reordered(memory from, const memory::desc& layout) {
  memory to(layout, Engine());
  dnnl::reorder(from, to).execute(dnnl::stream(Engine()), from, to);
  return to;
}

// `Primitive` is matmul or inner_product_forward, and `head` what its
// descriptor takes between the engine and the source.
template <class Primitive, class... Head>
Step Dense(const Problem& p, const memory::desc& weights, const memory& bias,
           Head... head) {
  const bool gelu = p.op == Op::kDenseGelu;
  const memory x = Matrix(p.a, p.m, p.k);
  const memory y = Matrix(p.out, p.m, p.n);
  const typename Primitive::primitive_desc desc(
      Engine(), head..., x.get_desc(), {weights.get_dims(), kF32, Tag::any},
      gelu ? bias.get_desc() : memory::desc(), y.get_desc(), ThenGelu(gelu));
  const memory packed =
      Reordered({weights, Engine(), p.b}, desc.weights_desc());
  return {desc,
          {{DNNL_ARG_SRC, x},
           {DNNL_ARG_WEIGHTS, packed},
           {DNNL_ARG_BIAS, bias},
           {DNNL_ARG_DST, y}}};
}

Step Heads(const Problem& p) {
  const Strides& s = p.strides;
  const memory::desc a({s.batch, p.m, p.k}, kF32, {s.a, s.lda, 1});
  const memory::desc b({s.batch, p.k, p.n}, kF32,
                       s.transpose_b ? memory::dims{s.b, 1, s.ldb}
                                     : memory::dims{s.b, s.ldb, 1});
  const memory::desc c({s.batch, p.m, p.n}, kF32, {s.c, s.ldc, 1});
  return {dnnl::matmul::primitive_desc(Engine(), a, b, c, Attributes()),
          {{DNNL_ARG_SRC, {a, Engine(), p.a}},
           {DNNL_ARG_WEIGHTS, {b, Engine(), p.b}},
           {DNNL_ARG_DST, {c, Engine(), p.out}}}};
}

void EnterProduct(const Problem& p, Entries& entries) {
  if (p.strides.batch > 1) {
    entries.push_back({"matmul", Repeat(Heads(p))});
  } else {
    entries.push_back(
        {"matmul", Repeat(Dense<dnnl::matmul>(p, {{p.k, p.n}, kF32, Tag::ab},
                                              Matrix(p.c, 1, p.n)))});
    entries.push_back(
        {"inner product",
         Repeat(Dense<dnnl::inner_product_forward>(
             p, {{p.n, p.k}, kF32, Tag::ba}, Vector(p.c, p.n), kInference))});
  }
  if (p.op == Op::kDenseGelu) return;
  entries.push_back({"sgemm", Repeat([p, s = p.strides] {
                       for (int i = 0; i < s.batch; ++i) {
                         dnnl_sgemm('N', s.transpose_b ? 'T' : 'N', p.m, p.n,
                                    p.k, 1, p.a + i * s.a, s.lda, p.b + i * s.b,
                                    s.ldb, 0, p.out + i * s.c, s.ldc);
                       }
                     })});
}

Runner InTurn(const Step& first, const Step& second) {
  return Repeat([first, second] {
    first();
    second();
  });
}

void EnterRows(const Problem& p, Entries& entries) {
  const auto enter = [&](const Runner& run, const char* variant = "") {
    entries.push_back({variant, run});
  };
  const memory a = Matrix(p.a, p.m, p.n);
  const memory b = Matrix(p.b, p.m, p.n);
  const memory b_row = Matrix(p.b, 1, p.n);
  const memory y = Matrix(p.out, p.m, p.n);
  switch (p.op) {
    case Op::kExp:
      return enter(Repeat(Eltwise(algorithm::eltwise_exp, a, y)));
    case Op::kSigmoid:
      return enter(Repeat(Eltwise(algorithm::eltwise_logistic, a, y)));
    case Op::kTanh:
      return enter(Repeat(Eltwise(algorithm::eltwise_tanh, a, y)));
    case Op::kSoftmax:
      return enter(Repeat(Softmax(a, y)));
    case Op::kLayerNorm:
      return enter(Repeat(Norm(a, Vector(p.b, p.n), Vector(p.c, p.n), y)));
    case Op::kBiasGelu:
      enter(Repeat(Binary(algorithm::binary_add, a, b_row, y, ThenGelu())),
            "post-op");
      return enter(InTurn(Binary(algorithm::binary_add, a, b_row, y),
                          Eltwise(algorithm::eltwise_gelu_erf, y, y)));
    case Op::kSwiGlu:
      return enter(InTurn(Eltwise(algorithm::eltwise_swish, a, y),
                          Binary(algorithm::binary_mul, y, b, y)));
    case Op::kAddRmsNorm:
      return enter(InTurn(Binary(algorithm::binary_add, a, b, y),
                          Norm(y, Vector(p.c, p.n), {}, y)));
    case Op::kMaskedSoftmax:
      return enter(
          InTurn(Binary(algorithm::binary_add, a, b_row, y), Softmax(y, y)));
    default:
      return;
  }
}

}  // namespace
}  // namespace compare

void Enter(const compare::Problem& p, compare::Entries& entries) {
  (p.is_product() ? compare::EnterProduct : compare::EnterRows)(p, entries);
}

void GetVersion(std::string& version) {
  const dnnl_version_t* v = dnnl_version();
  version = std::to_string(v->major) + "." + std::to_string(v->minor) + "." +
            std::to_string(v->patch);
}

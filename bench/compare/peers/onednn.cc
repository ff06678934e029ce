// oneDNN's primitives, with weights in the layout that it asks for. They run
// through the C interface, which spares each call a map of its arguments.
#include <algorithm>
#include <bit>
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

// A's codes times the int8 weights: as they are if `scale` is null, and
// otherwise scaled to float.
Step IntegerProduct(const Problem& p, void* codes, memory::data_type type,
                    int zero_point, float* scale) {
  using Type = memory::data_type;
  const memory x({{p.m, p.k}, type, Tag::ab}, Engine(), codes);
  const memory y({{p.m, p.n}, scale ? kF32 : Type::s32, Tag::ab}, Engine(),
                 p.out);
  std::vector<std::pair<int, memory>> args = {{DNNL_ARG_SRC, x},
                                              {DNNL_ARG_DST, y}};
  dnnl::primitive_attr attributes = Attributes();
  if (zero_point != 0) {
    const memory point({{1}, Type::s32, Tag::a}, Engine());
    *static_cast<int32_t*>(point.get_data_handle()) = zero_point;
    attributes.set_zero_points_mask(DNNL_ARG_SRC, 0);
    args.emplace_back(DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC, point);
  }
  if (scale != nullptr) {
    attributes.set_scales_mask(DNNL_ARG_SRC, 0);
    attributes.set_scales_mask(DNNL_ARG_WEIGHTS, 1 << 1);
    args.emplace_back(DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC, Vector(scale, 1));
    args.emplace_back(DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS,
                      Vector(const_cast<float*>(p.scales), p.n));
  }
  const dnnl::matmul::primitive_desc desc(Engine(), x.get_desc(),
                                          {{p.k, p.n}, Type::s8, Tag::any},
                                          y.get_desc(), attributes);
  const memory weights({{p.k, p.n}, Type::s8, Tag::ab}, Engine(),
                       const_cast<uint8_t*>(p.codes));
  args.emplace_back(DNNL_ARG_WEIGHTS, Reordered(weights, desc.weights_desc()));
  return {desc, args};
}

// oneDNN leaves the scale of A to its caller. Sizes order as their bits do, and
// compilers vectorize a maximum of integers.
float LargestSize(const float* a, int64_t count) {
  int32_t bits = 0;
  for (int64_t i = 0; i < count; ++i)
    bits = std::max(bits, std::bit_cast<int32_t>(a[i]) & INT32_MAX);
  return std::bit_cast<float>(bits);
}

// Adding 1.5 * 2^23 leaves a rounded integer in the low bits.
void Round(const float* a, int64_t count, float factor, int zero_point,
           uint8_t* __restrict codes) {
  const float shift = 0x1.8p23F + static_cast<float>(zero_point);
  for (int64_t i = 0; i < count; ++i)
    codes[i] =
        static_cast<uint8_t>(std::bit_cast<int32_t>(a[i] * factor + shift));
}

Runner DynamicProduct(const Problem& p, memory::data_type type,
                      int zero_point) {
  const int64_t count = int64_t{p.m} * p.k;
  const auto storage = AllocateFloats(count / 4 + 1);
  const auto scale = std::make_shared<float>();
  const Step product =
      IntegerProduct(p, storage.get(), type, zero_point, scale.get());
  return Repeat([=, a = p.a] {
    *scale = LargestSize(a, count) / 127;
    Round(a, count, 1 / *scale, zero_point,
          reinterpret_cast<uint8_t*>(storage.get()));
    product();
  });
}

void EnterQuantized(const Problem& p, Entries& entries) {
  using Type = memory::data_type;
  if (p.op == Op::kInt8) {
    entries.push_back({"s8", DynamicProduct(p, Type::s8, 0)});
    entries.push_back({"u8", DynamicProduct(p, Type::u8, 128)});
  } else if (p.op == Op::kInteger) {
    entries.push_back(
        {"", Repeat(IntegerProduct(p, const_cast<uint8_t*>(p.a_codes), Type::u8,
                                   kZeroPoint, nullptr))});
  }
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

// With Tag::any the images are in oneDNN's own layout, and converted untimed.
Entry Convolution(const Problem& p, const char* variant, Tag layout) {
  const memory::dim window = p.traits.window, groups = p.channels() / p.k;
  const memory::dims in = {1, p.channels(), p.side(), p.side()},
                     out = {1, p.n, p.m, p.m}, pads = {window / 2, window / 2};
  memory::dims filters = {p.n / groups, p.k, window, window};
  if (groups > 1) filters.insert(filters.begin(), groups);
  const memory bias = Vector(p.c, p.n);
  dnnl::post_ops relu;
  relu.append_eltwise(algorithm::eltwise_relu, 0, 0);
  const dnnl::convolution_forward::primitive_desc desc(
      Engine(), kInference, algorithm::convolution_direct, {in, kF32, layout},
      {filters, kF32, Tag::any}, bias.get_desc(), {out, kF32, layout},
      {p.traits.stride, p.traits.stride}, pads, pads, Attributes(relu));
  memory y(desc.dst_desc(), Engine());
  const Step step(
      desc, {{DNNL_ARG_SRC, Reordered({{in, kF32, Tag::nhwc}, Engine(), p.a},
                                      desc.src_desc())},
             {DNNL_ARG_WEIGHTS,
              Reordered({{filters, kF32, groups > 1 ? Tag::goihw : Tag::oihw},
                         Engine(),
                         p.b},
                        desc.weights_desc())},
             {DNNL_ARG_BIAS, bias},
             {DNNL_ARG_DST, y}});
  return {variant, Repeat(step),
          [y, to = memory({out, kF32, Tag::nhwc}, Engine(), p.out)]() mutable {
            dnnl::reorder(y, to).execute(dnnl::stream(Engine()), y, to);
          }};
}

}  // namespace
}  // namespace compare

void Enter(const compare::Problem& p, compare::Entries& entries) {
  if (p.is_product()) {
    compare::EnterProduct(p, entries);
  } else if (p.is_quantized()) {
    compare::EnterQuantized(p, entries);
  } else if (p.op == compare::Op::kConv) {
    entries.push_back(compare::Convolution(p, "NHWC", compare::Tag::nhwc));
    entries.push_back(compare::Convolution(p, "own layout", compare::Tag::any));
  } else {
    compare::EnterRows(p, entries);
  }
}

void GetVersion(std::string& version) {
  const dnnl_version_t* v = dnnl_version();
  version = std::to_string(v->major) + "." + std::to_string(v->minor) + "." +
            std::to_string(v->patch);
}

// A user's program, written against release 0.1, that touches all of its C++
// API. If this stops compiling or passing, mend the library and not this file.
#include <jitkern/buffer.h>
#include <jitkern/catalog.h>
#include <jitkern/error.h>
#include <jitkern/executor.h>
#include <jitkern/gemm.h>
#include <jitkern/graph.h>
#include <jitkern/kernels.h>
#include <jitkern/runtime.h>
#include <jitkern/status.h>
#include <jitkern/tensor.h>
#include <jitkern/version.h>

#include <cstdio>
#include <sstream>
#include <tuple>

namespace jk = jitkern;

namespace {

using std::make_tuple;
using std::tie;
using Floats = std::vector<float>;
using Names = std::vector<std::string>;
constexpr jk::DType kF32 = jk::DType::kF32;
constexpr jk::DType kF64 = jk::DType::kF64;

int failures = 0;

#define CHECK(...) Check(__VA_ARGS__, __LINE__)
void Check(bool holds, int line) {
  if (holds) return;
  std::printf("%s:%d no longer holds\n", __FILE__, line);
  ++failures;
}

Floats Values(const jk::ConstTensor& x) {
  return {x.data<float>(), x.data<float>() + x.size()};
}

// Each value must land in its field, so a field may be added only at the end.
void PositionalInitialisers() {
  const jk::Options o{jk::Isa::kAvx2, 7, false, "folder", true};
  CHECK(
      tie(o.max_isa, o.code_budget_mib, o.verbose, o.dump_folder, o.perf_map) ==
      make_tuple(jk::Isa::kAvx2, 7, false, "folder", true));
  const jk::Statistics s{1, 2, {3, 4, 5}};
  const jk::Statistics::Fallbacks& f = s.fallbacks;
  CHECK(tie(s.kernels_generated, s.code_bytes, f.scalar_isa, f.code_budget,
            f.memory_refused) == make_tuple(1, 2, 3, 4, 5));

  float x[6] = {};
  const jk::lstm_t l{x, x + 1, x + 2, x + 3, x + 4, x + 5};
  CHECK(tie(l.gates, l.ct_1, l.ct, l.ht, l.wp, l.checked) ==
        make_tuple(x + 0, x + 1, x + 2, x + 3, x + 4, x + 5));
  const jk::gru_t g{x, x + 1, x + 2};
  CHECK(tie(g.gates, g.ht_1, g.ht) == make_tuple(x + 0, x + 1, x + 2));
  const jk::adam_t<float> m{1, 2, 3, 4, 5, 6, 7, 8, 9};
  CHECK(tie(m.beta1, m.rest1, m.beta2, m.rest2, m.rate, m.root_gain, m.epsilon,
            m.weight_decay, m.kept) == make_tuple(1, 2, 3, 4, 5, 6, 7, 8, 9));

  const jk::GemmDesc d{1,    2,          true, jk::DType::kI8, 3,   4,
                       true, jk::kVRelu, true, false,          true};
  CHECK(tie(d.n, d.k, d.transpose_b, d.weights, d.alpha, d.beta, d.bias,
            d.activation, d.residual, d.reproducible,
            d.transpose_a) == make_tuple(1, 2, true, jk::DType::kI8, 3, 4, true,
                                         jk::kVRelu, true, false, true));
  const jk::PackedWeights w;
  const jk::GemmArgs a{1,     2, 3,     x, 4, x + 1, 5,  &w, x + 2,
                       x + 3, 6, x + 4, 7, 8, 9,     10, 11, 12};
  CHECK(tie(a.m, a.n, a.k, a.lda, a.ldb, a.ldr, a.ldc, a.batch, a.stride_a,
            a.stride_b, a.stride_c,
            a.stride_r) == make_tuple(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12));
  CHECK(tie(a.a, a.b, a.packed, a.bias, a.residual, a.c) ==
        make_tuple(x + 0, x + 1, &w, x + 2, x + 3, x + 4));

  const jk::TensorType t{kF64, {1, 2}};
  CHECK(t.dtype == kF64 && t.shape == jk::Shape{1, 2});
  const jk::Port p{"p", kF64, {3}};
  CHECK(p.name == "p" && p.dtype == kF64 && p.shape == jk::Shape{3});
  const jk::OperandInfo i{"x", "[n]", kF64, true};
  CHECK(tie(i.name, i.shape, i.dtype, i.optional) ==
        make_tuple("x", "[n]", kF64, true));
  const jk::KernelInfo k{"k",    jk::kVAdd, 2,      false,      "s",
                         {kF64}, {i},       {i, i}, {{"a", 1}}, {"User"}};
  CHECK(tie(k.name, k.type, k.version, k.built_in, k.summary, k.dtypes.at(0),
            k.attributes.at(0).name, k.implementations) ==
        make_tuple("k", jk::kVAdd, 2, false, "s", kF64, "a", Names{"User"}));
  CHECK(k.inputs.size() == 1 && k.outputs.size() == 2);
}

void Runtime() {
  jk::Options options = jk::OptionsFromEnvironment();
  options.max_isa = jk::Isa::kAvx2;
  jk::Configure(options);
  CHECK(jk::ActiveIsa() <= jk::Isa::kAvx2 && jk::Stats().code_bytes == 0);
  CHECK(jk::to_string(jk::Isa::kAvx2) == std::string("avx2"));
  CHECK(make_tuple(JITKERN_VERSION_MAJOR, JITKERN_VERSION_MINOR,
                   JITKERN_VERSION_PATCH) >= make_tuple(0, 1, 0));
}

// Looks each tuple up in every way, and gets a pointer to Function.
template <class Function, class... Tuples, class Attr>
void LookUp(const Attr& attr) {
  const auto look_up = [&](auto tuple) {
    using Tuple = decltype(tuple);
    struct Place {};
    static_assert(std::is_same_v<typename Tuple::attr_type, Attr>);
    static_assert(std::is_same_v<typename Tuple::func_type, Function*>);
    CHECK(jk::KernelFuncs<Tuple, Place>::Cache().At(attr) != nullptr);
    CHECK(jk::to_kerneltype(jk::to_string(Tuple::kernel_type)) ==
          Tuple::kernel_type);
  };
  (look_up(Tuples()), ...);
}

template <class T>
void Kernels() {
  using namespace jitkern;  // NOLINT(google-build-using-namespace)
  using In = const T*;
  using Indices = const int64_t*;
  LookUp<void(In, T*, int), HSumTuple<T>, HMaxTuple<T>, VCopyTuple<T>,
         VExpTuple<T>, VIdentityTuple<T>, VReluTuple<T>, VSigmoidTuple<T>,
         VSquareTuple<T>, VTanhTuple<T>, VGeluTuple<T>, VGeluTanhTuple<T>,
         VSiluTuple<T>>(8);
  LookUp<void(In, In, T*, int), VAddTuple<T>, VAddBiasTuple<T>,
         VAddReluTuple<T>, VMulTuple<T>, VScalTuple<T>, VSubTuple<T>>(8);
  LookUp<void(int, In, In, T*, int*, int), CRFDecodingTuple<T>>(8);
  LookUp<void(T*, T*, T*, T*, In, In, int, float, int), LayerNormTuple<T>>(8);
  LookUp<void(In, In, T*, int, int), NCHW16CMulNCTuple<T>, StrideScalTuple<T>>(
      8);
  LookUp<void(In, T*, int, int, int), SoftmaxTuple<T>>(8);
  LookUp<void(In, T*, int, int), StrideASumTuple<T>>(8);
  LookUp<void(In, T*, int64_t, int64_t), VBroadcastTuple<T>>(int64_t{8});
  LookUp<void(In, T*, In, int, float, int), RMSNormTuple<T>>(8);
  LookUp<void(In, In, In, T*, int, int, int), RoPETuple<T>,
         RoPEInterleavedTuple<T>>(8);
  LookUp<void(In, In, T*, int, int, int, float), MaskedSoftmaxTuple<T>>(8);
  LookUp<void(In, T*, int, int, int, float), CausalSoftmaxTuple<T>>(8);
  LookUp<void(In, int*, int, int), ArgMaxTuple<T>>(8);
  LookUp<void(const adam_t<T>*, In, In, In, In, T*, T*, T*, int), AdamTuple<T>,
         AdamWTuple<T>>(8);
  CHECK(adam_step<T>(1, 0.5).kept == 1);
  CHECK(adam_step<T>(1, 0.5, 0.5, 0.5, 0, 1).kept == 0.5);

  const lstm_attr_t l(8, kVSigmoid, kVTanh, kVRelu, true);
  CHECK(tie(l.d, l.act_gate, l.act_cand, l.act_cell, l.use_peephole) ==
        make_tuple(8, kVSigmoid, kVTanh, kVRelu, true));
  LookUp<void(lstm_t*, const lstm_attr_t*), LSTMCtHtTuple<T>, LSTMC1H1Tuple<T>>(
      l);
  const gru_attr_t g(8, kVSigmoid, kVTanh);
  CHECK(tie(g.d, g.act_gate, g.act_cand) == make_tuple(8, kVSigmoid, kVTanh));
  LookUp<void(gru_t*, const gru_attr_t*), GRUH1Tuple<T>, GRUHtPart1Tuple<T>,
         GRUHtPart2Tuple<T>>(g);
  const seq_pool_attr_t p(8, kAvg, 2);
  CHECK(tie(p.w, p.type, p.h) == make_tuple(8, kAvg, 2));
  LookUp<void(In, T*, const seq_pool_attr_t*), SeqPoolTuple<T>>(p);
  const emb_seq_pool_attr_t e(9, 8, 3, 2, 16, kSqrt);
  CHECK(tie(e.table_height, e.table_width, e.index_height, e.index_width,
            e.out_width, e.pool_type) == make_tuple(9, 8, 3, 2, 16, kSqrt));
  LookUp<void(In, Indices, T*, const emb_seq_pool_attr_t*), EmbSeqPoolTuple<T>>(
      e);
  const sgd_attr_t s(9, 8, 3, 8, 2);
  CHECK(tie(s.param_height, s.param_width, s.grad_height, s.grad_width,
            s.selected_rows_size) == make_tuple(9, 8, 3, 8, 2));
  LookUp<void(In, In, In, Indices, T*, const sgd_attr_t*), SgdTuple<T>>(s);
  const matmul_attr_t m(1, 2, 3);
  CHECK(tie(m.m, m.n, m.k, m.packed_weight) == make_tuple(1, 2, 3, nullptr));
  LookUp<void(In, In, T*, const matmul_attr_t*), MatMulTuple<T>>(m);

  std::ostringstream text;
  text << lstm_attr_t() << gru_attr_t() << seq_pool_attr_t() << sgd_attr_t()
       << emb_seq_pool_attr_t() << matmul_attr_t()
       << lstm_attr_t(8, kVTanh, kVTanh, kVTanh) << seq_pool_attr_t(8, kSum)
       << emb_seq_pool_attr_t(1, 1, 1, 1, 1) << to_string(kSqrt);
  CHECK(text.str().find("kSqrt") != std::string::npos);

  using Tuple = MatMulTuple<T>;
  const typename Tuple::data_type a[] = {1, 2}, b[] = {3, 4};
  std::vector<T> packed(packed_weights_size<T>(1, 2));
  pack_weights<T>(b, packed.data(), 1, 2);
  const matmul_attr_t attr(1, 1, 2, packed.data());
  for (const auto multiply :
       {KernelFuncs<Tuple>::Cache()[attr], GetDefaultBestFunc<Tuple>(attr),
        GetReferFunc<Tuple>(), GetAllCandidateFuncs<Tuple>(attr).at(0),
        GetAllCandidateFuncsWithTypes<Tuple>(attr).at(0).second}) {
    T c = 0;
    multiply(a, nullptr, &c, &attr);
    CHECK(c == 11);
  }
}

void TensorsAndBuffers() {
  const std::vector<int64_t> dims = {2, 3};
  jk::Shape shape(dims);
  CHECK(shape == jk::Shape(dims.data(), dims.data() + 2) &&
        shape != jk::Shape());
  CHECK(shape.rank() == 2 && shape.size() == 2 && shape.elements() == 6);
  shape[0] = jk::kDynamic;
  CHECK(jk::to_string(shape) == "[?, 3]" && shape.end() == shape.begin() + 2);
  CHECK(jk::to_string(kF32) == std::string("f32") &&
        jk::ElementBytes(kF64) == 8 && jk::IsElementOf<float>(kF32));
  const jk::Span<int64_t> span(dims);
  CHECK(span[1] == 3 && span.size() == 2 && span.end() == span.begin() + 2);
  CHECK(jk::Span<int>().empty() && !jk::Span<int64_t>(dims.data(), 1).empty());

  jk::BufferBuilder builder(kF32, {2});
  jk::Buffer x;
  x = builder.Align(128)
          .Zero()
          .Random(0, 1)
          .Random(0, 1, 7)
          .Arange()
          .Arange(1, 2)
          .Build();
  CHECK(Values(x) == Floats{1, 3} && x.data<float>() == x.data());
  CHECK(Values(builder.Copy(x).Build()) ==
        Values(builder.Copy(x.data()).Build()));
  CHECK(Values(builder.Fill(5).Build()) == Floats{5, 5});
  const jk::Tensor view = x;
  CHECK(view.data<float>() == view.data() && view.dtype() == x.dtype() &&
        view.shape() == x.shape() && view.size() == x.size());
  CHECK(jk::ConstTensor().data() == nullptr && jk::Tensor().size() == 0);
  try {
    x.data<double>();
    CHECK(false);
  } catch (const jk::Error& error) {
    const std::runtime_error& base = error;
    CHECK(*base.what() != '\0');
  }
}

void Calls() {
  const jk::Attribute number("n", 2), text("t", "word");
  CHECK(number.integer() == 2 && number.real() == 2 && text.text() == "word");
  static_assert(std::is_same_v<decltype(number.value),
                               std::variant<int64_t, double, std::string>>);
  CHECK(jk::to_string(number) == "n = 2");

  // A user's kernel keeps its name, even if a later release has one like it.
  const jk::Operator op{"gather",
                        2,
                        "summary",
                        {"x"},
                        {"y"},
                        {{"by", 1.0}},
                        {kF32},
                        false,
                        [](const jk::Context& c) {
                          *c.outputs()[0].data<float>() =
                              *c.inputs()[0].data<float>() *
                              c.attribute("by").real();
                          return jk::Status();
                        },
                        [](const jk::Context&, int) {
                          return jk::TensorType{kF32, {1}};
                        }};
  CHECK(tie(op.name, op.version, op.summary, op.inputs, op.outputs,
            op.attributes.at(0).name, op.dtypes.at(0),
            op.in_place) == make_tuple("gather", 2, "summary", Names{"x"},
                                       Names{"y"}, "by", kF32, false));
  CHECK(op.compute && op.output_type && jk::Register(op).ok());
  CHECK(jk::Context({}, {}, {}, op.attributes).attribute("by").real() == 1);

  float in = -3, out = 1;
  const jk::ConstTensor x(&in, kF32, {1});
  const jk::Tensor y(&out, kF32, {1});
  CHECK(jk::Call("gather", {x}, {y}, {{"by", 2.0}}).ok() && out == -6);
  CHECK(jk::Call(jk::kVRelu, jk::kNewestVersion, {x}, {y}).ok() && out == 0);
  const jk::Status status = jk::Call("no_such_kernel", {x}, {y});
  CHECK(status.code() == jk::StatusCode::kNotFound &&
        !status.message().empty());
  CHECK(!jk::Status(jk::StatusCode::kInternal, "why").ok());
  std::vector<jk::TensorType> types;
  CHECK(jk::InferOutputs("relu", {x}, {}, &types).ok() && types.size() == 1);
  CHECK(jk::FindKernel("gather", 2).type == jk::Catalog().back().type);
  CHECK(jk::FindKernel("relu").name == jk::FindKernel(jk::kVRelu).name);
}

void GemmAndGraphs() {
  const jk::Executor::ParallelFor loop = [](int count,
                                            const jk::Executor::Task& task) {
    for (int i = 0; i < count; ++i) task(i);
  };
  const jk::Executor executor(2, loop);
  int sum = 0;
  executor.Run(4, [&](int i) { sum += i; });
  CHECK(sum == 6 && executor.threads() == 2 && jk::Executor().threads() == 1);

  const float a[] = {1, 2}, b[] = {3, 4}, scale = 0.5;
  const int8_t codes[] = {6, 8};
  const jk::ConstTensor matrix(b, kF32, {2, 1});
  const jk::ConstTensor int8(codes, jk::DType::kI8, {2, 1});
  const jk::Gemm gemm(jk::GemmDesc{1, 2});
  jk::Gemm copy = gemm;
  copy = gemm;
  for (const jk::PackedWeights& w :
       {gemm.Pack(b), gemm.Pack(b, 1), gemm.Pack(matrix),
        gemm.Pack(int8, &scale),
        gemm.Pack(int8, jk::ConstTensor(&scale, kF32, {1}))}) {
    CHECK(w.n() == gemm.desc().n && w.k() == 2 && w.dtype() == kF32 &&
          w.bytes() > 0);
    float c[2] = {};
    jk::GemmArgs args;
    args.m = 1, args.a = a, args.packed = &w, args.c = c;
    gemm.Run(args);
    args.c = c + 1;
    copy.Run(args, executor);
    CHECK(c[0] == 11 && c[1] == 11);
  }

  jk::Graph graph;
  const jk::Graph::Node x = graph.Input("x", {jk::kDynamic, 2});
  graph.Constant("w", matrix);
  graph.Define("y = matmul(x, w) + 1");
  graph.Output("y");
  graph.Output(graph.Op("mul", {graph.Ops("relu", {x}).at(0), 2.0}, {}));
  jk::Graph other = graph;
  other = graph;
  other.Input("unused", {1}, kF64);
  other.Output(other.Find("y"));
  CHECK(jk::Register("released", graph).ok() &&
        jk::Register("released", graph, 2).ok());

  jk::Program program = graph.Compile();
  program = jk::Program(program);
  const jk::ConstTensor in(a, kF32, {1, 2});
  jk::Buffer y =
      jk::BufferBuilder(kF32, program.output_types({in})[0].shape).Build();
  jk::Buffer z = jk::BufferBuilder(kF32, {1, 2}).Build();
  CHECK(program.Run({in}, {y, z}).ok() && Values(y) == Floats{12});
  std::vector<char> workspace(program.workspace_size({in}));
  CHECK(program.Run({in}, {y, z}, executor, workspace.data(), workspace.size())
            .ok());
  CHECK(Values(z) == Floats{2, 4});
  CHECK(program.inputs().at(0).name == "x" && program.outputs().size() == 2);
  CHECK(program.kernel_count() > 0 && !program.Explain().empty());
}

}  // namespace

int main() {
  PositionalInitialisers();
  Runtime();
  Kernels<float>();
  Kernels<double>();
  TensorsAndBuffers();
  Calls();
  GemmAndGraphs();
  return failures == 0 ? 0 : 1;
}

// The catalog of built-in kernels: for each its tuple, signature, summary,
// sample shape and attributes.
#include <algorithm>
#include <string_view>
#include <utility>

#include "helper/catalog/bindings.h"
#include "helper/catalog/entry.h"
#include "helper/catalog/matcher.h"
#include "helper/catalog/parameter_map.h"
#include "jit/base/parameters.h"

namespace jitkern::catalog {
namespace {

// Kernels with the same binding and function type share these.
template <class Binding>
LookupAttr MakeAttr(const Arguments& arguments) {
  return Binding::Attr(arguments);
}
template <class Binding, class Func>
void Run(Function kernel, const Arguments& arguments) {
  Binding::Run(reinterpret_cast<Func>(kernel), arguments);
}

// An entry, which still lacks `run` if its parameters are matched by name.
struct Definition {
  Entry entry;
  bool by_name;
};

template <template <class> class Tuple, class Binding = bind::Defaults>
constexpr Definition Define(
    const Signature& signature, const char* summary, const char* sample,
    const AttributeList& attributes = Binding::kAttributes) {
  using F32 = typename Tuple<float>::func_type;
  using F64 = typename Tuple<double>::func_type;
  constexpr bool kHasRun = requires(F32 kernel, Arguments arguments) {
    Binding::Run(kernel, arguments);
  };
  Entry entry = {.type = Tuple<float>::kernel_type,
                 .signature = signature,
                 .summary = summary,
                 .sample = sample,
                 .in_place = Binding::kInPlace,
                 .make_attr = MakeAttr<Binding>,
                 .run = {},
                 .attributes = attributes};
  if constexpr (kHasRun) entry.run = {Run<Binding, F32>, Run<Binding, F64>};
  return {entry, !kHasRun};
}

template <template <class> class Tuple>
constexpr Definition Unary(const char* summary) {
  return Define<Tuple>("x[...] -> y[...]", summary, "n=3072");
}

template <template <class> class Tuple>
constexpr Definition Binary(const char* summary) {
  return Define<Tuple>("x[...], y[...] -> z[...]", summary, "n=384");
}

template <template <class> class Tuple>
constexpr Definition WithScalar(const char* summary) {
  return Define<Tuple>("a[], x[...] -> y[...]", summary, "n=384");
}

constexpr Signature kRope =
    "x[..., heads, 2*half], cos[*, half], sin[*, half] -> y[..., heads, "
    "2*half]";
constexpr Signature kAdamStep =
    "param[...], grad[...], m[...], v+[...] -> param_out[...], m_out[...], "
    "v_out[...]";

constexpr AttributeSpec kEpsilon = {"epsilon", AttributeSpec::kNonNegative,
                                    1e-5, "eps"};
constexpr AttributeSpec kStride = {"stride", AttributeSpec::kCount, 1};

// In the order of the ids.
constexpr Definition kDefinitions[] = {
    Define<CRFDecodingTuple, bind::NotInPlace>(
        "x[steps, tags], w[tags+2, tags] -> alpha[steps, tags], "
        "track:i32[steps, tags]",
        "the forward pass of Viterbi decoding", "steps=64 tags=57"),
    Define<EmbSeqPoolTuple, bind::EmbSeqPool>(
        "table[height, width], idx<height[h, slots] -> out[slots, width]",
        "pools the rows of table that each column of idx names",
        "height=1000 h=50 slots=1 width=100"),
    Define<GRUH1Tuple, bind::Gru<false>>("gates[..., 3*d] -> ht[..., d]",
                                         "a GRU's first step", "rows=1 d=256"),
    Define<GRUHtPart1Tuple, bind::Gru<true>>(
        "gates[..., 3*d], ht_1[..., d] -> ht[..., d]",
        "a GRU's reset gate times its state", "rows=1 d=256"),
    Define<GRUHtPart2Tuple, bind::Gru<true>>(
        "gates[..., 3*d], ht_1[..., d] -> ht[..., d]", "a GRU's new state",
        "rows=1 d=256"),
    Define<HSumTuple>("x[..., n] -> res[...]", "the sum of each row",
                      "rows=1 n=384"),
    Define<HMaxTuple>("x[..., n] -> res[...]", "the maximum of each row",
                      "rows=1 n=384"),
    Define<LSTMCtHtTuple, bind::Lstm<true>>(
        "gates[..., 4*d], ct_1[..., d], wp?[3*d] -> ct[..., d], ht[..., d]",
        "an LSTM step, with peepholes if wp is given", "rows=1 d=256"),
    Define<LSTMC1H1Tuple, bind::Lstm<false>>(
        "gates[..., 4*d], wp?[3*d] -> ct[..., d], ht[..., d]",
        "an LSTM's first step", "rows=1 d=256"),
    Define<LayerNormTuple>(
        "x[..., n], scale?[n], bias?[n] -> out[..., n], mean?[...], var?[...]",
        "(x - mean) / sqrt(var + epsilon) * scale + bias", "rows=128 n=384",
        {kEpsilon}),
    Define<MatMulTuple, bind::MatMul>("a[..., k], b[k, n] -> c[..., n]",
                                      "the matrix product", "m=16 n=384 k=384"),
    Define<NCHW16CMulNCTuple, bind::ChannelScale>(
        "x[..., 16], y[16] -> z[..., 16]", "x * y, for a block of 16 channels",
        "pixels=196"),
    Define<SeqPoolTuple, bind::SeqPool>(
        "x[..., h, w] -> y[..., w]", "column sums, times 1, 1/h or 1/sqrt(h)",
        "rows=1 h=50 w=100"),
    Define<SoftmaxTuple, bind::Softmax>(
        "x[..., n] -> y[..., n]", "the softmax of each row", "rows=128 n=128"),
    Define<StrideASumTuple>("x[..., n] -> res[...]",
                            "the sum of abs(x[i]) where stride divides i",
                            "rows=1 n=384", {kStride}),
    Define<StrideScalTuple>("a[], x[..., n] -> y[..., n]",
                            "a * x[i] where stride divides i, else x[i]",
                            "rows=1 n=384", {kStride}),
    Binary<VAddTuple>("x + y"),
    WithScalar<VAddBiasTuple>("a + x"),
    Binary<VAddReluTuple>("relu(x + y)"),
    Define<VBroadcastTuple, bind::Broadcast>("x[n] -> y[..., n]",
                                             "x in every row", "rows=16 n=384"),
    Unary<VCopyTuple>("x"),
    Unary<VExpTuple>("exp(x)"),
    Unary<VIdentityTuple>("x"),
    Binary<VMulTuple>("x * y"),
    Unary<VReluTuple>("max(x, 0)"),
    WithScalar<VScalTuple>("a * x"),
    Define<SgdTuple, bind::Sgd>(
        "lr[], param[height, width], grad[h, width], rows<height[h] -> "
        "out[height, width]",
        "param - lr * grad, written to the given rows only",
        "height=1000 h=50 width=100"),
    Unary<VSigmoidTuple>("1 / (1 + exp(-x))"),
    Unary<VSquareTuple>("x * x"),
    Binary<VSubTuple>("x - y"),
    Unary<VTanhTuple>("tanh(x)"),
    Unary<VGeluTuple>("x * (1 + erf(x / sqrt(2))) / 2"),
    Unary<VGeluTanhTuple>(
        "x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2"),
    Unary<VSiluTuple>("x * sigmoid(x)"),
    Define<RMSNormTuple>("x[..., n], scale?[n] -> out[..., n]",
                         "x / sqrt(mean(x * x) + epsilon) * scale",
                         "rows=128 n=384", {kEpsilon}),
    Define<RoPETuple, bind::Rope>(kRope,
                                  "rotates each pair (x[i], x[half + i])",
                                  "rows=16 heads=9 half=32"),
    Define<RoPEInterleavedTuple, bind::Rope>(
        kRope, "rotates each pair (x[2i], x[2i + 1])",
        "rows=16 heads=9 half=32"),
    Define<MaskedSoftmaxTuple>(
        "x[..., n], mask?[*, n] -> y[..., n]",
        "softmax(x * scale + mask); a row of -inf gives zeros",
        "rows=128 n=128", {{"scale", AttributeSpec::kReal, 1}}),
    Define<CausalSoftmaxTuple, bind::CausalSoftmax>(
        "x[..., queries, n] -> y[..., queries, n]",
        "softmax(x * scale) over the columns up to row + n - queries",
        "rows=1 queries=128 n=128"),
    Define<ArgMaxTuple>("x[..., n] -> index:i32[...]",
                        "the first place of each row's maximum, or of a NaN",
                        "rows=1 n=32000"),
    Define<AdamTuple, bind::Adam<false>>(kAdamStep, "a step of Adam", "n=3072"),
    Define<AdamWTuple, bind::Adam<true>>(
        kAdamStep, "a step of Adam with decoupled weight decay", "n=3072"),
    Define<LogSoftmaxTuple>("x[..., n] -> y[..., n]",
                            "the logarithm of each row's softmax",
                            "rows=128 n=128"),
};

// TupleOf<kVAdd, float> is VAddTuple<float>.
template <KernelType kType, class T>
struct TupleOf;
#define JITKERN_TUPLE_OF(name) \
  template <class T>           \
  struct TupleOf<k##name, T> : name##Tuple<T> {};
JITKERN_FOR_EACH_KERNEL(JITKERN_TUPLE_OF)
#undef JITKERN_TUPLE_OF

template <size_t kIndex, KernelType kType = kDefinitions[kIndex].entry.type>
constexpr Entry MakeEntry() {
  using F32 = typename TupleOf<kType, float>::func_type;
  using F64 = typename TupleOf<kType, double>::func_type;
  constexpr const Entry& kEntry = kDefinitions[kIndex].entry;
  constexpr ParameterMap kMap = MapParameters(
      ParameterNames<kType>(), kEntry.signature, kEntry.attributes);
  Entry entry = kEntry;
  entry.float_attributes = FloatAttributes(F64(), kMap);
  if constexpr (kDefinitions[kIndex].by_name) {
    static_assert(!kMap.Has({Source::kUnmatched}),
                  "a parameter's name matches no operand, size or attribute");
    static_assert(PassesEverything(kMap, kEntry.signature, kEntry.attributes),
                  "an operand, size or attribute has no parameter of its name");
    static_assert(PointersFit(F64(), kMap, kEntry.signature),
                  "a pointer's type does not fit the operand of its name");
    entry.run = {Run<MappedBinding<kMap>, F32>, Run<MappedBinding<kMap>, F64>};
  }
  return entry;
}

// A constant of its own, since Clang limits the steps of one evaluation.
template <size_t kIndex>
constexpr Entry kEntryAt = MakeEntry<kIndex>();

template <size_t... kIndex>
constexpr auto MakeEntries(std::index_sequence<kIndex...>) {
  return std::array{kEntryAt<kIndex>...};
}

static_assert(std::size(kDefinitions) == std::size(kBuiltInKernels),
              "each kernel needs an entry in the catalog");

}  // namespace

constexpr std::array<Entry, std::size(kBuiltInKernels)> kEntries =
    MakeEntries(std::make_index_sequence<std::size(kDefinitions)>());

static_assert(std::ranges::equal(kEntries, kBuiltInKernels, {}, &Entry::type),
              "the catalog must be in the order of the ids");

namespace {

template <size_t kEntry>
void MatchOperandsOf(Matcher& matcher, Span<ConstTensor> inputs,
                     Span<Tensor> outputs) {
  static constexpr const Signature& kSignature = kEntries[kEntry].signature;
  matcher.MatchList(kSignature, 0, kSignature.inputs, inputs);
  matcher.MatchList(kSignature, kSignature.inputs, kSignature.count, outputs);
  matcher.CheckMemory(kSignature);
}

// So that entries with one signature share their code.
constexpr size_t FirstWithSignatureOf(size_t entry) {
  const std::string_view text = kEntries[entry].signature.text;
  size_t first = 0;
  while (kEntries[first].signature.text != text) ++first;
  return first;
}

template <size_t... kEntry>
constexpr auto MatchersOf(std::index_sequence<kEntry...>) {
  return std::array{&MatchOperandsOf<FirstWithSignatureOf(kEntry)>...};
}

}  // namespace

constexpr std::array<MatchOperands, kEntries.size()> kMatchers =
    MatchersOf(std::make_index_sequence<kEntries.size()>());

}  // namespace jitkern::catalog

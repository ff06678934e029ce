#include "bench/compare/ours.h"
#include "jitkern/kernels.h"

namespace compare {
namespace {

namespace jit = jitkern;
using Contenders = std::vector<Contender>;

// `bind` makes a Runner of one implementation.
template <template <class> class Tuple, class Bind>
Contenders Candidates(const typename Tuple<float>::attr_type& attr, Bind bind) {
  Contenders all;
  for (const auto& [name, kernel] :
       jit::GetAllCandidateFuncsWithTypes<Tuple<float>>(attr)) {
    if (all.empty()) {
      all.push_back({Role::kOurs, "jitkern", name, bind(kernel)});
    } else if (name == "Intrinsic") {
      all.push_back({Role::kAside, "jitkern", name, bind(kernel)});
    }
  }
  return all;
}

// For a kernel whose attribute is its length.
template <template <class> class Tuple, class... Args>
Contenders Sized(int n, Args... args) {
  return Candidates<Tuple>(
      n, [=](auto kernel) { return RepeatCall(kernel, args...); });
}

// For a kernel whose last argument points to its attribute.
template <template <class> class Tuple, class... Args>
Contenders Attributed(const typename Tuple<float>::attr_type& attr,
                      Args... args) {
  return Candidates<Tuple>(attr, [=](auto kernel) {
    return Repeat([=] { kernel(args..., &attr); });
  });
}

template <template <class> class Tuple, class Step>
Contenders Cell(const typename Tuple<float>::attr_type& attr, Step step) {
  return Candidates<Tuple>(attr, [=](auto kernel) {
    return Repeat([=, step = step]() mutable { kernel(&step, &attr); });
  });
}

// Like the peers, with packed weights and with plain ones.
Contenders MatMul(const Problem& p) {
  const auto packed = AllocateFloats(jit::packed_weights_size<float>(p.n, p.k));
  jit::pack_weights(p.b, packed.get(), p.n, p.k);
  const jit::matmul_attr_t attr(p.m, p.n, p.k, packed.get());
  Contenders all = Candidates<jit::MatMulTuple>(attr, [&](auto kernel) {
    return Repeat(
        [p, packed, attr, kernel] { kernel(p.a, nullptr, p.out, &attr); });
  });
  Contender plain =
      Attributed<jit::MatMulTuple>({p.m, p.n, p.k}, p.a, p.b, p.out).front();
  plain.variant += ", not packed";
  all.push_back(plain);
  return all;
}

Contenders Lookup(Op op) {
  return {{Role::kOurs, "jitkern", "", RepeatLookup(op, [](MatMulKey key) {
             return jit::KernelFuncs<jit::MatMulTuple<float>>::Cache().At(
                 {key.m, key.n, key.k});
           })}};
}

}  // namespace

Contenders KernelContenders(const Problem& p) {
  const int m = p.m, n = p.n;
  switch (p.op) {
    case Op::kAdd:
      return Sized<jit::VAddTuple>(n, p.a, p.b, p.out, n);
    case Op::kAddRelu:
      return Sized<jit::VAddReluTuple>(n, p.a, p.b, p.out, n);
    case Op::kScale:
      return Sized<jit::VScalTuple>(n, &kFactor, p.a, p.out, n);
    case Op::kSum:
      return Sized<jit::HSumTuple>(n, p.a, p.out, n);
    case Op::kMax:
      return Sized<jit::HMaxTuple>(n, p.a, p.out, n);
    case Op::kExp:
      return Sized<jit::VExpTuple>(n, p.a, p.out, n);
    case Op::kSigmoid:
      return Sized<jit::VSigmoidTuple>(n, p.a, p.out, n);
    case Op::kTanh:
      return Sized<jit::VTanhTuple>(n, p.a, p.out, n);
    case Op::kSoftmax:
      return Sized<jit::SoftmaxTuple>(n, p.a, p.out, n, m, 1);
    case Op::kLayerNorm:
      return Sized<jit::LayerNormTuple>(n, p.a, p.out, nullptr, nullptr, p.b,
                                        p.c, m, kEpsilon, n);
    case Op::kCrf:
      return Sized<jit::CRFDecodingTuple>(n, m, p.a, p.b, p.out, p.track, n);
    case Op::kLstm:
      return Cell<jit::LSTMCtHtTuple>(
          {n, jit::kVSigmoid, jit::kVTanh, jit::kVTanh},
          jit::lstm_t{p.a, p.b, p.out, p.out + n});
    case Op::kGru:
      return Cell<jit::GRUHtPart2Tuple>({n, jit::kVSigmoid, jit::kVTanh},
                                        jit::gru_t{p.a, p.b, p.out});
    case Op::kSeqPool:
      return Attributed<jit::SeqPoolTuple>({n, jit::kSum, m}, p.a, p.out);
    case Op::kEmbSeqPool:
      return Attributed<jit::EmbSeqPoolTuple>({kTableRows, n, m, 1, n}, p.a,
                                              p.index, p.out);
    case Op::kSgd:
      return Attributed<jit::SgdTuple>({kTableRows, n, m, n, m}, &kFactor,
                                       p.out, p.a, p.index, p.out);
    case Op::kMatMul:
      return MatMul(p);
    case Op::kCachedLookup:
    case Op::kFirstLookup:
      return Lookup(p.op);
    default:
      return {};
  }
}

}  // namespace compare

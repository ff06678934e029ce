#include <memory>

#include "bench/compare/ours.h"
#include "bench/compare/threads.h"
#include "jitkern/gemm.h"

namespace compare {
namespace {

using jitkern::DType;

struct Form {
  DType weights = DType::kF32;
  bool reproducible = false;
  bool two_threads = false;
};

// Constant weights are packed beforehand; attention's operands cannot be.
Runner Bind(const Problem& p, Form form = {}) {
  const Strides& s = p.strides;
  jitkern::GemmDesc desc;
  desc.n = p.n, desc.k = p.k, desc.transpose_b = s.transpose_b;
  desc.weights = form.weights, desc.reproducible = form.reproducible;
  jitkern::GemmArgs args;
  args.m = p.m, args.batch = s.batch;
  args.a = p.a, args.lda = s.lda, args.stride_a = s.a;
  args.c = p.out, args.ldc = s.ldc, args.stride_c = s.c;
  if (p.op == Op::kDenseGelu) {
    desc.bias = true, desc.activation = jitkern::kVGelu;
    args.bias = p.c;
  }
  const auto gemm = std::make_shared<jitkern::Gemm>(desc);
  std::shared_ptr<jitkern::PackedWeights> packed;
  if (s.batch == 1) {
    packed = std::make_shared<jitkern::PackedWeights>(gemm->Pack(p.b));
    args.packed = packed.get();
  } else {
    args.b = p.b, args.ldb = s.ldb, args.stride_b = s.b;
  }
  if (!form.two_threads)
    return Repeat([gemm, packed, args] { gemm->Run(args); });
  return Repeat(
      [gemm, packed, args, executor = jitkern::Executor(2, OnTwoThreads)] {
        gemm->Run(args, executor);
      });
}

}  // namespace

std::vector<Contender> GemmContenders(const Problem& p, Match match) {
  const Form form = {.weights = match == Match::kBF16  ? DType::kBF16
                                : match == Match::kF16 ? DType::kF16
                                : match == Match::kI8  ? DType::kI8
                                                       : DType::kF32,
                     .reproducible = match == Match::kReproducible,
                     .two_threads = match == Match::kTwoThreads};
  std::vector<Contender> all = {
      {Role::kOurs, "jitkern", "Gemm", Bind(p, form)}};
  if (match != Match::kPeers)
    all.push_back({Role::kRival, "jitkern plain", "", Bind(p)});
  return all;
}

}  // namespace compare

#include <memory>

#include "bench/compare/ours.h"
#include "bench/compare/threads.h"
#include "jitkern/gemm.h"

namespace compare {
namespace {

using jitkern::DType;
using jitkern::WeightFormat;

constexpr double kPackingBudget = 1e-9;  // seconds a weight

jitkern::GemmDesc Describe(const Problem& p) {
  jitkern::GemmDesc desc = {.n = p.n, .k = p.k};
  desc.compute = jitkern::Compute::kI8;
  if (!p.traits.format.empty()) {
    desc.format = jitkern::ParseWeightFormat(p.traits.format);
  } else if (p.op == Op::kGroups) {
    desc.format =
        p.traits.bits == 4 ? WeightFormat::kGroups4 : WeightFormat::kGroups8;
    desc.group_size = p.traits.group;
  } else {
    desc.weights = DType::kI8;
  }
  return desc;
}

jitkern::PackedWeights Pack(const jitkern::Gemm& gemm, const Problem& p) {
  if (p.op == Op::kInt8)
    return gemm.Pack({p.codes, DType::kI8, {p.k, p.n}}, p.scales);
  if (p.op != Op::kGroups) return gemm.PackBlocks(p.codes, p.code_bytes);
  const int64_t group = p.traits.group, groups = p.k / group;
  return gemm.PackGroups(
      {p.codes, DType::kU8, {p.n, groups, group * p.traits.bits / 8}},
      {p.scales, DType::kF32, {p.n, groups}});
}

jitkern::PackedWeights Pack(const jitkern::IntegerGemm& gemm,
                            const Problem& p) {
  return gemm.Pack({p.codes, DType::kI8, {p.k, p.n}});
}

template <class Layer, class Args>
Runner Bind(const Problem& p, Args args, const jitkern::Executor& executor) {
  const Layer layer(Describe(p));
  args.workspace_bytes = layer.workspace_size(args, executor);
  const auto workspace = AllocateFloats(args.workspace_bytes / 4 + 1);
  args.workspace = workspace.get();
  return RepeatOverCopies(p, [&] {
    return
        [layer, args, executor, workspace, packed = Pack(layer, p)]() mutable {
          args.packed = &packed;
          layer.Run(args, executor);
        };
  });
}

Runner Bind(const Problem& p, const jitkern::Executor& executor = {}) {
  if (p.op != Op::kInteger) {
    return Bind<jitkern::Gemm>(
        p, jitkern::GemmArgs{.m = p.m, .a = p.a, .c = p.out}, executor);
  }
  static constexpr uint8_t kPoint = kZeroPoint;
  jitkern::IntegerGemmArgs args;
  args.m = p.m, args.codes = p.a_codes, args.zero_points = &kPoint;
  args.sums = reinterpret_cast<int32_t*>(p.out);
  return Bind<jitkern::IntegerGemm>(p, args, executor);
}

}  // namespace

std::vector<Contender> QuantizedContenders(const Problem& p, Match match) {
  if (match == Match::kBudget) {
    return {
        {Role::kOurs, "jitkern", "PackBlocks",
         Repeat([p, gemm = jitkern::Gemm(Describe(p))] { Pack(gemm, p); })},
        {Role::kRival, "budget", "", nullptr, 0, kPackingBudget * p.n * p.k}};
  }
  if (match == Match::kTwoThreads) {
    return {{Role::kOurs, "jitkern", "Gemm", Bind(p, {2, OnTwoThreads})},
            {Role::kRival, "jitkern plain", "", Bind(p)}};
  }
  std::vector<Contender> all = {{Role::kOurs, "jitkern", "Gemm", Bind(p)}};
  if (match == Match::kEveryRowCount && p.m > 1) {
    Problem fewer = p;
    --fewer.m;
    all.push_back(
        {Role::kOneRowFewer, "jitkern", "one row fewer", Bind(fewer)});
  }
  return all;
}

}  // namespace compare

#include "ops/gemm/block_kernels.h"

#include <mutex>
#include <string>

#include "gen/generate.h"
#include "helper/runtime/code_loader.h"
#include "helper/runtime/runtime.h"
#include "helper/runtime/tier.h"
#include "jit/base/error.h"
#include "jit/gemm/planner.h"
#include "ops/gemm/panels.h"

namespace jitkern::internal {

namespace {

struct Loaded {
  BlockKind kind;
  int rows;
  BlockKernel kernel;
  const Loaded* next;
};

constinit const Loaded* loaded = nullptr;  // under LibraryMutex()

std::string Name(const BlockKind& kind, int rows) {
  const QuantLayout* quant = kind.quant;
  std::string weights = to_string(kind.weights);
  if (quant != nullptr) {
    weights =
        Concat(weights, "_from_", quant->name,
               IsLong(*quant) ? "" : Concat("_", quant->block),
               quant->offset == OffsetKind::kZeroPoint ? "_zero_points" : "");
  }
  return Concat("Gemm_", weights,
                kind.layout == BLayout::kPanels ? "_panels"
                : kind.layout == BLayout::kRows ? "_rows"
                                                : "_columns",
                kind.transpose_a ? "_ta" : "", kind.windows ? "_windows" : "",
                rows > 0 ? Concat("_m", rows) : "",
                kind.prefetch == Prefetch::kNextRowsOfA    ? "_prefetch_a"
                : kind.prefetch == Prefetch::kNextStripOfB ? "_prefetch_b"
                                                           : "");
}

// Null if no code can be had.
BlockKernel Generate(BlockKind kind, int rows) {
  if (rows > 0) kind.prefetch = Prefetch::kNone;
  const std::lock_guard lock(LibraryMutex());
  for (const Loaded* at = loaded; at != nullptr; at = at->next) {
    if (at->kind == kind && at->rows == rows) return at->kernel;
  }
  const void* entry = LoadForever(
      Name(kind, rows), Claimant::kObject, [&](const Target& target) {
        return gen::GenerateBlock(target, kind, rows);
      });
  if (entry == nullptr) return nullptr;
  loaded = new Loaded{kind, rows,
                      reinterpret_cast<BlockKernel>(const_cast<void*>(entry)),
                      loaded};
  return loaded->kernel;
}

std::vector<BlockKind> KindsOf(const GemmDesc& desc) {
  const QuantLayout* layout = QuantLayoutOf(LayoutOf(desc));
  return layout != nullptr
             ? PossibleKinds(*layout, desc.compute == Compute::kI8,
                             desc.transpose_a)
             : PossibleKinds(desc.weights, UnpackedLayout(desc),
                             desc.transpose_a, desc.reproducible);
}

}  // namespace

BlockKernels::BlockKernels(const GemmDesc& desc) : BlockKernels(KindsOf(desc)) {
  // A product of widened copies has no kind that tells.
  quant_layout_ = QuantLayoutOf(LayoutOf(desc));
}

BlockKernels::BlockKernels(const std::vector<BlockKind>& kinds)
    : precompiled_(PrecompiledTier().gemm), quant_layout_(kinds.front().quant) {
  for (const BlockKind& kind : kinds) {
    GeneratedBlocks& blocks =
        generated_.emplace_back(kind, GeneratedBlocks()).second;
    for (int rows = 0; rows <= (kind.windows ? 0 : kFewRows); ++rows) {
      blocks[rows] = Generate(kind, rows);
      if (blocks[rows] != nullptr) continue;
      generated_.clear();
      return;
    }
  }
  const Target& target = GetRuntime().target;
  precompiled_.geometry = gen::BlockGeometry(target, kinds.front());
  if (const QuantLayout* layout = kinds.front().quant)
    dot_method_ = BestDotMethod(target, *layout);
}

const GeneratedBlocks* BlockKernels::Generated(const BlockKind& kind) const {
  for (const auto& [own, blocks] : generated_) {
    if (own == kind) return &blocks;
  }
  if (generated_.empty()) return nullptr;
  Fail({"internal error: ", Name(kind, 0), " was planned, but not generated"});
}

}  // namespace jitkern::internal

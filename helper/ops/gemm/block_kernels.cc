#include "helper/ops/gemm/block_kernels.h"

#include <atomic>
#include <mutex>
#include <string>

#include "gen/gemm/block.h"
#include "helper/runtime/code_loader.h"
#include "helper/runtime/runtime.h"
#include "jit/base/error.h"
#include "more/gemm/block.h"
#include "refer/gemm/block.h"

namespace jitkern::internal {
namespace {

// A B in rows or columns is float, so those layouts follow the types of panels.
constexpr int kPanelTypes = static_cast<int>(DType::kI8) + 1;
constexpr int kSources = kPanelTypes + 2;

// Likewise the exact numbers of rows follow the ways to prefetch.
constexpr int kPrefetches = static_cast<int>(Prefetch::kNextStripOfB) + 1;

constinit std::atomic<BlockKernel> generated[kSources][2]
                                            [kPrefetches + kFewRows] = {};

std::atomic<BlockKernel>& Slot(const BlockKind& kind) {
  const int source = kind.layout == BLayout::kPanels
                         ? static_cast<int>(kind.weights)
                         : kPanelTypes + (kind.layout == BLayout::kRows);
  const int tiling = kind.rows > 0 ? kPrefetches + kind.rows - 1
                                   : static_cast<int>(kind.prefetch);
  return generated[source][kind.transpose_a][tiling];
}

std::string Name(const BlockKind& kind) {
  constexpr const char* kLayouts[] = {"panels", "rows", "columns"};
  constexpr const char* kPrefetched[] = {"", "_prefetch_a", "_prefetch_b"};
  return Concat("Gemm_", to_string(kind.weights), "_",
                kLayouts[static_cast<int>(kind.layout)],
                kind.transpose_a ? "_ta" : "",
                kind.rows > 0 ? Concat("_m", kind.rows) : "",
                kPrefetched[static_cast<int>(kind.prefetch)]);
}

void Generate(const BlockKind& kind) {
  if (Slot(kind) != nullptr) return;
  const std::lock_guard lock(LibraryMutex());
  if (Slot(kind) != nullptr) return;
  const void* entry = LoadForever(Name(kind), [&kind](const Target& target) {
    return gen::GenerateBlock(target, kind);
  });
  Slot(kind) = reinterpret_cast<BlockKernel>(const_cast<void*>(entry));
}

const BlockFunctions& Precompiled(Isa isa) {
  if (isa == Isa::kAvx512) return more::avx512::kBlockFunctions;
  return isa == Isa::kAvx2 ? more::avx2::kBlockFunctions
                           : refer::kBlockFunctions;
}

}  // namespace

BlockKernels::BlockKernels(const GemmDesc& desc)
    : transpose_a_(desc.transpose_a),
      reproducible_(desc.reproducible),
      precompiled_(Precompiled(GetRuntime().target.isa)) {
  Generate({BLayout::kPanels, desc.weights, transpose_a_, 0,
            Prefetch::kNextStripOfB});
  if (!transpose_a_) {
    Generate({BLayout::kPanels, DType::kF32, false, 0, Prefetch::kNextRowsOfA});
  }
  for (int rows = 0; rows <= kFewRows; ++rows) {
    Generate({BLayout::kPanels, desc.weights, transpose_a_, rows});
    // An unpacked B is copied into panels, or read where it is.
    Generate({BLayout::kPanels, DType::kF32, transpose_a_, rows});
    if (!desc.transpose_b) {
      Generate({BLayout::kRows, DType::kF32, transpose_a_, rows});
    }
    if (!reproducible_ && !transpose_a_) {
      Generate({BLayout::kColumns, DType::kF32, false, rows});
    }
  }
}

void BlockKernels::Multiply(BLayout layout, DType weights, Prefetch prefetch,
                            const Block& block) const {
  const int rows = block.m <= kFewRows ? static_cast<int>(block.m) : 0;
  const BlockKind kind = {layout, weights,  transpose_a_,
                          rows,   prefetch, reproducible_};
  if (const BlockKernel kernel = Slot(kind)) return kernel(&block);
  precompiled_.multiply(kind, block);
}

}  // namespace jitkern::internal

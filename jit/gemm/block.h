// One block of a matrix product: the unit of work that the generated, intrinsic
// and reference code all offer to the block loop.
#ifndef JITKERN_JIT_GEMM_BLOCK_H_
#define JITKERN_JIT_GEMM_BLOCK_H_

#include <array>
#include <cstdint>

#include "jit/base/bounds.h"
#include "jit/quant/activations.h"
#include "jit/quant/layout.h"
#include "jit/quant/saturation.h"
#include "jitkern/tensor.h"

namespace jitkern {

// How B lies in memory, which also says what its stride separates.
enum class BLayout {
  kPanels,   // as in jit/gemm/packed_layout.h
  kRows,     // [k][n]
  kColumns,  // [n][k]; multiplied as dot products, so never in the order of k
};

// What a micro-kernel prefetches while it computes.
enum class Prefetch {
  kNone,
  kNextRowsOfA,  // never with a transposed A
  kNextStripOfB,
};

// Up to this many rows are too few for the usual micro-kernel, and get
// ones of their own.
constexpr int kFewRows = 3;
// The width of a micro-kernel of dot products.
constexpr int kMaxDotColumns = 4;
// Addresses this far apart share a set of L1.
constexpr int kCacheWayBytes = 4096;

// The part of C that a micro-kernel holds in registers.
struct TileShape {
  int mr;  // rows
  int nr;  // columns
};

// The tiles of an implementation's usual micro-kernels.
struct Geometry {
  TileShape cached;
  TileShape streaming = cached;  // with Prefetch::kNextStripOfB
};

// What a block kernel is specialised on.
struct BlockKind {
  bool operator==(const BlockKind&) const = default;

  BLayout layout = BLayout::kPanels;
  DType weights = DType::kF32;          // narrower than C only in panels
  bool transpose_a = false;             // never with kColumns
  Prefetch prefetch = Prefetch::kNone;  // needs panels
  // If set, B's panels have this layout. Then `weights` is what they are
  // multiplied as: with kI8, A's rows are quantized.
  const QuantLayout* quant = nullptr;
  bool windows = false;  // whether A is as Block's last fields say
};

// C = clamp((A·B) * scales * alpha + bias), rounded after each operation. Apart
// from kColumns, a sum is one chain of FMAs in the order of k, which starts
// from zero or from C. Extents m and n are positive, and strides are in bytes.
//
// In an integer product that chain has a link for each group, and k is whole
// blocks, or one long group:
//
//   term = float(integer sum) * B's scale
//   term = fma(B's offset from its centre, A's sum, term)   if it has one
//   sum  = fma(term, A's scale, sum)
//
// The zero points of a long group are part of its integer sum.
struct Block {
  const void* a = nullptr;
  const void* b = nullptr;
  void* c = nullptr;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int64_t a_stride = 0;
  int64_t b_stride = 0;
  int64_t c_stride = 0;
  int64_t resume = 0;         // nonzero if C holds the sums over earlier k
  int64_t prefetch_rate = 0;  // for kNextStripOfB: see planner.h
  // The block's strips stop at `prefetch_end`, and the last one prefetches the
  // strip at `prefetch_after`.
  const void* prefetch_end = nullptr;
  const void* prefetch_after = nullptr;
  // In an integer product, each step prefetches a run of `prefetch_rate` bytes
  // for each panel. The runs are a gap apart, and then all advance.
  int64_t prefetch_gap = 0;
  int64_t prefetch_advance = 0;
  // Each of these is skipped if null.
  const float* scales = nullptr;  // one a column
  const float* alpha = nullptr;
  const float* bias = nullptr;     // one a column
  const Bounds* bounds = nullptr;  // only with windows
  // With integer zero points: nonzero if C takes the integer sums as they are.
  int64_t integer_c = 0;
  // With kSignedPairs: nonzero if the integer sums resume, not the floats.
  int64_t resumes_integers = 0;
  bool reproducible = false;  // binds only the reference, which else sums wider
  // For windows of an image. K is a run of k for each tap, whose elements of A
  // are so many bytes from the start of their row. The rows come in segments,
  // with a gap after each.
  const int64_t* taps = nullptr;
  const int64_t* taps_end = nullptr;
  int64_t segment_rows = 0;
  int64_t segment_gap = 0;
};

using BlockKernel = void (*)(const Block*);

// The generated code for one BlockKind: element i serves exactly i rows, and
// element 0 any number.
using GeneratedBlocks = std::array<BlockKernel, kFewRows + 1>;

// What an implementation that is compiled ahead of time offers for quantized
// weights.
struct QuantKernels {
  // Quantizes one row, for any method.
  void (*quantize)(const QuantProblem&, const SourceRow&, char* to);
  // Takes activations that are quantized for DotMethod::kWords.
  void (*multiply)(const QuantLayout&, const Block&);
  // Writes a panel of floats, from `depth` of this one's K. `first` is the
  // start of a step.
  void (*widen)(const QuantProblem&, const char* panel, int64_t first,
                int64_t depth, float* to);
  // For kSignedPairs. Sets C to the integers that saturation takes from its
  // sums, or returns false if it takes nothing. `large` starts at the block.
  bool (*find_lost_sums)(const Block&, const LargePairs& large);
};

// The same for floats of one type.
struct MicroKernels {
  // Copies `depth` by `columns` of a B in rows or in columns into panels.
  using Copy = void (*)(const void* from, int64_t stride, int64_t depth,
                        int64_t columns, void* to);

  Geometry geometry;
  void (*multiply)(const BlockKind&, const Block&);
  Copy copy_rows;
  Copy copy_columns;
  const QuantKernels* quant = nullptr;  // for float
};

static constexpr int WeightBytes(DType type) {
  if (type == DType::kF64) return 8;
  if (type == DType::kF32) return 4;
  return type == DType::kI8 ? 1 : 2;
}

}  // namespace jitkern

#endif  // JITKERN_JIT_GEMM_BLOCK_H_

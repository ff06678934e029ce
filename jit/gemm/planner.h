// How a matrix product is cut into blocks for the caches. These rules serve
// Gemm in every tier, and the generated and the intrinsic MatMul.
//
// A block of A stays in L2 while B passes by, one strip of nr columns at a
// time, and each strip meets all of the block's rows, mr at a time.
#ifndef JITKERN_JIT_GEMM_PLANNER_H_
#define JITKERN_JIT_GEMM_PLANNER_H_

#include <cstdint>
#include <vector>

#include "jit/base/arithmetic.h"
#include "jit/gemm/block.h"
#include "jit/gemm/packed_layout.h"
#include "jit/target/target.h"

namespace jitkern {

// The stack for copies of parts of A and B.
constexpr int kCopyBytes = 32 << 10;
// The stack for a block's sums, where C's old contents must outlast them.
constexpr int kSumsBytes = 24 << 10;

// A strip of C touches a page in each row, and the TLB must hold them.
constexpr int64_t kMaxBlockRows = 192;
// Up to so many rows use each element of B too seldom to repay a copy of it.
constexpr int kMaxStreamingRows = 12;

// Fewer tiles do not repay a copy of the strip that the first has unpacked.
constexpr int kLeastCopyingTiles = 8;

// Where the sums of a block go.
enum class Sums {
  kFinal,    // to C, and that is all
  kInC,      // to C, for an epilogue to work on in place
  kOnStack,  // aside, for an epilogue that reads C
  kGated,    // aside, with those of a second product
};

// An A whose rows are the windows of a convolution, read where they lie.
struct Windows {
  const int64_t* taps;  // as in Block
  int64_t run;          // the part of K that each has
  int64_t segment_rows;
  int64_t segment_stride;
};

// A product as the caller holds it. C is not empty, and strides are in bytes.
struct GemmProblem {
  int64_t m;
  int64_t n;
  int64_t k;
  int64_t a_stride;
  int64_t b_stride;
  BLayout b_layout;
  DType type = DType::kF32;  // of A and C
  DType weights = type;      // of B; narrower only in panels
  bool transpose_a = false;
  bool reproducible = false;
  bool batched = false;  // one of many, whose operands come from far away
  Sums sums = Sums::kFinal;
  // For quantized panels. In an integer product, k is padded as they are.
  const QuantProblem* quant = nullptr;
  const Windows* windows = nullptr;  // needs packed floats
};

// From one packed panel to the next. Few rows read many panels side by side,
// which an unused line after each keeps from crowding into one set of L1.
inline int64_t PlainPanelBytes(DType type, int64_t k) {
  const int64_t bytes = k * kPanelWidth * WeightBytes(type);
  const bool crowds = bytes > kCacheWayBytes && bytes % kCacheWayBytes == 0;
  return crowds ? bytes + kCacheLineBytes : bytes;
}

// Of a dense A and panels of floats, with each sum in the order of k.
inline GemmProblem PackedProblem(int64_t m, int64_t n, int64_t k) {
  GemmProblem problem = {m,
                         n,
                         k,
                         k * kFloatBytes,
                         PlainPanelBytes(DType::kF32, k),
                         BLayout::kPanels};
  problem.reproducible = true;
  return problem;
}

// Nothing here changes a result, except the kind's layout and `kc`. So those
// two depend on the whole product, never on a thread's part of it.
struct GemmPlan {
  BlockKind kind;  // what the micro-kernels see, after any copy
  // If nonzero, B is first copied into the kind's layout, so many columns at a
  // time.
  int64_t copy_columns = 0;
  // Whether each block of a transposed A is first copied, into dense memory.
  bool copy_a = false;
  // Whether the next strip's panels are prefetched side by side even where they
  // could be in the order of their addresses.
  bool prefetches_abreast = false;
  TileShape tile;
  int64_t least_columns = 0;  // that a thread should take at a time
  // The extents of a block.
  int64_t mc = 0;
  int64_t nc = 0;
  int64_t kc = 0;
};

// For a thread that computes `rows` by `columns` of C.
GemmPlan PlanGemm(const Target& target, const Geometry& geometry,
                  const GemmProblem& problem, int64_t rows, int64_t columns);

// Every kind that PlanGemm may choose for float products with these options,
// whose B is either packed as `weights` or lies in `unpacked`.
std::vector<BlockKind> PossibleKinds(DType weights, BLayout unpacked,
                                     bool transpose_a, bool reproducible);

// The same for a B that is packed in `layout`.
std::vector<BlockKind> PossibleKinds(const QuantLayout& layout, bool integer,
                                     bool transpose_a);

// And for windows.
std::vector<BlockKind> WindowKinds();

// The micro-kernels of a strip share the prefetching of the next one, so that
// memory is busy all the time. This is how many bytes of each panel one step of
// a micro-kernel takes, in a block of `rows`.
int64_t PrefetchRate(const GemmPlan& plan, int64_t rows);

}  // namespace jitkern

#endif  // JITKERN_JIT_GEMM_PLANNER_H_

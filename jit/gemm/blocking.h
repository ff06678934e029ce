// How a matrix product is cut into blocks for the caches.
//
// A block of A stays in L2 while B passes by, one strip of columns at a time,
// and each strip meets all of the block's rows, one tile at a time. A is never
// copied: a tile reads a few of its rows, each from consecutive memory.
#ifndef JITKERN_JIT_GEMM_BLOCKING_H_
#define JITKERN_JIT_GEMM_BLOCKING_H_

#include <cstdint>

#include "jit/base/arithmetic.h"
#include "jit/gemm/block.h"
#include "jit/gemm/packed_layout.h"
#include "jit/target/target.h"

namespace jitkern {

// Addresses this far apart share a set of L1.
constexpr int kCacheWayBytes = 4096;
// The height of the usual tile, on every instruction set.
constexpr int kTileRows = 6;
// The width of a tile of dot products.
constexpr int kMostDotColumns = 4;
// A tile that ends in more stores than this holds up the start of the next one,
// as measured with AVX2 on Zen 3. It matters where k is below kShallowDepth.
constexpr int kStoresInFlight = 8;
constexpr int kShallowDepth = 160;
// The most stack that a copy of a part of B takes.
constexpr int kCopyBytes = 32 << 10;

// The size of the fewest equal blocks, of at most about `limit` and a multiple
// of `step`, that cover `extent`.
static constexpr int64_t EvenBlock(int64_t extent, int64_t limit,
                                   int64_t step) {
  if (extent <= limit || extent <= step) return extent;
  const int64_t most = limit < step ? step : limit / step * step;
  return RoundUp(CeilDiv(extent, CeilDiv(extent, most)), step);
}

// How much of a cache of `bytes` can hold rows that lie `stride` apart.
static constexpr int64_t ReachableBytes(int64_t bytes, int64_t stride,
                                        int64_t row_bytes) {
  const int64_t alignment = stride & -stride;
  const int64_t period =
      alignment < kCacheWayBytes ? alignment : kCacheWayBytes;
  const int64_t used = RoundUp(row_bytes, kCacheLineBytes);
  return period <= used ? bytes : bytes / period * used;
}

// The width of the usual tile: whole panels, and most of the registers.
static constexpr int UsualStripBytes(Isa isa, int element_bytes) {
  return isa == Isa::kAvx512 ? 4 * kCacheLineBytes
                             : kPanelWidth * element_bytes;
}

// The depth of a block when B is packed. Deep blocks pass over C less often,
// but a strip and the prefetched one after it must fit in L2 beside A. A lone
// tile reads a strip only once, and does best to read it without a break.
static constexpr int64_t PackedDepth(const Caches& caches, int64_t m, int64_t k,
                                     int64_t strip_bytes) {
  return m <= kTileRows ? k : EvenBlock(k, caches.l2 / 8 / strip_bytes, 16);
}

// The depth of a block when its strips, `strip_bytes` wide, are copied.
static constexpr int64_t CopiedDepth(const Caches& caches, int64_t k,
                                     int64_t strip_bytes) {
  const int64_t bytes = caches.l1 < kCopyBytes ? caches.l1 : kCopyBytes;
  return EvenBlock(k, bytes / strip_bytes, 4);
}

// The depth of a block when a large row-major B is read once, in place: few
// enough rows for the hardware to prefetch along each of them.
static constexpr int64_t StreamedDepth(const Caches& caches, int64_t k,
                                       int64_t row_bytes) {
  return row_bytes <= 512 || k <= 2 * caches.l1 / row_bytes
             ? k
             : EvenBlock(k, 8, 4);
}

// The rows of a block of A, each of `row_bytes`.
static constexpr int64_t BlockRows(const Caches& caches, int64_t m,
                                   int64_t row_bytes) {
  // A strip of C touches a page in each row, and the TLB must hold them.
  constexpr int64_t kMostRows = 192;
  const int64_t rows = caches.l2 / 2 / (row_bytes + 1);
  return EvenBlock(m, rows < kMostRows ? rows : kMostRows, kTileRows);
}

// Up to so many rows, a row-major B is streamed and never copied.
constexpr int kMostStreamingRows = 2 * kTileRows;

// Whether a strip of a row-major B is worth copying before `m` rows use it:
// where it is spread over many pages, or crowds into few sets of L1.
static constexpr bool CopyPays(const Caches& caches, int64_t m, int64_t k,
                               int64_t stride, int64_t strip_bytes) {
  if (m <= kMostStreamingRows || stride <= strip_bytes) return false;
  const int64_t bytes = k * RoundUp(strip_bytes, kCacheLineBytes);
  return k * stride > 4 * caches.l1 ||
         bytes > ReachableBytes(caches.l1, stride, strip_bytes) / 2;
}

// Whether `m` rows gain by prefetching a packed B of `bytes`. Fewer rows read
// several panels at once, which the hardware follows as fast as memory goes.
static constexpr bool PrefetchPays(const Caches& caches, int64_t m,
                                   int64_t bytes) {
  return m > kFewRows && bytes > caches.l2 / 2;
}

// The tiles of a strip share the prefetching of the next one, so that memory is
// busy all the time. This is how many bytes of each panel one step of k takes.
static constexpr int64_t PrefetchRate(int64_t rows, int weight_bytes) {
  return CeilDiv<int64_t>(kPanelWidth * weight_bytes, CeilDiv(rows, kTileRows));
}

// A tile that has a strip to itself prefetches within it, so far ahead.
constexpr int kLoneTileLeadBytes = 1024;

}  // namespace jitkern

#endif  // JITKERN_JIT_GEMM_BLOCKING_H_

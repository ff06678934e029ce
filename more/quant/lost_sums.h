// Finds what vpmaddubsw loses in a block, as jit/quant/saturation.h says.
#ifndef JITKERN_MORE_QUANT_LOST_SUMS_H_
#define JITKERN_MORE_QUANT_LOST_SUMS_H_

#include <cstdint>

#include "jit/gemm/block.h"
#include "more/simd/vec.h"

namespace jitkern::more {
namespace {

// Of the copy of A. With a block's sums, it must fit in a Gemm's 64 KiB of
// stack.
constexpr int kCopiedDepth = 2048;

// Gives each pair of codes a register, with a 16-bit lane for each row.
inline void TransposePairs(const uint8_t* const (&rows)[kTestedRows],
                           int64_t first, int64_t end, __m256i* to) {
  constexpr int kSide = kTestedRows / 2;
  for (; first < end; first += 2 * kSide, to += kSide) {
    __m256i lines[kSide];
    JITKERN_FOR(i, kSide) {
      lines[i] = _mm256_loadu2_m128i(
          reinterpret_cast<const __m128i*>(rows[i + kSide] + first),
          reinterpret_cast<const __m128i*>(rows[i] + first));
    }
    JITKERN_FOR(round, 3) {
      __m256i from[kSide];
      JITKERN_FOR(i, kSide) from[i] = lines[i];
      JITKERN_FOR(i, kSide / 2) {
        lines[2 * i] = _mm256_unpacklo_epi16(from[i], from[i + kSide / 2]);
        lines[2 * i + 1] = _mm256_unpackhi_epi16(from[i], from[i + kSide / 2]);
      }
    }
    JITKERN_FOR(i, kSide) to[i] = lines[i];
  }
}

// Bit 2 i + 1 is set if the pair's sum in row i is at a limit of 16 bits.
JITKERN_INLINE uint32_t RowsAtLimit(const LargePair& pair, __m256i codes) {
  int16_t weights = 0;
  __builtin_memcpy(&weights, pair.weights, sizeof(weights));
  const __m256i sums = _mm256_maddubs_epi16(codes, _mm256_set1_epi16(weights));
  const __m256i past =
      _mm256_add_epi16(_mm256_abs_epi16(sums), _mm256_set1_epi16(1));
  return _mm256_movemask_epi8(past) & 0xaaaaaaaa;
}

// Even large pairs seldom meet codes that saturate them.
inline bool FindLostSums(const Block& block, const LargePairs& large) {
  const int64_t panels = CeilDiv(block.n, kPanelWidth);
  if (large.starts[0] == large.starts[panels]) return false;
  const auto sums_of = [&](int64_t row) {
    return reinterpret_cast<int32_t*>(static_cast<char*>(block.c) +
                                      row * block.c_stride);
  };
  bool found = false;
  const auto add = [&](int64_t row, int64_t column, int32_t lost) {
    for (int64_t i = 0; !found && i < block.m; ++i)
      __builtin_memset(sums_of(i), 0, block.n * sizeof(int32_t));
    found = true;
    sums_of(row)[column] += lost;
  };
  __m256i codes[kCopiedDepth / 2];
  for (int64_t first = 0; first < block.m; first += kTestedRows) {
    const int64_t count =
        block.m - first < kTestedRows ? block.m - first : kTestedRows;
    const uint32_t real_rows = UINT32_MAX >> 2 * (kTestedRows - count);
    const uint8_t* rows[kTestedRows];
    for (int i = 0; i < kTestedRows; ++i) {
      rows[i] = static_cast<const uint8_t*>(block.a) +
                (i < count ? first + i : first) * block.a_stride;
    }
    for (int64_t k = 0; k < block.k; k += kCopiedDepth) {
      const int64_t end =
          block.k - k < kCopiedDepth ? block.k : k + kCopiedDepth;
      TransposePairs(rows, k, end, codes);
      for (int64_t panel = 0; panel < panels; ++panel) {
        const LargePair* pair = large.pairs + large.starts[panel];
        const LargePair* last = large.pairs + large.starts[panel + 1];
        // A panel's pairs are in the order of their quads.
        while (pair < last && 2 * pair->index < k) ++pair;
        while (pair < last && 2 * last[-1].index >= end) --last;
        for (; pair < last; ++pair) {
          uint32_t hits =
              RowsAtLimit(*pair, codes[pair->index % (kCopiedDepth / 2)]) &
              real_rows;
          for (; __builtin_expect(hits != 0, 0); hits &= hits - 1) {
            const int i = __builtin_ctz(hits) / 2;
            add(first + i, panel * kPanelWidth + pair->column,
                LostSum(*pair, rows[i]));
          }
        }
      }
    }
  }
  return found;
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_QUANT_LOST_SUMS_H_

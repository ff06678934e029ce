// Squares of 16 bytes a side are turned inside the halves of 32-byte registers,
// and loads or stores move the halves. With AVX-512, words go in squares of a
// cache line a side, so that no line has to wait in L1 for its other parts.
#include "more/exports.h"
#include "more/simd/vec.h"

namespace jitkern::more {
namespace {

constexpr int kHalfBytes = 16;

#ifdef __AVX512F__
constexpr int kLineWords = 16;

// Four perfect shuffles transpose 16 by 16.
JITKERN_INLINE void TurnLines(const std::byte* from, int64_t from_stride,
                              std::byte* to, int64_t to_stride) {
  const __m512i low =
      _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
  __m512i x[kLineWords];
  JITKERN_FOR(i, kLineWords) {
    x[i] = _mm512_loadu_si512(from);
    from += from_stride;
    HideFromOptimizer(from);
  }
  JITKERN_FOR(round, 4) {
    __m512i mixed[kLineWords];
    JITKERN_FOR(i, kLineWords) {
      mixed[i] = _mm512_permutex2var_epi32(x[i / 2], i % 2 == 0 ? low : high,
                                           x[i / 2 + 8]);
    }
    JITKERN_FOR(i, kLineWords) x[i] = mixed[i];
  }
  JITKERN_FOR(i, kLineWords) {
    _mm512_storeu_si512(to, x[i]);
    to += to_stride;
    HideFromOptimizer(to);
  }
}
#endif

template <int kBytes>
class Transposer {
 public:
  explicit Transposer(const StridedCopy& copy)
      : rows_(copy.rows.count),
        columns_(copy.columns.count),
        from_stride_(copy.columns.from_stride),
        to_stride_(copy.rows.to_stride) {}

  Corner Run(const std::byte* from, std::byte* to) const {
#ifdef __AVX512F__
    if (kBytes == 4 && rows_ >= kLineWords && columns_ >= kLineWords) {
      return Tiles<kLineWords, kLineWords>(
          from, to, [this](auto in, auto out) JITKERN_BODY {
            TurnLines(in, from_stride_, out, to_stride_);
          });
    }
#endif
    if (columns_ >= kVector && rows_ >= kSide) {
      return Tiles<kSide, kVector>(from, to,
                                   [this](auto in, auto out) JITKERN_BODY {
                                     WriteVectors(in, out, kSide);
                                   });
    }
    if (columns_ >= kVector) return FewRows(from, to);
    return rows_ >= kVector ? FewColumns(from, to) : Corner{0, 0};
  }

 private:
  static constexpr int kSide = kHalfBytes / kBytes;
  static constexpr int kVector = 2 * kSide;
  // Both sides of a tile stay in L1, and in the TLB.
  static constexpr int64_t kTile = kBytes == 8 ? 32 : 64;

  using Squares = __m256i[kSide];

  JITKERN_INLINE static void Interleave(__m256i a, __m256i b, __m256i* pair) {
    if constexpr (kBytes == 1) {
      pair[0] = _mm256_unpacklo_epi8(a, b);
      pair[1] = _mm256_unpackhi_epi8(a, b);
    } else if constexpr (kBytes == 2) {
      pair[0] = _mm256_unpacklo_epi16(a, b);
      pair[1] = _mm256_unpackhi_epi16(a, b);
    } else if constexpr (kBytes == 4) {
      pair[0] = _mm256_unpacklo_epi32(a, b);
      pair[1] = _mm256_unpackhi_epi32(a, b);
    } else {
      pair[0] = _mm256_unpacklo_epi64(a, b);
      pair[1] = _mm256_unpackhi_epi64(a, b);
    }
  }

  JITKERN_INLINE static void Turn(Squares& x) {
    JITKERN_FOR(round, __builtin_ctz(kSide)) {
      Squares mixed;
      JITKERN_FOR(i, kSide / 2) {
        Interleave(x[i], x[i + kSide / 2], mixed + 2 * i);
      }
      JITKERN_FOR(i, kSide) x[i] = mixed[i];
    }
  }

  // A vector of columns. It reads kSide rows, and writes the first `rows`.
  JITKERN_INLINE void WriteVectors(const std::byte* from, std::byte* to,
                                   int64_t rows) const {
    const auto column = [&](int i) JITKERN_BODY {
      return reinterpret_cast<const __m128i*>(from + i * from_stride_);
    };
    Squares x;
    JITKERN_FOR(i, kSide) {
      x[i] = _mm256_loadu2_m128i(column(i + kSide), column(i));
    }
    Turn(x);
    JITKERN_FOR(i, kSide) {
      if (i >= rows) break;
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(to + i * to_stride_),
                          x[i]);
    }
  }

  // A vector of rows. It reads `columns` columns, and writes kSide, one row
  // after the other.
  JITKERN_INLINE void ReadVectors(const std::byte* from, std::byte* to,
                                  int64_t columns) const {
    const auto row = [&](int i) JITKERN_BODY {
      return reinterpret_cast<__m128i*>(to + i * to_stride_);
    };
    Squares x;
    JITKERN_FOR(i, kSide) {
      x[i] = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(
          from + (i < columns ? i : 0) * from_stride_));
    }
    Turn(x);
    JITKERN_FOR(i, kSide) {
      _mm_storeu_si128(row(i), _mm256_castsi256_si128(x[i]));
    }
    JITKERN_FOR(i, kSide) {
      _mm_storeu_si128(row(i + kSide), _mm256_extracti128_si256(x[i], 1));
    }
  }

  // Calls visit(at) for steps that cover [first, end). The last may overlap
  // what comes before it.
  template <int kStep, class Visit>
  JITKERN_INLINE static void Cover(int64_t first, int64_t end, Visit visit) {
    for (int64_t at = first; at < end; at += kStep) {
      visit(at + kStep <= end ? at : end - kStep);
    }
  }

  // The lines, `stride` bytes apart, that half a vector can start in without
  // passing the end of the last, which has `length` elements.
  static int64_t LinesWithRoom(int64_t lines, int64_t length, int64_t stride) {
    return lines - ((kSide - length) * kBytes + stride - 1) / stride;
  }

  template <int kRows, int kColumns, class Move>
  Corner Tiles(const std::byte* from, std::byte* to, Move move) const {
    for (int64_t top = 0; top < rows_; top += kTile) {
      const int64_t bottom = top + kTile < rows_ ? top + kTile : rows_;
      for (int64_t left = 0; left < columns_; left += kTile) {
        const int64_t right = left + kTile < columns_ ? left + kTile : columns_;
        Cover<kRows>(top, bottom, [&](int64_t row) JITKERN_BODY {
          Cover<kColumns>(left, right, [&](int64_t column) JITKERN_BODY {
            move(from + column * from_stride_ + row * kBytes,
                 to + row * to_stride_ + column * kBytes);
          });
        });
      }
    }
    return {rows_, columns_};
  }

  // A load runs on into the next columns.
  Corner FewRows(const std::byte* from, std::byte* to) const {
    if (from_stride_ <= 0) return {0, 0};
    const int64_t columns = LinesWithRoom(columns_, rows_, from_stride_);
    if (columns < kVector) return {0, 0};
    Cover<kVector>(0, columns, [&](int64_t column) JITKERN_BODY {
      WriteVectors(from + column * from_stride_, to + column * kBytes, rows_);
    });
    return {rows_, columns};
  }

  // A store may run on into the next rows, which are written after it.
  Corner FewColumns(const std::byte* from, std::byte* to) const {
    const bool overruns = columns_ < kSide;
    if (overruns && to_stride_ != columns_ * kBytes) return {0, 0};
    const int64_t rows =
        overruns ? LinesWithRoom(rows_, columns_, to_stride_) : rows_;
    if (rows < kVector) return {0, 0};
    Cover<kVector>(0, rows, [&](int64_t row) JITKERN_BODY {
      Cover<kSide>(
          0, overruns ? kSide : columns_, [&](int64_t column) JITKERN_BODY {
            ReadVectors(from + column * from_stride_ + row * kBytes,
                        to + row * to_stride_ + column * kBytes, columns_);
          });
    });
    return {rows, columns_};
  }

  const int64_t rows_;
  const int64_t columns_;
  const int64_t from_stride_;  // between columns
  const int64_t to_stride_;    // between rows
};

template <int kBytes>
[[gnu::flatten]] Corner TransposeBatches(const StridedCopy& copy) {
  const Transposer<kBytes> transposer(copy);
  const auto [batches, from_stride, to_stride] = copy.batches;
  Corner done = {0, 0};
  for (int64_t i = 0; i < batches; ++i) {
    done = transposer.Run(copy.from + i * from_stride, copy.to + i * to_stride);
    if (done.rows == 0) break;
  }
  return done;
}

}  // namespace

Corner JITKERN_ISA::Transpose(const StridedCopy& copy) {
  if (copy.element_bytes == 1) return TransposeBatches<1>(copy);
  if (copy.element_bytes == 2) return TransposeBatches<2>(copy);
  if (copy.element_bytes == 4) return TransposeBatches<4>(copy);
  return TransposeBatches<8>(copy);
}

}  // namespace jitkern::more

// Reads the codes and factors of a quantized panel, in any layout.
#ifndef JITKERN_MORE_QUANT_PANEL_READER_H_
#define JITKERN_MORE_QUANT_PANEL_READER_H_

#include <cstdint>

#include "jit/quant/layout.h"
#include "more/gemm/micro_kernel.h"
#include "more/simd/vec.h"

namespace jitkern::more {
namespace {

using Floats = Vec<float>;
// A quad, a pair of words or an integer for each column.
using Words [[gnu::vector_size(kVectorBytes)]] = uint32_t;

JITKERN_INLINE Words WordsAt(const char* from) {
  return (Words)LoadWords(reinterpret_cast<const int32_t*>(from));
}

JITKERN_INLINE Floats ToFloats(Words integers) {
  Floats floats;
  floats.part[0] = JITKERN_INTRINSIC(cvtepi32_ps)((Raw)integers);
  return floats;
}

// One vector's worth of a panel's columns, a step at a time.
class PanelReader {
 public:
  PanelReader(const QuantLayout& layout, const QuantShape& shape,
              const char* panel, int column, int64_t k)
      : layout_(layout),
        shape_(shape),
        panel_(panel),
        column_(column),
        place_(PlaceOf(layout, shape, k)) {}

  JITKERN_INLINE void Next() { place_ = NextPlace(layout_, shape_, place_); }
  JITKERN_INLINE const char* codes() const { return panel_ + place_.codes; }

  // The quads of this step.
  JITKERN_INLINE void Unpack(Words* quads) const {
    const int bits = layout_.bits;
    if (StepDepth(layout_) == kMaxGroup) {
      bits == 4   ? UnpackAs<4, kMaxGroup>(quads)
      : bits == 5 ? UnpackAs<5, kMaxGroup>(quads)
                  : UnpackAs<8, kMaxGroup>(quads);
    } else {
      bits == 2   ? UnpackAs<2, 16>(quads)
      : bits == 3 ? UnpackAs<3, 16>(quads)
      : bits == 4 ? UnpackAs<4, 16>(quads)
      : bits == 6 ? UnpackAs<6, 16>(quads)
                  : UnpackAs<8, 16>(quads);
    }
    if (layout_.is_signed) {
      for (int quad = 0; quad < StepDepth(layout_) / kQuad; ++quad)
        quads[quad] ^= FlippedBits(layout_);
    }
    if (layout_.table == nullptr) return;
    Raw table;
    JITKERN_FOR(i, kVectorBytes / 16) {
      __builtin_memcpy(reinterpret_cast<char*>(&table) + 16 * i, layout_.table,
                       16);
    }
    for (int quad = 0; quad < StepDepth(layout_) / kQuad; ++quad) {
      quads[quad] =
          (Words)JITKERN_INTRINSIC(shuffle_epi8)(table, (Raw)quads[quad]);
    }
  }

  JITKERN_INLINE Floats scale() const {
    return Product(layout_.of_block.scale, place_.of_block,
                   layout_.of_group.scale, place_.of_group);
  }

  JITKERN_INLINE Floats offset() const {
    return Product(layout_.of_block.offset,
                   place_.of_block + Bytes(layout_.of_block.scale),
                   layout_.of_group.offset,
                   place_.of_group + Bytes(layout_.of_group.scale));
  }

  // Of a long group that has zero points: those, or the sums of its codes.
  JITKERN_INLINE Words Integers(int field) const {
    return WordsAt(panel_ + place_.of_group + field * kLineBytes +
                   column_ * sizeof(int32_t));
  }

 private:
  template <int kBits, int kGroup>
  JITKERN_INLINE void UnpackAs(Words* quads) const {
    constexpr QuantLayout kLayout = {.bits = kBits, .group = kGroup};
    constexpr auto kPieces = [&] {
      struct {
        CodePieces of[kGroup / kQuad];
      } all = {};
      for (int quad = 0; quad < kGroup / kQuad; ++quad) {
        all.of[quad] = PiecesOf(kLayout, quad);
      }
      return all;
    }();
    constexpr int kLines = LineCount(kLayout);
    Words lines[kLines];
    JITKERN_FOR(line, kLines) {
      const char* from = codes() + line * kLineBytes;
      lines[line] = IsFolded(kLayout, line) ? Unfold(from)
                                            : WordsAt(from + column_ * kQuad);
    }
    JITKERN_FOR(quad, kGroup / kQuad) {
      const CodePieces pieces = kPieces.of[quad];
      Words all = {};
      JITKERN_FOR(i, pieces.count) {
        const auto [line, shift, mask] = pieces.at[i];
        all |= lines[line] >> shift & mask * kEachByte;
      }
      quads[quad] = all;
    }
  }

  JITKERN_INLINE Words Unfold(const char* line) const {
    const __m256i both =
        _mm256_loadu_si256(reinterpret_cast<const __m256i*>(line));
#ifdef __AVX512F__
    return (Words)_mm512_inserti32x8(_mm512_castsi256_si512(both),
                                     _mm256_srli_epi32(both, 4), 1);
#else
    return (Words)both >> (column_ == 0 ? 0 : 4);
#endif
  }

  JITKERN_INLINE Floats Product(Field one, int64_t one_at, Field other,
                                int64_t other_at) const {
    if (one.element_bytes == 0) return Read(other, other_at);
    if (other.element_bytes == 0) return Read(one, one_at);
    return Read(one, one_at) * Read(other, other_at);
  }

  [[gnu::noinline]] Floats Read(Field field, int64_t at) const {
    const void* from = panel_ + at + column_ * field.element_bytes;
    switch (field.type) {
      case DType::kF16:
        return Widen<float>(static_cast<const F16*>(from));
      case DType::kBF16:
        return Widen<float>(static_cast<const BF16*>(from));
      case DType::kI8:
        return Widen<float>(static_cast<const int8_t*>(from));
      case DType::kU8: {
        const auto bytes = (Words)JITKERN_INTRINSIC(cvtepu8_epi32)(
            LoadIntegers<kLanes<float>>(from));
        return ToFloats(field.nibble == Nibble::kBoth ? bytes
                                                      : NibbleOf(field, bytes));
      }
      case DType::kI32:
        return ToFloats(WordsAt(static_cast<const char*>(from)));
      default:
        return Floats::Load(static_cast<const float*>(from));
    }
  }

  const QuantLayout& layout_;
  const QuantShape& shape_;
  const char* panel_;
  int column_;
  StepPlace place_;
};

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_QUANT_PANEL_READER_H_

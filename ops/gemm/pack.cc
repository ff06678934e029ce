// Packs a matrix of numbers, a tile at a time. The loops over a panel's columns
// are plain enough for the compiler to vectorize.
#include "ops/gemm/pack.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <utility>

#include "helper/runtime/runtime.h"
#include "helper/runtime/tier.h"
#include "jit/base/error.h"
#include "jit/base/narrow_float.h"
#include "jit/quant/formats.h"

namespace jitkern::internal {
namespace {

template <class T>
using PerColumn = std::array<T, kPanelWidth>;
using Line = float[kPanelWidth];

// A row-major matrix is read so many panels abreast, along its cache lines.
constexpr int kMaxStripPanels = 16;

// Magnitudes are compared as integers, which puts NaN above all.
int32_t Magnitude(float value) {
  return std::bit_cast<int32_t>(value) & INT32_MAX;
}

bool Reaches(const Line* lines, int64_t depth, float limit) {
  PerColumn<int32_t> below = {};
  below.fill(-1);
  for (int64_t row = 0; row < depth; ++row) {
    for (int i = 0; i < kPanelWidth; ++i) {
      below[i] &= Magnitude(lines[row][i]) - Magnitude(limit);
    }
  }
  return std::ranges::max(below) >= 0;
}

// The least magnitude that rounds to infinity.
float OverflowLimit(DType type) {
  return type == DType::kF16    ? 65520
         : type == DType::kBF16 ? 0x1.ffp127F
                                : INFINITY;
}

// Of finite lines: in each column, the first value of the largest magnitude, or
// its negative if that comes too.
PerColumn<float> Extremes(const Line* lines, int64_t depth) {
  PerColumn<float> high = {};
  PerColumn<float> low = {};
  for (int64_t row = 0; row < depth; ++row) {
    for (int i = 0; i < kPanelWidth; ++i) {
      high[i] = high[i] > lines[row][i] ? high[i] : lines[row][i];
      low[i] = low[i] < lines[row][i] ? low[i] : lines[row][i];
    }
  }
  for (int i = 0; i < kPanelWidth; ++i) {
    if (-low[i] >= high[i]) high[i] = low[i];
  }
  return high;
}

// The finest scales, of either sign, with which no code is negative and no pair
// is too large. They are f16, rounded away from 0.
PerColumn<float> PairScales(const Line* lines, int64_t depth, int centre) {
  PerColumn<float> extremes[2] = {};  // of the weights, and of their negatives
  PerColumn<float> pairs[2] = {};
  for (int side = 0; side < 2; ++side) {
    const float sign = side == 0 ? 1 : -1;
    for (int64_t row = 0; row < depth; row += 2) {
      for (int i = 0; i < kPanelWidth; ++i) {
        const float a = sign * lines[row][i];
        const float b = sign * lines[row + 1][i];
        extremes[side][i] = std::max(extremes[side][i], std::max(a, b));
        pairs[side][i] = std::max(pairs[side][i], a + b);
      }
    }
  }
  // Rounding both codes of a pair may add 1.
  const auto pair_steps = static_cast<float>(kLargestPair - 2 * centre - 1);
  PerColumn<float> scales;
  for (int i = 0; i < kPanelWidth; ++i) {
    const auto least = [&](int up) {
      return std::max(extremes[1 - up][i] / static_cast<float>(centre),
                      pairs[up][i] / pair_steps);
    };
    const float exact = least(0) <= least(1) ? least(0) : -least(1);
    const uint16_t bits = Narrow(exact, DType::kF16);
    const bool is_short = std::abs(Widen(bits, DType::kF16)) < std::abs(exact);
    scales[i] = Widen(bits + is_short, DType::kF16);
  }
  return scales;
}

// The scale that maps `largest` to 127.
float Int8Scale(float largest) {
  const double exact = double{largest} / kLargestCode;
  auto scale = static_cast<float>(exact);
  // A subnormal scale is coarse, and rounding it down would overflow int8.
  if (scale < FLT_MIN && scale < exact) scale = std::nextafter(scale, 1.0F);
  // Rounding it up could carry the largest weight past float's range.
  if (double{scale} * kLargestCode > FLT_MAX)
    scale = std::nextafter(scale, 0.0F);
  return scale;
}

// Makes each weight the nearest multiple of its column's scale, counted in
// scales, from `low` to `high`.
void Round(Line* lines, int64_t depth, PerColumn<float> scales, float low,
           float high) {
  for (float& scale : scales) scale = scale == 0 ? INFINITY : scale;
  for (int64_t row = 0; row < depth; ++row) {
    for (int i = 0; i < kPanelWidth; ++i) {
      float code = lines[row][i] / scales[i];
      code = code > low ? code : low;
      code = code < high ? code : high;
      lines[row][i] = code + std::copysign(0.5F, code);  // for truncation
    }
  }
}

// Truncates the lines, and interleaves each four as codes.
void StoreQuads(const Line* __restrict lines, int64_t depth, int centre,
                uint32_t flipped, uint32_t (*__restrict quads)[kPanelWidth]) {
  for (int64_t quad = 0; quad < depth / kQuad; ++quad, lines += kQuad) {
    for (int i = 0; i < kPanelWidth; ++i) {
      const auto code = [&](int j) {
        return static_cast<uint32_t>(static_cast<int>(lines[j][i]) + centre)
               << 8 * j;
      };
      quads[quad][i] = (code(0) | code(1) | code(2) | code(3)) ^ flipped;
    }
  }
}

// Packs the panels of one strip.
class StripPacker {
 public:
  StripPacker(const WeightSource& source, Panels& panels, IndexRange columns)
      : b_(source),
        panels_(panels),
        id_(panels.layout),
        quant_(QuantLayoutOf(id_)),
        columns_(columns) {}

  void Pack() {
    if (id_.format != WeightFormat::kPlain) return PackBlocks();
    if (IsFloating(id_.type)) return PackFloats();
    if (has_codes()) {
      TakeScales();
    } else {
      ChooseScales();
    }
    if (quant_ != nullptr) return PackLongGroups();
    PackInt8();
  }

 private:
  bool has_codes() const { return !IsFloating(b_.type); }

  int64_t Width(int64_t column) const {
    return std::min<int64_t>(kPanelWidth, End(columns_) - column);
  }
  int64_t PanelIndex(int64_t column) const {
    return (column - columns_.start) / kPanelWidth;
  }
  PerColumn<float>& Scales(int64_t column) {
    return scales_[PanelIndex(column)];
  }

  // Calls visit(rows, column) for each tile among these rows.
  template <class Visit>
  void ForEachTile(IndexRange all, Visit visit) const {
    for (int64_t done = 0; done < all.size; done += WeightTile::kMaxDepth) {
      const IndexRange rows = {
          all.start + done,
          std::min<int64_t>(WeightTile::kMaxDepth, all.size - done)};
      for (int64_t column = columns_.start; column < End(columns_);
           column += kPanelWidth) {
        visit(rows, column);
      }
    }
  }

  // Fails for a weight that reaches `limit`, unless it is not finite and floats
  // are to hold it.
  void CheckRange(const Line* lines, IndexRange rows, int64_t column,
                  float limit, const char* range) const {
    if (!Reaches(lines, rows.size, limit)) return;
    for (int64_t row = 0; row < rows.size; ++row) {
      for (int i = 0; i < kPanelWidth; ++i) {
        if (Magnitude(lines[row][i]) < Magnitude(limit)) continue;
        const double weight = WeightAt(b_, rows.start + row, column + i);
        if (IsFloating(id_.type) && !std::isfinite(weight)) continue;
        Fail({"Gemm::Pack: the weight at k = ", rows.start + row,
              ", n = ", column + i, " is ", weight,
              ", which is outside the range of ", range});
      }
    }
  }

  void PackFloats() {
    const DType type = id_.type;
    ForEachTile({0, b_.k}, [&](IndexRange rows, int64_t column) {
      char* to = panels_.PanelOf(column) +
                 rows.start * kPanelWidth * WeightBytes(type);
      const bool narrow = type != DType::kF32;
      Line* lines = narrow ? tile_.at : reinterpret_cast<Line*>(to);
      ReadTile(b_, narrow ? Reading::kForNarrowing : Reading::kNearest, rows,
               column, lines);
      if (b_.type != type) {
        CheckRange(lines, rows, column, OverflowLimit(type), to_string(type));
      }
      if (!narrow) return;
      PrecompiledTier().rows.convert(
          DType::kF32, type,
          {1, 1, rows.size * kPanelWidth, lines, to, {0, 0, 0}, {0, 0, 0}});
    });
  }

  void TakeScales() {
    for (int64_t column = columns_.start; column < End(columns_);
         column += kPanelWidth) {
      std::copy_n(&b_.scales[column], Width(column), Scales(column).begin());
    }
    const auto is_huge = [](float scale) {
      return std::abs(scale) > FLT_MAX / 128;
    };
    if (id_.is_for_integer_gemm() ||
        std::none_of(&b_.scales[columns_.start],
                     b_.scales.data() + End(columns_), is_huge)) {
      return;
    }
    ForEachTile({0, b_.k}, [&](IndexRange rows, int64_t column) {
      ReadTile(b_, Reading::kNearest, rows, column, tile_.at);
      CheckRange(tile_.at, rows, column, INFINITY, "f32");
    });
  }

  void ChooseScales() {
    ForEachTile({0, b_.k}, [&](IndexRange rows, int64_t column) {
      ReadTile(b_, Reading::kNearest, rows, column, tile_.at);
      CheckRange(tile_.at, rows, column, INFINITY, "i8");
      const PerColumn<float> extremes = Extremes(tile_.at, rows.size);
      for (int i = 0; i < kPanelWidth; ++i) {
        Scales(column)[i] = std::max(Scales(column)[i], std::abs(extremes[i]));
      }
    });
    for (int64_t column = columns_.start; column < End(columns_);
         column += kPanelWidth) {
      for (float& scale : Scales(column)) scale = Int8Scale(scale);
    }
  }

  // Leaves in the tile what truncates to the 8-bit integers.
  void ReadIntegers(IndexRange rows, int64_t column) {
    ReadTile(b_, Reading::kCodes, rows, column, tile_.at);
    if (has_codes()) return;
    Round(tile_.at, rows.size, Scales(column), -kLargestCode, kLargestCode);
  }

  void PackInt8() {
    ForEachTile({0, b_.k}, [&](IndexRange rows, int64_t column) {
      ReadIntegers(rows, column);
      char* __restrict to = panels_.PanelOf(column) + rows.start * kPanelWidth;
      for (int64_t row = 0; row < rows.size; ++row, to += kPanelWidth) {
        for (int i = 0; i < kPanelWidth; ++i) {
          to[i] = static_cast<char>(static_cast<int>(tile_.at[row][i]));
        }
      }
    });
    for (int64_t column = columns_.start; column < End(columns_);
         column += kPanelWidth) {
      std::copy_n(Scales(column).begin(), Width(column),
                  panels_.scales() + column);
    }
  }

  void PackLongGroups() {
    const QuantLayout& layout = *quant_;
    const QuantShape shape = ShapeOf(layout, b_.k);
    const int centre = b_.type == DType::kU8 ? 0 : 128;
    for (int64_t first = 0; first < shape.depth; first += shape.group) {
      PerColumn<int32_t> sums[kMaxStripPanels] = {};
      ForEachTile({first, shape.group}, [&](IndexRange rows, int64_t column) {
        ReadIntegers(rows, column);
        char* to =
            panels_.PanelOf(column) + PlaceOf(layout, shape, rows.start).codes;
        StoreQuads(tile_.at, rows.size, centre, FlippedBits(layout),
                   reinterpret_cast<uint32_t(*)[kPanelWidth]>(to));
        if (!HasIntegerZeroPoints(layout)) return;
        PerColumn<int32_t>& sum = sums[PanelIndex(column)];
        for (int64_t row = 0; row < std::min(rows.size, b_.k - rows.start);
             ++row) {
          for (int i = 0; i < kPanelWidth; ++i) {
            sum[i] += static_cast<int>(tile_.at[row][i]) + centre;
          }
        }
      });
      for (int64_t column = columns_.start; column < End(columns_);
           column += kPanelWidth) {
        UnpackedFactors factors = {};
        std::memcpy(factors.scale, Scales(column).data(),
                    sizeof(factors.scale));
        std::ranges::copy(sums[PanelIndex(column)], factors.code_sum);
        for (int i = 0; !b_.zero_points.empty() && i < Width(column); ++i) {
          factors.offset[i] =
              static_cast<int>(b_.zero_points[column + i]) + centre;
        }
        StoreFactors(
            layout.of_group, factors,
            panels_.PanelOf(column) + PlaceOf(layout, shape, first).of_group);
      }
    }
  }

  // Q8_0 maps a block's largest magnitude to 127. Q4_0 maps that weight to -8,
  // which uses the code that has no positive twin.
  void PackBlocks() {
    const QuantLayout& layout = *quant_;
    const QuantShape shape = ShapeOf(layout, b_.k);
    const PanelBlocks writer(layout);
    const auto high =
        static_cast<float>((1 << layout.bits) - 1 - layout.centre);
    const float low = layout.bits == 8 && !layout.has_small_pairs
                          ? -high
                          : static_cast<float>(-layout.centre);
    // A pair may be twice as large as a weight.
    const float limit = 65504 * -low / (layout.has_small_pairs ? 2.0F : 1.0F);
    UnpackedBlock block;
    ForEachTile({0, shape.depth}, [&](IndexRange rows, int64_t column) {
      ReadTile(b_, Reading::kNearest, rows, column, tile_.at);
      CheckRange(tile_.at, rows, column, limit, layout.name);
      char* to =
          panels_.PanelOf(column) + PlaceOf(layout, shape, rows.start).of_block;
      for (int64_t row = 0; row < rows.size; row += layout.block) {
        Line* lines = tile_.at + row;
        PerColumn<float> scales =
            layout.has_small_pairs
                ? PairScales(lines, layout.block, layout.centre)
                : Extremes(lines, layout.block);
        for (int i = 0; i < kPanelWidth; ++i) {
          if (!layout.has_small_pairs)
            scales[i] =
                layout.bits == 8 ? std::abs(scales[i]) / high : scales[i] / low;
          const uint16_t scale = Narrow(scales[i], DType::kF16);
          block.of_group[0].scale[i] = scale;
          scales[i] = Widen(scale, DType::kF16);
        }
        Round(lines, layout.block, scales, low, high);
        StoreQuads(lines, layout.block, layout.centre, FlippedBits(layout),
                   block.quads);
        to = writer.Store(block, to);
      }
    });
  }

  const WeightSource& b_;
  Panels& panels_;
  const LayoutId& id_;
  const QuantLayout* const quant_;
  const IndexRange columns_;
  PerColumn<float> scales_[kMaxStripPanels] = {};  // for int8
  WeightTile tile_;
};

}  // namespace

Panels PackMatrix(const WeightSource& source, const LayoutId& layout,
                  const Executor& executor, const PackedMemory& memory) {
  Panels panels(layout, source.n, source.k);
  const auto [lines, size] = source.transposed ? std::pair(source.n, source.k)
                                               : std::pair(source.k, source.n);
  const int64_t elements =
      lines * size == 0 ? 0 : (lines - 1) * source.ld + size;
  panels.Place(memory, {{source.data, elements * ElementBytes(source.type)}});
  const int64_t width = kPanelWidth * (source.transposed ? 1 : kMaxStripPanels);
  FillPanels(panels.n, panels.k, width, executor, [&](IndexRange columns) {
    StripPacker(source, panels, columns).Pack();
  });
  if (layout.is_signed)
    panels.large_pairs = ListLargePairs(panels, GetRuntime().target);
  return panels;
}

}  // namespace jitkern::internal

// Quantized products in intrinsics. One loop serves every layout: it unpacks a
// step of a panel once, and multiplies many rows by it.
#include <cstdint>

#include "more/exports.h"
#include "more/quant/lost_sums.h"
#include "more/quant/panel_reader.h"
#include "more/quant/quantize.h"

namespace jitkern::more {
namespace {

constexpr int kMaxQuads = kMaxGroup / kQuad;
constexpr int kColumns = kLanes<float>;

// A panel is read a short run at a time, which the hardware does not follow.
JITKERN_INLINE void PrefetchStep(const QuantLayout& layout, const char* codes) {
  constexpr int kLeadBytes = 2048;
  for (int at = 0; at < StepBytes(layout); at += kCacheLineBytes) {
    __builtin_prefetch(codes + kLeadBytes + at, 0, 2);
  }
}

void WidenColumns(const QuantProblem& problem, const char* panel, int column,
                  int64_t first, int64_t depth, float* to) {
  const QuantLayout& layout = *problem.layout;
  const int step = StepDepth(layout);
  PanelReader reader(layout, problem.shape, panel, column, first);
  for (; depth > 0; depth -= step, reader.Next()) {
    if (column == 0) PrefetchStep(layout, reader.codes());
    const Floats scale = reader.scale();
    Floats zero = layout.centre;
    Floats minimum = -0.0;
    if (layout.offset == OffsetKind::kZeroPoint) zero = reader.offset();
    if (layout.offset == OffsetKind::kMinimum) {
      zero = 0.0;
      minimum = reader.offset();
    }
    Words quads[kMaxQuads];
    reader.Unpack(quads);
    const auto write = [&](int quad, int i) JITKERN_BODY {
      Fma(ToFloats(quads[quad] >> 8 * i & 255) - zero, scale, minimum)
          .Store(to);
      to += kPanelWidth;
    };
    const int count = depth < step ? static_cast<int>(depth) : step;
    for (int quad = 0; quad < count / kQuad; ++quad) {
      JITKERN_FOR(i, kQuad) write(quad, i);
    }
    for (int i = 0; i < count % kQuad; ++i) write(count / kQuad, i);
  }
}

void WidenPanel(const QuantProblem& problem, const char* panel, int64_t first,
                int64_t depth, float* to) {
  for (int column = 0; column < kPanelWidth; column += kColumns) {
    WidenColumns(problem, panel, column, first, depth, to + column);
  }
}

// Some rows of a block, by one vector of its columns.
class IntegerTile {
 public:
  static constexpr int kMaxRows = 64;

  IntegerTile(const QuantLayout& layout, const Block& block, int64_t row,
              int64_t column)
      : layout_(layout),
        block_(block),
        rows_(block.m - row < kMaxRows ? block.m - row : kMaxRows),
        column_(column),
        columns_(block.n - column < kColumns ? block.n - column : kColumns),
        a_(static_cast<const char*>(block.a) + row * block.a_stride),
        c_(Offset(static_cast<float*>(block.c), row * block.c_stride) +
           column) {}

  void Run(const QuantShape& shape) {
    for (int row = 0; row < rows_; ++row) {
      sums_[row] =
          block_.resume != 0 ? Floats::LoadFirst(C(row), columns_) : 0.0;
    }
    PanelReader reader(layout_, shape,
                       static_cast<const char*>(block_.b) +
                           column_ / kPanelWidth * block_.b_stride,
                       static_cast<int>(column_ % kPanelWidth), 0);
    for (int64_t k = 0; k < block_.k; k += shape.group, reader.Next()) {
      for (int row = 0; row < rows_; ++row) integers_[row] = Words{};
      AddStep(reader);
      for (int64_t left = shape.group; (left -= StepDepth(layout_)) > 0;) {
        reader.Next();
        AddStep(reader);
      }
      EndGroup(reader);
    }
    for (int row = 0; row < rows_; ++row) {
      Floats sum = sums_[row];
      if (block_.alpha != nullptr) sum = sum * *block_.alpha;
      if (block_.bias != nullptr) {
        sum = sum + Floats::LoadFirst(block_.bias + column_, columns_);
      }
      sum.StoreFirst(C(row), columns_);
    }
  }

 private:
  float* C(int row) const { return Offset(c_, row * block_.c_stride); }

  [[gnu::noinline]] void AddStep(const PanelReader& reader) {
    PrefetchStep(layout_, reader.codes());
    Words quads[kMaxQuads];
    reader.Unpack(quads);
    for (int quad = 0; quad < StepDepth(layout_) / kQuad; quad += 4) {
      AddFourQuads(quads + quad);
    }
  }

  JITKERN_INLINE void AddFourQuads(const Words* quads) {
    Words pairs[8];  // of words: codes 0 and 2 of a quad, and then 1 and 3
    JITKERN_FOR(i, 8) pairs[i] = quads[i / 2] >> i % 2 * 8 & 0x00ff00ff;
    const char* a = a_;
    for (int row = 0; row < rows_; ++row, a += block_.a_stride) {
      Words sum = integers_[row];
      JITKERN_FOR(i, 8) {
        int32_t of_a;
        __builtin_memcpy(&of_a, a + i * sizeof(of_a), sizeof(of_a));
        sum += (Words)JITKERN_INTRINSIC(madd_epi16)(
            (Raw)pairs[i], JITKERN_INTRINSIC(set1_epi32)(of_a));
      }
      integers_[row] = sum;
    }
    a_ += ActivationCodeBytes(DotMethod::kWords, 4 * kQuad);
  }

  // As the comment on Block says.
  JITKERN_INLINE void EndGroup(const PanelReader& reader) {
    const bool exact = HasIntegerZeroPoints(layout_);
    const bool has_offset = HasFloatOffset(layout_);
    const Floats scale = reader.scale();
    const Floats centre = layout_.centre;
    const Floats offset = !has_offset ? 0.0
                          : layout_.offset == OffsetKind::kMinimum
                              ? scale * centre + reader.offset()
                              : scale * (centre - reader.offset());
    for (int row = 0; row < rows_; ++row) {
      const auto& of_a = *reinterpret_cast<const ActivationFactors*>(
          a_ + row * block_.a_stride);
      Words sum = integers_[row];
      if (exact) {
        sum -= reader.Integers(1) *
                   static_cast<uint32_t>(static_cast<int32_t>(of_a.sum)) +
               reader.Integers(2) * static_cast<uint32_t>(of_a.zero_point);
      } else {
        sum += static_cast<uint32_t>(of_a.start);
      }
      if (block_.integer_c != 0) {
        sums_[row].part[0] =
            (Floats::Register)((Words)sums_[row].part[0] + sum);
        continue;
      }
      Floats term = ToFloats(sum) * scale;
      if (has_offset) term = Fma(offset, Floats::Broadcast(of_a.sum), term);
      sums_[row] = Fma(term, Floats::Broadcast(of_a.scale), sums_[row]);
    }
    a_ += sizeof(ActivationFactors);
  }

  const QuantLayout& layout_;
  const Block& block_;
  const int rows_;
  const int64_t column_;
  const int columns_;
  const char* a_;  // moves along the first row's groups
  float* const c_;
  Words integers_[kMaxRows];  // of the current group
  Floats sums_[kMaxRows];
};

void Multiply(const QuantLayout& layout, const Block& block) {
  const QuantShape shape = ShapeOf(layout, block.k);
  for (int64_t row = 0; row < block.m; row += IntegerTile::kMaxRows) {
    for (int64_t column = 0; column < block.n; column += kColumns) {
      IntegerTile(layout, block, row, column).Run(shape);
    }
  }
}

}  // namespace

constinit const QuantKernels JITKERN_ISA::kQuantKernels = {
    Quantize, Multiply, WidenPanel, FindLostSums};

}  // namespace jitkern::more

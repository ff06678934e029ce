// Quantized products in plain loops.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "jit/base/narrow_float.h"
#include "refer/exports.h"

namespace jitkern::refer {
namespace {

// Where code i of a group of words is: the middle two of a quad change places.
int64_t WordIndex(int64_t i) {
  constexpr int kPlaces[] = {0, 2, 1, 3};
  return i - i % kQuad + kPlaces[i % kQuad];
}

// Writes the group of the `count` elements from `first` on.
void QuantizeGroup(const QuantProblem& problem, const SourceRow& row,
                   int64_t first, int64_t count, char* to) {
  const auto element = [&](int64_t i) {
    return static_cast<float>(
        ElementAt(row.data, row.type, (first + i) * row.stride));
  };
  const int shift = CodeShift(problem.method, row.type);
  ActivationFactors factors = {.scale = row.scale,
                               .start = 0,
                               .sum = 0,
                               .zero_point = row.zero_point - shift};
  float gain = 1;
  if (row.type == DType::kF32) {
    // A long group is scaled with the rest of its row.
    const bool whole_row = IsLong(*problem.layout);
    float largest = kLeastMagnitude;
    for (int64_t i = whole_row ? -first : 0;
         i < (whole_row ? row.size - first : count); ++i) {
      const float magnitude = std::abs(element(i));
      if (magnitude > largest || std::isnan(magnitude)) largest = magnitude;
    }
    gain = kLargestCode / largest;
    factors.scale = largest * (1.0F / kLargestCode);
  }
  int32_t sums[2] = {};  // of the first pair of each quad, and of the other
  for (int64_t i = 0; i < problem.shape.group; ++i) {
    int code = 0;
    if (i < count && row.type == DType::kF32) {
      int8_t rounded = 0;
      NarrowElement(element(i) * gain, &rounded, DType::kI8, 0);
      code = int{rounded};
    } else if (i < count) {
      code = static_cast<int>(element(i)) - shift;
    }
    sums[i / 2 % 2] += code;
    if (problem.method == DotMethod::kWords) {
      reinterpret_cast<int16_t*>(to)[WordIndex(i)] = static_cast<int16_t>(code);
    } else {
      to[i] = static_cast<char>(code);
    }
  }
  const int centre = problem.layout->centre;
  factors.start = -centre * (sums[0] + sums[1]);
  if (problem.method == DotMethod::kFloatQuads)
    factors.start += std::bit_cast<int32_t>(kFloatStart);
  if (problem.method == DotMethod::kPairs) {
    const int16_t halves[] = {static_cast<int16_t>(-centre * sums[0]),
                              static_cast<int16_t>(-centre * sums[1])};
    std::memcpy(&factors.start, halves, sizeof(halves));
  }
  factors.sum =
      static_cast<float>(sums[0] + sums[1] - count * factors.zero_point);
  std::memcpy(to + ActivationCodeBytes(problem.method, problem.shape.group),
              &factors, sizeof(factors));
}

void Quantize(const QuantProblem& problem, const SourceRow& row, char* to) {
  const int64_t group = problem.shape.group;
  for (int64_t first = 0; first < problem.shape.depth; first += group) {
    QuantizeGroup(problem, row, first,
                  std::clamp<int64_t>(row.size - first, 0, group), to);
    to += ActivationBytes(problem.method, group);
  }
}

// One column of one step of a panel.
class Step {
 public:
  Step(const QuantLayout& layout, const char* panel, StepPlace place,
       int column)
      : layout_(layout), panel_(panel), place_(place), column_(column) {}

  void Unpack(int (&codes)[kMaxGroup]) const {
    for (int first = 0; first < StepDepth(layout_); first += kQuad) {
      const uint32_t quad = ReadQuad(layout_, panel_ + place_.codes,
                                     PiecesOf(layout_, first / kQuad), column_);
      for (int i = 0; i < kQuad; ++i) {
        const uint8_t code = quad >> 8 * i;
        codes[first + i] =
            layout_.table != nullptr ? layout_.table[code] : code;
      }
    }
  }

  float scale() const {
    return Read(layout_.of_block.scale, place_.of_block) *
           Read(layout_.of_group.scale, place_.of_group);
  }

  float offset() const {
    return Read(layout_.of_block.offset,
                place_.of_block + Bytes(layout_.of_block.scale)) *
           Read(layout_.of_group.offset,
                place_.of_group + Bytes(layout_.of_group.scale));
  }

  // Of a long group, without its padding.
  int64_t code_sum() const {
    const Factors& factors = layout_.of_group;
    return static_cast<int64_t>(ElementAt(
        panel_ + place_.of_group + Bytes(factors.scale) + Bytes(factors.offset),
        factors.code_sum.type, column_));
  }

 private:
  float Read(Field field, int64_t at) const {
    if (field.element_bytes == 0) return 1;
    if (field.nibble != Nibble::kBoth)
      return NibbleOf<uint8_t>(field, panel_[at + column_]);
    return static_cast<float>(ElementAt(panel_ + at, field.type, column_));
  }

  const QuantLayout& layout_;
  const char* panel_;
  StepPlace place_;
  int column_;
};

void WidenPanel(const QuantProblem& problem, const char* panel, int64_t first,
                int64_t depth, float* to) {
  const QuantLayout& layout = *problem.layout;
  const auto centre = static_cast<float>(layout.centre);
  for (int64_t done = 0; done < depth; done += StepDepth(layout)) {
    const StepPlace place = PlaceOf(layout, problem.shape, first + done);
    for (int column = 0; column < kPanelWidth; ++column) {
      const Step step(layout, panel, place, column);
      const float scale = step.scale();
      const float offset = step.offset();
      int codes[kMaxGroup];
      step.Unpack(codes);
      for (int i = 0; i < StepDepth(layout) && done + i < depth; ++i) {
        const auto code = static_cast<float>(codes[i]);
        // With a minimum, the product is exact.
        to[(done + i) * kPanelWidth + column] =
            layout.offset == OffsetKind::kMinimum  ? scale * code + offset
            : layout.offset == OffsetKind::kCentre ? scale * (code - centre)
                                                   : scale * (code - offset);
      }
    }
  }
}

// Adds the group that starts at `k` to one element of C.
void AddGroup(const QuantLayout& layout, const QuantShape& shape,
              const Block& block, const char* activations, const char* panel,
              int column, int64_t k, float* c) {
  ActivationFactors of_a;
  std::memcpy(&of_a,
              activations + ActivationCodeBytes(DotMethod::kWords, shape.group),
              sizeof(of_a));
  const Step first(layout, panel, PlaceOf(layout, shape, k), column);
  const bool exact = HasIntegerZeroPoints(layout);
  const int zero = exact ? static_cast<int>(first.offset()) : layout.centre;
  const auto* words = reinterpret_cast<const int16_t*>(activations);
  int64_t sum = 0;
  for (int64_t done = 0; done < shape.group; done += StepDepth(layout)) {
    int codes[kMaxGroup];
    Step(layout, panel, PlaceOf(layout, shape, k + done), column).Unpack(codes);
    for (int i = 0; i < StepDepth(layout); ++i) {
      sum += words[WordIndex(done + i)] * codes[i];
    }
  }
  sum -= zero * static_cast<int64_t>(of_a.sum);
  if (exact) sum -= of_a.zero_point * first.code_sum();
  if (block.integer_c != 0) {
    *reinterpret_cast<uint32_t*>(c) += static_cast<uint32_t>(sum);
    return;
  }
  const float scale = first.scale();
  const auto centre = static_cast<float>(layout.centre);
  float term = static_cast<float>(sum) * scale;
  if (layout.offset == OffsetKind::kMinimum) {
    term = std::fma(scale * centre + first.offset(), of_a.sum, term);
  } else if (layout.offset == OffsetKind::kZeroPoint && !exact) {
    term = std::fma(scale * (centre - first.offset()), of_a.sum, term);
  }
  *c = std::fma(term, of_a.scale, *c);
}

void Multiply(const QuantLayout& layout, const Block& block) {
  const QuantShape shape = ShapeOf(layout, block.k);
  for (int64_t row = 0; row < block.m; ++row) {
    float* c = static_cast<float*>(block.c) + row * block.c_stride / sizeof(*c);
    if (block.resume == 0) std::memset(c, 0, block.n * sizeof(*c));
    for (int64_t column = 0; column < block.n; ++column) {
      const char* activations =
          static_cast<const char*>(block.a) + row * block.a_stride;
      const char* panel = static_cast<const char*>(block.b) +
                          column / kPanelWidth * block.b_stride;
      for (int64_t k = 0; k < block.k; k += shape.group) {
        AddGroup(layout, shape, block, activations, panel,
                 static_cast<int>(column % kPanelWidth), k, c + column);
        activations += ActivationBytes(DotMethod::kWords, shape.group);
      }
      if (block.alpha != nullptr) c[column] *= *block.alpha;
      if (block.bias != nullptr) c[column] += block.bias[column];
    }
  }
}

bool FindLostSums(const Block& block, const LargePairs& large) {
  for (int64_t row = 0; row < block.m; ++row) {
    const auto* codes =
        static_cast<const uint8_t*>(block.a) + row * block.a_stride;
    auto* sums = reinterpret_cast<int32_t*>(static_cast<char*>(block.c) +
                                            row * block.c_stride);
    std::fill_n(sums, block.n, 0);
    for (int64_t panel = 0; panel * kPanelWidth < block.n; ++panel) {
      for (int64_t i = large.starts[panel]; i < large.starts[panel + 1]; ++i) {
        const LargePair& pair = large.pairs[i];
        sums[panel * kPanelWidth + pair.column] += LostSum(pair, codes);
      }
    }
  }
  return true;
}

}  // namespace

constinit const QuantKernels kQuantKernels = {Quantize, Multiply, WidenPanel,
                                              FindLostSums};

}  // namespace jitkern::refer

// The quantized activations of an integer product. Each row of A has the groups
// that the weights have: a group's 8-bit codes, which are signed except for
// kSignedPairs, and then its ActivationFactors.
#ifndef JITKERN_JIT_QUANT_ACTIVATIONS_H_
#define JITKERN_JIT_QUANT_ACTIVATIONS_H_

#include <cstdint>

#include "jit/quant/layout.h"
#include "jit/target/target.h"

namespace jitkern {

constexpr int kLargestCode = 127;

// The products of two such codes with codes of B that sum to this fit in 16
// bits.
constexpr int kLargestPair = INT16_MAX / kLargestCode;
// A group of smaller magnitudes is scaled as if it had this one, so that its
// scale is a normal float.
constexpr float kLeastMagnitude = 0x1p-119F;

// Its last bit counts as 1. Its product with a scale of f16 is exact.
constexpr float kFloatStart = 0x1.8p23F;

// How a quad is multiplied. All are exact, so they give the same bits.
enum class DotMethod {
  kQuads,  // vpdpbusd
  // The same, in low tiles that keep their float sums in registers. The integer
  // sums start from the bits of kFloatStart, and so are floats themselves: one
  // FMA both converts and scales them.
  kFloatQuads,
  // vpmaddubsw, with two 16-bit sums a column. Those may wrap on the way, but
  // their totals over a group fit.
  kPairs,
  kWidenedPairs,  // vpmaddubsw and then vpmaddwd, for small pairs
  kSignedPairs,   // the same for a signed layout; see saturation.h
  kWords,  // vpmaddwd. A's codes are 16 bits wide, in the order 0, 2, 1, 3
};

// Low tiles are slower for whole bytes, which mostly wait for memory, and no
// faster for large groups with an offset.
static constexpr bool GainsByFloatQuads(const QuantLayout& layout) {
  const bool has_f16_scale = layout.of_group.scale.type == DType::kF16 ||
                             layout.of_block.scale.type == DType::kF16;
  return has_f16_scale && layout.bits < 8 &&
         (!HasFloatOffset(layout) || layout.group < kMaxGroup);
}

static constexpr DotMethod BestDotMethod(const Target& target,
                                         const QuantLayout& layout) {
  if (target.features.avx512_vnni ||
      (target.features.avx_vnni && target.isa == Isa::kAvx2)) {
    return target.isa == Isa::kAvx512 && target.tuning.wide_stores_stall &&
                   GainsByFloatQuads(layout)
               ? DotMethod::kFloatQuads
               : DotMethod::kQuads;
  }
  if (layout.has_small_pairs)
    return layout.is_signed ? DotMethod::kSignedPairs
                            : DotMethod::kWidenedPairs;
  const bool fits =
      !IsLong(layout) &&
      layout.centre * kLargestCode * layout.group / 2 <= INT16_MAX;
  return fits ? DotMethod::kPairs : DotMethod::kWords;
}

// An element of A stands for scale * (code - zero_point).
struct ActivationFactors {
  float scale;
  // -centre * the sum of the codes: what an integer sum starts from. With
  // kPairs it has 16 bits for the first pair of each quad, and 16 for the
  // other. It may include kFloatStart.
  int32_t start;
  float sum;           // of code - zero_point, which is exact
  int32_t zero_point;  // 0 unless the caller quantized A
};

static constexpr int64_t ActivationCodeBytes(DotMethod method, int64_t depth) {
  return method == DotMethod::kWords ? 2 * depth : depth;
}

static constexpr int64_t ActivationBytes(DotMethod method, int64_t group) {
  return ActivationCodeBytes(method, group) +
         int64_t{sizeof(ActivationFactors)};
}

// The floats that a group of B is applied with: its scale, and perhaps an
// offset, and the scale times kFloatStart.
static constexpr int FactorCount(DotMethod method, const QuantLayout& layout) {
  return 1 + (HasFloatOffset(layout) ? 1 : 0) +
         (method == DotMethod::kFloatQuads ? 1 : 0);
}

// Low tiles would unpack B too often, so in generated code the first of a strip
// leaves its operands on the stack for the others. These are the bytes of one
// group of one panel, or 0 where there is no such copy.
static constexpr int64_t UnpackedBytes(const Target& target,
                                       const QuantLayout& layout) {
  const DotMethod method = BestDotMethod(target, layout);
  const bool is_low =
      target.isa == Isa::kAvx2 || method == DotMethod::kFloatQuads;
  const bool unpacks = layout.bits < 8 || method == DotMethod::kWords;
  if (IsLong(layout) || !is_low || !unpacks) return 0;
  return ActivationCodeBytes(method, layout.group) * kPanelWidth +
         FactorCount(method, layout) * kLineBytes;
}

// A quantized product's sizes.
struct QuantProblem {
  const QuantLayout* layout;
  QuantShape shape;
  bool integer = false;  // whether A is quantized
  DotMethod method = DotMethod::kWords;
  bool generated = false;  // only generated code widens in registers
};

// What integer codes of this type, and their zero point, lose to take the sign
// that the method needs.
static constexpr int CodeShift(DotMethod method, DType type) {
  return (type == DType::kU8 ? 128 : 0) -
         (method == DotMethod::kSignedPairs ? 128 : 0);
}

// One row of the caller's A.
struct SourceRow {
  const void* data;
  DType type;  // kF32, which is quantized; or kI8 or kU8, with long groups
  int64_t size;
  int64_t stride;   // in elements
  float scale = 1;  // these two describe integers
  int32_t zero_point = 0;
};

}  // namespace jitkern

#endif  // JITKERN_JIT_QUANT_ACTIVATIONS_H_

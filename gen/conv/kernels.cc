#include "gen/conv/kernels.h"

#include <cstddef>
#include <cstdlib>
#include <vector>

#include "gen/generate.h"
#include "gen/ir/builder.h"
#include "jit/conv/geometry.h"
#include "jit/gemm/epilogue.h"
#include "jit/math/activations.h"
#include "jit/math/windows.h"

namespace jitkern::gen {

MachineCode GenerateChannelwise(const Target& target, const WindowShape& shape,
                                int group, bool at_edge) {
  const auto [op, channels, height, width, pixel_step, tap_step, bounds] =
      shape;
  Builder b(target.isa, Precision::kFloat);
  const auto field = [&b](size_t offset, size_t index = 0) {
    return b.Field(b.Read(kOnlyArgument<const WindowGroups*>),
                   offset + index * sizeof(float*));
  };
  if (!at_edge) b.Rows(field(offsetof(WindowGroups, count)));
  b.Columns(channels);
  const bool weighs = op == WindowOp::kWeightedSum;
  const Stream weights = {weighs ? field(offsetof(WindowGroups, weights)) : 0,
                          0, 1};
  const std::vector<int64_t> offsets = TapOffsets(shape, group);
  std::vector<Value> totals(
      group, weighs ? b.Load(weights, height * width * channels) : 0);
  for (int64_t i = 0, pointer = 0; i < height; ++i) {
    std::vector<Value> parts = totals;
    for (const int64_t offset : offsets) {
      const Value tap =
          b.Load({field(offsetof(WindowGroups, x), at_edge ? pointer++ : i),
                  group * pixel_step, 1},
                 at_edge ? 0 : offset);
      for (int64_t j = 0; j < width; ++j) {
        const auto [pixel, rest] = std::div(offset - j * tap_step, pixel_step);
        if (rest != 0 || pixel < 0 || pixel >= group) continue;
        Value& part = parts[pixel];
        if (weighs) {
          part = Fma(tap, b.Load(weights, (i * width + j) * channels), part);
        } else if (op == WindowOp::kAverage) {
          part = j == 0 ? tap : part + tap;
        } else {
          part = i + j == 0 ? tap : math::MaxOrNan(part, tap);
        }
      }
    }
    for (int pixel = 0; pixel < group; ++pixel) {
      totals[pixel] = op == WindowOp::kAverage && i > 0
                          ? totals[pixel] + parts[pixel]
                          : parts[pixel];
    }
  }
  for (int pixel = 0; pixel < group; ++pixel) {
    Value total = totals[pixel];
    if (op == WindowOp::kAverage)
      total = total /
              b.Load({field(offsetof(WindowGroups, counts)), group, 0}, pixel);
    if (bounds != Bounds()) total = math::Clamp(total, bounds.low, bounds.high);
    b.Store({field(offsetof(WindowGroups, y), at_edge ? pixel : 0),
             group * channels, 1},
            total, at_edge ? 0 : pixel * channels);
  }
  return Generate(b.program(), target);
}

MachineCode GenerateConvEpilogue(const Target& target, const ConvDesc& desc) {
  Builder b(target.isa, Precision::kFloat);
  const auto field = [&b](auto member) {
    return b.Field(kOnlyArgument<const EpilogueArgs*>, member);
  };
  b.Rows(field(&EpilogueArgs::rows)).Columns(field(&EpilogueArgs::columns));
  const Stream c = {field(&EpilogueArgs::c), field(&EpilogueArgs::ldc), 1};
  Value x = b.Load(c);
  if (desc.residual)
    x = x + b.Load({field(&EpilogueArgs::residual), c.row_stride, 1});
  if (desc.activation == ConvActivation::kClip)
    x = math::Clamp(x, desc.min, desc.max);
  if (desc.activation == ConvActivation::kLeakyRelu)
    x = IfLess(x, 0.0, x * desc.alpha, x);
  if (desc.activation == ConvActivation::kHardSwish) x = math::HardSwish(x);
  b.Store(c, math::Activate(KernelOf(desc.activation), x));
  return Generate(b.program(), target);
}

}  // namespace jitkern::gen

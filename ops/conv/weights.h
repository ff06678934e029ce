// Packs a convolution's weights. The result depends on no layout, padding or
// activation.
#ifndef JITKERN_OPS_CONV_WEIGHTS_H_
#define JITKERN_OPS_CONV_WEIGHTS_H_

#include <array>
#include <optional>
#include <vector>

#include "jitkern/conv.h"
#include "ops/conv/transposed.h"
#include "ops/conv/winograd_range.h"
#include "ops/gemm/panels.h"

namespace jitkern::internal {

constexpr int64_t kMaxProjectedPlanes = 96;

// Of f32, f16 or bf16.
struct FloatArray {
  const void* data = nullptr;
  DType type = DType::kF32;
};

struct ConvSource {
  FloatArray weights;
  FloatArray bias = {};  // optional, like the norm
  const BatchNorm* norm = nullptr;
};

// The weights once more, for Winograd's method with one size of tile.
struct WinogradWeights {
  int tile;
  // The columns go by sheet, then point, then output channel.
  Panels panels;
  WinogradRange range;
};

struct ConvPanels {
  const Panels& Of(int64_t group, size_t phase) const {
    return panels[group * phases.size() + phase];
  }

  ConvDesc desc;  // that they were packed for
  std::vector<Phase> phases;
  // For each group and phase, B: the taps by the group's channels, down K.
  std::vector<Panels> panels = {};
  // One for each column; or all of a depthwise convolution's
  // WindowRow::weights.
  std::vector<float> floats = {};
  // Where ProjectedPlanes is above 0: for each input channel, its weight in
  // each of those planes. They go by phase, then column, then tap.
  std::vector<float> projection = {};
  std::optional<WinogradWeights> winograd = std::nullopt;
};

// Whether each channel has one ordinary window of its own.
bool IsDepthwise(const ConvDesc& desc);

// A transposed convolution from many channels to very few may first sum over
// the channels, which leaves a plane for each tap of each output of a group.
// Returns how many, or 0 for any other convolution.
int64_t ProjectedPlanes(const ConvDesc& desc);

// Weights that were packed for one description serve any with the same key.
std::array<int64_t, 9> PackingKey(const ConvDesc& desc);

ConvPanels PackConv(const ConvDesc& desc, const ConvSource& source,
                    const Executor& executor);

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_WEIGHTS_H_

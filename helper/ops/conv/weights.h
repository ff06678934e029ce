// Packs a convolution's weights.
//
// A transposed convolution with strides (p, q) is an ordinary one with a stride
// of 1 and p * q times the channels: one set for each place in a cell of
// outputs.
#ifndef JITKERN_HELPER_OPS_CONV_WEIGHTS_H_
#define JITKERN_HELPER_OPS_CONV_WEIGHTS_H_

#include <vector>

#include "helper/ops/gemm/panels.h"
#include "jitkern/conv.h"

namespace jitkern::internal {

struct ConvPanels {
  ConvDesc desc;  // that they were packed for
  // For each group, B: the taps by the group's channels, down K.
  std::vector<Panels> groups = {};
  // One for each column; or all of a depthwise convolution's
  // WindowRow::weights.
  std::vector<float> floats = {};
};

// The convolution that computes `desc`, which is not transposed, and whose
// padding is left to the call.
ConvDesc Ordinary(const ConvDesc& desc);

inline bool IsDepthwise(const ConvDesc& ordinary) {
  return ordinary.groups == ordinary.channels &&
         ordinary.groups == ordinary.out_channels && ordinary.groups > 1;
}

// Whether weights that were packed for one serve the other.
bool HaveSameWeights(const ConvDesc& a, const ConvDesc& b);

ConvPanels PackConv(const ConvDesc& desc, const float* weights,
                    const float* bias, const BatchNorm* norm);

}  // namespace jitkern::internal

#endif  // JITKERN_HELPER_OPS_CONV_WEIGHTS_H_

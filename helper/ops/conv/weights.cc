#include "helper/ops/conv/weights.h"

#include <cmath>
#include <cstring>
#include <tuple>

#include "jit/base/error.h"
#include "jit/conv/geometry.h"

namespace jitkern::internal {
namespace {

// The tap of a transposed window that reaches `place` of a cell from the
// ordinary window's tap `tap`; -1 if none does.
int64_t TransposedTap(const Window& window, int64_t taps, int64_t tap,
                      int64_t place) {
  const int64_t distance = (taps - 1 - tap) * window.stride + place;
  return distance % window.dilation == 0 && distance < Reach(window)
             ? distance / window.dilation
             : -1;
}

// Where a column's weights are: for its group's first channel at each tap, or
// -1 for zeros; and how far apart the channels are.
struct Column {
  int64_t channel;  // of the output
  std::vector<int64_t> taps;
  int64_t stride;
};

void Locate(const ConvDesc& desc, const ConvDesc& ordinary, int64_t index,
            Column& column) {
  const int64_t taps = desc.height.size * desc.width.size;
  const int64_t inputs = desc.channels / desc.groups;
  const int64_t outputs = desc.out_channels / desc.groups;
  const int64_t group = index / (ordinary.out_channels / desc.groups);
  const int64_t place = index % (ordinary.out_channels / desc.groups) / outputs;
  column.channel = group * outputs + index % outputs;
  column.stride = desc.transposed ? outputs * taps : taps;
  column.taps.clear();
  for (int64_t tap = 0; tap < ordinary.height.size * ordinary.width.size;
       ++tap) {
    if (!desc.transposed) {
      column.taps.push_back(index * inputs * taps + tap);
      continue;
    }
    const int64_t i =
        TransposedTap(desc.height, ordinary.height.size,
                      tap / ordinary.width.size, place / desc.width.stride);
    const int64_t j =
        TransposedTap(desc.width, ordinary.width.size,
                      tap % ordinary.width.size, place % desc.width.stride);
    column.taps.push_back(
        i < 0 || j < 0 ? -1
                       : (group * inputs * outputs + index % outputs) * taps +
                             i * desc.width.size + j);
  }
}

}  // namespace

ConvDesc Ordinary(const ConvDesc& desc) {
  if (!desc.transposed) return desc;
  ConvDesc ordinary = desc;
  ordinary.transposed = false;
  ordinary.auto_pad = AutoPad::kNone;
  for (Window* window : {&ordinary.height, &ordinary.width}) {
    ordinary.out_channels *= window->stride;
    *window = {.size = CeilDiv(Reach(*window), window->stride)};
  }
  return ordinary;
}

bool HaveSameWeights(const ConvDesc& a, const ConvDesc& b) {
  const auto key = [](const ConvDesc& desc) {
    const auto of = [&](const Window& window) {
      return std::tuple(window.size, desc.transposed * window.stride,
                        desc.transposed * window.dilation);
    };
    return std::tuple(desc.channels, desc.out_channels, desc.groups,
                      of(desc.height), of(desc.width));
  };
  return key(a) == key(b);
}

ConvPanels PackConv(const ConvDesc& desc, const float* weights,
                    const float* bias, const BatchNorm* norm) {
  if (weights == nullptr) Fail("Conv::Pack: weights is null");
  if (norm != nullptr &&
      !(norm->scale && norm->bias && norm->mean && norm->variance)) {
    Fail("Conv::Pack: the norm needs its scale, bias, mean and variance");
  }
  const ConvDesc ordinary = Ordinary(desc);
  const bool depthwise = IsDepthwise(ordinary);
  const int64_t taps = ordinary.height.size * ordinary.width.size;
  const int64_t inputs = desc.channels / desc.groups;
  const int64_t all = ordinary.out_channels;
  const int64_t n = all / desc.groups;
  ConvPanels packed = {desc};
  packed.floats.resize(depthwise ? (taps + 1) * all : all);
  for (int64_t group = 0; !depthwise && group < desc.groups; ++group) {
    const Panels& panels =
        packed.groups.emplace_back(Storage(), n, taps * inputs);
    std::memset(panels.PanelOf(n - 1), 0, panels.panel_bytes);
  }
  Column column;
  for (int64_t index = 0; index < all; ++index) {
    Locate(desc, ordinary, index, column);
    const int64_t c = column.channel;
    double factor = 1;
    double shift = bias != nullptr ? bias[c] : 0;
    if (norm != nullptr) {
      factor =
          norm->scale[c] / std::sqrt(double{norm->variance[c]} + norm->epsilon);
      shift = (shift - norm->mean[c]) * factor + norm->bias[c];
    }
    packed.floats[packed.floats.size() - all + index] =
        static_cast<float>(shift);
    float* to = depthwise ? &packed.floats[index]
                          : reinterpret_cast<float*>(
                                packed.groups[index / n].PanelOf(index % n)) +
                                index % n % kPanelWidth;
    for (const int64_t first : column.taps) {
      for (int64_t i = 0; i < inputs;
           ++i, to += depthwise ? all : kPanelWidth) {
        *to = first < 0 ? 0
                        : static_cast<float>(
                              weights[first + i * column.stride] * factor);
      }
    }
  }
  return packed;
}

}  // namespace jitkern::internal

// How many outputs an axis has. Size is an integer, or the symbolic size of a
// graph.
#ifndef JITKERN_JIT_CONV_GEOMETRY_H_
#define JITKERN_JIT_CONV_GEOMETRY_H_

#include <algorithm>
#include <cstdint>

#include "jitkern/conv.h"

namespace jitkern {

// From the first tap to the last.
constexpr int64_t Reach(const Window& window) {
  return (window.size - 1) * window.dilation + 1;
}

// The weights of each output channel.
constexpr int64_t Depth(const ConvDesc& desc) {
  return desc.height.size * desc.width.size * (desc.channels / desc.groups);
}

constexpr int64_t Smaller(int64_t a, int64_t b) { return std::min(a, b); }

// The padded size must be at least the window's reach.
template <class Size>
Size WindowCount(Size size, const Window& window, AutoPad auto_pad,
                 bool ceil_mode) {
  const int64_t stride = window.stride;
  if (auto_pad != AutoPad::kNone) return (size + (stride - 1)) / stride;
  const int64_t slack =
      window.pad_begin + window.pad_end - Reach(window) + stride;
  if (!ceil_mode) return (size + slack) / stride;
  // No window starts in the padding at the end.
  return Smaller((size + (slack + stride - 1)) / stride,
                 (size + (window.pad_begin + stride - 1)) / stride);
}

// How much of a transposed convolution's reach its automatic padding cuts off.
constexpr int64_t TransposedPadding(const Window& window) {
  return Reach(window) + window.output_padding - window.stride;
}

template <class Size>
Size TransposedCount(Size size, const Window& window, AutoPad auto_pad) {
  const int64_t kept =
      TransposedPadding(window) - window.pad_begin - window.pad_end;
  return size * window.stride + (auto_pad == AutoPad::kNone ? kept : 0);
}

}  // namespace jitkern

#endif  // JITKERN_JIT_CONV_GEOMETRY_H_

// Where the pixels of a resized image come from, in ONNX's terms.
#ifndef JITKERN_GRAPH_MODEL_SAMPLING_H_
#define JITKERN_GRAPH_MODEL_SAMPLING_H_

#include <cstdint>

namespace jitkern::graph {

struct Sampling {
  enum Mode : uint8_t { kNearest, kLinear, kCubic };
  enum Coordinates : uint8_t {
    kHalfPixel,
    kHalfPixelSymmetric,
    kPytorchHalfPixel,
    kAlignCorners,
    kAsymmetric,
    kTfHalfPixel,
  };
  enum Rounding : uint8_t { kPreferFloor, kPreferCeil, kFloor, kCeil };

  Mode mode;
  Coordinates coordinates;
  Rounding rounding;
  bool excludes_outside;
  float cubic_coefficient;
};

// An image is [..., height, width], or has an axis of channels after those.
struct ResizeOptions {
  Sampling sampling;
  bool has_channels;
  // A scale of 0 stands for the ratio of the sizes.
  float height_scale;
  float width_scale;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_SAMPLING_H_

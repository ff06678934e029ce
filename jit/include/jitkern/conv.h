// Convolutions and pooling in float, with ONNX's meaning. A one-dimensional one
// has a height of 1.
//
// Each class is immutable, cheap to copy, and usable on many threads at once.
// Its constructor generates all the code that it needs. Whatever is wrong with
// a description or an argument throws Error before anything is written.
#ifndef JITKERN_CONV_H_
#define JITKERN_CONV_H_

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>

#include "jitkern/error.h"
#include "jitkern/executor.h"
#include "jitkern/version.h"

namespace jitkern {

// Not part of the supported interface.
namespace internal {
class ConvEngine;
class PoolingEngine;
struct ConvPanels;
}  // namespace internal

enum class ImageLayout { kNCHW, kNHWC };

// Pads so that there are ceil(size / stride) outputs. The odd one goes at the
// end, or with kSameLower at the start.
enum class AutoPad { kNone, kSameUpper, kSameLower };

// Along one axis.
struct Window {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;
  int64_t output_padding = 0;  // at the end of a transposed convolution
};

struct ImageSize {
  int64_t height = 1;
  int64_t width = 1;
};

// What convolutions and pooling have in common.
struct WindowDesc {
  int64_t channels = 0;  // of the input
  Window height = {};
  Window width = {};
  AutoPad auto_pad = AutoPad::kNone;
  ImageLayout input_layout = ImageLayout::kNHWC;
  ImageLayout output_layout = ImageLayout::kNHWC;
};

enum class ConvActivation {
  kNone,
  kRelu,
  kClip,       // to `min` and `max`
  kLeakyRelu,  // with the slope `alpha`
  kHardSwish,
  kSilu,
  kGelu,
  kSigmoid,
  kTanh,
};

// y = activation(conv(x, weights) + bias + residual)
struct ConvDesc : WindowDesc {
  int64_t out_channels = 0;
  int64_t groups = 1;       // as many as the channels, for a depthwise one
  bool transposed = false;  // ONNX's ConvTranspose
  bool residual = false;
  ConvActivation activation = ConvActivation::kNone;
  float alpha = 0.01F;
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();
  // Sums the products themselves, where Winograd's method would be faster.
  bool exact = false;
};

// (x - mean) / sqrt(variance + epsilon) * scale + bias, with one of each for a
// channel.
struct BatchNorm {
  const float* scale = nullptr;
  const float* bias = nullptr;
  const float* mean = nullptr;
  const float* variance = nullptr;
  float epsilon = 1e-5F;
};

// From Conv::Pack. It is immutable, and its copies share their memory.
class ConvWeights {
 private:
  friend class internal::ConvEngine;

  std::shared_ptr<const internal::ConvPanels> panels_;
};

// Images are dense, and y overlaps nothing else.
struct ImageArgs {
  int64_t batch = 1;
  int64_t height = 1;  // of x
  int64_t width = 1;
  const float* x = nullptr;
  float* y = nullptr;
  // Optional, at any address. With it, Run allocates nothing.
  void* workspace = nullptr;
  size_t workspace_bytes = 0;
};

struct ConvArgs : ImageArgs {
  const ConvWeights* weights = nullptr;
  const float* residual = nullptr;  // laid out like y
};

class JITKERN_API Conv {
 public:
  explicit Conv(const ConvDesc& desc);
  // No move, which would leave an unusable object behind.
  Conv(const Conv&) = default;
  Conv& operator=(const Conv&) = default;

  const ConvDesc& desc() const;

  // From [out_channels][channels / groups][height][width]; if it is transposed,
  // from [channels][out_channels / groups][height][width]. A norm that follows
  // the convolution is folded in.
  ConvWeights Pack(const float* weights, const float* bias = nullptr,
                   const BatchNorm* norm = nullptr,
                   const Executor& executor = {}) const;

  ImageSize output_size(ImageSize input) const;
  // It serves any image. One that was sized for fewer threads serves too, with
  // fewer tasks.
  size_t workspace_size(const Executor& executor = {}) const;
  // Takes no lock, and the thread count changes no result.
  void Run(const ConvArgs& args, const Executor& executor = {}) const;

 private:
  std::shared_ptr<const internal::ConvEngine> engine_;
};

enum class PoolingKind { kMax, kAverage };

struct PoolingDesc : WindowDesc {
  PoolingKind kind = PoolingKind::kMax;
  bool ceil_mode = false;
  bool count_include_pad = false;
  bool global = false;  // over the whole image, in place of the windows
};

// As Conv.
class JITKERN_API Pooling {
 public:
  explicit Pooling(const PoolingDesc& desc);
  Pooling(const Pooling&) = default;
  Pooling& operator=(const Pooling&) = default;

  const PoolingDesc& desc() const;

  ImageSize output_size(ImageSize input) const;
  size_t workspace_size(const Executor& executor = {}) const;
  void Run(const ImageArgs& args, const Executor& executor = {}) const;

 private:
  std::shared_ptr<const internal::PoolingEngine> engine_;
};

}  // namespace jitkern

#endif  // JITKERN_CONV_H_

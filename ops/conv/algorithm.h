// The ways to compute a convolution, and what each knows of a call.
#ifndef JITKERN_OPS_CONV_ALGORITHM_H_
#define JITKERN_OPS_CONV_ALGORITHM_H_

#include <cstddef>
#include <memory>
#include <optional>

#include "jit/gemm/epilogue.h"
#include "ops/conv/tiles.h"
#include "ops/conv/weights.h"

namespace jitkern::internal {

struct ConvOutput {
  // Runs the epilogue on these channels of some pixels of y.
  void Finish(const ImageTile& pixels, IndexRange channels) const;

  const ConvDesc& desc;
  float* y;
  ImageSize output;
  BlockEpilogue epilogue;  // with the scratch of one task
};

struct ConvCall : ConvOutput {
  // A run of the ordinary window's taps, outside which these rows of outputs
  // have only padding.
  IndexRange UsedTaps(IndexRange rows) const;

  // In multiply-adds.
  double Cost() const;

  const ConvArgs& args;
  const ConvPanels& packed;
  const Bounds* bounds;  // if they are the activation
  // Of the ordinary convolution.
  ImageAxis down;
  ImageAxis across;
};

// The calls that weights are packed for, as far as they are known. The weights
// serve any other too.
struct ConvUse {
  std::optional<int64_t> batch = std::nullopt;
  std::optional<ImageSize> input = std::nullopt;
  bool is_once = false;  // whether one call must repay the packing
};

class ConvAlgorithm {
 public:
  virtual ~ConvAlgorithm() = default;

  // Adds what it needs beside the direct method's weights, if that pays.
  virtual void Pack(const ConvUse& /*use*/, const Executor& /*executor*/,
                    ConvPanels& /*packed*/) const {}
  // Whether it is faster than those that the engine has after it. That must not
  // depend on the threads.
  virtual bool Suits(const ConvCall& /*call*/) const { return true; }
  // Whether some rows of an NHWC y get the same bits as an image of their own,
  // and as fast.
  virtual bool TakesBands(const ConvCall& /*call*/) const { return false; }
  // Of scratch, for any image.
  virtual size_t TaskFloats() const = 0;
  virtual Sheets SheetsOf(const ConvCall& call) const = 0;
  // What the regions of a sheet are parts of: by default, the outputs of the
  // ordinary convolution.
  virtual ImageSize GridOf(const ConvCall& call) const {
    return {call.down.outputs, call.across.outputs};
  }
  // Computes and finishes a region.
  virtual void Run(const ConvCall& call, const ImageRegion& region,
                   float* scratch) const = 0;
};

// The one with the channels along the lanes, which suits any call: direct,
// depthwise or transposed.
std::unique_ptr<ConvAlgorithm> MakeGeneral(const ConvDesc& desc, Bounds bounds);

// Null unless the description allows it, and its code can be generated.
std::unique_ptr<ConvAlgorithm> MakeWinograd(const ConvDesc& desc,
                                            Bounds bounds);

// With pixels along the lanes; null for a description that it cannot compute.
std::unique_ptr<ConvAlgorithm> MakePlanar(const ConvDesc& desc);
// The same, with windows that read ProjectedPlanes in place of a copy of x. It
// reads x once, where that lies.
std::unique_ptr<ConvAlgorithm> MakeProjecting(const ConvDesc& desc);

// Whether planes should give planes, where the layout of y is free.
bool KeepsPlanes(const ConvDesc& desc);

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_ALGORITHM_H_

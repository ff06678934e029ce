// What every algorithm knows of one call of a convolution.
#ifndef JITKERN_OPS_CONV_CALL_H_
#define JITKERN_OPS_CONV_CALL_H_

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

  const ConvArgs& args;
  const ConvPanels& packed;
  const Bounds* bounds;  // if they are the activation
  // Of the ordinary convolution.
  ImageAxis down;
  ImageAxis across;
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_CALL_H_

// The ways to compute a convolution.
#ifndef JITKERN_OPS_CONV_ALGORITHM_H_
#define JITKERN_OPS_CONV_ALGORITHM_H_

#include <cstddef>
#include <memory>

#include "ops/conv/call.h"

namespace jitkern::internal {

class ConvAlgorithm {
 public:
  virtual ~ConvAlgorithm() = default;

  // Whether it is faster than those that the engine has after it. That must not
  // depend on the threads.
  virtual bool Suits(const ConvCall& /*call*/) const { return true; }
  // Of scratch, for any image.
  virtual size_t TaskFloats() const = 0;
  virtual Sheets SheetsOf(const ConvCall& call) const = 0;
  // Computes and finishes some outputs of the ordinary convolution.
  virtual void Run(const ConvCall& call, const ImageRegion& region,
                   float* scratch) const = 0;
};

// The one with the channels along the lanes, which suits any call: direct,
// depthwise or transposed.
std::unique_ptr<ConvAlgorithm> MakeGeneral(const ConvDesc& desc, Bounds bounds);

// With pixels along the lanes; null for a description that it cannot compute.
std::unique_ptr<ConvAlgorithm> MakePlanar(const ConvDesc& desc);
// The same, with windows that read ProjectedPlanes in place of a copy of x. It
// reads x once, where that lies.
std::unique_ptr<ConvAlgorithm> MakeProjecting(const ConvDesc& desc);

// Whether planes should give planes, where the layout of y is free.
bool KeepsPlanes(const ConvDesc& desc);

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_ALGORITHM_H_

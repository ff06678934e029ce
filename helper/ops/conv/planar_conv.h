// A convolution from planes to planes, with pixels along the lanes. It serves
// where the channels are too few to fill them, or where the sums are too short
// to repay two changes of layout.
#ifndef JITKERN_HELPER_OPS_CONV_PLANAR_CONV_H_
#define JITKERN_HELPER_OPS_CONV_PLANAR_CONV_H_

#include <cstddef>
#include <optional>

#include "helper/ops/conv/call.h"
#include "helper/ops/conv/planes.h"

namespace jitkern::internal {

// Whether planes should give planes, where the layout of y is free.
bool KeepsPlanes(const ConvDesc& desc);

class PlanarConv {
 public:
  // Nothing if it cannot compute `desc`.
  static std::optional<PlanarConv> For(const ConvDesc& desc);

  // Whether it is faster than having the channels along the lanes.
  bool Suits(const ConvCall& call) const;
  size_t TaskFloats() const;
  void Run(const ConvCall& call, int task, int tasks, float* scratch) const;

 private:
  explicit PlanarConv(const ConvDesc& desc);

  void Multiply(const ConvCall& call, int64_t group,
                PlaneWindows windows) const;

  int64_t columns_;  // of a group of the ordinary convolution
  int64_t depth_;    // of all phases together
  bool is_depthwise_;
  PlaneLimits limits_;
  int64_t cell_floats_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_HELPER_OPS_CONV_PLANAR_CONV_H_

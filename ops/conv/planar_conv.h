// A convolution over planes, with pixels along the lanes. It serves
// where the channels are too few to fill them, or where the sums are too short
// to repay two changes of layout.
#ifndef JITKERN_OPS_CONV_PLANAR_CONV_H_
#define JITKERN_OPS_CONV_PLANAR_CONV_H_

#include <cstddef>
#include <optional>

#include "ops/conv/call.h"
#include "ops/conv/planes.h"

namespace jitkern::internal {

// Whether planes should give planes, where the layout of y is free.
bool KeepsPlanes(const ConvDesc& desc);

class PlanarConv {
 public:
  // Nothing if it cannot compute `desc`.
  static std::optional<PlanarConv> For(const ConvDesc& desc);
  // The same, for one whose windows read ProjectedPlanes in place of a copy of
  // x. It reads x once, where that lies.
  static std::optional<PlanarConv> Projecting(const ConvDesc& desc);

  // Whether it is faster than having the channels along the lanes.
  bool Suits(const ConvCall& call) const;
  size_t TaskFloats() const;
  void Run(const ConvCall& call, int task, int tasks, float* scratch) const;

 private:
  PlanarConv(const ConvDesc& desc, bool projects);

  void CopyInputs(const ConvCall& call, const PlaneTiles& tiles,
                  const PlaneTile& tile, int64_t image) const;
  int64_t ListTaps(const ConvCall& call, const PlaneTiles& tiles,
                   const Phase& phase, PlaneTap* to) const;
  void Multiply(const ConvPanels& packed, int64_t group, const int64_t* depths,
                PlaneWindows windows) const;

  void ListProjection(const ConvCall& call, const PlaneTiles& tiles,
                      PlaneTap* to) const;
  void Project(const ConvCall& call, const PlaneTiles& tiles,
               const PlaneTile& tile, int64_t image,
               const PlaneTap* taps) const;
  void AddPlanes(const ConvPanels& packed, int64_t group,
                 PlaneWindows windows) const;

  bool projects_;
  int64_t columns_;  // of a group of the ordinary convolution
  int64_t depth_;    // of all phases together, and of a projection
  bool is_depthwise_;
  PlaneLimits limits_;
  int64_t cell_floats_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_PLANAR_CONV_H_

// What a Pooling is made of.
#ifndef JITKERN_HELPER_OPS_CONV_POOLING_H_
#define JITKERN_HELPER_OPS_CONV_POOLING_H_

#include <optional>

#include "helper/ops/conv/channelwise.h"
#include "helper/ops/conv/planes.h"
#include "helper/ops/conv/tiles.h"
#include "jitkern/conv.h"

namespace jitkern::internal {

class PoolingEngine {
 public:
  explicit PoolingEngine(const PoolingDesc& desc);

  const PoolingDesc& desc() const { return desc_; }
  size_t WorkspaceSize(int threads) const;
  void Run(const ImageArgs& args, const Executor& executor) const;

 private:
  size_t TaskFloats() const;
  void RunTile(const ImageTiles& tiles, const ImageTile& tile, float* y,
               float* scratch) const;
  bool SuitsPlanes(int64_t width) const;
  void RunPlanes(const ImageArgs& args, const ImageAxis& down,
                 const ImageAxis& across, int task, int tasks,
                 float* scratch) const;
  void RunGlobal(const ImageArgs& args, int64_t image) const;

  const PoolingDesc desc_;
  const WindowOp op_;
  const TileLimits limits_;
  const Channelwise kernel_;
  const std::optional<PlaneLimits> planes_;  // if it can work on planes
};

}  // namespace jitkern::internal

#endif  // JITKERN_HELPER_OPS_CONV_POOLING_H_

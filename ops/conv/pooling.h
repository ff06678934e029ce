// What a Pooling is made of.
#ifndef JITKERN_OPS_CONV_POOLING_H_
#define JITKERN_OPS_CONV_POOLING_H_

#include <optional>

#include "jitkern/conv.h"
#include "ops/conv/channelwise.h"
#include "ops/conv/planar_pool.h"
#include "ops/conv/tiles.h"

namespace jitkern::internal {

class PoolingEngine {
 public:
  explicit PoolingEngine(const PoolingDesc& desc);

  const PoolingDesc& desc() const { return desc_; }
  WorkspaceNeeds Needs() const;
  void Run(const ImageArgs& args, const Executor& executor) const;

 private:
  void RunGlobal(const ImageArgs& args, int64_t image, IndexRange own) const;

  const PoolingDesc desc_;
  const WindowOp op_;
  const Channelwise kernel_;
  const std::optional<PlanarPool> planar_;  // in its place, in some calls
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_POOLING_H_

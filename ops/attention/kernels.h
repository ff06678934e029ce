#ifndef JITKERN_OPS_ATTENTION_KERNELS_H_
#define JITKERN_OPS_ATTENTION_KERNELS_H_

#include <memory>

#include "jit/attention/tile.h"
#include "jitkern/attention.h"

namespace jitkern::internal {

// The kernels of every tile: all generated, or else all intrinsic. The target
// has AVX2 at least.
class AttentionKernels {
 public:
  explicit AttentionKernels(const AttentionDesc& desc);

  const attention::Shape& shape() const { return shape_; }
  const attention::Intrinsics& intrinsics() const { return intrinsics_; }
  const attention::TileKernels& Wide(int vectors) const {
    return wide_[vectors - 1];
  }
  const attention::TileKernels& Thin(int rows) const { return thin_[rows - 1]; }

 private:
  const attention::Intrinsics& intrinsics_;
  attention::Shape shape_;
  std::shared_ptr<const void> code_;
  attention::TileKernels wide_[attention::kMaxWideVectors];
  attention::TileKernels thin_[attention::kMaxThinRows];
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_ATTENTION_KERNELS_H_

// Winograd's method with one size of tile.
//
// The tiles of all images are numbered in rows, and go through in blocks. A
// block's inputs are transformed into a matrix for each point, whose product
// with the weights takes the place of the matrix before it. The products are
// transformed into outputs. A tile whose inputs would not keep the error bound
// gets its outputs from the direct method.
#ifndef JITKERN_OPS_CONV_WINOGRAD_TILES_H_
#define JITKERN_OPS_CONV_WINOGRAD_TILES_H_

#include <array>
#include <memory>

#include "jit/conv/winograd.h"
#include "jit/gemm/planner.h"
#include "ops/conv/algorithm.h"
#include "ops/conv/window_product.h"

namespace jitkern::internal {

class WinogradTiles {
 public:
  WinogradTiles(const ConvDesc& desc, int tile, Bounds bounds,
                const WindowProduct& direct, const BlockKernels& kernels);

  bool has_code() const { return code_.back() != nullptr; }
  int64_t sheets() const { return shape_.out_channels / shape_.sheet; }
  int64_t block_tiles() const { return block_tiles_; }
  int64_t CountTiles(int64_t batch, ImageSize outputs) const;
  size_t TaskFloats() const;

  Panels Transform(const Panels& direct, const Executor& executor) const;
  // The region's rows are the numbers of its tiles.
  void Run(const ConvCall& call, const ImageRegion& region,
           float* scratch) const;

 private:
  class Pass;

  void Call(WinogradStep step, const WinogradArgs& args) const;
  // The parts of the scratch, in order.
  int64_t MatrixFloats() const;
  int64_t OutputFloats() const;
  int64_t InputFloats() const;

  const WindowProduct& direct_;
  const BlockKernels& kernels_;
  WinogradShape shape_;
  int64_t block_tiles_;
  GemmPlan plan_;
  std::array<std::shared_ptr<const void>, kWinogradSteps> code_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_WINOGRAD_TILES_H_

// A convolution as a product, whose rows are output pixels and whose K runs
// over taps and channels.
#ifndef JITKERN_OPS_CONV_WINDOW_PRODUCT_H_
#define JITKERN_OPS_CONV_WINDOW_PRODUCT_H_

#include <cstddef>
#include <cstdint>

#include "ops/conv/algorithm.h"
#include "ops/gemm/block_kernels.h"

namespace jitkern::internal {

// Neighbouring rows of a tile that multiply the same taps.
struct Band {
  // Some of its rows.
  Band Within(IndexRange rows, int64_t channels) const;

  ImageTile tile;
  TileInputs inputs;
  IndexRange taps;
  int64_t* offsets;  // room for each tap's
  float* c;          // NHWC
};

class WindowProduct {
 public:
  explicit WindowProduct(const ConvDesc& desc);

  int64_t channels() const { return ordinary_.out_channels; }  // of C
  const Geometry& geometry() const { return kernels_.precompiled().geometry; }
  // Of the micro-kernel that multiplies a whole image.
  int64_t StripColumns(const ConvCall& call) const;
  // The scratch that it takes, and after that the room for one tile of C.
  size_t TaskFloats() const;
  size_t TileFloats() const { return limits_.pixels * channels(); }

  ImageTiles Tiles(const ConvCall& call) const {
    return {ordinary_, limits_, call.args, call.down, call.across};
  }

  // Finds the tile's inputs, and calls visit(band).
  template <class Visit>
  void ForEachBand(const ConvCall& call, const ImageTiles& tiles,
                   const ImageTile& tile, float* scratch, float* c,
                   Visit visit) const {
    const Band all = {tile,
                      tiles.ProductInputs(tile, scratch + OffsetFloats()),
                      {},
                      reinterpret_cast<int64_t*>(scratch),
                      c};
    for (int64_t row = tile.rows.start; row < End(tile.rows);) {
      const Band band = BandFrom(call, all, row);
      visit(band);
      row = End(band.tile.rows);
    }
  }

  // Computes those of a phase's columns that are among `wanted`, in each group.
  // If C is y, it `finishes` each block too.
  void Multiply(const ConvCall& call, const Band& band, size_t phase_index,
                IndexRange wanted, bool finishes) const;

 private:
  int64_t OffsetFloats() const;
  Band BandFrom(const ConvCall& call, const Band& all, int64_t row) const;
  void WriteBiases(const ConvCall& call, const Band& band,
                   IndexRange columns) const;

  const ConvDesc ordinary_;
  const TileLimits limits_;
  const BlockKernels kernels_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_WINDOW_PRODUCT_H_

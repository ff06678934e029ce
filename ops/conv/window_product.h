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

// Whether each row of outputs skips the rows of taps that are padding for it.
bool HasOwnTaps(const ConvCall& call);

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

  // Finds the tile's inputs. The result has no taps yet.
  Band Locate(const ImageTiles& tiles, const ImageTile& tile, float* scratch,
              float* c) const;

  // Calls visit(band) for those that cover some rows of a tile.
  template <class Visit>
  void ForEachBand(const ConvCall& call, const Band& all, IndexRange rows,
                   Visit visit) const {
    while (rows.size > 0) {
      const Band band = BandFrom(call, all, rows);
      visit(band);
      rows = Between(End(band.tile.rows), End(rows));
    }
  }

  // Computes those of a phase's columns that are among `wanted`, in each group.
  // If C is y, it `finishes` each block too.
  void Multiply(const ConvCall& call, const Band& band, size_t phase_index,
                IndexRange wanted, bool finishes) const;
  // The same for all the bands of a convolution that is not transposed.
  void MultiplyTile(const ConvCall& call, const Band& all, IndexRange columns,
                    bool finishes) const;

 private:
  int64_t OffsetFloats() const;
  Band BandFrom(const ConvCall& call, const Band& all, IndexRange rows) const;
  void WriteBiases(const ConvCall& call, const Band& band,
                   IndexRange columns) const;

  const ConvDesc ordinary_;
  const TileLimits limits_;
  const BlockKernels kernels_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_WINDOW_PRODUCT_H_

// The algorithms that have the channels along the lanes.
#include "ops/conv/algorithm.h"
#include "ops/conv/channelwise.h"
#include "ops/conv/window_product.h"

namespace jitkern::internal {
namespace {

class Depthwise final : public ConvAlgorithm {
 public:
  Depthwise(const ConvDesc& desc, Bounds bounds)
      : windows_(WindowOp::kWeightedSum, Ordinary(desc), bounds) {}

  bool TakesBands(const ConvCall& /*call*/) const override { return true; }
  size_t TaskFloats() const override { return windows_.TaskFloats(); }
  Sheets SheetsOf(const ConvCall& call) const override {
    return windows_.SheetsOf(call.args.batch);
  }
  void Run(const ConvCall& call, const ImageRegion& region,
           float* scratch) const override {
    windows_.Run({.args = call.args,
                  .down = call.down,
                  .across = call.across,
                  .weights = call.packed.floats.data(),
                  .output = &call},
                 region, scratch);
  }

 private:
  const Channelwise windows_;
};

// An NHWC y is the product's C. Planes are transposed from the scratch.
class Direct final : public ConvAlgorithm {
 public:
  explicit Direct(const ConvDesc& desc)
      : product_(desc), is_nhwc_(desc.output_layout == ImageLayout::kNHWC) {}

  bool TakesBands(const ConvCall& call) const override {
    return HasOwnTaps(call) || call.down.IsInside({0, call.down.outputs});
  }
  size_t TaskFloats() const override {
    return product_.TaskFloats() + (is_nhwc_ ? 0 : product_.TileFloats());
  }
  Sheets SheetsOf(const ConvCall& call) const override {
    const int64_t batch = call.args.batch;
    if (!SharesWeights(call)) return {batch};
    const int64_t sheet = SheetColumns(call);
    return {CeilDiv(product_.channels(), sheet) * batch,
            CeilDiv(product_.StripColumns(call), sheet) * batch};
  }

  void Run(const ConvCall& call, const ImageRegion& region,
           float* scratch) const override {
    const ImageTiles tiles = product_.Tiles(call);
    const int64_t all = product_.channels();
    const int64_t sheet = SharesWeights(call) ? SheetColumns(call) : all;
    ForEachRectangle(region.sheets, call.args.batch,
                     [&](IndexRange sheets, IndexRange images) {
                       tiles.ForEachTile({images, region.rows, region.columns},
                                         [&](const ImageTile& tile) {
                                           RunTile(call, tiles, tile,
                                                   InUnits(sheets, sheet, all),
                                                   scratch);
                                         });
                     });
  }

 private:
  // Fewer than two panels would leave the FMA units idle. So would the thin end
  // of a run, if sheets and strips did not fit into each other.
  int64_t SheetColumns(const ConvCall& call) const {
    constexpr int64_t kLeast = 2 * int64_t{kPanelWidth};
    const int64_t strip = product_.StripColumns(call);
    return strip % kLeast == 0 ? kLeast : RoundUp(kLeast, strip);
  }

  // What threads do not share out, each of them reads: the weights or x.
  bool SharesWeights(const ConvCall& call) const {
    const ConvDesc& desc = call.desc;
    const int64_t pixels = call.args.batch * call.args.height * call.args.width;
    return is_nhwc_ && desc.groups == 1 &&
           pixels < desc.height.size * desc.width.size * desc.out_channels;
  }

  void RunTile(const ConvCall& call, const ImageTiles& tiles,
               const ImageTile& tile, IndexRange columns,
               float* scratch) const {
    const int64_t all = product_.channels();
    float* c = is_nhwc_ ? call.args.y + tiles.FirstPixel(tile) * all
                        : scratch + product_.TaskFloats();
    product_.MultiplyTile(call, product_.Locate(tiles, tile, scratch, c),
                          columns, is_nhwc_);
    if (is_nhwc_) return;
    tiles.WritePlanes(tile, c, all);
    call.Finish(tile, {0, all});
  }

  const WindowProduct product_;
  const bool is_nhwc_;
};

// Multiplies cells into the scratch, and scatters them.
class Transposed final : public ConvAlgorithm {
 public:
  explicit Transposed(const ConvDesc& desc) : product_(desc) {}

  size_t TaskFloats() const override {
    return product_.TaskFloats() + product_.TileFloats();
  }
  Sheets SheetsOf(const ConvCall& call) const override {
    return {call.args.batch};
  }

  void Run(const ConvCall& call, const ImageRegion& region,
           float* scratch) const override {
    const ImageTiles tiles = product_.Tiles(call);
    float* c = scratch + product_.TaskFloats();
    const Cells cells = {c, {0, call.desc.groups}, product_.channels(), 1};
    tiles.ForEachTile(region, [&](const ImageTile& tile) {
      product_.ForEachBand(
          call, product_.Locate(tiles, tile, scratch, c), tile.rows,
          [&](const Band& band) { MultiplyPlaces(call, band); });
      call.Finish(
          ScatterCells(call.desc, tile, cells, call.output, call.args.y),
          {0, call.desc.out_channels});
    });
  }

 private:
  // In a low image, the places that are cropped from the first and last rows of
  // cells are much of the work. Leaving them out takes whole strips of columns.
  bool SkipsCroppedPlaces(const ConvCall& call) const {
    constexpr int64_t kLowImage = 10;
    const ConvDesc& desc = call.desc;
    return call.down.outputs <= kLowImage &&
           call.down.outputs * desc.height.stride > call.output.height &&
           desc.out_channels / desc.groups % product_.geometry().cached.nr == 0;
  }

  void MultiplyPlaces(const ConvCall& call, const Band& band) const {
    const ConvDesc& desc = call.desc;
    const int64_t sets = SkipsCroppedPlaces(call) ? desc.height.stride : 1;
    const int64_t columns = product_.channels() / desc.groups / sets;
    for (int64_t place = 0; place < sets; ++place) {
      const IndexRange rows =
          sets == 1 ? band.tile.rows
                    : CellsWith(desc.height, desc.auto_pad, band.tile.rows,
                                call.output.height, place);
      for (size_t phase = 0; rows.size > 0 && phase < call.packed.phases.size();
           ++phase) {
        product_.Multiply(call, band.Within(rows, product_.channels()), phase,
                          {place * columns, columns}, /*finishes=*/false);
      }
    }
  }

  const WindowProduct product_;
};

}  // namespace

std::unique_ptr<ConvAlgorithm> MakeGeneral(const ConvDesc& desc,
                                           Bounds bounds) {
  if (IsDepthwise(desc)) return std::make_unique<Depthwise>(desc, bounds);
  if (desc.transposed) return std::make_unique<Transposed>(desc);
  return std::make_unique<Direct>(desc);
}

}  // namespace jitkern::internal

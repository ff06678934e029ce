// Chooses, by cost, between Winograd's two tiles and the algorithms after it.
#include "jit/conv/winograd.h"

#include <algorithm>
#include <utility>

#include "helper/runtime/runtime.h"
#include "ops/conv/algorithm.h"
#include "ops/conv/checks.h"
#include "ops/conv/winograd_range.h"
#include "ops/conv/winograd_sample.h"
#include "ops/conv/winograd_tiles.h"

namespace jitkern::internal {
namespace {

// Stands for the direct method among the sizes of tiles.
constexpr int kNoTile = 1;

class Winograd final : public ConvAlgorithm {
 public:
  Winograd(const ConvDesc& desc, Bounds bounds)
      : desc_(desc),
        direct_(desc),
        kernels_({BlockKind(), {.prefetch = Prefetch::kNextStripOfB}}),
        small_(desc, kSmallTile, bounds, direct_, kernels_),
        large_(desc, kLargeTile, bounds, direct_, kernels_) {}

  bool has_code() const {
    return kernels_.generated() && small_.has_code() && large_.has_code();
  }

  void Pack(const ConvUse& use, const Executor& executor,
            ConvPanels& packed) const override {
    int tile = BestTile(use);
    if (tile == kNoTile) return;
    const Panels& direct = packed.Of(0, 0);
    std::optional<WinogradRange> range = RangeOf(direct);
    if (!range) return;
    if (range->needs_small_tile) tile = kSmallTile;
    packed.winograd = {tile, Tiles(tile).Transform(direct, executor),
                       *std::move(range)};
  }

  bool Suits(const ConvCall& call) const override {
    const int64_t batch = call.args.batch;
    const ImageSize input = {call.args.height, call.args.width};
    return call.packed.winograd &&
           Cost(call.packed.winograd->tile, batch, input) <
               Cost(kNoTile, batch, input) &&
           MostTilesAreInRange(call) && !HasFlatImage(call);
  }
  size_t TaskFloats() const override {
    return std::max(small_.TaskFloats(), large_.TaskFloats());
  }
  // What threads do not share out, each of them reads: the weights or x. So
  // where the tiles are many, all sheets are one.
  Sheets SheetsOf(const ConvCall& call) const override {
    return {SharesWeights(call) ? Tiles(call).sheets() : 1};
  }
  ImageSize GridOf(const ConvCall& call) const override {
    return {Tiles(call).CountTiles(call.args.batch, call.output), 1};
  }
  void Run(const ConvCall& call, const ImageRegion& region,
           float* scratch) const override {
    ImageRegion own = region;
    if (!SharesWeights(call)) own.sheets = {0, Tiles(call).sheets()};
    Tiles(call).Run(call, own, scratch);
  }

 private:
  const WinogradTiles& Tiles(int tile) const {
    return tile == kSmallTile ? small_ : large_;
  }
  const WinogradTiles& Tiles(const ConvCall& call) const {
    return Tiles(call.packed.winograd->tile);
  }
  bool SharesWeights(const ConvCall& call) const {
    return GridOf(call).height < 2 * Tiles(call).block_tiles();
  }

  // In multiply-adds.
  double Cost(int tile, int64_t batch, ImageSize input) const {
    const ImageSize outputs = OutputSize(desc_, input);
    // A weight takes as long to come from memory as so many products of it.
    const double fetch = GetRuntime().target.isa == Isa::kAvx512 ? 32 : 16;
    const auto channels = static_cast<double>(desc_.channels);
    const auto columns =
        static_cast<double>(RoundUp(desc_.out_channels, kPanelWidth));
    if (tile == kNoTile) {
      const ImageAxis down(desc_.height, desc_.auto_pad, input.height,
                           outputs.height);
      const auto taps = static_cast<double>(
          down.UsedTaps({0, outputs.height}).size * kWinogradTaps);
      const double pixels = static_cast<double>(batch) *
                            static_cast<double>(outputs.height) *
                            static_cast<double>(outputs.width);
      return taps * channels * columns * std::max(pixels, fetch);
    }
    constexpr double kTransformCost = 14;
    const auto tiles =
        static_cast<double>(Tiles(tile).CountTiles(batch, outputs));
    return TilePoints(tile) * (channels * columns * std::max(tiles, fetch) +
                               kTransformCost * tiles * (channels + columns));
  }

  int CheapestTile(int64_t batch, ImageSize input, bool counts_packing) const {
    // Of a transformed weight, which goes to fresh memory.
    const double packing = counts_packing ? 150 : 0;
    int best = kNoTile;
    double least = Cost(kNoTile, batch, input);
    for (const int tile : {kSmallTile, kLargeTile}) {
      const int64_t weights =
          TilePoints(tile) * desc_.channels * desc_.out_channels;
      const double cost =
          Cost(tile, batch, input) + packing * static_cast<double>(weights);
      if (cost >= least) continue;
      best = tile;
      least = cost;
    }
    return best;
  }

  int BestTile(const ConvUse& use) const {
    if (!use.input) {
      // The widest layers of a network have its smallest images.
      constexpr int64_t kManyFilters = 1 << 18;
      return desc_.channels * desc_.out_channels < kManyFilters ? kLargeTile
                                                                : kSmallTile;
    }
    const int tile =
        CheapestTile(use.batch.value_or(1), *use.input, use.is_once);
    if (tile != kNoTile || use.batch) return tile;
    // What one image does not repay, a few may.
    constexpr int64_t kFewImages = 3;
    return CheapestTile(kFewImages, *use.input, use.is_once);
  }

  const ConvDesc desc_;
  const WindowProduct direct_;
  const BlockKernels kernels_;
  const WinogradTiles small_;
  const WinogradTiles large_;
};

}  // namespace

std::unique_ptr<ConvAlgorithm> MakeWinograd(const ConvDesc& desc,
                                            Bounds bounds) {
  const auto suits = [](const Window& window) {
    return window.size == kWinogradTaps && window.stride == 1 &&
           window.dilation == 1;
  };
  // Fewer channels do not repay the transforms, and more would take too much
  // scratch.
  constexpr int64_t kFewestChannels = 8;
  constexpr int64_t kMostChannels = 4096;
  if (desc.exact || desc.transposed || desc.groups != 1 ||
      !suits(desc.height) || !suits(desc.width) ||
      std::min(desc.channels, desc.out_channels) < kFewestChannels ||
      std::max(desc.channels, desc.out_channels) > kMostChannels) {
    return nullptr;
  }
  // A few planes are faster with their pixels along the lanes.
  if (desc.output_layout == ImageLayout::kNCHW && KeepsPlanes(desc))
    return nullptr;
  auto winograd = std::make_unique<Winograd>(desc, bounds);
  return winograd->has_code() ? std::move(winograd) : nullptr;
}

}  // namespace jitkern::internal

#include "ops/conv/winograd_tiles.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <utility>

#include "gen/generate.h"
#include "helper/runtime/code_loader.h"
#include "helper/runtime/runtime.h"
#include "jit/base/text.h"
#include "ops/conv/winograd_range.h"
#include "ops/copy.h"

namespace jitkern::internal {
namespace {

// Of a block of tiles. A step is the usual height of a micro-kernel.
constexpr int64_t kBlockStep = 6;
constexpr int64_t kTilesForFullL2 = 32;
constexpr int64_t kMaxBlockTiles = 11 * kBlockStep;

// A thread that takes a sheet transforms all inputs for it, which so many
// channels repay.
int64_t SheetChannels(int64_t channels) {
  constexpr int64_t kLeast = 6 * int64_t{kPanelWidth};
  for (int64_t sheet = kLeast; sheet < channels; sheet += kPanelWidth) {
    if (channels % sheet == 0) return sheet;
  }
  return channels;
}

}  // namespace

// The work on one region.
class WinogradTiles::Pass {
 public:
  Pass(const WinogradTiles& owner, const ConvCall& call, IndexRange sheets,
       float* scratch)
      : owner_(owner),
        shape_(owner.shape_),
        tile_(shape_.tile),
        call_(call),
        weights_(*call.packed.winograd),
        image_(owner.direct_.Tiles(call)),
        sheets_(sheets),
        channels_(InUnits(sheets, shape_.sheet, shape_.out_channels)),
        products_(scratch),
        points_(scratch + shape_.point_step),
        outputs_(scratch + owner.MatrixFloats()),
        inputs_(outputs_ + owner.OutputFloats()) {}

  void RunBlock(IndexRange block) {
    next_row_ = 0;
    ForEachRow(block, &Pass::TransformRow);
    if (next_row_ > 0) Multiply(next_row_);
    next_row_ = 0;
    ForEachRow(block, &Pass::FinishRow);
  }

 private:
  // Neighbours in one row of tiles.
  struct TileRun {
    TileRun Part(int64_t first, int64_t count) const {
      return {image, row, {columns.start + first, count}, index + first};
    }

    int64_t image;
    int64_t row;
    IndexRange columns;
    int64_t index;  // of the first, in the block
  };

  void ForEachRow(IndexRange block, void (Pass::*visit)(const TileRun&)) {
    const int64_t down = CeilDiv(call_.output.height, tile_);
    const int64_t across = CeilDiv(call_.output.width, tile_);
    for (int64_t index = 0; index < block.size;) {
      const auto [row, column] = std::div(block.start + index, across);
      const int64_t count = std::min(across - column, block.size - index);
      (this->*visit)({row / down, row % down, {column, count}, index});
      index += count;
    }
  }

  // Calls visit(run, kind) for the longest runs that have one kind_of(tile).
  template <class KindOf, class Visit>
  static void ForEachRun(const TileRun& row, KindOf kind_of, Visit visit) {
    for (int64_t first = 0, end = 0; first < row.columns.size; first = end) {
      const auto kind = kind_of(row.Part(end++, 1));
      while (end < std::min(row.columns.size, first + kMaxTileRun) &&
             kind_of(row.Part(end, 1)) == kind) {
        ++end;
      }
      visit(row.Part(first, end - first), kind);
    }
  }

  // Its outputs, which may pass the edges of y.
  ImageTile Whole(const TileRun& run) const {
    return {run.image,
            {run.row * tile_, tile_},
            {run.columns.start * tile_, run.columns.size * tile_}};
  }
  ImageTile Cropped(const TileRun& run) const {
    const auto [image, rows, columns] = Whole(run);
    return {image, Intersect(rows, {0, call_.output.height}),
            Intersect(columns, {0, call_.output.width})};
  }

  // Tiles that read x where it lies are kept apart from those that need a copy.
  void TransformRow(const TileRun& row) {
    const bool may_read_x = call_.desc.input_layout == ImageLayout::kNHWC &&
                            call_.down.IsInside(Whole(row).rows);
    ForEachRun(
        row,
        [&](const TileRun& one) {
          return may_read_x && call_.across.IsInside(Whole(one).columns);
        },
        [&](const TileRun& run, bool) { TransformInputs(run); });
  }

  void TransformInputs(const TileRun& run) {
    const TileInputs inputs = image_.Inputs(Whole(run), 0, inputs_);
    float magnitudes[TileSpan(kLargeTile) * kMagnitudeStep];
    WinogradArgs args = {
        magnitudes, InputSpan(call_.across.window, run.columns.size * tile_),
        shape_.channels, weights_.range.importance.data()};
    args.SetRows(inputs.first, inputs.down.tap, TileSpan(tile_));
    owner_.Call(WinogradStep::kMagnitudes, args);
    const ImageTile cropped = Cropped(run);
    TestTiles(weights_.range, tile_, magnitudes,
              {cropped.rows.size, cropped.columns.size}, in_range_ + run.index);
    const auto transform = [&](const TileRun& part, bool is_in_range) {
      if (!is_in_range) return;
      const int64_t skipped = (part.index - run.index) * tile_;
      args.SetRows(inputs.first + skipped * shape_.channels, inputs.down.tap,
                   TileSpan(tile_));
      args.matrix = points_ + TakeRows(part);
      args.count = part.columns.size;
      owner_.Call(WinogradStep::kInputs, args);
    };
    ForEachRun(
        run, [&](const TileRun& one) { return in_range_[one.index]; },
        transform);
  }

  // Only the tiles in range have a row in the matrices. Gives the offset of the
  // next ones.
  int64_t TakeRows(const TileRun& run) {
    return std::exchange(next_row_, next_row_ + run.columns.size) *
           shape_.tile_step;
  }

  const char* WeightsOf(int64_t sheet, int64_t point) const {
    return weights_.panels.PanelOf((sheet * TilePoints(tile_) + point) *
                                   RoundUp(shape_.sheet, kPanelWidth));
  }

  void Multiply(int64_t tiles) const {
    const GemmPlan& plan = owner_.plan_;
    const BlockKernel kernel =
        (*owner_.kernels_.Generated(plan.kind))[tiles <= kFewRows ? tiles : 0];
    Block block = {.m = tiles,
                   .n = RoundUp(shape_.sheet, kPanelWidth / 2),
                   .k = shape_.channels,
                   .a_stride = shape_.tile_step * kFloatBytes,
                   .b_stride = weights_.panels.panel_bytes,
                   .c_stride = shape_.tile_step * kFloatBytes,
                   .prefetch_rate = PrefetchRate(plan, tiles)};
    const int points = TilePoints(tile_);
    for (int point = 0; point < points; ++point) {
      block.a = points_ + point * shape_.point_step;
      for (int64_t sheet = sheets_.start; sheet < End(sheets_); ++sheet) {
        block.b = WeightsOf(sheet, point);
        block.c = products_ + point * shape_.point_step + sheet * shape_.sheet;
        block.prefetch_end = WeightsOf(sheet, point + 1);
        block.prefetch_after =
            sheet + 1 < End(sheets_)
                ? WeightsOf(sheet + 1, point)
                : WeightsOf(sheets_.start, (point + 1) % points);
        kernel(&block);
      }
    }
  }

  void FinishRow(const TileRun& row) {
    enum class Way { kIntoY, kThroughScratch, kDirect };
    const auto way_of = [&](const TileRun& one) {
      if (!in_range_[one.index]) return Way::kDirect;
      return call_.desc.output_layout == ImageLayout::kNHWC &&
                     Cropped(one).pixels() == Whole(one).pixels()
                 ? Way::kIntoY
                 : Way::kThroughScratch;
    };
    ForEachRun(row, way_of, [&](const TileRun& run, Way way) {
      const ImageTile pixels = Cropped(run);
      if (way == Way::kIntoY) {
        float* y = call_.y + image_.FirstPixel(pixels) * shape_.out_channels;
        return TransformOutputs(run, y, call_.output.width);
      }
      if (way == Way::kDirect) {
        MultiplyDirectly(pixels);
        return StoreOutputs(pixels, pixels.columns.size);
      }
      const int64_t width = Whole(run).columns.size;
      TransformOutputs(run, outputs_, width);
      StoreOutputs(pixels, width);
    });
    call_.Finish(Cropped(row), channels_);
  }

  // Into an NHWC image that is `width` wide.
  void TransformOutputs(const TileRun& run, float* to, int64_t width) {
    const float* rows = products_ + TakeRows(run);
    for (int64_t first = channels_.start; first < End(channels_);
         first += shape_.sheet) {
      WinogradArgs args = {.matrix = rows + first,
                           .count = run.columns.size,
                           .per_channel = &call_.packed.floats[first]};
      args.SetRows(to + first, width * shape_.out_channels, tile_);
      owner_.Call(WinogradStep::kOutputs, args);
    }
  }

  void MultiplyDirectly(const ImageTile& pixels) const {
    const WindowProduct& direct = owner_.direct_;
    direct.MultiplyTile(call_, direct.Locate(image_, pixels, inputs_, outputs_),
                        channels_, /*finishes=*/false);
  }

  // From the scratch, where their rows are `width` apart.
  void StoreOutputs(const ImageTile& pixels, int64_t width) const {
    const int64_t all = shape_.out_channels;
    const float* from = outputs_ + channels_.start;
    const int64_t first = image_.FirstPixel(pixels);
    const auto [rows, columns] = call_.output;
    if (call_.desc.output_layout == ImageLayout::kNHWC) {
      return CopyFloats(from, call_.y + first * all + channels_.start,
                        {channels_.size, 1, 1}, {pixels.columns.size, all, all},
                        {pixels.rows.size, width * all, columns * all});
    }
    const int64_t plane = rows * columns;
    float* to = call_.y + (pixels.image * all + channels_.start) * plane;
    CopyFloats(from, to + first % plane, {pixels.columns.size, all, 1},
               {channels_.size, 1, plane},
               {pixels.rows.size, width * all, columns});
  }

  const WinogradTiles& owner_;
  const WinogradShape& shape_;
  const int tile_;
  const ConvCall& call_;
  const WinogradWeights& weights_;
  const ImageTiles image_;
  const IndexRange sheets_;
  const IndexRange channels_;  // of the sheets
  float* const products_;
  float* const points_;
  float* const outputs_;
  float* const inputs_;
  int64_t next_row_ = 0;
  bool in_range_[kMaxBlockTiles] = {};
};

WinogradTiles::WinogradTiles(const ConvDesc& desc, int tile, Bounds bounds,
                             const WindowProduct& direct,
                             const BlockKernels& kernels)
    : direct_(direct), kernels_(kernels) {
  const int64_t l2 = GetRuntime().target.caches.l2 / kFloatBytes;
  const int64_t tile_step =
      SpreadFloats(std::max(desc.channels, desc.out_channels));
  // Each block reads all the weights, which takes more tiles to repay the less
  // of them stays in L2. Fewer keep the matrices nearer.
  const int64_t weights = TilePoints(tile) * desc.channels * desc.out_channels;
  const bool streams = weights > l2 / 2;
  block_tiles_ = std::clamp(RoundUp(kTilesForFullL2 * weights / l2, kBlockStep),
                            2 * kBlockStep, kMaxBlockTiles);
  shape_ = {tile,
            desc.channels,
            desc.out_channels,
            SheetChannels(desc.out_channels),
            tile_step,
            SpreadFloats(block_tiles_ * tile_step),
            bounds};
  const Geometry& geometry = kernels.precompiled().geometry;
  plan_.kind.prefetch = streams ? Prefetch::kNextStripOfB : Prefetch::kNone;
  plan_.tile = streams ? geometry.streaming : geometry.cached;
  for (int step = 0; step < kWinogradSteps; ++step) {
    constexpr const char* kNames[] = {"weights", "magnitudes", "inputs",
                                      "outputs"};
    code_[step] =
        LoadOwned(Concat("Winograd_", tile, "_", desc.channels, "x",
                         desc.out_channels, "_", kNames[step]),
                  [&](const Target& target) {
                    return gen::GenerateWinograd(
                        target, shape_, static_cast<WinogradStep>(step));
                  });
    if (code_[step] == nullptr) break;
  }
}

void WinogradTiles::Call(WinogradStep step, const WinogradArgs& args) const {
  CallCode(code_[static_cast<int>(step)].get(), &args);
}

int64_t WinogradTiles::CountTiles(int64_t batch, ImageSize outputs) const {
  return batch * CeilDiv(outputs.height, shape_.tile) *
         CeilDiv(outputs.width, shape_.tile);
}

int64_t WinogradTiles::MatrixFloats() const {
  return (TilePoints(shape_.tile) + 1) * shape_.point_step;
}

int64_t WinogradTiles::OutputFloats() const {
  return shape_.out_channels * kMaxTileRun * shape_.tile * shape_.tile;
}

int64_t WinogradTiles::InputFloats() const {
  return shape_.channels * TileSpan(shape_.tile) *
         TileSpan(kMaxTileRun * shape_.tile);
}

// The direct method adds its own needs to a copy of the inputs.
size_t WinogradTiles::TaskFloats() const {
  return MatrixFloats() + OutputFloats() + InputFloats() + direct_.TaskFloats();
}

Panels WinogradTiles::Transform(const Panels& direct,
                                const Executor& executor) const {
  const int64_t points = TilePoints(shape_.tile);
  const int64_t sheet = RoundUp(shape_.sheet, kPanelWidth);
  Panels panels(LayoutId(), sheets() * points * sheet, shape_.channels);
  panels.Place();
  const auto transform = [&](IndexRange columns) {
    const auto [index, column] = std::div(columns.start, sheet);
    WinogradArgs args = {.matrix = reinterpret_cast<float*>(
                             panels.PanelOf(index * points * sheet + column))};
    args.rows[0] = reinterpret_cast<float*>(direct.PanelOf(columns.start));
    Call(WinogradStep::kWeights, args);
  };
  FillPanels(direct.n, points * shape_.channels, kPanelWidth, executor,
             std::cref(transform));
  return panels;
}

void WinogradTiles::Run(const ConvCall& call, const ImageRegion& region,
                        float* scratch) const {
  Pass pass(*this, call, region.sheets, scratch);
  ForEachPart(region.rows, block_tiles_,
              [&](IndexRange block) { pass.RunBlock(block); });
}

}  // namespace jitkern::internal

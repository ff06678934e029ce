#include "ops/conv/chain.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "helper/runtime/runtime.h"
#include "jit/conv/geometry.h"
#include "ops/parallel.h"

namespace jitkern::internal {
namespace {

// For the rows between the links.
int64_t BandBytes() { return GetRuntime().target.caches.l2 / 2; }

class Chain {
 public:
  Chain(std::span<const ConvLink> links, const BlockEpilogue& epilogue)
      : count_(links.size()), epilogue_(epilogue) {
    for (size_t i = 0; i < count_; ++i) {
      const auto& [engine, args] = links[i];
      Link& link = links_[i];
      const std::optional<ConvCall> call = engine->Prepare(args, {});
      if (!call) return;
      link.algorithm = &engine->AlgorithmFor(link.call.emplace(*call));
      if (!link.algorithm->TakesBands(*call)) return;
      link_bytes_ = std::max(link_bytes_, engine->Needs().task_bytes);
      cost_ += call->Cost();
      weight_bytes_ +=
          Depth(call->desc) * call->desc.out_channels * kFloatBytes;
    }
    const int64_t height = last().output.height;
    // Each band reads all the weights.
    if (weight_bytes_ > BandBytes() / 2 || PlaceBands(height) <= BandBytes())
      return;
    while (PlaceBands(band_rows_ + 1) <= BandBytes()) ++band_rows_;
    PlaceBands(band_rows_);
  }

  bool pays() const { return band_rows_ > 0; }

  void Run(const Executor& executor) const {
    const ConvArgs& args = last().args;
    const int64_t height = last().output.height;
    WorkspaceNeeds needs = ChainNeeds(link_bytes_, epilogue_.scratch_bytes);
    needs.cost = cost_;
    const Workspace workspace("Conv", args.workspace, args.workspace_bytes,
                              needs, executor.threads());
    const auto run = [&](IndexRange all, std::byte* scratch) {
      ForEachRectangle(all, height, [&](IndexRange images, IndexRange rows) {
        for (int64_t image = images.start; image < End(images); ++image)
          RunRows(image, rows, scratch);
      });
    };
    // Each run computes the margin of its first band again.
    constexpr int64_t kLeastRows = 6;
    ParallelFor(executor, {args.batch * height, cost_, kLeastRows, height}, run,
                workspace);
  }

 private:
  struct Link {
    int64_t RowFloats() const { return call->args.width * call->desc.channels; }

    std::optional<ConvCall> call;
    const ConvAlgorithm* algorithm = nullptr;
    int64_t offset = 0;  // of its band of x, among the bands
  };

  // What a thread knows while it goes down one image.
  struct Descent {
    int64_t image;
    std::byte* scratch;
    std::array<IndexRange, kMaxLinks> held = {};  // the rows of each band
  };

  const ConvCall& last() const { return *links_[count_ - 1].call; }

  // For so many rows of the last y. Returns the bytes of all bands.
  int64_t PlaceBands(int64_t rows) {
    int64_t bytes = 0;
    for (size_t i = count_ - 1; i > 0; --i) {
      const ImageAxis& down = links_[i].call->down;
      rows = std::min(InputSpan(down.window, rows), down.size);
      links_[i].offset = bytes;
      bytes +=
          RoundUp(rows * links_[i].RowFloats() * kFloatBytes, kCacheLineBytes);
    }
    return bytes;
  }

  void RunRows(int64_t image, IndexRange rows, std::byte* scratch) const {
    const ImageSize size = last().output;
    Descent descent = {image, scratch};
    ForEachPart(rows, band_rows_, [&](IndexRange band) {
      const int64_t first_pixel =
          (image * size.height + band.start) * size.width;
      const auto finish = [&](SummedBlock block) {
        block.row += first_pixel;
        epilogue_.run(epilogue_.context, block, scratch);
      };
      Compute(count_ - 1, band,
              last().y + first_pixel * last().desc.out_channels,
              epilogue_.run != nullptr ? EpilogueOf(finish) : BlockEpilogue(),
              descent);
    });
  }

  // Gives a link's band these rows of its x, and returns it. The margin that it
  // has from the band above moves up.
  const float* Fill(size_t index, IndexRange rows, Descent& descent) const {
    const Link& link = links_[index];
    auto* band = reinterpret_cast<float*>(
        descent.scratch + epilogue_.scratch_bytes + link.offset);
    const IndexRange old = std::exchange(descent.held[index], rows);
    const int64_t kept = std::max<int64_t>(Intersect(old, rows).size, 0);
    if (kept > 0) {
      std::memmove(band, band + (rows.start - old.start) * link.RowFloats(),
                   kept * link.RowFloats() * kFloatBytes);
    }
    if (kept < rows.size) {
      Compute(index - 1, {rows.start + kept, rows.size - kept},
              band + kept * link.RowFloats(), {}, descent);
    }
    return band;
  }

  // Takes some rows of a link's outputs as an image of their own, at `y`.
  void Compute(size_t index, IndexRange rows, float* y,
               const BlockEpilogue& epilogue, Descent& descent) const {
    const Link& link = links_[index];
    const ConvCall& whole = *link.call;
    const IndexRange inputs =
        index > 0 ? whole.down.Inputs(rows) : IndexRange{0, whole.down.size};
    const float* x = index > 0 ? Fill(index, inputs, descent)
                               : whole.args.x + descent.image * inputs.size *
                                                    link.RowFloats();
    const ConvArgs args = {{1, inputs.size, whole.args.width, x, y}};
    Window window = whole.down.window;
    window.pad_begin = inputs.start - whole.down.FirstInput(rows);
    const ConvCall call = {
        {whole.desc, y, {rows.size, whole.output.width}, epilogue},
        args,
        whole.packed,
        whole.bounds,
        {window, AutoPad::kNone, inputs.size, rows.size},
        whole.across};
    link.algorithm->Run(
        call,
        {{0, link.algorithm->SheetsOf(call).count},
         {0, rows.size},
         {0, whole.output.width}},
        reinterpret_cast<float*>(descent.scratch + epilogue_.scratch_bytes +
                                 BandBytes()));
  }

  const size_t count_;
  const BlockEpilogue& epilogue_;
  std::array<Link, kMaxLinks> links_;
  size_t link_bytes_ = 0;
  int64_t weight_bytes_ = 0;
  double cost_ = 0;
  int64_t band_rows_ = 0;  // of the last y
};

}  // namespace

bool MayChain(const ConvDesc& first, bool follows, const ConvDesc& second) {
  for (const ImageLayout layout :
       {first.output_layout, second.input_layout, second.output_layout}) {
    if (layout != ImageLayout::kNHWC) return false;
  }
  if (first.transposed || second.transposed) return false;
  if (IsDepthwise(second)) return !follows;
  return IsDepthwise(first) && second.height.size * second.width.size == 1;
}

// A task's scratch has the epilogue's, the bands, and a link's.
WorkspaceNeeds ChainNeeds(size_t link_bytes, size_t epilogue_bytes) {
  return {.task_bytes = epilogue_bytes + BandBytes() + link_bytes};
}

bool RunChain(std::span<const ConvLink> links, const Executor& executor,
              const BlockEpilogue& epilogue) {
  const Chain chain(links, epilogue);
  if (chain.pays()) chain.Run(executor);
  return chain.pays();
}

}  // namespace jitkern::internal

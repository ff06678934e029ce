#include "ops/attention/plan.h"

#include <algorithm>

#include "helper/runtime/runtime.h"
#include "jit/base/arithmetic.h"

namespace jitkern::attention {
namespace {

// Keys are split until there are so many tiles in all, but a split must be long
// enough to pay for starting and merging it.
constexpr int64_t kEnoughTiles = 64;
constexpr int64_t kMinSplitKeys = 512;
// So many rows pay for widening a block.
constexpr int64_t kMaxPanelRows = 8 * kMaxTileRows;

int64_t RowsOfKeyHead(const AttentionDesc& desc, const AttentionArgs& args) {
  return args.queries * (desc.heads / desc.kv_heads);
}

}  // namespace

IndexRange VisibleKeys(const AttentionDesc& desc, const AttentionArgs& args,
                       int64_t query) {
  const int64_t after = query + args.keys - args.queries + 1;
  const bool slides = desc.window > 0 && after > desc.window;
  return Between(slides ? after - desc.window : 0,
                 desc.causal ? std::max<int64_t>(after, 0) : args.keys);
}

double CostOf(const AttentionDesc& desc, const AttentionArgs& args) {
  // Loading an element of the cache costs about so many multiply-adds.
  constexpr double kLoadCost = 4;
  double cost = static_cast<double>(RowsOfKeyHead(desc, args)) + kLoadCost;
  for (const int64_t size : {args.batch, desc.kv_heads, args.keys,
                             desc.head_size + desc.value_size}) {
    cost *= static_cast<double>(size);
  }
  return cost;
}

Scratch::Scratch(const Shape& shape, const AttentionDesc& desc,
                 const AttentionArgs& args)
    : keys(int64_t{kBlockKeys} * shape.key.pitch),
      values(int64_t{kBlockKeys} * shape.value.pitch),
      scores(int64_t{kBlockKeys} * kMaxTileRows),
      mask(scores),
      // Its three statistics, and padding.
      row(shape.key.pitch + shape.value.pitch + 4) {
  const int64_t rows = RowsOfKeyHead(desc, args);
  const int64_t most_partials =
      kEnoughTiles * std::min<int64_t>(rows, kMaxTileRows);
  const int64_t all_rows = args.batch * desc.kv_heads * rows;
  const int64_t most_splits = std::min(args.keys / kMinSplitKeys, kEnoughTiles);
  const int64_t partial_rows =
      most_splits < 2 ? 0 : most_splits * std::min(all_rows, most_partials);
  partials = RoundUp(
      std::min({partial_rows, most_partials, args.keys}) * PartialFloats(shape),
      kLineFloats);

  // Half of L2 is left to the blocks.
  const int64_t fitting =
      GetRuntime().target.caches.l2 / 2 / (row * kFloatBytes);
  const int64_t needed =
      desc.kv_heads * RoundUp(std::min(rows, kMaxPanelRows), kMaxTileRows);
  panel_rows = std::max<int64_t>(
      std::min({needed, fitting, kMaxPanelRows}) / kMaxTileRows * kMaxTileRows,
      kMaxTileRows);
}

Plan::Plan(const Shape& shape, const AttentionDesc& desc,
           const AttentionArgs& args, const Scratch& scratch)
    : group(desc.heads / desc.kv_heads),
      rows(RowsOfKeyHead(desc, args)),
      wide(rows > shape.lanes * 3 / 4),
      unit(wide ? shape.lanes : 1),
      tile_rows(wide ? kMaxWideVectors * shape.lanes : kMaxThinRows),
      tiles(CeilDiv(rows, tile_rows)),
      first_key(VisibleKeys(desc, args, 0).start),
      blocks(CeilDiv(args.keys - first_key, kBlockKeys)),
      panel_tiles(
          std::min<int64_t>(scratch.panel_rows / tile_rows, kMaxPanelTiles)) {
  const int64_t all_tiles = args.batch * desc.kv_heads * tiles;
  // The partial results never outgrow one head of V.
  const int64_t split_keys =
      std::max(kMinSplitKeys, args.batch * desc.kv_heads * rows);
  splits = std::max<int64_t>(
      std::min(kEnoughTiles / all_tiles, (args.keys - first_key) / split_keys),
      1);
}

}  // namespace jitkern::attention

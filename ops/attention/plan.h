// How a call is cut up. jit/attention/tile.h says what rows and tiles are.
//
// When there are few tiles the keys are split too, and the partial results are
// merged at the end. Threads share the tiles of each split, as items. Those
// that one of them takes go through the keys in panels, and so share each block
// while it is in the cache.
//
// Tiles and splits decide the order of the sums, and panels change no bit.
#ifndef JITKERN_OPS_ATTENTION_PLAN_H_
#define JITKERN_OPS_ATTENTION_PLAN_H_

#include <cstdint>

#include "jit/attention/tile.h"
#include "jit/base/index_range.h"
#include "jitkern/attention.h"

namespace jitkern::attention {

constexpr int kMaxPanelTiles = 32;

// The keys that `causal` and `window` leave to a query. Neither end falls as
// the query rises.
IndexRange VisibleKeys(const AttentionDesc& desc, const AttentionArgs& args,
                       int64_t query);

// In multiply-adds. It never falls as a size rises.
double CostOf(const AttentionDesc& desc, const AttentionArgs& args);

// The workspace, in floats. Each part is whole cache lines, and never shrinks
// as a size rises.
struct Scratch {
  Scratch(const Shape& shape, const AttentionDesc& desc,
          const AttentionArgs& args);

  int64_t task() const {
    return keys + values + scores + mask + panel_rows * row;
  }

  int64_t partials;  // which all tasks share
  int64_t keys;      // a widened block
  int64_t values;    // likewise
  int64_t scores;
  int64_t mask;  // a step's, widened
  int64_t row;   // what a tile keeps for each of its rows
  int64_t panel_rows;
};

// A partial result is a row of the output, then its peak and its total.
inline int64_t PartialFloats(const Shape& shape) {
  return shape.value.size + 2;
}

struct Plan {
  Plan(const Shape& shape, const AttentionDesc& desc, const AttentionArgs& args,
       const Scratch& scratch);

  int64_t group;  // the heads that share a key head
  int64_t rows;   // of each key head
  bool wide;
  int unit;       // a tile's rows are a multiple of this
  int tile_rows;  // and at most this
  int64_t tiles;  // of each key head
  // Blocks of keys are counted from the first that any query sees.
  int64_t first_key;
  int64_t blocks;
  int64_t splits;
  int64_t panel_tiles;  // at most
};

}  // namespace jitkern::attention

#endif  // JITKERN_OPS_ATTENTION_PLAN_H_

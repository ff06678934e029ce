// How a call is cut up. jit/attention/tile.h says what rows and tiles are.
//
// A panel is the tiles that go through the keys together, and so share each
// block while it is in the cache. When there are few tiles the keys are split
// too, and the partial results are merged at the end. Threads take turns at the
// panels of each split.
//
// Tiles and splits decide the order of the sums, so only the panels depend on
// the threads.
#ifndef JITKERN_OPS_ATTENTION_PLAN_H_
#define JITKERN_OPS_ATTENTION_PLAN_H_

#include <cstdint>

#include "jit/attention/tile.h"
#include "jitkern/attention.h"

namespace jitkern::attention {

constexpr int kMaxPanelTiles = 32;

struct KeyRange {
  bool empty() const { return begin >= end; }

  int64_t begin;
  int64_t end;
};

// The keys that `causal` and `window` leave to a query. Neither end falls as
// the query rises.
KeyRange VisibleKeys(const AttentionDesc& desc, const AttentionArgs& args,
                     int64_t query);

// How many tasks the call has work for. It never falls as a size rises.
int UsefulTasks(const AttentionDesc& desc, const AttentionArgs& args,
                int threads);

// The workspace, in floats. Each part is whole cache lines, and never shrinks
// as a size rises.
struct Scratch {
  Scratch(const Shape& shape, const AttentionDesc& desc,
          const AttentionArgs& args);

  int64_t task() const { return keys + values + scores + panel_rows * row; }

  int64_t partials;  // which all tasks share
  int64_t keys;      // a widened block
  int64_t values;    // likewise
  int64_t scores;
  int64_t row;  // what a tile keeps for each of its rows
  int64_t panel_rows;
};

// A partial result is a row of the output, then its peak and its total.
inline int64_t PartialFloats(const Shape& shape) {
  return shape.value_size + 2;
}

struct Plan {
  Plan(const Shape& shape, const AttentionDesc& desc, const AttentionArgs& args,
       const Scratch& scratch, int tasks);

  int64_t panels() const { return batch * splits * head_parts * tile_parts; }

  int64_t batch;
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
  // A panel is one part of the key heads, and one part of the tiles of each.
  int64_t head_parts;
  int64_t tile_parts;
};

}  // namespace jitkern::attention

#endif  // JITKERN_OPS_ATTENTION_PLAN_H_

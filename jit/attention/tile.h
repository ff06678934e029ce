// What attention's driver and its micro-kernels agree on.
//
// The rows of a key head are the queries of all the heads that share it. A tile
// is a few of those rows, and a step takes a tile through one block of keys.
//
//                 wide tile                thin tile
//   lanes are     rows                     the elements of a row
//   q             [head_size][rows]        [rows][key.pitch]
//   scores        [keys][rows]             [rows][kBlockKeys]
//   sums          [value_size][rows]       [rows][value.pitch]
//
// So a wide tile has no sum across lanes and no tail, whatever the head size,
// and a thin one wastes no lane on rows that are not there.
#ifndef JITKERN_JIT_ATTENTION_TILE_H_
#define JITKERN_JIT_ATTENTION_TILE_H_

#include <cstdint>

#include "jit/attention/cache.h"
#include "jitkern/attention.h"

namespace jitkern::attention {

constexpr int kBlockKeys = 128;
constexpr int kMaxThinRows = 4;
constexpr int kMaxWideVectors = 3;
constexpr int kMaxTileRows = kMaxWideVectors * 16;
// A wide tile's products go on to a multiple of so many keys, or value columns.
constexpr int kWideGroup = 8;

// A row of K, or of V.
struct CacheRow {
  int size;
  // Between the rows of a widened block, which is a copy of K or V in float,
  // with zeros up to a whole vector.
  int pitch;
  // Whether thin tiles read it as it is stored. Wide ones never do.
  bool in_place;
};

struct Shape {
  int lanes;
  CacheRow key;
  CacheRow value;
  DType kv;  // a CacheType
};

// K or V, from the first key of a step on.
struct Block {
  const void* data;
  int64_t stride;  // in bytes
  int64_t ahead;   // in bytes, from what is read to what is worth prefetching
};

struct Step {
  const Shape* shape;
  int64_t rows;  // whole vectors, in a wide tile
  int64_t keys;  // from 1 to kBlockKeys
  Block k;
  Block v;
  float* q;  // times the scale
  float* scores;
  float* sums;  // of the weighted values
  // One for each row.
  float* peak;
  float* total;
  float* rescale;  // what this step's peak makes of the earlier weights
};

using Kernel = void (*)(const Step*);

// The three parts of a step, in order.
struct TileKernels {
  Kernel score;       // scores = q * k^T
  Kernel weigh;       // scores become weights; updates peak, total and rescale
  Kernel accumulate;  // sums = rescale * sums + scores * v
};

// Between a tile's layout and the caller's, of which they get a pointer for
// each row. Generated kernels are used with these too.
struct TileMoves {
  // Sets q, and clears the sums.
  void (*start)(const Step& step, const float* const* q, float scale);
  // Makes a score 0 where `keep` is.
  void (*keep)(const Step& step, const float* const* keep);
  void (*add_mask)(const Step& step, const float* const* mask);
  // out = sums / total, or 0 where that total is.
  void (*finish)(const Step& step, float* const* out);
};

// The intrinsics of tiles.
struct Intrinsics {
  int lanes;
  TileKernels wide;
  TileKernels thin;  // never in place
  TileMoves wide_moves;
  TileMoves thin_moves;
  // The soft cap, on `count` scores and the rest of their last vector.
  void (*cap)(float* scores, int64_t count, float cap);
  // Whether every magnitude is below `limit`, which that of a NaN is not.
  bool (*all_below)(const float* x, int64_t count, float limit);
};

// A bit for each key of a step.
using KeyBits = unsigned __int128;
static_assert(sizeof(KeyBits) * 8 == kBlockKeys);

// What some rows of a mask hold.
struct MaskBits {
  KeyBits shown;    // in any row, something other than -infinity
  KeyBits nonzero;  // likewise
};

// What works on whole rows.
struct RowKernels {
  using Widen = void (*)(const Block& from, DType type, int64_t keys, int size,
                         float* to, int pitch);

  // These make a widened block. For the second, keys are neighbours, and the
  // stride lies between the elements of each.
  Widen widen;
  Widen widen_transposed;
  MaskBits (*scan_mask)(const void* const* rows, int count, DType type,
                        int64_t keys);
  // As the generated ones.
  void (*rope)(const RopeDesc& desc, const RopeArgs& args);
  void (*convert)(DType from, DType to, const ConvertArgs& args);
};

}  // namespace jitkern::attention

#endif  // JITKERN_JIT_ATTENTION_TILE_H_

#ifndef JITKERN_MORE_ATTENTION_KERNELS_H_
#define JITKERN_MORE_ATTENTION_KERNELS_H_

#include <cstdint>

#include "jit/attention/tile.h"
#include "jitkern/attention.h"

namespace jitkern::more {

// Between a tile's layout and the caller's, of which they get a pointer for
// each row. Generated kernels are used with these too.
struct TileMoves {
  // Sets q, and clears the sums.
  void (*start)(const attention::Step& step, const float* const* q,
                float scale);
  // Makes a score 0 where `keep` is.
  void (*keep)(const attention::Step& step, const float* const* keep);
  void (*add_mask)(const attention::Step& step, const float* const* mask);
  // out = sums / total, or 0 where that total is.
  void (*finish)(const attention::Step& step, float* const* out);
};

struct AttentionTiles {
  int lanes;
  attention::TileKernels wide;
  attention::TileKernels narrow;  // never in place
  TileMoves wide_moves;
  TileMoves narrow_moves;
  // The soft cap, on `count` scores and the rest of their last vector.
  void (*cap)(float* scores, int64_t count, float cap);
  // Whether every magnitude is below `limit`, which that of a NaN is not.
  bool (*all_below)(const float* x, int64_t count, float limit);
};

struct AttentionRows {
  // Makes a widened block.
  void (*widen)(const attention::Block& from, DType type, int64_t keys,
                int size, float* to, int pitch);
  // As the generated ones.
  void (*rope)(const RopeDesc& desc, const RopeArgs& args);
  void (*convert)(DType from, DType to, const ConvertArgs& args);
};

#define JITKERN_DECLARE_ATTENTION(isa)         \
  namespace isa {                              \
  extern const AttentionTiles kAttentionTiles; \
  extern const AttentionRows kAttentionRows;   \
  }
JITKERN_DECLARE_ATTENTION(avx2)
JITKERN_DECLARE_ATTENTION(avx512)
#undef JITKERN_DECLARE_ATTENTION

}  // namespace jitkern::more

#endif  // JITKERN_MORE_ATTENTION_KERNELS_H_

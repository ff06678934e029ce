// Brings a block of K, or of V, into the form that a tile's kernels read.
#ifndef JITKERN_OPS_ATTENTION_CACHE_READER_H_
#define JITKERN_OPS_ATTENTION_CACHE_READER_H_

#include <cstdint>

#include "jit/attention/tile.h"
#include "jit/base/index_range.h"
#include "ops/attention/driver.h"

namespace jitkern::attention {

// For one sequence of a batch. Tiles of one key head share what it copies.
class CacheReader {
 public:
  enum class Array { kKeys, kValues };

  // `copy` has room for a widened block.
  CacheReader(const Call& call, Array array, int64_t batch, float* copy);

  void StartBlock(IndexRange block) {
    block_ = block;
    copied_head_ = -1;
  }
  // Some keys of the block.
  Block Read(int64_t kv_head, IndexRange keys);
  // The whole block, in float.
  const float* Widen(int64_t kv_head);

 private:
  // The first of these keys whose rows follow each other, or are all padding.
  IndexRange FirstRun(IndexRange keys) const;
  bool IsPadding(int64_t key) const {
    return key_rows_ != nullptr && key_rows_[key] < 0;
  }
  Block InCache(int64_t kv_head, int64_t key) const;
  float* InCopy(int64_t key) const {
    return copy_ + (key - block_.start) * row_.pitch;
  }
  // Widens the block, or only gathers its rows.
  void Copy(int64_t kv_head, bool widens);

  const CacheRow& row_;
  const HeadStrides& strides_;
  const DType type_;
  const bool transposed_;
  const bool in_place_;
  const char* const cache_;
  const int64_t batch_;
  const int32_t* const key_rows_;
  float* const copy_;
  IndexRange block_ = {};
  int64_t copied_head_ = -1;
};

}  // namespace jitkern::attention

#endif  // JITKERN_OPS_ATTENTION_CACHE_READER_H_

// How the elements of K and V are stored. The functions are static, so that
// more/ exports no copy of them.
#ifndef JITKERN_JIT_ATTENTION_CACHE_H_
#define JITKERN_JIT_ATTENTION_CACHE_H_

#include <cstdint>

#include "jitkern/attention.h"

namespace jitkern::attention {

// A block of Q8_0 is an f16 scale, and then a signed byte for each element.
constexpr int kQ8Elements = 32;
constexpr int kQ8ScaleBytes = 2;
constexpr int kQ8Bytes = kQ8ScaleBytes + kQ8Elements;

// kI8 stands for Q8_0.
static constexpr DType CacheType(const AttentionDesc& desc) {
  return desc.kv_format == WeightFormat::kQ8_0 ? DType::kI8 : desc.kv;
}

// Of whole blocks.
static constexpr int64_t CacheBytes(DType type, int64_t elements) {
  if (type == DType::kI8) return elements / kQ8Elements * kQ8Bytes;
  return elements * (type == DType::kF32 ? 4 : 2);
}

}  // namespace jitkern::attention

#endif  // JITKERN_JIT_ATTENTION_CACHE_H_

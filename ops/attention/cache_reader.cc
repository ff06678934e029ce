#include "ops/attention/cache_reader.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "helper/runtime/tier.h"

namespace jitkern::attention {

CacheReader::CacheReader(const Call& call, Array array, int64_t batch,
                         float* copy)
    : row_(array == Array::kKeys ? call.kernels.shape().key
                                 : call.kernels.shape().value),
      strides_(array == Array::kKeys ? call.args.k_strides
                                     : call.args.v_strides),
      type_(call.kernels.shape().kv),
      transposed_(array == Array::kValues && call.desc.transpose_v),
      in_place_(row_.in_place && !call.plan.wide),
      cache_(static_cast<const char*>(array == Array::kKeys ? call.args.k
                                                            : call.args.v)),
      batch_(batch),
      key_rows_(call.args.key_rows == nullptr
                    ? nullptr
                    : call.args.key_rows + batch * call.args.keys),
      copy_(copy) {}

Block CacheReader::Read(int64_t kv_head, IndexRange keys) {
  if (in_place_ && !IsPadding(keys.start) && FirstRun(keys).size == keys.size)
    return InCache(kv_head, keys.start);
  Copy(kv_head, /*widens=*/!in_place_);
  return {InCopy(keys.start), row_.pitch * kFloatBytes, 0};
}

const float* CacheReader::Widen(int64_t kv_head) {
  Copy(kv_head, /*widens=*/true);
  return copy_;
}

IndexRange CacheReader::FirstRun(IndexRange keys) const {
  if (key_rows_ == nullptr) return keys;
  const int32_t* rows = key_rows_ + keys.start;
  int64_t size = 1;
  if (rows[0] < 0) {
    while (size < keys.size && rows[size] < 0) ++size;
  } else {
    while (size < keys.size && rows[size] == rows[0] + size) ++size;
  }
  return {keys.start, size};
}

Block CacheReader::InCache(int64_t kv_head, int64_t key) const {
  constexpr int kKeysAhead = 16;
  const int64_t stride = CacheBytes(type_, strides_.token);
  const char* head =
      cache_ + CacheBytes(type_, Offset(strides_, batch_, 0, kv_head));
  if (transposed_)
    return {head + CacheBytes(type_, key), stride,
            CacheBytes(type_, kBlockKeys)};
  const int64_t row = key_rows_ == nullptr ? key : key_rows_[key];
  return {head + row * stride, stride, stride * kKeysAhead};
}

void CacheReader::Copy(int64_t kv_head, bool widens) {
  if (std::exchange(copied_head_, kv_head) == kv_head) return;
  const RowKernels& kernels = PrecompiledTier().rows;
  const auto widen = transposed_ ? kernels.widen_transposed : kernels.widen;
  for (int64_t key = block_.start; key < End(block_);) {
    const IndexRange run = FirstRun(Between(key, End(block_)));
    if (IsPadding(key)) {
      std::fill(InCopy(key), InCopy(End(run)), 0.0F);
    } else if (widens) {
      widen(InCache(kv_head, key), type_, run.size, row_.size, InCopy(key),
            row_.pitch);
    } else {
      for (; key < End(run); ++key) {
        std::memcpy(InCopy(key), InCache(kv_head, key).data,
                    CacheBytes(type_, row_.size));
      }
    }
    key = End(run);
  }
  std::fill(InCopy(End(block_)),
            InCopy(block_.start + RoundUp(block_.size, kWideGroup)), 0.0F);
}

}  // namespace jitkern::attention

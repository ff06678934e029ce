#ifndef JITKERN_HELPER_RUNTIME_CACHE_H_
#define JITKERN_HELPER_RUNTIME_CACHE_H_

#include <atomic>
#include <cstdint>

#include "jit/base/key.h"

namespace jitkern {

// A hash table that only grows, since its functions are in callers' hands.
// Reading takes no lock; writers must exclude each other.
class KernelCache {
 public:
  // Null if `key` is absent.
  Function Find(const Key& key) const {
    const Entry* entry = buckets_[Bucket(key)].load(std::memory_order_acquire);
    for (; entry != nullptr; entry = entry->next) {
      if (entry->key == key) return entry->function;
    }
    return nullptr;
  }

  void Insert(const Key& key, Function function) {
    std::atomic<const Entry*>& head = buckets_[Bucket(key)];
    head.store(new Entry{key, function, head}, std::memory_order_release);
  }

 private:
  static constexpr int kBucketBits = 14;

  struct Entry {
    Key key;
    Function function;
    const Entry* next;
  };

  // Keys that differ only in the other fields are few, and share a chain.
  static uint64_t Bucket(const Key& key) {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    const auto bits = [](int64_t field) {
      return static_cast<uint64_t>(field);
    };
    const uint64_t fields = bits(key.width) ^ bits(key.m) << 19 ^
                            bits(key.k) << 33 ^ bits(key.type) << 47;
    return fields * kGoldenRatio >> (64 - kBucketBits);
  }

  std::atomic<const Entry*> buckets_[1 << kBucketBits] = {};
};

}  // namespace jitkern

#endif  // JITKERN_HELPER_RUNTIME_CACHE_H_

#ifndef JITKERN_HELPER_RUNTIME_CACHE_H_
#define JITKERN_HELPER_RUNTIME_CACHE_H_

#include <atomic>
#include <bit>
#include <cstdint>

#include "jit/base/key.h"

namespace jitkern {

// A hash table that only grows, since its functions are in callers' hands.
// Reading takes no lock; writers must exclude each other.
class KernelCache {
 public:
  // Null if `key` is absent.
  Function Find(const Key& key) const {
    const Words words = Pack(key);
    const Entry* entry =
        buckets_[Bucket(words)].load(std::memory_order_acquire);
    for (; entry != nullptr; entry = entry->next) {
      if (entry->words == words) return entry->function;
    }
    return nullptr;
  }

  void Insert(const Key& key, Function function) {
    const Words words = Pack(key);
    std::atomic<const Entry*>& head = buckets_[Bucket(words)];
    head.store(new Entry{words, function, head}, std::memory_order_release);
  }

 private:
  static constexpr int kBucketBits = 14;

  // A whole key, in few enough words to compare quickly.
  struct Words {
    bool operator==(const Words&) const = default;

    uint64_t width;
    uint64_t m_and_k;
    uint64_t choices;  // a byte for each
  };

  struct Entry {
    Words words;
    Function function;
    const Entry* next;
  };

  static Words Pack(const Key& key) {
    static_assert(std::size(kBuiltInKernels) < 256);
    // This stops the build if Key gains a field.
    const auto& [type, precision, packed, width, m, k, pool, cell] = key;
    const auto& [gate, cand, state, peephole] = cell;
    const auto bytes = [](auto... fields) {
      uint64_t word = 0;
      ((word = word << 8 | static_cast<uint8_t>(fields)), ...);
      return word;
    };
    return {static_cast<uint64_t>(width),
            static_cast<uint32_t>(m) | uint64_t{static_cast<uint32_t>(k)} << 32,
            bytes(gate, cand, state, peephole, pool, packed, precision, type)};
  }

  static uint64_t Bucket(const Words& words) {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    const uint64_t mixed =
        words.width ^ words.m_and_k << 16 ^ std::rotl(words.choices, 40);
    return mixed * kGoldenRatio >> (64 - kBucketBits);
  }

  std::atomic<const Entry*> buckets_[1 << kBucketBits] = {};
};

}  // namespace jitkern

#endif  // JITKERN_HELPER_RUNTIME_CACHE_H_

// Picks the best implementation for a key, and remembers it.
#include <cstdio>
#include <mutex>
#include <new>

#include "gen/generate.h"
#include "helper/runtime/cache.h"
#include "helper/runtime/code_loader.h"
#include "helper/runtime/keys.h"
#include "helper/runtime/runtime.h"
#include "helper/runtime/tier.h"
#include "helper/runtime/width_quota.h"

namespace jitkern::internal {
namespace {

// The budget bounds the entries that own generated code; this bounds the rest.
constexpr int kMaxCodelessEntries = 1 << 16;

constinit KernelCache cache;
constinit int codeless_entries = 0;

// Under LibraryMutex(), like the cache.
constinit WidthQuota widths;

// Null if no code can be had.
Function Generated(const Key& key) {
  if (const Function shared = cache.Find(key)) return shared;
  const void* code = LoadForever(
      Describe(key), Claimant::kLookup,
      [&key](const Target& target) { return gen::Generate(key, target); });
  if (code == nullptr) return nullptr;
  const auto function = reinterpret_cast<Function>(const_cast<void*>(code));
  cache.Insert(key, function);
  return function;
}

Function Remember(const Key& key, Function fallback) {
  const std::lock_guard lock(LibraryMutex());
  if (const Function raced = cache.Find(key)) return raced;
  const Key serving = widths.Admit(key);
  const Function generated = Generated(serving);
  if (generated != nullptr && serving == key) return generated;
  if (generated != nullptr && GetRuntime().options.verbose) {
    std::fprintf(stderr, "jitkern: %s: JitCode, shared with %s\n",
                 Describe(key).c_str(), Describe(serving).c_str());
  }
  const Function best = generated != nullptr ? generated : fallback;
  if (codeless_entries < kMaxCodelessEntries) {
    cache.Insert(key, best);
    ++codeless_entries;
  }
  return best;
}

Function Choose(const Key& key) {
  const Function fallback =
      Find(PrecompiledTier().kernels, key.type, key.precision);
  try {
    return Remember(key, fallback);
  } catch (const std::bad_alloc&) {
    CountRefusedMemory();
    return fallback;
  }
}

// Makes the key again, so that a hit can keep its own in registers.
template <class Attr>
[[gnu::noinline]] Function Miss(KernelType type, Precision precision,
                                Attr attr) {
  return Choose(MakeKey(type, precision, attr));
}

template <class Attr>
[[gnu::flatten]] Function Lookup(KernelType type, Precision precision,
                                 Attr attr) {
  const Function cached = cache.Find(MakeKey(type, precision, attr));
  return cached != nullptr ? cached : Miss<Attr>(type, precision, attr);
}

}  // namespace

Function Best(KernelType type, Precision precision, int64_t n) {
  return Lookup(type, precision, n);
}
Function Best(KernelType type, Precision precision, const lstm_attr_t& attr) {
  return Lookup<decltype(attr)>(type, precision, attr);
}
Function Best(KernelType type, Precision precision, const gru_attr_t& attr) {
  return Lookup<decltype(attr)>(type, precision, attr);
}
Function Best(KernelType type, Precision precision,
              const seq_pool_attr_t& attr) {
  return Lookup<decltype(attr)>(type, precision, attr);
}
Function Best(KernelType type, Precision precision,
              const emb_seq_pool_attr_t& attr) {
  return Lookup<decltype(attr)>(type, precision, attr);
}
Function Best(KernelType type, Precision precision, const sgd_attr_t& attr) {
  return Lookup<decltype(attr)>(type, precision, attr);
}
Function Best(KernelType type, Precision precision, const matmul_attr_t& attr) {
  return Lookup<decltype(attr)>(type, precision, attr);
}

Function Intrinsic(KernelType type, Precision precision) {
  const Target& target = GetRuntime().target;
  if (!HasVectorTiers(target)) return nullptr;
  return Find(PrecompiledTier(target).kernels, type, precision);
}

Function Refer(KernelType type, Precision precision) {
  return Find(ReferenceTier().kernels, type, precision);
}

}  // namespace jitkern::internal

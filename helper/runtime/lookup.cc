// Picks the best implementation for a key, and remembers it.
#include <mutex>
#include <new>

#include "gen/generate.h"
#include "helper/runtime/cache.h"
#include "helper/runtime/code_loader.h"
#include "helper/runtime/keys.h"
#include "helper/runtime/runtime.h"
#include "more/kernels/table.h"
#include "refer/kernels/table.h"

namespace jitkern::internal {
namespace {

// The budget bounds the entries that hold generated code; this bounds the rest.
constexpr int kMostFallbackEntries = 1 << 16;

constinit KernelCache cache;
constinit int fallback_entries = 0;

Function Precompiled(const Key& key) {
  const Function intrinsic = Intrinsic(key.type, key.precision);
  return intrinsic != nullptr ? intrinsic : Refer(key.type, key.precision);
}

Function Remember(const Key& key, Function fallback) {
  const std::lock_guard lock(LibraryMutex());
  if (const Function raced = cache.Find(key)) return raced;
  const void* code = LoadForever(Describe(key), [&key](const Target& target) {
    return gen::Generate(key, target);
  });
  if (code != nullptr) {
    const auto generated = reinterpret_cast<Function>(const_cast<void*>(code));
    cache.Insert(key, generated);
    return generated;
  }
  if (fallback_entries < kMostFallbackEntries) {
    cache.Insert(key, fallback);
    ++fallback_entries;
  }
  return fallback;
}

[[gnu::noinline]] Function Choose(Key key) {
  const Function fallback = Precompiled(key);  // starts the runtime
  try {
    return Remember(key, fallback);
  } catch (const std::bad_alloc&) {
    CountRefusedMemory();
    return fallback;
  }
}

template <class Attr>
Function Lookup(KernelType type, Precision precision, const Attr& attr) {
  const Key key = MakeKey(type, precision, attr);
  const Function cached = cache.Find(key);
  // Made again for a miss, so that a hit can keep its key in registers.
  return cached != nullptr ? cached : Choose(MakeKey(type, precision, attr));
}

}  // namespace

Function Best(KernelType type, Precision precision, int64_t n) {
  return Lookup(type, precision, n);
}
Function Best(KernelType type, Precision precision, const lstm_attr_t& attr) {
  return Lookup(type, precision, attr);
}
Function Best(KernelType type, Precision precision, const gru_attr_t& attr) {
  return Lookup(type, precision, attr);
}
Function Best(KernelType type, Precision precision,
              const seq_pool_attr_t& attr) {
  return Lookup(type, precision, attr);
}
Function Best(KernelType type, Precision precision,
              const emb_seq_pool_attr_t& attr) {
  return Lookup(type, precision, attr);
}
Function Best(KernelType type, Precision precision, const sgd_attr_t& attr) {
  return Lookup(type, precision, attr);
}
Function Best(KernelType type, Precision precision, const matmul_attr_t& attr) {
  return Lookup(type, precision, attr);
}

Function Intrinsic(KernelType type, Precision precision) {
  const Isa isa = ActiveIsa();
  if (isa == Isa::kScalar) return nullptr;
  return Find(
      isa == Isa::kAvx512 ? more::avx512::kKernels : more::avx2::kKernels, type,
      precision);
}

Function Refer(KernelType type, Precision precision) {
  return Find(refer::kKernels, type, precision);
}

}  // namespace jitkern::internal

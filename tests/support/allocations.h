// Counts allocations. It replaces operator new, so just one file of a suite may
// include it.
#ifndef JITKERN_TESTS_SUPPORT_ALLOCATIONS_H_
#define JITKERN_TESTS_SUPPORT_ALLOCATIONS_H_

#include <cstdlib>
#include <functional>
#include <new>

namespace jitkern::test {

inline thread_local int allocations = 0;

// How many times `action` calls operator new on this thread.
inline int CountAllocations(const std::function<void()>& action) {
  const int before = allocations;
  action();
  return allocations - before;
}

}  // namespace jitkern::test

// NOLINTBEGIN(misc-definitions-in-headers)
[[gnu::noinline]] void* operator new(size_t bytes,
                                     const std::nothrow_t&) noexcept {
  ++jitkern::test::allocations;
  return std::malloc(bytes);
}
[[gnu::noinline]] void* operator new(size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
  std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, size_t) noexcept {
  std::free(memory);
}
// NOLINTEND(misc-definitions-in-headers)

#endif  // JITKERN_TESTS_SUPPORT_ALLOCATIONS_H_

#include "tests/support/guarded.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <bit>
#include <cstring>
#include <map>
#include <mutex>
#include <new>

namespace jitkern::test {
namespace {

constexpr size_t kPage = 4096;
constexpr size_t kGuardBytes = 16 * kPage;  // also stops a stray row
constexpr size_t kMargin = 256;
constexpr int kFill = 0xff;

// Mappings are reused, since system calls would dominate the small cases.
std::mutex pool_mutex;
std::multimap<size_t, std::byte*> pool;

std::span<std::byte> TakePages(size_t least) {
  const size_t size = std::bit_ceil(std::max(least, kPage));
  const std::lock_guard lock(pool_mutex);
  if (const auto node = pool.extract(size)) return {node.mapped(), size};
  void* mapping = mmap(nullptr, size + 2 * kGuardBytes, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  std::byte* pages = static_cast<std::byte*>(mapping) + kGuardBytes;
  if (mprotect(pages, size, PROT_READ | PROT_WRITE) != 0) {
    throw std::bad_alloc();
  }
  return {pages, size};
}

bool Untouched(const std::byte* begin, const std::byte* end) {
  return begin == end || (*begin == std::byte{kFill} &&
                          std::memcmp(begin, begin + 1, end - begin - 1) == 0);
}

}  // namespace

GuardedBytes::GuardedBytes(size_t size, Guard guard, size_t gap)
    : pages_(TakePages(size + gap + kMargin)) {
  if (guard == Guard::kAfter) {
    margin_ = pages_.last(kMargin + size + gap);
    bytes_ = margin_.subspan(kMargin, size);
  } else {
    margin_ = pages_.first(gap + size + kMargin);
    bytes_ = margin_.subspan(gap, size);
  }
  std::memset(margin_.data(), kFill, margin_.size());
}

GuardedBytes::~GuardedBytes() {
  EXPECT_TRUE(Untouched(margin_.data(), data())) << "written before a buffer";
  EXPECT_TRUE(Untouched(data() + size(), margin_.data() + margin_.size()))
      << "written past a buffer";
  const std::lock_guard lock(pool_mutex);
  pool.emplace(pages_.size(), pages_.data());
}

}  // namespace jitkern::test

// Buffers against unreadable pages. Sanitizers cannot see inside generated
// code; the MMU can.
#ifndef JITKERN_TESTS_SUPPORT_GUARDED_H_
#define JITKERN_TESTS_SUPPORT_GUARDED_H_

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace jitkern::test {

// Which end of a buffer touches the unreadable page.
enum class Guard { kAfter, kBefore };
inline constexpr Guard kGuards[] = {Guard::kAfter, Guard::kBefore};

// Memory whose every bit starts set: NaN as a float, -1 as an integer. Its
// destructor fails the test if the bytes past the unguarded end were written.
class GuardedBytes {
 public:
  // `gap` bytes lie between the buffer and the guard page.
  GuardedBytes(size_t size, Guard guard, size_t gap = 0);
  ~GuardedBytes();
  GuardedBytes(const GuardedBytes&) = delete;
  GuardedBytes& operator=(const GuardedBytes&) = delete;

  std::byte* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }

 private:
  std::span<std::byte> pages_;   // all that is readable
  std::span<std::byte> margin_;  // the bytes and some on each side
  std::span<std::byte> bytes_;
};

template <class T>
class Guarded {
 public:
  explicit Guarded(size_t size, Guard guard = Guard::kAfter)
      : bytes_(size * sizeof(T), guard) {}
  explicit Guarded(const std::vector<T>& values, Guard guard = Guard::kAfter)
      : Guarded(values.size(), guard) {
    std::copy(values.begin(), values.end(), data());
  }

  T* data() const { return reinterpret_cast<T*>(bytes_.data()); }
  size_t size() const { return bytes_.size() / sizeof(T); }
  T* begin() const { return data(); }
  T* end() const { return data() + size(); }
  T& operator[](size_t i) const { return data()[i]; }
  std::vector<T> values() const { return {begin(), end()}; }

 private:
  GuardedBytes bytes_;
};

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_SUPPORT_GUARDED_H_

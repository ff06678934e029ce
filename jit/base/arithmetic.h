// Integer helpers. They are static, so that more/ exports no copy of them.
#ifndef JITKERN_JIT_BASE_ARITHMETIC_H_
#define JITKERN_JIT_BASE_ARITHMETIC_H_

#include <cstdint>
#include <type_traits>

namespace jitkern {

template <class Int>
static constexpr Int CeilDiv(Int value, std::type_identity_t<Int> divisor) {
  return value / divisor + (value % divisor > 0 ? 1 : 0);
}

template <class Int>
static constexpr Int RoundUp(Int value, std::type_identity_t<Int> step) {
  return CeilDiv(value, step) * step;
}

// Where a part starts, if `count` items are split evenly into `parts`.
static constexpr int64_t PartStart(int64_t count, int64_t parts, int64_t part) {
  const int64_t rest = count % parts;
  return count / parts * part + (part < rest ? part : rest);
}

}  // namespace jitkern

#endif  // JITKERN_JIT_BASE_ARITHMETIC_H_

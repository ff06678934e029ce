// Integer helpers. They are static, so that more/ exports no copy of them.
#ifndef JITKERN_JIT_BASE_ARITHMETIC_H_
#define JITKERN_JIT_BASE_ARITHMETIC_H_

#include <cstdint>
#include <type_traits>

namespace jitkern {

constexpr int64_t kFloatBytes = sizeof(float);

template <class Int>
static constexpr Int CeilDiv(Int value, std::type_identity_t<Int> divisor) {
  return value / divisor + (value % divisor > 0 ? 1 : 0);
}

template <class Int>
static constexpr Int RoundUp(Int value, std::type_identity_t<Int> step) {
  return CeilDiv(value, step) * step;
}

}  // namespace jitkern

#endif  // JITKERN_JIT_BASE_ARITHMETIC_H_

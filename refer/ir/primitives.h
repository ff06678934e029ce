// The primitives of the IR, on scalars.
#ifndef JITKERN_REFER_IR_PRIMITIVES_H_
#define JITKERN_REFER_IR_PRIMITIVES_H_

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "jit/base/error.h"
#include "jit/ir/program.h"

namespace jitkern::refer {

// Calls `apply` with the function of (a, b, c, d) that a computing node stands
// for, so that a caller's loop over elements is inside the switch.
template <class T, class Apply>
void WithPrimitive(const ir::Program& program, const ir::Node& node,
                   Apply apply) {
  using ir::Op;
  using Bits = std::conditional_t<std::is_same_v<T, float>, uint32_t, uint64_t>;
  const auto on_bits = [&apply](auto f) {
    apply([f](T a, T b, T, T) {
      return std::bit_cast<T>(
          static_cast<Bits>(f(std::bit_cast<Bits>(a), std::bit_cast<Bits>(b))));
    });
  };
  const int64_t n = node.immediate;
  switch (node.op) {
    case Op::kAdd:
      return apply([](T a, T b, T, T) { return a + b; });
    case Op::kSub:
      return apply([](T a, T b, T, T) { return a - b; });
    case Op::kMul:
      return apply([](T a, T b, T, T) { return a * b; });
    case Op::kDiv:
      return apply([](T a, T b, T, T) { return a / b; });
    case Op::kSqrt:
      return apply([](T a, T, T, T) { return std::sqrt(a); });
    case Op::kFma:
      return apply([](T a, T b, T c, T) { return std::fma(a, b, c); });
    case Op::kFms:
      return apply([](T a, T b, T c, T) { return std::fma(a, b, -c); });
    case Op::kFnma:
      return apply([](T a, T b, T c, T) { return std::fma(-a, b, c); });
    case Op::kMin:
      return apply([](T a, T b, T, T) { return a < b ? a : b; });
    case Op::kMax:
      return apply([](T a, T b, T, T) { return a > b ? a : b; });
    case Op::kIfLess:
    case Op::kIfUsuallyLess:
      return apply([](T a, T b, T c, T d) { return a < b ? c : d; });
    case Op::kIfLessOrEqual:
      return apply([](T a, T b, T c, T d) { return a <= b ? c : d; });
    case Op::kIfEqual:
      return apply([](T a, T b, T c, T d) { return a == b ? c : d; });
    case Op::kIfUnordered:
      return apply(
          [](T a, T b, T c, T d) { return std::isunordered(a, b) ? c : d; });
    case Op::kAnd:
      return on_bits([](Bits a, Bits b) { return a & b; });
    case Op::kAndNot:
      return on_bits([](Bits a, Bits b) { return ~a & b; });
    case Op::kOr:
      return on_bits([](Bits a, Bits b) { return a | b; });
    case Op::kXor:
      return on_bits([](Bits a, Bits b) { return a ^ b; });
    case Op::kAddBits:
      return on_bits([](Bits a, Bits b) { return a + b; });
    case Op::kSubBits:
      return on_bits([](Bits a, Bits b) { return a - b; });
    case Op::kShiftLeft:
      return on_bits([n](Bits a, Bits) { return a << n; });
    case Op::kShiftRight:
      return on_bits([n](Bits a, Bits) { return a >> n; });
    case Op::kLookup:
      return on_bits([&table = program.tables[n].bits](Bits a, Bits) {
        return table[a % std::size(table)];
      });
    case Op::kLdexp:
      return apply([](T a, T b, T, T) {
        constexpr T kFarEnough = 5000;
        const T power = std::floor(std::clamp(b, -kFarEnough, kFarEnough));
        return std::isnan(b) ? b : std::ldexp(a, static_cast<int>(power));
      });
    case Op::kStash:
      return apply([](T a, T, T, T) { return a; });
    default:
      Fail({"internal error: op ", static_cast<int>(node.op),
            " is no primitive"});
  }
}

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_IR_PRIMITIVES_H_

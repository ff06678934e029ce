// Calls a kernel as harshly as the System V ABI allows, and checks that it kept
// its side of the convention.
#ifndef JITKERN_TESTS_SUPPORT_CHECKED_CALL_H_
#define JITKERN_TESTS_SUPPORT_CHECKED_CALL_H_

#include <bit>
#include <cstdint>
#include <initializer_list>

#include "jit/base/kernel_list.h"

namespace jitkern::test {

// The bits of an argument's register. Its C++ type must be the parameter's.
struct Argument {
  // NOLINTBEGIN(google-explicit-constructor)
  // The upper half of an int's register is undefined, so it gets rubbish.
  Argument(int value)
      : bits(0x5bad5bad00000000 | static_cast<uint32_t>(value)) {}
  Argument(int64_t value) : bits(value) {}
  Argument(const void* pointer) : bits(reinterpret_cast<uint64_t>(pointer)) {}
  Argument(float value)
      : bits(std::bit_cast<uint32_t>(value)), is_float(true) {}
  // NOLINTEND(google-explicit-constructor)

  uint64_t bits;
  bool is_float = false;
};

struct CallReport {
  bool kept_registers;  // rbx, rbp, rsp and r12 to r15
  bool kept_mxcsr;      // its control bits
  bool cleared_upper;   // as vzeroupper does
};

// Runs `function` on a guarded stack of the 64 KiB that a kernel may use, with
// NaN in the vector registers. It must not throw. One thread at a time.
CallReport CheckedCall(Function function,
                       std::initializer_list<Argument> arguments);

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_SUPPORT_CHECKED_CALL_H_

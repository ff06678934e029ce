#ifndef JITKERN_JIT_IR_ARGUMENT_H_
#define JITKERN_JIT_IR_ARGUMENT_H_

#include <cstdint>

namespace jitkern::ir {

// One argument of a generated function. Where it arrives is for the frame to
// say; these fields suffice for any calling convention.
struct Argument {
  enum class Kind : uint8_t { kInt32, kInt64, kFloat };  // pointers are kInt64

  bool operator==(const Argument&) const = default;

  Kind kind = Kind::kInt64;
  int8_t integers_before = 0;
  int8_t floats_before = 0;
};

}  // namespace jitkern::ir

#endif  // JITKERN_JIT_IR_ARGUMENT_H_

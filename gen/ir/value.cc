#include "gen/ir/value.h"

namespace jitkern::gen {

#define JITKERN_BINARY(name, op)               \
  Value name(const Value& a, const Value& b) { \
    return Value::Apply(ir::Op::op, {a, b});   \
  }
JITKERN_BINARY(operator+, kAdd)
JITKERN_BINARY(operator-, kSub)
JITKERN_BINARY(operator*, kMul)
JITKERN_BINARY(operator/, kDiv)
JITKERN_BINARY(Min, kMin)
JITKERN_BINARY(Max, kMax)
JITKERN_BINARY(And, kAnd)
JITKERN_BINARY(AndNot, kAndNot)
JITKERN_BINARY(Or, kOr)
JITKERN_BINARY(Xor, kXor)
JITKERN_BINARY(AddBits, kAddBits)
JITKERN_BINARY(SubBits, kSubBits)
JITKERN_BINARY(Ldexp, kLdexp)
#undef JITKERN_BINARY

#define JITKERN_CHOICE(name)                                   \
  Value name(const Value& a, const Value& b, const Value& yes, \
             const Value& no) {                                \
    return Value::Apply(ir::Op::k##name, {a, b, yes, no});     \
  }
JITKERN_CHOICE(IfLess)
JITKERN_CHOICE(IfUsuallyLess)
JITKERN_CHOICE(IfLessOrEqual)
JITKERN_CHOICE(IfEqual)
JITKERN_CHOICE(IfUnordered)
#undef JITKERN_CHOICE

Value Sqrt(const Value& a) { return Value::Apply(ir::Op::kSqrt, {a}); }
Value TurnPairs(const Value& a) {
  return Value::Apply(ir::Op::kTurnPairs, {a});
}
Value Fma(const Value& a, const Value& b, const Value& c) {
  return Value::Apply(ir::Op::kFma, {a, b, c});
}
Value Fms(const Value& a, const Value& b, const Value& c) {
  return Value::Apply(ir::Op::kFms, {a, b, c});
}
Value Fnma(const Value& a, const Value& b, const Value& c) {
  return Value::Apply(ir::Op::kFnma, {a, b, c});
}
Value ShiftLeft(const Value& a, int bits) {
  return Value::Apply(ir::Op::kShiftLeft, {a}, bits);
}
Value ShiftRight(const Value& a, int bits) {
  return Value::Apply(ir::Op::kShiftRight, {a}, bits);
}

}  // namespace jitkern::gen

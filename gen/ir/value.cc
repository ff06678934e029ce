#include "gen/ir/value.h"

namespace jitkern::gen {

Value operator+(const Value& a, const Value& b) {
  return Value::Apply(ir::Op::kAdd, {a, b});
}
Value operator-(const Value& a, const Value& b) {
  return Value::Apply(ir::Op::kSub, {a, b});
}
Value operator*(const Value& a, const Value& b) {
  return Value::Apply(ir::Op::kMul, {a, b});
}
Value operator/(const Value& a, const Value& b) {
  return Value::Apply(ir::Op::kDiv, {a, b});
}
Value Min(const Value& a, const Value& b) {
  return Value::Apply(ir::Op::kMin, {a, b});
}
Value Max(const Value& a, const Value& b) {
  return Value::Apply(ir::Op::kMax, {a, b});
}
Value And(const Value& a, const Value& b) {
  return Value::Apply(ir::Op::kAnd, {a, b});
}
Value AndNot(const Value& a, const Value& b) {
  return Value::Apply(ir::Op::kAndNot, {a, b});
}
Value Or(const Value& a, const Value& b) {
  return Value::Apply(ir::Op::kOr, {a, b});
}
Value Xor(const Value& a, const Value& b) {
  return Value::Apply(ir::Op::kXor, {a, b});
}
Value AddBits(const Value& a, const Value& b) {
  return Value::Apply(ir::Op::kAddBits, {a, b});
}
Value SubBits(const Value& a, const Value& b) {
  return Value::Apply(ir::Op::kSubBits, {a, b});
}
Value Ldexp(const Value& a, const Value& b) {
  return Value::Apply(ir::Op::kLdexp, {a, b});
}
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
Value IfLess(const Value& a, const Value& b, const Value& yes,
             const Value& no) {
  return Value::Apply(ir::Op::kIfLess, {a, b, yes, no});
}
Value IfUsuallyLess(const Value& a, const Value& b, const Value& yes,
                    const Value& no) {
  return Value::Apply(ir::Op::kIfUsuallyLess, {a, b, yes, no});
}
Value IfLessOrEqual(const Value& a, const Value& b, const Value& yes,
                    const Value& no) {
  return Value::Apply(ir::Op::kIfLessOrEqual, {a, b, yes, no});
}
Value IfEqual(const Value& a, const Value& b, const Value& yes,
              const Value& no) {
  return Value::Apply(ir::Op::kIfEqual, {a, b, yes, no});
}
Value IfUnordered(const Value& a, const Value& b, const Value& yes,
                  const Value& no) {
  return Value::Apply(ir::Op::kIfUnordered, {a, b, yes, no});
}

}  // namespace jitkern::gen

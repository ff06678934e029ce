// The value type that records the formulas of jit/math.
#ifndef JITKERN_GEN_IR_VALUE_H_
#define JITKERN_GEN_IR_VALUE_H_

#include <cstdint>
#include <initializer_list>

#include "jit/ir/program.h"

namespace jitkern::gen {

class Builder;

// A node of a builder, or a literal that becomes one when it first meets one.
// Every operation needs at least one operand that is a node.
class Value {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): formulas mix in literals.
  Value(double literal = 0) : literal_(literal) {}

  Builder& builder() const { return *builder_; }

  friend bool IsDouble(const Value& a);
  friend bool HasLdexp(const Value& a);
  friend Value Lookup(const math::Table& table, Value index);

  // Records `op` in the builder of its inputs.
  static Value Apply(ir::Op op, std::initializer_list<Value> inputs,
                     int64_t immediate = 0);

 private:
  friend class Builder;

  Value(Builder* builder, int node) : builder_(builder), node_(node) {}

  Builder* builder_ = nullptr;
  int node_ = ir::kAbsent;
  double literal_ = 0;
};

#define JITKERN_BINARY(name, op)             \
  inline Value name(Value a, Value b) {      \
    return Value::Apply(ir::Op::op, {a, b}); \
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

inline Value Sqrt(Value a) { return Value::Apply(ir::Op::kSqrt, {a}); }
inline Value TurnPairs(Value a) {
  return Value::Apply(ir::Op::kTurnPairs, {a});
}
inline Value Fma(Value a, Value b, Value c) {
  return Value::Apply(ir::Op::kFma, {a, b, c});
}
inline Value Fms(Value a, Value b, Value c) {
  return Value::Apply(ir::Op::kFms, {a, b, c});
}
inline Value Fnma(Value a, Value b, Value c) {
  return Value::Apply(ir::Op::kFnma, {a, b, c});
}
inline Value ShiftLeft(Value a, int bits) {
  return Value::Apply(ir::Op::kShiftLeft, {a}, bits);
}
inline Value ShiftRight(Value a, int bits) {
  return Value::Apply(ir::Op::kShiftRight, {a}, bits);
}
inline Value IfLess(Value a, Value b, Value yes, Value no) {
  return Value::Apply(ir::Op::kIfLess, {a, b, yes, no});
}
inline Value IfUsuallyLess(Value a, Value b, Value yes, Value no) {
  return Value::Apply(ir::Op::kIfUsuallyLess, {a, b, yes, no});
}
inline Value IfLessOrEqual(Value a, Value b, Value yes, Value no) {
  return Value::Apply(ir::Op::kIfLessOrEqual, {a, b, yes, no});
}
inline Value IfEqual(Value a, Value b, Value yes, Value no) {
  return Value::Apply(ir::Op::kIfEqual, {a, b, yes, no});
}
inline Value IfUnordered(Value a, Value b, Value yes, Value no) {
  return Value::Apply(ir::Op::kIfUnordered, {a, b, yes, no});
}

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_IR_VALUE_H_

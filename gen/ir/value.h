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
  // In two words, a value is passed in registers.
  union {
    int node_;        // with a builder
    double literal_;  // without
  };
};

// Not inline: a formula would copy every operand of every operation, at 150
// bytes of code each.
Value operator+(const Value& a, const Value& b);
Value operator-(const Value& a, const Value& b);
Value operator*(const Value& a, const Value& b);
Value operator/(const Value& a, const Value& b);
Value Min(const Value& a, const Value& b);
Value Max(const Value& a, const Value& b);
Value And(const Value& a, const Value& b);
Value AndNot(const Value& a, const Value& b);
Value Or(const Value& a, const Value& b);
Value Xor(const Value& a, const Value& b);
Value AddBits(const Value& a, const Value& b);
Value SubBits(const Value& a, const Value& b);
Value Ldexp(const Value& a, const Value& b);
Value Sqrt(const Value& a);
Value TurnPairs(const Value& a);
Value Fma(const Value& a, const Value& b, const Value& c);
Value Fms(const Value& a, const Value& b, const Value& c);
Value Fnma(const Value& a, const Value& b, const Value& c);
Value ShiftLeft(const Value& a, int bits);
Value ShiftRight(const Value& a, int bits);
Value IfLess(const Value& a, const Value& b, const Value& yes, const Value& no);
Value IfUsuallyLess(const Value& a, const Value& b, const Value& yes,
                    const Value& no);
Value IfLessOrEqual(const Value& a, const Value& b, const Value& yes,
                    const Value& no);
Value IfEqual(const Value& a, const Value& b, const Value& yes,
              const Value& no);
Value IfUnordered(const Value& a, const Value& b, const Value& yes,
                  const Value& no);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_IR_VALUE_H_

// Sizes that are known only at run time. A size is a number from 0, or else a
// symbol: a negative number that names an axis of an input, or an expression of
// other sizes. Strides, offsets and the integers of shape arithmetic are sizes
// too; a negative one is an expression.
#ifndef JITKERN_GRAPH_MODEL_SIZES_H_
#define JITKERN_GRAPH_MODEL_SIZES_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/model/limits.h"
#include "jitkern/tensor.h"

namespace jitkern::graph {

// Earlier axes have greater symbols, and expressions the smallest.
constexpr int64_t kAxisSymbols = int64_t{kMaxPorts} * Shape::kMaxRank;

constexpr bool IsSymbol(int64_t size) { return size < 0; }
constexpr bool IsExpression(int64_t size) { return ~size >= kAxisSymbols; }
constexpr int64_t ExpressionIndex(int64_t size) { return ~size - kAxisSymbols; }

struct InputAxis {
  static constexpr InputAxis Of(int64_t symbol) {
    return {static_cast<int>(~symbol / Shape::kMaxRank),
            static_cast<int>(~symbol % Shape::kMaxRank)};
  }
  constexpr int64_t symbol() const { return ~(input * Shape::kMaxRank + axis); }

  int input;
  int axis;
};

// The size `axes` axes before the last, or 1 if the rank is too low.
inline int64_t FromEnd(const Shape& shape, int axes) {
  return axes < shape.rank() ? shape[shape.rank() - 1 - axes] : 1;
}
inline int64_t RowLength(const Shape& shape) { return FromEnd(shape, 0); }
Shape WithRowLength(Shape shape, int64_t length);
// Without its last `axes` axes.
Shape Leading(const Shape& shape, int axes);
Shape Joined(const Shape& outer, const Shape& inner);
// With the axes of `inner` in place of `axis`.
Shape Spliced(const Shape& shape, int axis, const Shape& inner);

// Whether each size of `shape` is known to be that of `domain`, or 1.
bool BroadcastsTo(const Shape& shape, const Shape& domain);
// Whether they differ in leading axes of size 1 at most.
bool SameExtents(const Shape& a, const Shape& b);

Shape WithoutSymbols(Shape shape);  // kDynamic in their place
// Throws if the fixed sizes overflow a 64-bit count of bytes.
void CheckAddressable(const Shape& shape, DType dtype);

struct Expression {
  enum Kind : uint8_t {
    kPolynomial,  // the sum of `terms`
    // The others are of the factors of the one term.
    kQuotient,  // rounded towards 0; 0 for a divisor of 0
    kMin,
    kMax,
    kStretch,  // the first that is not 1, or 1
    // A stage counts it. Until then, and so for the workspace, it is its bound.
    kCounted,
  };

  struct Term {
    // NOLINTNEXTLINE(modernize-use-nullptr): the default compares with 0.
    auto operator<=>(const Term&) const = default;

    int64_t coefficient;
    std::vector<int64_t> factors;  // in a polynomial: sorted, and none is one
  };

  // NOLINTNEXTLINE(modernize-use-nullptr): likewise.
  auto operator<=>(const Expression&) const = default;

  // `value_of` gives the value of a factor. Arithmetic saturates.
  template <class ValueOf>
  int64_t Evaluate(ValueOf value_of) const;

  Kind kind;
  std::vector<Term> terms;
};

// What each call must check: that `size` is `wanted`, or perhaps 1.
struct Condition {
  int64_t size;
  int64_t wanted;
  bool or_one;
  const char* demand;  // how a message starts
};

// The expressions of a graph, and what its operators require of them. Equal
// polynomials have one symbol, so comparing symbols proves most equalities.
// Each function takes sizes that may be stale, and gives a resolved one.
class Sizes {
 public:
  // `declared`, with a symbol for each kDynamic and kStretchable.
  Shape Declare(int input, Shape declared);

  // The simplest size that it is known to equal.
  int64_t Resolve(int64_t size) const;
  Shape Resolve(Shape shape) const;

  int64_t Constant(int64_t value);
  std::optional<int64_t> ValueOf(int64_t size) const;
  bool IsNonNegative(int64_t size) const;  // false if that is not known

  int64_t Sum(int64_t a, int64_t b);
  int64_t Difference(int64_t a, int64_t b);
  int64_t Product(int64_t a, int64_t b);
  int64_t Quotient(int64_t a, int64_t b);
  int64_t Min(int64_t a, int64_t b) { return Extreme(Expression::kMin, a, b); }
  int64_t Max(int64_t a, int64_t b) { return Extreme(Expression::kMax, a, b); }
  int64_t Elements(const Shape& shape);
  // A new size that depends on the data, and is at most `bound`. Nothing may be
  // required of it, and no output may have it.
  int64_t Counted(int64_t bound);
  // Those of a dense, row-major value.
  Shape DenseStrides(const Shape& shape);
  // The stride of an axis of `size`, when it is broadcast to `wanted`.
  int64_t BroadcastStride(int64_t size, int64_t wanted, int64_t stride);
  // Whether it is such a stride, of an axis whose elements are neighbours.
  bool IsStretchFactor(int64_t stride) const;
  // `size`, which it requires not to be negative. Throws if it is known to be.
  int64_t NonNegative(int64_t size);

  void RequirePositive(int64_t size);
  // Requires them to be equal. False if they are known to differ.
  bool Equate(int64_t a, int64_t b, const char* demand = kAgree);
  bool EquateShapes(const Shape& a, const Shape& b,
                    const char* demand = kAgree);
  // As in NumPy, except that only a stretchable symbol is ever stretched.
  std::optional<Shape> Broadcast(const Shape& a, const Shape& b);
  // Whether `shape` broadcasts to `domain` without enlarging it.
  bool Stretch(const Shape& shape, const Shape& domain);
  // (length - offset) / divisor, which it requires to be a whole size.
  std::optional<int64_t> Derive(int64_t length, int64_t offset,
                                int64_t divisor);

  // Each refers to earlier ones only.
  const std::vector<Expression>& expressions() const { return expressions_; }
  const std::vector<Condition>& conditions() const { return conditions_; }

  // For undoing all changes after a mark.
  struct Mark {
    size_t expressions;
    size_t equated;
    size_t conditions;
  };
  Mark mark() const {
    return {expressions_.size(), equated_.size(), conditions_.size()};
  }
  void Rewind(Mark mark);

 private:
  using Terms = std::vector<Expression::Term>;
  static constexpr char kAgree[] = "sizes must agree";

  struct Traits {
    bool stretchable;
    bool non_negative;
  };

  // Null unless `size` is an expression of that kind.
  const Expression* As(Expression::Kind kind, int64_t size) const;
  Terms TermsOf(int64_t size) const;
  Traits TraitsOf(int64_t size) const;
  int64_t Polynomial(Terms terms);
  int64_t Intern(Expression expression);
  int64_t Extreme(Expression::Kind kind, int64_t a, int64_t b);
  int64_t Stretched(std::span<const int64_t> sizes);
  bool StretchSize(int64_t size, int64_t wanted);
  void Require(const Condition& condition);
  void Substitute(int64_t symbol, int64_t size);
  int64_t Rebuilt(const Expression& expression);

  std::vector<Expression> expressions_;
  std::map<Expression, int64_t> indices_;  // of expressions_
  std::vector<Traits> traits_;             // by expression
  // By input: how many expressions there were before it, and so lack its axes.
  std::vector<size_t> older_expressions_;
  std::unordered_set<int64_t> stretchable_axes_;
  std::unordered_map<int64_t, int64_t> equal_to_;  // has no resolved symbols
  std::vector<int64_t> equated_;  // its keys, in the order of insertion
  std::vector<Condition> conditions_;
  std::set<std::tuple<int64_t, int64_t, bool>> required_;  // their keys
};

template <class ValueOf>
int64_t Expression::Evaluate(ValueOf value_of) const {
  constexpr int64_t kLimit = INT64_MAX / 2;
  if (kind == kPolynomial) {
    int64_t sum = 0;
    for (const auto& [coefficient, factors] : terms) {
      __int128_t product = coefficient;
      for (const int64_t factor : factors) {
        product =
            std::clamp<__int128_t>(product * value_of(factor), -kLimit, kLimit);
      }
      sum = std::clamp(sum + static_cast<int64_t>(product), -kLimit, kLimit);
    }
    return sum;
  }
  int64_t result = value_of(terms[0].factors[0]);
  for (const int64_t factor : std::span(terms[0].factors).subspan(1)) {
    const int64_t value = value_of(factor);
    if (kind == kQuotient) result = value == 0 ? 0 : result / value;
    if (kind == kMin) result = std::min(result, value);
    if (kind == kMax) result = std::max(result, value);
    if (kind == kStretch && result == 1) result = value;
  }
  return result;
}

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_SIZES_H_

#include "graph/model/sizes.h"

#include <algorithm>
#include <utility>

#include "jit/base/error.h"
#include "jitkern/graph.h"

namespace jitkern::graph {
namespace {

using Term = Expression::Term;

constexpr size_t kMaxTerms = 256;
constexpr size_t kMaxFactors = 32;

int64_t Checked(__int128_t value) {
  if (value > INT64_MAX / 2 || value < -(INT64_MAX / 2)) {
    Fail({"a size overflows 64 bits"});
  }
  return static_cast<int64_t>(value);
}

std::vector<Term> Times(const std::vector<Term>& a,
                        const std::vector<Term>& b) {
  std::vector<Term> terms;
  for (const Term& left : a) {
    for (const Term& right : b) {
      Term& term = terms.emplace_back(left);
      term.coefficient =
          Checked(__int128_t{left.coefficient} * right.coefficient);
      for (const int64_t factor : right.factors) {
        term.factors.insert(std::ranges::upper_bound(term.factors, factor),
                            factor);
      }
    }
  }
  return terms;
}

std::tuple<int64_t, int64_t, bool> KeyOf(const Condition& condition) {
  return {condition.size, condition.wanted, condition.or_one};
}

// Nothing unless `divisor` divides `term`.
std::optional<Term> Over(Term term, const Term& divisor) {
  if (term.coefficient % divisor.coefficient != 0) return std::nullopt;
  term.coefficient /= divisor.coefficient;
  for (const int64_t factor : divisor.factors) {
    const auto found = std::ranges::find(term.factors, factor);
    if (found == term.factors.end()) return std::nullopt;
    term.factors.erase(found);
  }
  return term;
}

}  // namespace

Shape WithRowLength(Shape shape, int64_t length) {
  if (shape.rank() > 0) shape[shape.rank() - 1] = length;
  return shape;
}

Shape Leading(const Shape& shape, int axes) {
  return {shape.begin(), shape.end() - std::min(axes, shape.rank())};
}

Shape Joined(const Shape& outer, const Shape& inner) {
  int64_t sizes[2 * Shape::kMaxRank];
  return {sizes,
          std::ranges::copy(inner, std::ranges::copy(outer, sizes).out).out};
}

Shape Spliced(const Shape& shape, int axis, const Shape& inner) {
  return Joined(Joined({shape.begin(), shape.begin() + axis}, inner),
                {shape.begin() + axis + 1, shape.end()});
}

bool BroadcastsTo(const Shape& shape, const Shape& domain) {
  for (int i = 0; i < shape.rank(); ++i) {
    const int64_t size = FromEnd(shape, i);
    if (size != 1 && size != FromEnd(domain, i)) return false;
  }
  return true;
}

bool SameExtents(const Shape& a, const Shape& b) {
  return BroadcastsTo(a, b) && BroadcastsTo(b, a);
}

Shape WithoutSymbols(Shape shape) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (IsSymbol(shape[axis])) shape[axis] = kDynamic;
  }
  return shape;
}

void CheckAddressable(const Shape& shape, DType dtype) {
  int64_t bytes = ElementBytes(dtype);
  for (const int64_t size : shape) {
    if (size > 0 && __builtin_mul_overflow(bytes, size, &bytes)) {
      Fail({"the shape ", to_string(WithoutSymbols(shape)),
            " overflows a 64-bit size in bytes"});
    }
  }
}

Shape Sizes::Declare(int input, Shape declared) {
  older_expressions_.resize(input);
  older_expressions_.push_back(expressions_.size());
  for (int axis = 0; axis < declared.rank(); ++axis) {
    const int64_t symbol = InputAxis{input, axis}.symbol();
    stretchable_axes_.erase(symbol);
    if (declared[axis] == kStretchable) stretchable_axes_.insert(symbol);
    if (declared[axis] < 0) declared[axis] = symbol;
  }
  return declared;
}

int64_t Sizes::Resolve(int64_t size) const {
  while (IsSymbol(size)) {
    const auto equal = equal_to_.find(size);
    if (equal == equal_to_.end()) break;
    size = equal->second;
  }
  return size;
}

Shape Sizes::Resolve(Shape shape) const {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    shape[axis] = Resolve(shape[axis]);
  }
  return shape;
}

const Expression* Sizes::As(Expression::Kind kind, int64_t size) const {
  if (!IsExpression(size)) return nullptr;
  const Expression& expression = expressions_[ExpressionIndex(size)];
  return expression.kind == kind ? &expression : nullptr;
}

Sizes::Terms Sizes::TermsOf(int64_t size) const {
  size = Resolve(size);
  if (size == 0) return {};
  if (!IsSymbol(size)) return {{size, {}}};
  if (const auto* sum = As(Expression::kPolynomial, size)) return sum->terms;
  return {{1, {size}}};
}

Sizes::Traits Sizes::TraitsOf(int64_t size) const {
  if (IsExpression(size)) return traits_[ExpressionIndex(size)];
  return {stretchable_axes_.contains(size), true};
}

int64_t Sizes::Polynomial(Terms terms) {
  Terms sum;  // sorted by their factors
  for (Term& term : terms) {
    const auto place =
        std::ranges::lower_bound(sum, term.factors, {}, &Term::factors);
    if (term.factors.size() > kMaxFactors || sum.size() > kMaxTerms) {
      Fail({"a size is too long an expression"});
    }
    if (place != sum.end() && place->factors == term.factors) {
      place->coefficient =
          Checked(__int128_t{place->coefficient} + term.coefficient);
      if (place->coefficient == 0) sum.erase(place);
    } else if (term.coefficient != 0) {
      sum.insert(place, std::move(term));
    }
  }
  if (sum.empty()) return 0;
  if (const auto& [coefficient, factors] = sum[0]; sum.size() == 1) {
    if (factors.empty() && coefficient > 0) return coefficient;
    if (factors.size() == 1 && coefficient == 1) return factors[0];
  }
  return Intern({Expression::kPolynomial, std::move(sum)});
}

int64_t Sizes::Intern(Expression expression) {
  const auto [entry, is_new] =
      indices_.try_emplace(expression, std::ssize(expressions_));
  const int64_t index = entry->second;
  if (!is_new) return Resolve(~(kAxisSymbols + index));
  Traits traits = {.stretchable = false, .non_negative = true};
  bool bounded_below = false;
  for (const auto& [coefficient, factors] : expression.terms) {
    traits.non_negative &= coefficient > 0;
    for (const int64_t factor : factors) {
      const Traits own = TraitsOf(factor);
      traits.stretchable |= own.stretchable;
      traits.non_negative &= own.non_negative;
      bounded_below |= own.non_negative && expression.kind == Expression::kMax;
    }
  }
  traits.non_negative |= bounded_below;
  traits_.push_back(traits);
  expressions_.push_back(std::move(expression));
  return ~(kAxisSymbols + index);
}

int64_t Sizes::Constant(int64_t value) {
  return value >= 0 ? value : Polynomial({{Checked(value), {}}});
}

std::optional<int64_t> Sizes::ValueOf(int64_t size) const {
  size = Resolve(size);
  if (!IsSymbol(size)) return size;
  if (!IsExpression(size)) return std::nullopt;
  const Terms& terms = expressions_[ExpressionIndex(size)].terms;
  if (!terms.back().factors.empty()) return std::nullopt;
  return terms[0].coefficient;
}

bool Sizes::IsNonNegative(int64_t size) const {
  return TraitsOf(Resolve(size)).non_negative;
}

int64_t Sizes::Sum(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return Resolve(a + b);
  Terms terms = TermsOf(a);
  for (Term& term : TermsOf(b)) terms.push_back(std::move(term));
  return Polynomial(std::move(terms));
}

int64_t Sizes::Difference(int64_t a, int64_t b) {
  if (b >= 0 && a >= b) return a - b;
  Terms terms = Times(TermsOf(b), {{-1, {}}});
  for (Term& term : TermsOf(a)) terms.push_back(std::move(term));
  return Polynomial(std::move(terms));
}

int64_t Sizes::Product(int64_t a, int64_t b) {
  if (a == 1 || b == 1) return Resolve(a == 1 ? b : a);
  if (a >= 0 && b >= 0) return Checked(__int128_t{a} * b);
  return Polynomial(Times(TermsOf(a), TermsOf(b)));
}

int64_t Sizes::Quotient(int64_t a, int64_t b) {
  a = Resolve(a);
  b = Resolve(b);
  if (a == 0 || b == 0) return 0;
  if (ValueOf(a) && ValueOf(b)) return Constant(*ValueOf(a) / *ValueOf(b));
  // An exact quotient is found if it or the divisor is one term.
  const Terms divisor = TermsOf(b);
  Terms all;
  for (const Term& term : TermsOf(a)) {
    const std::optional<Term> part = Over(term, divisor.back());
    if (!part) continue;
    all.push_back(*part);
    if (divisor.size() > 1 && Polynomial(Times({*part}, divisor)) == a) {
      return Polynomial({*part});
    }
  }
  if (divisor.size() == 1 && all.size() == TermsOf(a).size()) {
    return Polynomial(std::move(all));
  }
  return Intern({Expression::kQuotient, {{1, {a, b}}}});
}

int64_t Sizes::Extreme(Expression::Kind kind, int64_t a, int64_t b) {
  const bool is_max = kind == Expression::kMax;
  if (IsNonNegative(Difference(a, b))) return Resolve(is_max ? a : b);
  if (IsNonNegative(Difference(b, a))) return Resolve(is_max ? b : a);
  const auto [low, high] = std::minmax({Resolve(a), Resolve(b)});
  return Intern({kind, {{1, {low, high}}}});
}

int64_t Sizes::Elements(const Shape& shape) {
  int64_t product = 1;
  for (const int64_t size : shape) product = Product(product, size);
  return product;
}

int64_t Sizes::Counted(int64_t bound) {
  // The coefficient only makes it differ from all others.
  return Intern({Expression::kCounted,
                 {{std::ssize(expressions_) + 1, {Resolve(bound)}}}});
}

Shape Sizes::DenseStrides(const Shape& shape) {
  Shape strides = shape;
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    const int64_t size = Resolve(shape[axis]);
    strides[axis] = size == 1 ? 0 : stride;
    // A stride of 0 would say that the axis repeats one element.
    if (size != 0 && axis > 0) stride = Product(stride, size);
  }
  return strides;
}

int64_t Sizes::BroadcastStride(int64_t size, int64_t wanted, int64_t stride) {
  size = Resolve(size);
  if (size == 1) return 0;
  if (size == Resolve(wanted) || !TraitsOf(size).stretchable) {
    return Resolve(stride);
  }
  return Product(stride, Min(Max(Difference(size, 1), 0), 1));
}

bool Sizes::IsStretchFactor(int64_t stride) const {
  const Expression* least = As(Expression::kMin, stride);
  return least != nullptr && least->terms[0].factors[1] == 1;
}

int64_t Sizes::NonNegative(int64_t size) {
  if (IsNonNegative(size)) return Resolve(size);
  const int64_t clamped = Max(size, 0);
  if (ValueOf(size)) Fail({"the size ", *ValueOf(size), " is negative"});
  Require({Resolve(size), clamped, false, "a size must not be negative"});
  return clamped;
}

int64_t Sizes::Stretched(std::span<const int64_t> sizes) {
  std::vector<int64_t> all;
  const auto add = [&all](int64_t size) {
    const auto place = std::ranges::lower_bound(all, size);
    if (place == all.end() || *place != size) all.insert(place, size);
  };
  for (int64_t size : sizes) {
    size = Resolve(size);
    if (size == 1) continue;
    if (!IsSymbol(size)) return size;
    if (const Expression* inner = As(Expression::kStretch, size)) {
      std::ranges::for_each(inner->terms[0].factors, add);
    } else {
      add(size);
    }
  }
  if (all.size() <= 1) return all.empty() ? 1 : all[0];
  return Intern({Expression::kStretch, {{1, std::move(all)}}});
}

int64_t Sizes::Rebuilt(const Expression& expression) {
  const std::vector<int64_t>& operands = expression.terms[0].factors;
  switch (expression.kind) {
    case Expression::kQuotient:
      return Quotient(operands[0], operands[1]);
    case Expression::kMin:
    case Expression::kMax:
      return Extreme(expression.kind, operands[0], operands[1]);
    case Expression::kStretch:
      return Stretched(operands);
    case Expression::kCounted:
      return Counted(operands[0]);
    case Expression::kPolynomial:
      break;
  }
  Terms sum;
  for (const auto& [coefficient, factors] : expression.terms) {
    Terms product = {{coefficient, {}}};
    for (const int64_t factor : factors) {
      product = TermsOf(Polynomial(Times(product, TermsOf(factor))));
    }
    for (Term& term : product) sum.push_back(std::move(term));
  }
  return Polynomial(std::move(sum));
}

void Sizes::Substitute(int64_t symbol, int64_t size) {
  const auto replace = [this](int64_t stale, int64_t fresh) {
    equated_.push_back(stale);
    equal_to_[stale] = fresh;
  };
  const auto is_stale = [this](const Term& term) {
    return std::ranges::any_of(term.factors, [this](int64_t factor) {
      return equal_to_.contains(factor);
    });
  };
  replace(symbol, size);
  const size_t first = IsExpression(symbol)
                           ? ExpressionIndex(symbol)
                           : older_expressions_[InputAxis::Of(symbol).input];
  for (size_t i = first, count = expressions_.size(); i < count; ++i) {
    const int64_t own = ~(kAxisSymbols + static_cast<int64_t>(i));
    if (!equal_to_.contains(own) &&
        std::ranges::any_of(expressions_[i].terms, is_stale)) {
      replace(own, Rebuilt(Expression(expressions_[i])));
    }
  }
}

void Sizes::Require(const Condition& condition) {
  if (required_.insert(KeyOf(condition)).second)
    conditions_.push_back(condition);
}

void Sizes::RequirePositive(int64_t size) {
  const int64_t at_most_one = Min(size, 1);
  if (at_most_one != 1)
    Require({at_most_one, 1, false, "a size must not be 0"});
}

bool Sizes::Equate(int64_t a, int64_t b, const char* demand) {
  a = Resolve(a);
  b = Resolve(b);
  if (a == b) return true;
  // Fixed sizes are above all symbols, and earlier axes above later ones.
  if (!IsExpression(a) && !IsExpression(b)) {
    if (!IsSymbol(std::min(a, b))) return false;
    Substitute(std::min(a, b), std::max(a, b));
    return true;
  }
  const int64_t gap = Difference(a, b);
  if (ValueOf(gap)) return false;
  Require({a, b, false, demand});
  // From here on the older stands for both, unless the newer is a polynomial,
  // which later arithmetic would build again.
  if (const int64_t newer = std::min(a, b);
      As(Expression::kPolynomial, newer) == nullptr) {
    Substitute(newer, std::max(a, b));
    return true;
  }
  // What is left after equal terms cancel may be two axes.
  const Terms terms = TermsOf(gap);
  const auto is_axis = [](const Term& term) {
    return term.factors.size() == 1 && !IsExpression(term.factors[0]);
  };
  if (terms.size() == 2 && terms[0].coefficient == -terms[1].coefficient &&
      is_axis(terms[0]) && is_axis(terms[1])) {
    Substitute(terms[0].factors[0], terms[1].factors[0]);
  }
  return true;
}

bool Sizes::EquateShapes(const Shape& a, const Shape& b, const char* demand) {
  return std::ranges::equal(
      a, b, [&](int64_t x, int64_t y) { return Equate(x, y, demand); });
}

bool Sizes::StretchSize(int64_t size, int64_t wanted) {
  size = Resolve(size);
  if (size == 1 || size == Resolve(wanted)) return true;
  if (!TraitsOf(size).stretchable) return Equate(size, wanted);
  Require({size, wanted, true, "sizes must broadcast"});
  return true;
}

bool Sizes::Stretch(const Shape& shape, const Shape& domain) {
  for (int i = 0; i < shape.rank(); ++i) {
    if (!StretchSize(FromEnd(shape, i), FromEnd(domain, i))) return false;
  }
  return true;
}

std::optional<Shape> Sizes::Broadcast(const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  for (int i = 0; i < result.rank(); ++i) {
    const int64_t both[] = {Resolve(FromEnd(a, i)), Resolve(FromEnd(b, i))};
    const auto [left, right] = both;
    int64_t& size = result[result.rank() - 1 - i];
    if (left == right || left == 1 || right == 1) {
      size = left != 1 ? left : right;
      continue;
    }
    const bool left_yields = TraitsOf(left).stretchable;
    const bool right_yields = TraitsOf(right).stretchable;
    size = left_yields && right_yields ? Stretched(both)
           : left_yields               ? right
           : right_yields              ? left
                                       : std::max(left, right);
    if (!StretchSize(left, size) || !StretchSize(right, size)) {
      return std::nullopt;
    }
  }
  return Resolve(result);
}

std::optional<int64_t> Sizes::Derive(int64_t length, int64_t offset,
                                     int64_t divisor) {
  const int64_t rest = Difference(length, offset);
  const int64_t size = Max(Quotient(rest, divisor), 0);
  if (!Equate(length, Sum(Product(size, divisor), offset),
              "a size must divide evenly")) {
    return std::nullopt;
  }
  return Resolve(size);
}

void Sizes::Rewind(Mark mark) {
  for (; equated_.size() > mark.equated; equated_.pop_back()) {
    equal_to_.erase(equated_.back());
  }
  for (; expressions_.size() > mark.expressions; expressions_.pop_back()) {
    indices_.erase(expressions_.back());
  }
  traits_.resize(mark.expressions);
  for (; conditions_.size() > mark.conditions; conditions_.pop_back()) {
    required_.erase(KeyOf(conditions_.back()));
  }
}

}  // namespace jitkern::graph

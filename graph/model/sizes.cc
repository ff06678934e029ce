#include "graph/model/sizes.h"

#include <algorithm>

#include "jit/base/error.h"

namespace jitkern::graph {

Shape WithRowLength(Shape shape, int64_t length) {
  if (shape.rank() > 0) shape[shape.rank() - 1] = length;
  return shape;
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
      Fail("the shape ", to_string(WithoutSymbols(shape)),
           " overflows a 64-bit size in bytes");
    }
  }
}

Shape WithSymbols(int input, Shape declared) {
  for (int axis = 0; axis < declared.rank(); ++axis) {
    if (declared[axis] == kDynamic) declared[axis] = Symbol{input, axis}.Pack();
  }
  return declared;
}

int64_t Equalities::Resolve(int64_t size) const {
  while (IsSymbol(size)) {
    const auto equal = equal_to_.find(size);
    if (equal == equal_to_.end()) break;
    size = equal->second;
  }
  return size;
}

Shape Equalities::Resolve(Shape shape) const {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    shape[axis] = Resolve(shape[axis]);
  }
  return shape;
}

bool Equalities::Equate(int64_t a, int64_t b) {
  // Fixed sizes are above all symbols, and earlier symbols above later ones.
  const auto [low, high] = std::minmax({Resolve(a), Resolve(b)});
  if (low == high) return true;
  if (!IsSymbol(low)) return false;
  equated_.push_back(low);
  equal_to_[low] = high;
  return true;
}

std::optional<Shape> Equalities::Broadcast(const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  for (int i = 0; i < result.rank(); ++i) {
    const int64_t left = Resolve(FromEnd(a, i));
    const int64_t right = Resolve(FromEnd(b, i));
    if (left != 1 && right != 1 && !Equate(left, right)) return std::nullopt;
    result[result.rank() - 1 - i] = left != 1 ? left : right;
  }
  return Resolve(result);
}

std::optional<int64_t> Equalities::Derive(int64_t length, int offset,
                                          int divisor) {
  length = Resolve(length);
  if (!IsSymbol(length)) {
    if (length < offset || (length - offset) % divisor != 0)
      return std::nullopt;
    return (length - offset) / divisor;
  }
  Symbol symbol = Symbol::Of(length);
  symbol.offset += offset * symbol.divisor;
  symbol.divisor *= divisor;
  if (symbol.offset > Symbol::kMaxOffset ||
      symbol.divisor > Symbol::kMaxDivisor) {
    return std::nullopt;
  }
  if (symbol.Pack() != length) derived_.push_back(symbol.Pack());
  return Resolve(symbol.Pack());
}

void Equalities::Rewind(Mark mark) {
  for (; equated_.size() > mark.equated; equated_.pop_back()) {
    equal_to_.erase(equated_.back());
  }
  derived_.resize(mark.derived);
}

}  // namespace jitkern::graph

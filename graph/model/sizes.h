// Shapes with sizes that are known only at run time. Such a size is a symbol: a
// negative dimension that names the input and the axis to read it from.
#ifndef JITKERN_GRAPH_MODEL_SIZES_H_
#define JITKERN_GRAPH_MODEL_SIZES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/model/limits.h"
#include "jitkern/tensor.h"

namespace jitkern::graph {

constexpr bool IsSymbol(int64_t size) { return size < 0; }

// A symbol, unpacked. It stands for (length - offset) / divisor, where length
// is that of an input's axis. The d of `gates[..., 3*d]` has a divisor of 3.
struct Symbol {
  static constexpr int64_t kMaxOffset = (1 << 16) - 1;
  static constexpr int64_t kMaxDivisor = (1 << 30) - 1;

  static constexpr Symbol Of(int64_t size) {
    const int64_t bits = ~size;
    return {.input = static_cast<int>(bits >> 4 & 0xfff),
            .axis = static_cast<int>(bits & 0xf),
            .offset = bits >> 16 & kMaxOffset,
            .divisor = (bits >> 32) + 1};
  }
  // Earlier axes give greater numbers, and derived sizes the smallest.
  constexpr int64_t Pack() const {
    static_assert(Shape::kMaxRank <= 0x10 && kMaxPorts <= 0x1000);
    return ~((divisor - 1) << 32 | offset << 16 | int64_t{input} << 4 | axis);
  }
  constexpr bool is_derived() const { return offset != 0 || divisor != 1; }

  int input;
  int axis;
  int64_t offset = 0;
  int64_t divisor = 1;
};

// `declared`, with a symbol for each kDynamic.
Shape WithSymbols(int input, Shape declared);

// The size `axes` axes before the last, or 1 if the rank is too low.
inline int64_t FromEnd(const Shape& shape, int axes) {
  return axes < shape.rank() ? shape[shape.rank() - 1 - axes] : 1;
}
inline int64_t RowLength(const Shape& shape) { return FromEnd(shape, 0); }
Shape WithRowLength(Shape shape, int64_t length);

// Whether each size of `shape` is that of `domain`, or 1.
bool BroadcastsTo(const Shape& shape, const Shape& domain);
// Whether they differ in leading axes of size 1 at most.
bool SameExtents(const Shape& a, const Shape& b);

Shape WithoutSymbols(Shape shape);  // kDynamic in their place
// Throws if the fixed sizes overflow a 64-bit count of bytes.
void CheckAddressable(const Shape& shape, DType dtype);

// The sizes that operators require to be equal, as a union-find. A symbol is
// equal to an earlier one, or to a fixed size, or is free.
class Equalities {
 public:
  int64_t Resolve(int64_t size) const;
  Shape Resolve(Shape shape) const;

  // False if they are different fixed sizes.
  bool Equate(int64_t a, int64_t b);
  // As in NumPy, except that a symbol is never stretched.
  std::optional<Shape> Broadcast(const Shape& a, const Shape& b);

  // (length - offset) / divisor, or nothing if that cannot be a size.
  std::optional<int64_t> Derive(int64_t length, int offset, int divisor);
  // The symbols that Derive made, which each call must check.
  const std::vector<int64_t>& derived() const { return derived_; }

  // For undoing all changes after a mark.
  struct Mark {
    size_t equated;
    size_t derived;
  };
  Mark mark() const { return {equated_.size(), derived_.size()}; }
  void Rewind(Mark mark);

 private:
  std::unordered_map<int64_t, int64_t> equal_to_;  // has no free symbols
  std::vector<int64_t> equated_;  // its keys, in the order of insertion
  std::vector<int64_t> derived_;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_SIZES_H_

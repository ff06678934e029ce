// Shapes with sizes that are known only at run time. Such a size is a symbol: a
// negative dimension that names the input and the axis to read it from.
#ifndef JITKERN_GRAPH_MODEL_SIZES_H_
#define JITKERN_GRAPH_MODEL_SIZES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "jitkern/tensor.h"

namespace jitkern::graph {

constexpr bool IsSymbol(int64_t size) { return size < 0; }
constexpr int64_t Symbol(int input, int axis) {
  return ~(int64_t{input} * Shape::kMaxRank + axis);
}
constexpr int InputOf(int64_t symbol) {
  return static_cast<int>(~symbol / Shape::kMaxRank);
}
constexpr int AxisOf(int64_t symbol) {
  return static_cast<int>(~symbol % Shape::kMaxRank);
}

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
  // `declared`, with a symbol for each kDynamic.
  Shape Declare(int input, Shape declared);

  int64_t Resolve(int64_t size) const;
  Shape Resolve(Shape shape) const;

  // False if they are different fixed sizes.
  bool Equate(int64_t a, int64_t b);
  // As in NumPy, except that a symbol is never stretched.
  std::optional<Shape> Broadcast(const Shape& a, const Shape& b);

  // For taking back what was equated after a mark.
  size_t Mark() const { return history_.size(); }
  void Rewind(size_t mark);

 private:
  std::vector<int64_t> equal_to_;  // by ~symbol
  std::vector<int64_t> history_;   // the symbols that are not free
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_SIZES_H_

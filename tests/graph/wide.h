// Tensors in long double that carry, beside each value, how far from it a
// program may land. It shares nothing with the library's evaluation.
#ifndef JITKERN_TESTS_GRAPH_WIDE_H_
#define JITKERN_TESTS_GRAPH_WIDE_H_

#include <gtest/gtest.h>

#include <optional>
#include <vector>

#include "jitkern/tensor.h"
#include "tests/support/oracle.h"

namespace jitkern::test {

struct Wide {
  static Wide Of(const ConstTensor& tensor);
  static Wide Number(Real value, DType dtype);

  int64_t columns() const { return shape[shape.rank() - 1]; }

  DType dtype;
  Shape shape;
  std::vector<Expected> elements = {};
};

std::optional<Shape> Broadcast(const Shape& a, const Shape& b);

// f at each point, for an f that is within `ulps` and has no pole nearby.
Wide Map(Real (*f)(Real, Real), const Wide& a, const Wide& b, double ulps);
Wide Select(const Wide& condition, const Wide& yes, const Wide& no);
Wide RowSum(const Wide& x);
Wide RowMax(const Wide& x);
Wide MatMul(const Wide& a, const Wide& b);
// With room for so many more epsilons in every element.
Wide Loosened(Wide x, Real more);

testing::AssertionResult Agrees(const ConstTensor& result, const Wide& wanted);

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_GRAPH_WIDE_H_

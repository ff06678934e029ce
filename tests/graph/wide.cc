#include "tests/graph/wide.h"

#include <algorithm>
#include <cmath>

#include "jit/base/narrow_float.h"

namespace jitkern::test {
namespace {

const Format& FormatOf(DType dtype) {
  return Format::Of(dtype == DType::kF64 ? Precision::kDouble
                                         : Precision::kFloat);
}

// Past this, a product of two values might overflow.
constexpr Real kLargestTrusted = 1e15;

Expected Trusted(Expected x) {
  return std::abs(x.value) + x.error < kLargestTrusted ? x
                                                       : Expected::Anything();
}

// The element of `x` that goes with element `index` of `shape`.
const Expected& At(const Wide& x, const Shape& shape, int64_t index) {
  int64_t own = 0;
  int64_t stride = 1;
  for (int back = 1; back <= x.shape.rank(); ++back) {
    const int64_t size = x.shape[x.shape.rank() - back];
    const int64_t extent = shape[shape.rank() - back];
    own += index % extent % size * stride;
    index /= extent;
    stride *= size;
  }
  return x.elements[own];
}

Wide OnePerRow(const Wide& x, Expected each) {
  Wide result = {x.dtype, x.shape};
  result.shape[x.shape.rank() - 1] = 1;
  result.elements.assign(result.shape.elements(), each);
  return result;
}

}  // namespace

Wide Wide::Of(const ConstTensor& tensor) {
  Wide wide = {tensor.dtype(), tensor.shape()};
  for (int64_t i = 0; i < tensor.size(); ++i) {
    wide.elements.push_back({ElementAt(tensor.data(), tensor.dtype(), i)});
  }
  return wide;
}

Wide Wide::Number(Real value, DType dtype) {
  return {dtype, {}, {{FormatOf(dtype).Round(value)}}};
}

std::optional<Shape> Broadcast(const Shape& a, const Shape& b) {
  if (a.rank() < b.rank()) return Broadcast(b, a);
  Shape shape = a;
  for (int axis = 0; axis < b.rank(); ++axis) {
    int64_t& size = shape[a.rank() - b.rank() + axis];
    if (size == 1) size = b[axis];
    if (b[axis] != 1 && b[axis] != size) return std::nullopt;
  }
  return shape;
}

Wide Map(Real (*f)(Real, Real), const Wide& a, const Wide& b, double ulps) {
  const Format& format = FormatOf(a.dtype);
  Wide result = {a.dtype, Broadcast(a.shape, b.shape).value()};
  for (int64_t i = 0; i < result.shape.elements(); ++i) {
    const Expected& x = At(a, result.shape, i);
    const Expected& y = At(b, result.shape, i);
    Expected z = {f(x.value, y.value)};
    for (int corner = 0; corner < 4 && x.error + y.error > 0; ++corner) {
      const Real moved = f(x.value + (corner % 2 != 0 ? x.error : -x.error),
                           y.value + (corner / 2 != 0 ? y.error : -y.error));
      z.error = std::isfinite(moved) && std::isfinite(x.error + y.error)
                    ? std::max(z.error, std::abs(moved - z.value))
                    : kInf;
    }
    z.error += ulps * (format.epsilon * (std::abs(z.value) + z.error) +
                       format.smallest);
    result.elements.push_back(Trusted(z));
  }
  return result;
}

Wide Select(const Wide& condition, const Wide& yes, const Wide& no) {
  Wide result = {
      yes.dtype,
      Broadcast(Broadcast(condition.shape, yes.shape).value(), no.shape)
          .value()};
  for (int64_t i = 0; i < result.shape.elements(); ++i) {
    const Expected& test = At(condition, result.shape, i);
    const bool in_doubt = test.error > 0 && std::abs(test.value) <= test.error;
    result.elements.push_back(
        in_doubt ? Expected::Anything()
                 : At(test.value != 0 ? yes : no, result.shape, i));
  }
  return result;
}

Wide RowSum(const Wide& x) {
  const Real share = FormatOf(x.dtype).epsilon * x.columns();
  Wide result = OnePerRow(x, {});
  for (int64_t i = 0; i < std::ssize(x.elements); ++i) {
    const Expected& term = x.elements[i];
    Expected& sum = result.elements[i / x.columns()];
    sum.value += term.value;
    sum.error += term.error + share * (std::abs(term.value) + term.error);
  }
  return result;
}

Wide RowMax(const Wide& x) {
  Wide result = OnePerRow(x, {-kInf});
  for (int64_t i = 0; i < std::ssize(x.elements); ++i) {
    Expected& max = result.elements[i / x.columns()];
    max.value = std::max(max.value, x.elements[i].value);
    max.error = std::max(max.error, x.elements[i].error);
  }
  return result;
}

Wide MatMul(const Wide& a, const Wide& b) {
  const int64_t k = a.columns();
  const int64_t n = b.columns();
  const Real share = FormatOf(a.dtype).epsilon * k;
  Wide result = {a.dtype, a.shape};
  result.shape[a.shape.rank() - 1] = n;
  for (int64_t i = 0; i < result.shape.elements(); ++i) {
    const int64_t batch =
        b.shape.rank() > 2 ? i / n / a.shape[a.shape.rank() - 2] : 0;
    Expected sum;
    for (int64_t j = 0; j < k; ++j) {
      const Expected& x = a.elements[i / n * k + j];
      const Expected& y = b.elements[(batch * k + j) * n + i % n];
      const Real most =
          (std::abs(x.value) + x.error) * (std::abs(y.value) + y.error);
      sum.value += x.value * y.value;
      sum.error += most - std::abs(x.value * y.value) + share * most;
    }
    result.elements.push_back(Trusted(sum));
  }
  return result;
}

Wide Loosened(Wide x, Real more) {
  for (Expected& element : x.elements) {
    element.error += more * FormatOf(x.dtype).epsilon;
  }
  return x;
}

testing::AssertionResult Agrees(const ConstTensor& result, const Wide& wanted) {
  if (result.shape() != wanted.shape) {
    return testing::AssertionFailure() << "shape " << to_string(result.shape())
                                       << ", not " << to_string(wanted.shape);
  }
  for (int64_t i = 0; i < result.size(); ++i) {
    const Real value = ElementAt(result.data(), result.dtype(), i);
    const Expected& expected = wanted.elements[i];
    if (expected.Admits(value, FormatOf(wanted.dtype))) continue;
    return testing::AssertionFailure()
           << "element " << i << " is " << value << ", not " << expected.value
           << " within " << expected.error;
  }
  return testing::AssertionSuccess();
}

}  // namespace jitkern::test

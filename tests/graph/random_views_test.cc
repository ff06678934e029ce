// Random graphs of views, reductions, casts and switches, against plain loops.
// Values are small whole numbers, so every result is exact in every dtype.
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "graph/compile/plan.h"
#include "jit/base/narrow_float.h"
#include "jit/base/text.h"
#include "tests/graph/support.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

using Index = std::vector<int64_t>;

struct Array {
  // Axes of size 1, and missing ones, broadcast.
  double At(const Index& index) const {
    int64_t place = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      place = place * shape[axis] +
              index[index.size() - shape.size() + axis] % shape[axis];
    }
    return values[place];
  }
  int rank() const { return static_cast<int>(shape.size()); }

  Index shape;
  DType dtype;
  std::vector<double> values = {};
  std::string name = {};
};

Array Tabulate(const Index& shape, DType dtype,
               const std::function<double(Index)>& value) {
  Array array = {shape, dtype};
  for (int64_t i = 0; i < Shape(shape).elements(); ++i) {
    Index index(shape.size());
    for (int64_t axis = std::ssize(shape) - 1, rest = i; axis >= 0;
         rest /= shape[axis--]) {
      index[axis] = rest % shape[axis];
    }
    array.values.push_back(value(index));
  }
  return array;
}

std::string ListOf(const Index& numbers) {
  std::string text;
  for (const int64_t number : numbers) AddToList(text, Concat(number));
  return "[" + text + "]";
}

class RandomGraph {
 public:
  explicit RandomGraph(uint64_t seed) : random_(seed) {
    AddInput({}, DType::kI32);
    for (int i = 0; i < 2; ++i) {
      Index shape(Draw(1, 4));
      for (int64_t& size : shape)
        size = Draw(0, 5) == 0 ? Draw(7, 37) : Draw(1, 4);
      if (Shape(shape).elements() > 2000) shape.resize(2);
      AddInput(shape, DType::kF32);
    }
    for (int steps = Draw(1, 14); steps > 0; --steps) Step();
  }

  void Check() {
    std::vector<const Array*> wanted = {&arrays_.back(), &Pick()};
    for (const Array* array : wanted) graph_.Output(array->name);
    SCOPED_TRACE(text_);
    const std::vector<ConstTensor> inputs(inputs_.begin(), inputs_.end());
    int tasks = 0;
    for (const graph::Backend backend :
         {graph::Backend::kBest, graph::Backend::kInterpreter}) {
      const std::vector<Buffer> results =
          Evaluate(graph::Access::Compile(graph_, backend), inputs,
                   CountingExecutor(2, tasks));
      for (size_t i = 0; i < wanted.size(); ++i) {
        ASSERT_EQ(to_string(results[i].shape()), to_string(wanted[i]->shape))
            << wanted[i]->name;
        ASSERT_EQ(results[i].dtype(), wanted[i]->dtype);
        for (int64_t at = 0; at < results[i].size(); ++at) {
          ASSERT_EQ(ElementAt(results[i].data(), results[i].dtype(), at),
                    wanted[i]->values[at])
              << wanted[i]->name << " at " << at;
        }
      }
    }
  }

 private:
  int Draw(int64_t low, int64_t high) {
    return static_cast<int>(low + random_() % (high - low + 1));
  }
  // Mostly a recent one, and never the choice.
  const Array& Pick() {
    const int last = static_cast<int>(arrays_.size()) - 1;
    return arrays_[Draw(0, 1) ? last : Draw(1, last)];
  }

  void AddInput(const Index& shape, DType dtype) {
    Array array = Tabulate(shape, dtype, [&](const Index&) {
      return shape.empty() ? Draw(0, 1) : Draw(-3, 3);
    });
    array.name = Concat("v", arrays_.size());
    Buffer buffer = BufferBuilder(dtype, shape).Build();
    for (int64_t i = 0; i < buffer.size(); ++i)
      NarrowElement(array.values[i], buffer.data(), dtype, i);
    Index declared = shape;
    for (int64_t& size : declared) {
      if (Draw(0, 2) == 0)
        size = size == 1 || Draw(0, 1) ? kStretchable : kDynamic;
    }
    if (Draw(0, 4) == 0) {
      graph_.Constant(array.name, buffer);
      declared = shape;
    } else {
      graph_.Input(array.name, declared, dtype);
      inputs_.push_back(std::move(buffer));
    }
    text_ +=
        Concat(array.name, ": ", ListOf(shape), " as ", ListOf(declared), "\n");
    arrays_.push_back(std::move(array));
  }

  void Define(const std::string& formula, Array array) {
    const auto is_large = [](double value) { return std::abs(value) > 100; };
    if (array.values.size() > 4000 ||
        std::ranges::any_of(array.values, is_large))
      return;
    array.name = Concat("v", arrays_.size());
    text_ += Concat(array.name, " = ", formula, "\n");
    SCOPED_TRACE(text_);
    ASSERT_NO_THROW(graph_.Define(Concat(array.name, " = ", formula)));
    arrays_.push_back(std::move(array));
  }

  void Step() {
    const Array x = Pick();
    const int axis = Draw(0, x.rank() - 1);
    switch (Draw(0, 12)) {
      case 0:
      case 1:
        return Transpose(x);
      case 2:
        return Slice(x, axis);
      case 3:
        return Reshape(x);
      case 4:
        return Reduce(x, axis);
      case 5:
        return Concatenate(x, axis);
      case 6:
        return Gather(x, axis);
      case 7:
        return Cast(x);
      case 8:
        return Switch(x);
      case 9:
        return Multiply(x);
      case 10:
        return Expand(x);
      default:
        return Combine(x);
    }
  }

  void Transpose(const Array& x) {
    Index order(x.rank());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    Index shape;
    for (const int64_t axis : order) shape.push_back(x.shape[axis]);
    Define(Concat("transpose(", x.name, ", ", ListOf(order), ")"),
           Tabulate(shape, x.dtype, [&](Index to) {
             Index from(to.size());
             for (size_t i = 0; i < to.size(); ++i) from[order[i]] = to[i];
             return x.At(from);
           }));
  }

  void Slice(const Array& x, int axis) {
    const int64_t n = x.shape[axis];
    const int step = Draw(0, 1) ? 1 : Draw(1, 3) * (Draw(0, 1) * 2 - 1);
    const int start = Draw(-n - 1, n + 1);
    const int stop = Draw(-n - 1, n + 1);
    const int64_t high = step > 0 ? n : n - 1;
    const int64_t last = std::clamp<int64_t>(stop < 0 ? stop + n : stop,
                                             step > 0 ? 0 : -1, high);
    Index places;
    for (int64_t i =
             std::clamp<int64_t>(start < 0 ? start + n : start, 0, high);
         step > 0 ? i < last : i > last; i += step) {
      places.push_back(i);
    }
    if (places.empty()) return;
    Define(Concat("slice(", x.name, ", ", axis, ", ", start, ", ", stop, ", ",
                  step, ")"),
           Taken(x, axis, places));
  }

  static Array Taken(const Array& x, int axis, const Index& places) {
    Index shape = x.shape;
    shape[axis] = std::ssize(places);
    return Tabulate(shape, x.dtype, [&](Index index) {
      index[axis] = (places[index[axis]] + x.shape[axis]) % x.shape[axis];
      return x.At(index);
    });
  }

  void Gather(const Array& x, int axis) {
    Index places(Draw(1, 4));
    for (int64_t& place : places)
      place = Draw(-x.shape[axis], x.shape[axis] - 1);
    Define(
        Concat("gather(", x.name, ", ", ListOf(places), ", axis = ", axis, ")"),
        Taken(x, axis, places));
  }

  void Reshape(Array x) {
    int64_t left = std::ssize(x.values);
    x.shape.clear();
    for (int axes = Draw(0, 3); axes > 0; --axes) {
      x.shape.push_back(std::gcd(left, Draw(1, 12)));
      left /= x.shape.back();
    }
    const int rest = Draw(0, x.rank());
    x.shape.insert(x.shape.begin() + rest, left);
    Index sizes = x.shape;
    if (Draw(0, 2) > 0) sizes[rest] = -1;
    Define(Concat("reshape(", x.name, ", ", ListOf(sizes), ")"), x);
  }

  void Expand(const Array& x) {
    if (x.rank() > 4) return;
    Index sizes(x.rank() + 1, 1);
    sizes[0] = Draw(1, 9);
    Index shape = x.shape;
    shape.insert(shape.begin(), sizes[0]);
    Define(Concat("expand(", x.name, ", ", ListOf(sizes), ")"),
           Tabulate(shape, x.dtype,
                    [&](const Index& index) { return x.At(index); }));
  }

  void Reduce(const Array& x, int first) {
    Index axes = {first};
    Index shape = x.shape;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (axis != first && Draw(0, 3) == 0) axes.push_back(axis - x.rank());
    }
    for (const int64_t axis : axes) shape[(axis + x.rank()) % x.rank()] = 1;
    const int kind = Draw(0, 2);
    Array result = Tabulate(shape, x.dtype, [&](const Index& index) {
      return kind == 0 ? 0 : x.At(index);
    });
    const Array places = Tabulate(
        shape, x.dtype, [next = 0](const Index&) mutable { return next++; });
    Tabulate(x.shape, x.dtype, [&](const Index& index) {
      double& total = result.values[static_cast<size_t>(places.At(index))];
      const double term = x.At(index);
      return total = kind == 0   ? total + term
                     : kind == 1 ? std::max(total, term)
                                 : std::min(total, term);
    });
    const char* const names[] = {"reduce_sum(", "reduce_max(", "reduce_min("};
    Define(Concat(names[kind], x.name, ", axes = ", ListOf(axes), ")"), result);
  }

  // An earlier value of x's dtype whose shape `fits`, which x's own must.
  Array Partner(const Array& x, const std::function<bool(const Index&)>& fits) {
    for (int tries = 0; tries < 8; ++tries) {
      const Array& other = arrays_[Draw(1, std::ssize(arrays_) - 1)];
      if (other.dtype == x.dtype && fits(other.shape)) return other;
    }
    return x;
  }

  void Concatenate(const Array& x, int axis) {
    const Array y = Partner(x, [&](Index shape) {
      if (shape.size() == x.shape.size()) shape[axis] = x.shape[axis];
      return shape == x.shape;
    });
    Index shape = x.shape;
    shape[axis] += y.shape[axis];
    Define(Concat("concat(", x.name, ", -", y.name, ", axis = ", axis, ")"),
           Tabulate(shape, x.dtype, [&](Index index) {
             if (index[axis] < x.shape[axis]) return x.At(index);
             index[axis] -= x.shape[axis];
             return -y.At(index);
           }));
  }

  void Cast(Array x) {
    using enum DType;
    constexpr DType kTypes[] = {kF32,  kF32, kF32, kF64, kF16,
                                kBF16, kI8,  kI32, kI64};
    x.dtype = kTypes[Draw(0, std::size(kTypes) - 1)];
    Define(Concat("cast(", x.name, ", ", to_string(x.dtype), ")"), x);
  }

  void Switch(const Array& x) {
    const Array y =
        Partner(x, [&](const Index& shape) { return shape == x.shape; });
    const bool flips = Draw(0, 1);
    Define(Concat("switch(", flips ? "1 - " : "", "v0, ", x.name, ", abs(",
                  y.name, "))"),
           Tabulate(x.shape, x.dtype, [&](const Index& index) {
             return arrays_[0].values[0] == flips ? x.At(index)
                                                  : std::abs(y.At(index));
           }));
  }

  void Multiply(const Array& x) {
    if (x.dtype != DType::kF32 || x.rank() < 2) return;
    const Array y = Partner(x, [&](const Index& shape) {
      return shape.size() == 2 && shape[1] == x.shape.back();
    });
    Index shape = x.shape;
    shape.back() = y.shape[y.rank() - 2];
    Define(Concat("matmul(", x.name, ", ", y.name, ", transpose_b = true)"),
           Tabulate(shape, x.dtype, [&](Index left) {
             Index right = left;
             right[x.rank() - 2] = left.back();
             double sum = 0;
             for (int64_t k = 0; k < x.shape.back(); ++k) {
               left.back() = right.back() = k;
               sum += x.At(left) * y.At(right);
             }
             return sum;
           }));
  }

  // A size that is 1 only by chance need not broadcast, so the partner has x's
  // shape, or is a reduction of x.
  void Combine(const Array& x) {
    Array y = Partner(x, [&](const Index& shape) { return shape == x.shape; });
    if (const size_t before = arrays_.size(); Draw(0, 1)) {
      Reduce(x, Draw(0, x.rank() - 1));
      if (arrays_.size() > before) y = arrays_.back();
    }
    const int kind = Draw(0, 2);
    const std::string formulas[] = {
        Concat(x.name, " - ", y.name),
        Concat("min(", y.name, ", ", x.name, ") + 1"),
        Concat(x.name, " < ", y.name, " ? 2 : ", x.name)};
    Define(formulas[kind], Tabulate(x.shape, x.dtype, [&](const Index& index) {
             const double a = x.At(index);
             const double b = y.At(index);
             return kind == 0   ? a - b
                    : kind == 1 ? std::min(a, b) + 1
                    : a < b     ? 2
                                : a;
           }));
  }

  std::mt19937 random_;
  Graph graph_;
  std::string text_;
  std::vector<Array> arrays_;
  std::vector<Buffer> inputs_;
};

TEST(RandomViews, MatchPlainLoops) {
  for (int seed = 0; seed < CaseCount(Quick() ? 100 : 1500) && !HasFailure();
       ++seed) {
    SCOPED_TRACE(Concat("--seed=", Seed() + seed));
    RandomGraph graph(Seed() + seed);
    if (!HasFailure()) graph.Check();
  }
}

}  // namespace
}  // namespace jitkern::test

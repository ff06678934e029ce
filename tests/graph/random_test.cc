// Seeded random graphs, against a wide evaluation and against the interpreter.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <random>
#include <string>
#include <vector>

#include "graph/compile/plan.h"
#include "jit/base/error.h"
#include "jit/base/narrow_float.h"
#include "tests/graph/support.h"
#include "tests/graph/wide.h"
#include "tests/support/flags.h"
#include "tests/support/guarded.h"

namespace jitkern::test {
namespace {

// A formula of $0 and $1 that stays finite where they are.
struct PointFunction {
  const char* text;
  Real (*exact)(Real a, Real b);
  double ulps;
  double epsilons = 0;  // of absolute error besides
};

Real Sigmoid(Real a) { return 1 / (1 + std::exp(-a)); }

constexpr PointFunction kAdd = {"$0 + $1", [](Real a, Real b) { return a + b; },
                                1};
constexpr PointFunction kSub = {"$0 - $1", [](Real a, Real b) { return a - b; },
                                1};
constexpr PointFunction kMul = {"$0 * $1", [](Real a, Real b) { return a * b; },
                                1};
constexpr PointFunction kLess = {
    "$0 < $1", [](Real a, Real b) -> Real { return a < b; }, 0};
constexpr PointFunction kPointwise[] = {
    kAdd,
    kAdd,
    kSub,
    kMul,
    kMul,
    kLess,
    {"$0 >= $1", [](Real a, Real b) -> Real { return a >= b; }, 0},
    {"$0 / (abs($1) + 0.5)",
     [](Real a, Real b) { return a / (std::abs(b) + 0.5); }, 2},
    {"$0 / sqrt(abs($1) + 1)",
     [](Real a, Real b) { return a / std::sqrt(std::abs(b) + 1); }, 3},
    {"min($0, $1)", [](Real a, Real b) { return std::min(a, b); }, 0},
    {"max($0, $1)", [](Real a, Real b) { return std::max(a, b); }, 0},
    {"-$0 / 4", [](Real a, Real) { return -a / 4; }, 1},
    {"relu($0)", [](Real a, Real) { return std::max<Real>(a, 0); }, 0},
    {"exp(min($0, 2))",
     [](Real a, Real) { return std::exp(std::min<Real>(a, 2)); }, 1.5},
    {"log(abs($0) + 2)", [](Real a, Real) { return std::log(std::abs(a) + 2); },
     3},
    {"rsqrt(abs($0) + 1)",
     [](Real a, Real) { return 1 / std::sqrt(std::abs(a) + 1); }, 2},
    {"erf($0)", [](Real a, Real) { return std::erf(a); }, 1.5},
    {"tanh($0)", [](Real a, Real) { return std::tanh(a); }, 3},
    {"sigmoid($0)", [](Real a, Real) { return Sigmoid(a); }, 3},
    {"gelu($0)",
     [](Real a, Real) { return a * std::erfc(-a / std::sqrt(2.0L)) / 2; }, 4,
     4},
};

Wide Apply(const PointFunction& f, const Wide& a, const Wide& b) {
  return Loosened(Map(f.exact, a, b, f.ulps), f.epsilons);
}

Wide Quotient(const Wide& a, const Wide& b) {
  const auto divide = [](Real x, Real y) { return y > 0 ? x / y : kNan; };
  return Map(divide, a, b, 2);
}

Wide RowMean(const Wide& x) {
  return Quotient(RowSum(x),
                  Wide::Number(std::max<int64_t>(x.columns(), 1), x.dtype));
}

Wide Softmax(const Wide& x) {
  const Wide shifted = Apply(kSub, x, RowMax(x));
  const Wide e =
      Map([](Real a, Real) { return std::exp(a); }, shifted, shifted, 3);
  return Quotient(e, RowSum(e));
}

Wide LayerNorm(const Wide& x) {
  const Wide d = Apply(kSub, x, RowMean(x));
  const Wide root =
      Map([](Real variance, Real eps) { return std::sqrt(variance + eps); },
          RowMean(Apply(kMul, d, d)), Wide::Number(0.25, x.dtype), 8);
  return Loosened(Quotient(d, root), 8);
}

struct Rowwise {
  const char* text;
  Wide (*exact)(const Wide&);
};

constexpr Rowwise kRowwise[] = {
    {"row_sum($0)", RowSum},
    {"row_mean($0)", RowMean},
    {"row_max($0)", RowMax},
    {"softmax($0)", Softmax},
    {"exp($0 - row_max($0)) / row_sum(exp($0 - row_max($0)))", Softmax},
    {"layer_norm($0, epsilon = 0.25)", LayerNorm},
    {"($0 - row_mean($0)) * rsqrt(row_mean(square($0 - row_mean($0))) + 0.25)",
     LayerNorm},
};

// Builds a graph, and evaluates it as it goes.
class Trial {
 public:
  explicit Trial(uint64_t seed) : random_(seed) {
    dtype_ = OneIn(4) ? DType::kF64 : DType::kF32;
    sums_ = !OneIn(4);
    const int64_t longest = Quick() ? 70 : OneIn(6) ? 700 : 150;
    std::vector<int64_t> sizes(Below(4) + 1);
    for (int64_t& size : sizes) size = 1 + Below(sizes.size() > 2 ? 3 : 9);
    sizes.back() = 1 + Below(OneIn(3) ? 20 : longest);
    if (OneIn(20)) sizes[Below(sizes.size())] = 0;
    AddLeaf(sizes, false);
    for (int64_t steps = 2 + Below(OneIn(5) ? 50 : 14); steps > 0; --steps) {
      Step();
    }
    outputs_.push_back(values_.size() - 1);
    while (OneIn(2)) outputs_.push_back(Below(values_.size()));
    for (const size_t output : outputs_) graph_.Output(Concat("v", output));
  }

  void Check() {
    const Program program = graph_.Compile();
    std::string trace = text_;
    for (const size_t output : outputs_)
      trace += Concat("output v", output, "\n");
    SCOPED_TRACE(trace);
    const std::vector<Tensor> results = Run(program, false);
    const std::vector<Tensor> interpreted = Run(
        graph::Access::Compile(graph_, graph::Backend::kInterpreter), false);
    const std::vector<Tensor> in_place = Run(program, true);
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const Wide& wanted = values_[outputs_[i]];
      ASSERT_TRUE(Agrees(results[i], wanted)) << "output " << i;
      ASSERT_TRUE(Agrees(interpreted[i], wanted)) << "interpreted output " << i;
      // Only the order of a reduction may differ, which in a maximum picks
      // between +0 and -0.
      const bool signed_zeros = text_.find("row_max") == std::string::npos;
      if (!sums_) ExpectSameBits(results[i], interpreted[i], signed_zeros);
      if (!in_place.empty()) ExpectSameBits(results[i], in_place[i]);
      for (const Expected& element : wanted.elements) {
        ++elements;
        sharp_elements += element.error < 1e-3 * (1 + std::abs(element.value));
      }
    }
    ran_in_place = !in_place.empty();
  }

  int64_t elements = 0;
  int64_t sharp_elements = 0;
  bool ran_in_place = false;

 private:
  int64_t Below(size_t count) {
    return static_cast<int64_t>(random_() % count);
  }
  bool OneIn(int count) { return Below(count) == 0; }

  // Apart from those of a NaN.
  static void ExpectSameBits(const Tensor& a, const Tensor& b,
                             bool signed_zeros = true) {
    for (int64_t i = 0; i < a.size(); ++i) {
      const double x = ElementAt(a.data(), a.dtype(), i);
      const double y = ElementAt(b.data(), b.dtype(), i);
      if (std::isnan(x) && std::isnan(y)) continue;
      ASSERT_TRUE(x == y &&
                  (!signed_zeros || std::signbit(x) == std::signbit(y)))
          << "element " << i << ": " << x << " and " << y;
    }
  }

  Tensor Allocate(const Shape& shape, const void* contents = nullptr) {
    const GuardedBytes& memory = memory_.emplace_back(
        shape.elements() * ElementBytes(dtype_), kGuards[Below(2)]);
    if (contents != nullptr && memory.size() > 0) {
      std::memcpy(memory.data(), contents, memory.size());
    }
    return {memory.data(), dtype_, shape};
  }

  size_t AddLeaf(const Shape& shape, bool constant) {
    const std::string name = Concat("v", values_.size());
    const Buffer data =
        BufferBuilder(dtype_, shape).Random(-2, 2, random_()).Build();
    Shape declared = shape;
    for (int axis = 0; axis < shape.rank() && !constant; ++axis) {
      if (shape[axis] != 1 && OneIn(2)) declared[axis] = kDynamic;
    }
    if (constant) {
      graph_.Constant(name, data);
    } else {
      graph_.Input(name, declared, dtype_);
      inputs_.push_back(Allocate(shape, data.data()));
    }
    text_ +=
        Concat(constant ? "constant " : "input ", name, " ", to_string(dtype_),
               to_string(declared), " is ", to_string(shape), "\n");
    values_.push_back(Wide::Of(data));
    return values_.size() - 1;
  }

  size_t Pick() {
    const size_t count = values_.size();
    return count - 1 - Below(OneIn(3) ? count : std::min<size_t>(count, 2));
  }

  // An old value or a new leaf that broadcasts with `shape`.
  size_t Partner(const Shape& shape) {
    const size_t old = Below(values_.size());
    const std::optional<Shape> both = Broadcast(shape, values_[old].shape);
    if (both && both->elements() < 20000 && !OneIn(4)) return old;
    Shape own(shape.begin() + (OneIn(2) ? 0 : Below(shape.rank() + 1)),
              shape.end());
    for (int axis = 0; axis < own.rank(); ++axis) {
      if (OneIn(4)) own[axis] = 1;
    }
    return AddLeaf(own, OneIn(3));
  }

  void Define(std::string formula, const std::vector<size_t>& operands,
              Wide value) {
    for (size_t at; (at = formula.find('$')) != std::string::npos;) {
      formula.replace(at, 2, Concat("v", operands[formula[at + 1] - '0']));
    }
    const std::string line = Concat("v", values_.size(), " = ", formula, "\n");
    text_ += line;
    graph_.Define(line);
    values_.push_back(std::move(value));
  }

  void Step() {
    const size_t a = Pick();
    const Shape shape = values_[a].shape;
    if (shape.rank() > 0 && OneIn(4)) {
      const Rowwise& f = kRowwise[sums_ ? Below(std::size(kRowwise)) : 2];
      return Define(f.text, {a}, f.exact(values_[a]));
    }
    if (shape.rank() > 0 && dtype_ == DType::kF32 && OneIn(8)) {
      const bool batched = shape.rank() > 2 && OneIn(3);
      Shape weights = batched ? shape : Shape{0, 0};
      weights[weights.rank() - 2] = values_[a].columns();
      weights[weights.rank() - 1] = values_[a].columns() < 80 && OneIn(2)
                                        ? values_[a].columns()
                                        : Below(70);
      const size_t b = AddLeaf(weights, OneIn(2));
      return Define("matmul($0, $1)", {a, b}, MatMul(values_[a], values_[b]));
    }
    const PointFunction& f = kPointwise[Below(std::size(kPointwise))];
    const size_t b = std::strstr(f.text, "$1") != nullptr ? Partner(shape) : a;
    if (OneIn(12)) {
      return Define("$0 < $1 ? $1 : $0 * $0", {a, b},
                    Select(Apply(kLess, values_[a], values_[b]), values_[b],
                           Apply(kMul, values_[a], values_[a])));
    }
    Define(f.text, {a, b}, Apply(f, values_[a], values_[b]));
  }

  // In place, gives nothing if the program refuses that.
  std::vector<Tensor> Run(const Program& program, bool in_place) {
    std::vector<ConstTensor> inputs(inputs_.begin(), inputs_.end());
    std::vector<bool> taken(inputs.size(), !in_place);
    std::vector<Tensor> outputs;
    bool shares = false;
    for (const auto& [dtype, shape] : program.output_types(inputs)) {
      size_t i = 0;
      while (i < inputs.size() && (taken[i] || inputs[i].shape() != shape)) ++i;
      const bool found = i < inputs.size();
      outputs.push_back(Allocate(shape, found ? inputs[i].data() : nullptr));
      if (!found) continue;
      inputs[i] = outputs.back();
      shares = taken[i] = true;
    }
    const GuardedBytes workspace(program.workspace_size(inputs), Guard::kAfter);
    const Status status =
        program.Run(inputs, outputs, {}, workspace.data(), workspace.size());
    if (in_place && (!shares || Says(status, {"cannot overwrite"}))) return {};
    EXPECT_EQ(status.message(), "");
    return outputs;
  }

  std::mt19937_64 random_;
  DType dtype_;
  bool sums_;
  Graph graph_;
  std::string text_;
  std::vector<Wide> values_;
  std::vector<size_t> outputs_;
  std::vector<Tensor> inputs_;
  std::deque<GuardedBytes> memory_;
};

TEST(RandomGraphs, MatchAWideEvaluationAndTheInterpreter) {
  const int64_t cases = CaseCount(Quick() ? 40 : 400);
  int64_t elements = 0;
  int64_t sharp_elements = 0;
  int64_t in_place = 0;
  for (int64_t i = 0; i < cases && !HasFailure(); ++i) {
    SCOPED_TRACE(Concat("--seed=", Seed() + i, " --cases=1"));
    Trial trial(Seed() + i);
    trial.Check();
    elements += trial.elements;
    sharp_elements += trial.sharp_elements;
    in_place += trial.ran_in_place;
  }
  if (cases < 400 || HasFailure()) return;
  EXPECT_GT(sharp_elements, elements * 3 / 4) << "the bounds say too little";
  EXPECT_GT(in_place, cases / 4);
}

}  // namespace
}  // namespace jitkern::test

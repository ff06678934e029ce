#include "graph/run/integers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>

#include "graph/run/tasks.h"
#include "jit/base/narrow_float.h"

namespace jitkern::graph {
namespace {

// A float passes through as the bits of a double.
using Word = int64_t;
constexpr int64_t kRun = 128;

template <class Visit>
void WithType(DType type, Visit visit) {
  switch (type) {
    case DType::kI64:
      return visit(int64_t());
    case DType::kI32:
      return visit(int32_t());
    case DType::kI8:
      return visit(int8_t());
    default:
      return visit(uint8_t());
  }
}

void Load(const void* from, DType type, int64_t stride, int64_t count,
          Word* to) {
  if (IsFloating(type)) {
    for (int64_t i = 0; i < count; ++i)
      to[i] = std::bit_cast<Word>(ElementAt(from, type, i * stride));
    return;
  }
  WithType(type, [&]<class T>(T) {
    for (int64_t i = 0; i < count; ++i)
      to[i] = static_cast<const T*>(from)[i * stride];
  });
}

void Store(const Word* from, int64_t count, void* to, DType type,
           int64_t stride) {
  if (IsFloating(type)) {
    for (int64_t i = 0; i < count; ++i)
      NarrowElement(std::bit_cast<double>(from[i]), to, type, i * stride);
    return;
  }
  const bool is_bool = type == DType::kBool;
  WithType(type, [&]<class T>(T) {
    for (int64_t i = 0; i < count; ++i) {
      static_cast<T*>(to)[i * stride] =
          static_cast<T>(is_bool ? from[i] != 0 : from[i]);
    }
  });
}

// What does not fit gives the lowest integer, as the processor's conversion
// does.
Word Truncated(double value) {
  return std::abs(value) < 0x1p63 ? static_cast<Word>(value) : INT64_MIN;
}

Word Power(uint64_t base, Word exponent) {
  if (exponent < 0 && base + 1 > 2) return 0;
  uint64_t result = 1;
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0;
       bits /= 2, base *= base) {
    if (bits % 2 == 1) result *= base;
  }
  return static_cast<Word>(result);
}

// x = op(x, y), for `count` of each.
void Combine(Opcode op, Word* x, const Word* y, int64_t count) {
  const auto each = [&](auto function) {
    for (int64_t i = 0; i < count; ++i)
      x[i] = static_cast<Word>(function(x[i], y[i]));
  };
  switch (op) {
    case Opcode::kAdd:
    case Opcode::kRowSum:
    case Opcode::kRowMean:
      return each(std::plus<uint64_t>());
    case Opcode::kSub:
      return each(std::minus<uint64_t>());
    case Opcode::kMul:
      return each(std::multiplies<uint64_t>());
    case Opcode::kDiv:
      return each([](Word a, Word b) -> uint64_t {
        return b == 0 ? 0 : b == -1 ? -static_cast<uint64_t>(a) : a / b;
      });
    case Opcode::kNeg:
      return each([](uint64_t a, Word) { return -a; });
    case Opcode::kAbs:
      return each([](Word a, Word) -> uint64_t {
        return a < 0 ? -static_cast<uint64_t>(a) : a;
      });
    case Opcode::kMin:
    case Opcode::kRowMin:
      return each([](Word a, Word b) { return std::min(a, b); });
    case Opcode::kMax:
    case Opcode::kRowMax:
      return each([](Word a, Word b) { return std::max(a, b); });
    case Opcode::kPow:
      return each(Power);
    case Opcode::kLess:
      return each(std::less());
    case Opcode::kLessEqual:
      return each(std::less_equal());
    case Opcode::kEqual:
      return each(std::equal_to());
    default:
      return each(std::not_equal_to());
  }
}

// What a reduction of no elements gives.
Word Identity(Opcode op, DType type) {
  Word identity = 0;
  WithType(type, [&]<class T>(T) {
    if (op == Opcode::kRowMax) identity = std::numeric_limits<T>::min();
    if (op == Opcode::kRowMin) identity = std::numeric_limits<T>::max();
  });
  return identity;
}

class Row {
 public:
  Row(const IntegerStage& stage, const Frame& frame, int64_t index)
      : stage_(stage), frame_(frame), index_(index) {}

  void Map(int64_t first, int64_t count) {
    Word x[kRun];
    Word y[kRun];
    Read(0, first, count, x);
    const bool from_float = IsFloating(stage_.inputs[0].value.dtype);
    if (stage_.op == Opcode::kSelect) {
      Word z[kRun];
      Read(1, first, count, y);
      Read(2, first, count, z);
      // The sign of a float's zero does not count.
      for (int64_t i = 0; i < count; ++i)
        x[i] = x[i] << from_float != 0 ? y[i] : z[i];
    } else if (stage_.op != Opcode::kCast) {
      Read(stage_.inputs.size() - 1, first, count, y);
      Combine(stage_.op, x, y, count);
    } else if (from_float != IsFloating(stage_.out.dtype)) {
      for (int64_t i = 0; i < count; ++i) {
        x[i] = from_float ? Truncated(std::bit_cast<double>(x[i]))
                          : std::bit_cast<Word>(static_cast<double>(x[i]));
      }
    }
    Store(x, count, Address(stage_.out, first), stage_.out.dtype,
          Stride(stage_.out));
  }

  void Reduce(int64_t length) {
    Word totals[kRun];
    Word terms[kRun];
    const int64_t lanes = std::clamp<int64_t>(length, 1, kRun);
    std::fill_n(totals, lanes, Identity(stage_.op, stage_.out.dtype));
    for (int64_t first = 0; first < length; first += kRun) {
      Read(0, first, std::min(kRun, length - first), terms);
      Combine(stage_.op, totals, terms, std::min(kRun, length - first));
    }
    for (int64_t i = 1; i < lanes; ++i)
      Combine(stage_.op, totals, totals + i, 1);
    if (stage_.op == Opcode::kRowMean)
      Combine(Opcode::kDiv, totals, &length, 1);
    Store(totals, 1, Address(stage_.out, 0), stage_.out.dtype, 0);
  }

 private:
  int64_t Stride(const Placed& value) const {
    return frame_.Size(RowLength(value.strides));
  }
  void* Address(const Placed& value, int64_t column) const {
    return frame_.Address(
        value, frame_.OffsetOf(value, value.shape.rank() - 1, index_) +
                   column * Stride(value));
  }

  void Read(size_t input, int64_t first, int64_t count, Word* to) const {
    const auto& [value, number] = stage_.inputs[input];
    if (!number)
      return Load(Address(value, first), value.dtype, Stride(value), count, to);
    std::fill_n(to, count,
                IsFloating(value.dtype) ? std::bit_cast<Word>(*number)
                                        : Truncated(*number));
  }

  const IntegerStage& stage_;
  const Frame& frame_;
  const int64_t index_;
};

}  // namespace

int64_t IntegerAt(const void* array, DType type, int64_t index) {
  int64_t value = 0;
  WithType(type,
           [&]<class T>(T) { value = static_cast<const T*>(array)[index]; });
  return value;
}

void SetInteger(int64_t value, void* array, DType type, int64_t index) {
  Store(&value, 1, static_cast<char*>(array) + index * ElementBytes(type), type,
        0);
}

void IntegerStage::Run(const Frame& frame, const Executor& executor) const {
  constexpr double kElementCost = 32;
  const Shape shape = frame.Sizes(domain);
  const int64_t length = RowLength(shape);
  const int64_t runs = IsReduction(op) ? 1 : CeilDiv(length, kRun);
  const int64_t items = Leading(shape, 1).elements() * runs;
  const int tasks = TaskCount(
      static_cast<double>(shape.elements()) * kElementCost, executor.threads());
  const auto run = [&](int task) {
    const int64_t end = PartStart(items, tasks, task + 1);
    for (int64_t item = PartStart(items, tasks, task); item < end; ++item) {
      Row row(*this, frame, item / runs);
      const int64_t first = item % runs * kRun;
      IsReduction(op) ? row.Reduce(length)
                      : row.Map(first, std::min(kRun, length - first));
    }
  };
  executor.Run(tasks, std::cref(run));
}

}  // namespace jitkern::graph

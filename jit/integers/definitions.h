// The loops of loops.h, for the compiler to vectorize. Each instruction set
// compiles its own copy, so all is in an unnamed namespace and calls nothing.
#ifndef JITKERN_JIT_INTEGERS_DEFINITIONS_H_
#define JITKERN_JIT_INTEGERS_DEFINITIONS_H_

#include <emmintrin.h>

#include <cstdint>
#include <limits>
#include <type_traits>

#include "jit/integers/loops.h"

// No iteration depends on another, even where the output is an input.
#ifdef __clang__
#define JITKERN_INDEPENDENT
#else
#define JITKERN_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace jitkern::integers {
namespace {

template <class T>
using Unsigned = std::make_unsigned_t<T>;
template <class T>
constexpr T kLowest = std::numeric_limits<T>::min();
template <class T>
constexpr T kHighest = std::numeric_limits<T>::max();

#ifdef __AVX512DQ__
constexpr bool kConvertsVectorsOfI64 = true;
#else
constexpr bool kConvertsVectorsOfI64 = false;
#endif

// Of the loops that keep an array on the stack.
constexpr int64_t kRun = 256;

constexpr int64_t RunLength(int64_t first, int64_t end) {
  return end - first < kRun ? end - first : kRun;
}

template <class T>
T Negated(T x) {
  return static_cast<T>(0 - static_cast<Unsigned<T>>(x));
}

template <class T>
T Product(T x, T y) {
  return static_cast<T>(static_cast<Unsigned<T>>(x) *
                        static_cast<Unsigned<T>>(y));
}

template <class T>
bool IsMinusOne(T x) {
  return std::is_signed_v<T> && x == static_cast<T>(-1);
}

// Only floats divide in vectors, and a wide enough one gives the exact result.
template <class T>
T Quotient(T x, T y) {
  if constexpr (sizeof(T) == 8) {
    if (y == 0) return 0;
    return y == -1 ? Negated(x) : x / y;
  } else {
    using Real = std::conditional_t<sizeof(T) == 4, double, float>;
    // No branch may guard the division, so a divisor of 0 or -1 becomes 1.
    const T is_zero = y == 0;
    const T negates = IsMinusOne(y);
    const auto divisor = static_cast<T>(y + is_zero + 2 * negates);
    const auto quotient = static_cast<T>(static_cast<int32_t>(
        static_cast<Real>(x) / static_cast<Real>(divisor)));
    return Product(quotient, static_cast<T>(1 - is_zero - 2 * negates));
  }
}

template <IntegerOp kOp, class T>
auto Apply(T x, T y) {
  using enum IntegerOp;
  const auto left = static_cast<Unsigned<T>>(x);
  const auto right = static_cast<Unsigned<T>>(y);
  if constexpr (kOp == kAdd) return static_cast<T>(left + right);
  if constexpr (kOp == kSub) return static_cast<T>(left - right);
  if constexpr (kOp == kMul) return Product(x, y);
  if constexpr (kOp == kDiv) return Quotient(x, y);
  if constexpr (kOp == kNeg) return Negated(x);
  if constexpr (kOp == kAbs) return x > 0 || kLowest<T> == 0 ? x : Negated(x);
  if constexpr (kOp == kMin) return x < y ? x : y;
  if constexpr (kOp == kMax) return x < y ? y : x;
  if constexpr (kOp == kLess) return static_cast<uint8_t>(x < y);
  if constexpr (kOp == kLessEqual) return static_cast<uint8_t>(x <= y);
  if constexpr (kOp == kEqual) return static_cast<uint8_t>(x == y);
  if constexpr (kOp == kNotEqual) return static_cast<uint8_t>(x != y);
}

template <IntegerOp kOp, class T>
[[gnu::flatten]] void Map(const void* x, const void* y, const void* /*z*/,
                          void* out, int64_t count) {
  using Result = decltype(Apply<kOp>(T(), T()));
  JITKERN_INDEPENDENT
  for (int64_t i = 0; i < count; ++i) {
    static_cast<Result*>(out)[i] =
        Apply<kOp>(static_cast<const T*>(x)[i], static_cast<const T*>(y)[i]);
  }
}

// By squaring, one bit of all the exponents at a time.
template <class T>
[[gnu::flatten]] void Power(const void* x, const void* y, const void* /*z*/,
                            void* out, int64_t count) {
  for (int64_t first = 0; first < count; first += kRun) {
    const int64_t length = RunLength(first, count);
    T bases[kRun];
    Unsigned<T> exponents[kRun];
    Unsigned<T> bits_left = 0;
    T* const powers = static_cast<T*>(out) + first;
    JITKERN_INDEPENDENT
    for (int64_t i = 0; i < length; ++i) {
      const T base = static_cast<const T*>(x)[first + i];
      const T exponent = static_cast<const T*>(y)[first + i];
      // A negative power is 0, unless the base is 1 or -1.
      const bool is_negative = exponent < 1 && exponent != 0;
      const bool is_unit = Apply<IntegerOp::kAbs>(base, base) == 1;
      bases[i] = is_negative && !is_unit ? 0 : base;
      exponents[i] = is_negative ? 2 + (exponent & 1) : exponent;
      bits_left |= exponents[i];
      powers[i] = (exponent & 1) != 0 ? bases[i] : 1;
    }
    while ((bits_left /= 2) != 0) {
      for (int64_t i = 0; i < length; ++i) {
        const T square = Product(bases[i], bases[i]);
        bases[i] = square;
        exponents[i] /= 2;
        powers[i] = Product<T>(powers[i], exponents[i] % 2 != 0 ? square : 1);
      }
    }
  }
}

template <class T>
void Select(const void* x, const void* y, const void* z, void* out,
            int64_t count) {
  JITKERN_INDEPENDENT
  for (int64_t i = 0; i < count; ++i) {
    const T yes = static_cast<const T*>(y)[i];
    const T no = static_cast<const T*>(z)[i];
    static_cast<T*>(out)[i] = static_cast<const uint8_t*>(x)[i] != 0 ? yes : no;
  }
}

template <class T>
[[gnu::flatten]] void CheckDivision(const void* x, const void* y,
                                    const void* /*z*/, void* out,
                                    int64_t count) {
  T zeros = 0;
  T overflows = 0;
  for (int64_t i = 0; i < count; ++i) {
    const T is_lowest = static_cast<const T*>(x)[i] == kLowest<T>;
    const T divisor = static_cast<const T*>(y)[i];
    zeros |= static_cast<T>(divisor == 0);
    overflows |= is_lowest & static_cast<T>(IsMinusOne(divisor));
  }
  uint8_t& faults = *static_cast<uint8_t*>(out);
  if (zeros != 0) faults |= kDivisionByZero;
  if (overflows != 0 && sizeof(T) > 1) faults |= kDivisionOverflow;
}

// Where the sign makes no difference, the unsigned loop serves both.
template <class T>
MapLoop MapOf(IntegerOp op) {
  using enum IntegerOp;
  switch (op) {
    case kAdd:
      return Map<kAdd, Unsigned<T>>;
    case kSub:
      return Map<kSub, Unsigned<T>>;
    case kMul:
      return Map<kMul, Unsigned<T>>;
    case kDiv:
      return Map<kDiv, T>;
    case kNeg:
      return Map<kNeg, Unsigned<T>>;
    case kAbs:
      return Map<kAbs, T>;
    case kMin:
      return Map<kMin, T>;
    case kMax:
      return Map<kMax, T>;
    case kPow:
      return Power<T>;
    case kLess:
      return Map<kLess, T>;
    case kLessEqual:
      return Map<kLessEqual, T>;
    case kEqual:
      return Map<kEqual, Unsigned<T>>;
    case kNotEqual:
      return Map<kNotEqual, Unsigned<T>>;
    case kSelect:
      return Select<Unsigned<T>>;
    case kCheckDivision:
      return CheckDivision<T>;
  }
  return nullptr;
}

// Floats can only be selected, and so pass for integers of their size.
inline MapLoop FindMap(IntegerOp op, DType type) {
  switch (type) {
    case DType::kI8:
      return MapOf<int8_t>(op);
    case DType::kU8:
    case DType::kBool:
      return MapOf<uint8_t>(op);
    case DType::kF16:
    case DType::kBF16:
      return Select<uint16_t>;
    case DType::kI32:
    case DType::kF32:
      return MapOf<int32_t>(op);
    case DType::kI64:
    case DType::kF64:
      return MapOf<int64_t>(op);
  }
  return nullptr;
}

// Against a bound that it knows, GCC compares and blends, at twice the cost of
// a minimum or a maximum.
template <class Real>
Real Hidden(Real bound) {
  asm("" : "+x"(bound));
  return bound;
}

inline float Magnitude(float x) { return __builtin_fabsf(x); }
inline double Magnitude(double x) { return __builtin_fabs(x); }

// `low` and `high` are the bounds of To.
template <class To, class Real>
To Truncated(Real x, Real low, Real high) {
  if constexpr (sizeof(To) == 1) {
    const Real raised = x > low ? x : low;
    return static_cast<To>(static_cast<int32_t>(raised < high ? raised : high));
  } else if constexpr (sizeof(To) == 8 && !kConvertsVectorsOfI64) {
    return _mm_cvttsd_si64(_mm_set1_pd(x));
  } else {
    return static_cast<To>(Magnitude(x) < -low ? x : low);
  }
}

template <class From, class To>
auto MakeConverter() {
  if constexpr (std::is_same_v<To, bool>) {
    return [](From x) { return static_cast<uint8_t>(x != 0); };
  } else if constexpr (std::is_floating_point_v<From>) {
    return [low = Hidden(static_cast<From>(kLowest<To>)),
            high = Hidden(static_cast<From>(kHighest<To>))](From x) {
      return Truncated<To>(x, low, high);
    };
  } else {
    return [](From x) { return static_cast<To>(x); };
  }
}

template <class From, class To>
[[gnu::flatten]] void Convert(const void* x, const void* /*y*/,
                              const void* /*z*/, void* out, int64_t count) {
  const auto convert = MakeConverter<From, To>();
  using Result = decltype(convert(From()));
  JITKERN_INDEPENDENT
#pragma GCC unroll 2
  for (int64_t i = 0; i < count; ++i) {
    static_cast<Result*>(out)[i] = convert(static_cast<const From*>(x)[i]);
  }
}

// Generated kernels convert the integers below 64 bits to floats.
template <class From>
MapLoop ConversionTo(DType to) {
  // What wraps has the same bits with either sign.
  using Signed = std::conditional_t<std::is_integral_v<From>, uint8_t, int8_t>;
  if (to == DType::kBool) return Convert<From, bool>;
  if (to == DType::kI64) return Convert<From, int64_t>;
  if (to == DType::kI32) return Convert<From, int32_t>;
  if (to == DType::kU8) return Convert<From, uint8_t>;
  if (to == DType::kI8) return Convert<From, Signed>;
  if constexpr (std::is_same_v<From, int64_t>) {
    if (to == DType::kF32) return Convert<From, float>;
    if (to == DType::kF64) return Convert<From, double>;
  }
  return nullptr;
}

inline MapLoop FindConversion(DType from, DType to) {
  switch (from) {
    case DType::kI8:
      return ConversionTo<int8_t>(to);
    case DType::kU8:
    case DType::kBool:
      return ConversionTo<uint8_t>(to);
    case DType::kI32:
      return ConversionTo<int32_t>(to);
    case DType::kI64:
      return ConversionTo<int64_t>(to);
    case DType::kF32:
      return ConversionTo<float>(to);
    case DType::kF64:
      return ConversionTo<double>(to);
    case DType::kF16:
    case DType::kBF16:
      break;
  }
  return nullptr;
}

template <IntegerReduction kReduction, class T, T kIdentity>
class Reducer {
 public:
  [[gnu::flatten]] static void Run(const ReductionArgs& args) {
    const StridedCopy& lines = args.lines;
    for (int64_t batch = 0; batch < lines.batches.count; ++batch) {
      for (int64_t row = 0; row < lines.rows.count; ++row) {
        const std::byte* from = lines.from + batch * lines.batches.from_stride +
                                row * lines.rows.from_stride;
        std::byte* to = lines.to + batch * lines.batches.to_stride +
                        row * lines.rows.to_stride;
        for (int64_t first = 0; first < lines.columns.count; first += kRun) {
          Reduce(args, from + first * lines.columns.from_stride,
                 to + first * lines.columns.to_stride,
                 RunLength(first, lines.columns.count));
        }
      }
    }
  }

 private:
  static constexpr bool kAverages = kReduction == IntegerReduction::kMean;
  static constexpr IntegerOp kOp =
      kReduction == IntegerReduction::kMin   ? IntegerOp::kMin
      : kReduction == IntegerReduction::kMax ? IntegerOp::kMax
                                             : IntegerOp::kAdd;
  // A shorter line does not repay the sum across a vector's lanes.
  static constexpr int64_t kLongLine = 16;

  using Total = std::conditional_t<kAverages, int64_t, T>;

  static const T* At(const std::byte* from) {
    return reinterpret_cast<const T*>(from);
  }

  static void Reduce(const ReductionArgs& args, const std::byte* from,
                     std::byte* to, int64_t count) {
    const int64_t length = args.length;
    const int64_t stride = args.stride;
    const CopyLoop lines = args.lines.columns;
    Total totals[kRun];
    if (lines.from_stride == sizeof(T) && count >= kLongLine) {
      for (int64_t i = 0; i < count; ++i) totals[i] = kIdentity;
      for (int64_t j = 0; j < length; ++j, from += stride) {
        for (int64_t i = 0; i < count; ++i)
          totals[i] = Apply<kOp, Total>(totals[i], At(from)[i]);
      }
    } else {
      for (int64_t i = 0; i < count; ++i)
        totals[i] = TotalOf(from + i * lines.from_stride, length, stride);
    }
    for (int64_t i = 0; i < count; ++i) {
      *reinterpret_cast<T*>(to + i * lines.to_stride) = static_cast<T>(
          kAverages ? Quotient<int64_t>(totals[i], length) : totals[i]);
    }
  }

  static Total TotalOf(const std::byte* line, int64_t length, int64_t stride) {
    Total total = kIdentity;
    if (stride == sizeof(T) && length >= kLongLine) {
      for (int64_t i = 0; i < length; ++i)
        total = Apply<kOp, Total>(total, At(line)[i]);
    } else {
      for (int64_t i = 0; i < length; ++i, line += stride)
        total = Apply<kOp, Total>(total, *At(line));
    }
    return total;
  }
};

template <class T>
ReductionLoop ReductionOf(IntegerReduction reduction) {
  using enum IntegerReduction;
  switch (reduction) {
    case kSum:
      return Reducer<kSum, Unsigned<T>, 0>::Run;
    case kMean:
      return Reducer<kMean, T, 0>::Run;
    case kMin:
      return Reducer<kMin, T, kHighest<T>>::Run;
    case kMax:
      return Reducer<kMax, T, kLowest<T>>::Run;
  }
  return nullptr;
}

inline ReductionLoop FindReduction(IntegerReduction reduction, DType type) {
  using enum IntegerReduction;
  if (type == DType::kI64) return ReductionOf<int64_t>(reduction);
  if (type == DType::kI32) return ReductionOf<int32_t>(reduction);
  if (type == DType::kI8) return ReductionOf<int8_t>(reduction);
  if (type == DType::kU8) return ReductionOf<uint8_t>(reduction);
  // The result is a bool too.
  if (reduction == kMin) return Reducer<kMin, uint8_t, 1>::Run;
  return ReductionOf<uint8_t>(reduction == kSum ? kMax : reduction);
}

constexpr IntegerLoops kLoops = {FindMap, FindConversion, FindReduction};

}  // namespace
}  // namespace jitkern::integers

#undef JITKERN_INDEPENDENT

#endif  // JITKERN_JIT_INTEGERS_DEFINITIONS_H_

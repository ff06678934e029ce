// The value type that executes the formulas of jit/math.
//
// Each .cc file of more/ is compiled once for each instruction set, with
// JITKERN_ISA naming it. The linker may keep any copy of an inline function, so
// all that those files use must have internal linkage: no std:: algorithms.
#ifndef JITKERN_MORE_SIMD_VEC_H_
#define JITKERN_MORE_SIMD_VEC_H_

#include <cstdint>
#include <type_traits>

#ifdef __AVX512F__
#include "more/simd/isa_avx512.h"
#else
#include "more/simd/isa_avx2.h"
#endif

#include "jit/math/primitives.h"
#include "more/simd/hints.h"

namespace jitkern::more {
namespace {

template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);

// A register of no particular type.
using Raw = decltype(JITKERN_INTRINSIC(set1_epi32)(0));

JITKERN_INLINE Raw LoadWords(const int32_t* from) {
  Raw words;
  __builtin_memcpy(&words, from, kVectorBytes);
  return words;
}

// kCount registers of T that work in step, which hides each one's latency.
template <class T, int kCount = 1>
struct Vec {
  static constexpr bool kDouble = std::is_same_v<T, double>;
  static constexpr int kWordsInLane = sizeof(T) / sizeof(int32_t);
  static constexpr int kParts = kCount;
  static constexpr int kSize = kCount * kLanes<T>;

  using Register [[gnu::vector_size(kVectorBytes)]] = T;
  using Bits [[gnu::vector_size(kVectorBytes)]] =
      std::conditional_t<kDouble, uint64_t, uint32_t>;

// The body of a function whose result has `expression` as its i-th register.
#define JITKERN_EACH(expression)                                  \
  Vec result;                                                     \
  JITKERN_FOR(i, kCount) result.part[i] = (Register)(expression); \
  return result

// The same, for the float or the double form of an intrinsic.
#define JITKERN_EACH_TYPED(name, ...)                          \
  do {                                                         \
    if constexpr (kDouble) {                                   \
      JITKERN_EACH(JITKERN_INTRINSIC(name##_pd)(__VA_ARGS__)); \
    } else {                                                   \
      JITKERN_EACH(JITKERN_INTRINSIC(name##_ps)(__VA_ARGS__)); \
    }                                                          \
  } while (false)

#define JITKERN_PRIMITIVE JITKERN_INLINE friend

  Vec() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): formulas mix in literals.
  JITKERN_INLINE Vec(double value) : Vec(Broadcast(static_cast<T>(value))) {}

  JITKERN_INLINE static Vec Broadcast(T value) {
    JITKERN_EACH_TYPED(set1, value);
  }
  JITKERN_INLINE static Vec<T> LaneIndices() {
    static constexpr T kIndices[] = {0, 1, 2,  3,  4,  5,  6,  7,
                                     8, 9, 10, 11, 12, 13, 14, 15};
    return Vec<T>::Load(kIndices);
  }
  // All bits set, except in the first `count` lanes.
  JITKERN_INLINE static Vec LanesFrom(int64_t count) {
    alignas(64) static constexpr int32_t kWords[32] = {
        0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,
        -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    JITKERN_EACH(LoadWords(kWords + 16 - count * kWordsInLane));
  }
  // The registers of `few`, over and over.
  template <int kFew>
  JITKERN_INLINE static Vec Repeat(const Vec<T, kFew>& few) {
    JITKERN_EACH(few.part[i % kFew]);
  }
  // part_at(i) in register i.
  template <class PartAt>
  JITKERN_INLINE static Vec Gather(PartAt part_at) {
    JITKERN_EACH(part_at(i).part[0]);
  }

  JITKERN_INLINE static Vec Load(const T* from) {
    JITKERN_EACH_TYPED(loadu, from + i * kLanes<T>);
  }
  JITKERN_INLINE void Store(T* to) const {
    // Unlike the intrinsic's type, this one is known not to alias integers.
    using Unaligned
        [[gnu::vector_size(kVectorBytes), gnu::aligned(sizeof(T))]] = T;
    JITKERN_FOR(i, kCount) reinterpret_cast<Unaligned*>(to)[i] = part[i];
  }
  // In register i, `count` elements at from(i), at most kLanes, and zeros.
  template <class From>
  JITKERN_INLINE static Vec LoadEach(From from, int count = kLanes<T>) {
    if (count == kLanes<T>) {
      JITKERN_EACH_TYPED(loadu, from(i));
    }
    Raw raw[kCount];
    LoadBytes(from, count * sizeof(T), raw);
    JITKERN_EACH(raw[i]);
  }
  template <class To>
  JITKERN_INLINE void StoreEach(To to, int count = kLanes<T>) const {
    if (count == kLanes<T>) {
      JITKERN_FOR(i, kCount) Part(i).Store(to(i));
      return;
    }
    Raw raw[kCount];
    JITKERN_FOR(i, kCount) raw[i] = (Raw)part[i];
    StoreBytes(to, count * sizeof(T), raw);
  }
  // The same, for one register.
  JITKERN_INLINE static Vec LoadFirst(const T* from, int count) {
    static_assert(kCount == 1);
    return LoadEach([from](int) JITKERN_BODY { return from; }, count);
  }
  JITKERN_INLINE void StoreFirst(T* to, int count) const {
    static_assert(kCount == 1);
    StoreEach([to](int) JITKERN_BODY { return to; }, count);
  }

  JITKERN_INLINE Vec<T> Part(int i) const {
    Vec<T> one;
    one.part[0] = part[i];
    return one;
  }
  JITKERN_INLINE void SetPart(int i, Vec<T> one) { part[i] = one.part[0]; }
  // The lower registers, or the upper ones.
  JITKERN_INLINE auto Half(int which) const {
    return Vec<T, kCount / 2>::Gather(
        [&](int i) JITKERN_BODY { return Part(which * kCount / 2 + i); });
  }
  // In registers, so that GCC does not load it anew for each use.
  JITKERN_INLINE Vec Pinned() const {
    const auto pin = [](Register value) JITKERN_BODY {
      asm("" : "+v"(value));
      return value;
    };
    JITKERN_EACH(pin(part[i]));
  }
  JITKERN_INLINE T First() const { return part[0][0]; }
  template <int kBytes>
  JITKERN_INLINE Vec Swapped() const {
    JITKERN_EACH(SwapNeighbours<kBytes>((Raw)part[i]));
  }

  // Lane i + count in lane i, cyclically; `count` is from 0 to kLanes.
  JITKERN_INLINE Vec Rotated(int64_t count) const {
    static constexpr int32_t kWords[32] = {
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const Raw sources = LoadWords(kWords + count * kWordsInLane);
    JITKERN_EACH(PermuteWords((Raw)part[i], sources));
  }
  // Each element of the lower half, twice.
  JITKERN_INLINE Vec Doubled() const {
    static constexpr int32_t kWords[2][16] = {
        {0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7},
        {0, 1, 0, 1, 2, 3, 2, 3, 4, 5, 4, 5, 6, 7, 6, 7}};
    const Raw sources = LoadWords(kWords[kWordsInLane - 1]);
    JITKERN_EACH(PermuteWords((Raw)part[i], sources));
  }
  JITKERN_PRIMITIVE Vec TurnPairs(Vec a) {
    static constexpr T kSigns[] = {-0.0, 0, -0.0, 0, -0.0, 0, -0.0, 0,
                                   -0.0, 0, -0.0, 0, -0.0, 0, -0.0, 0};
    return Xor(a.template Swapped<sizeof(T)>(), Repeat(Vec<T>::Load(kSigns)));
  }

  JITKERN_PRIMITIVE constexpr bool IsDouble(const Vec&) { return kDouble; }
  JITKERN_PRIMITIVE constexpr bool HasLdexp(const Vec&) { return kHasLdexp; }

  JITKERN_PRIMITIVE Vec operator+(Vec a, Vec b) {
    JITKERN_EACH(a.part[i] + b.part[i]);
  }
  JITKERN_PRIMITIVE Vec operator-(Vec a, Vec b) {
    JITKERN_EACH(a.part[i] - b.part[i]);
  }
  JITKERN_PRIMITIVE Vec operator*(Vec a, Vec b) {
    JITKERN_EACH(a.part[i] * b.part[i]);
  }
  JITKERN_PRIMITIVE Vec operator/(Vec a, Vec b) {
    JITKERN_EACH(a.part[i] / b.part[i]);
  }
  JITKERN_PRIMITIVE Vec Fma(Vec a, Vec b, Vec c) {
    JITKERN_EACH_TYPED(fmadd, a.part[i], b.part[i], c.part[i]);
  }
  JITKERN_PRIMITIVE Vec Fms(Vec a, Vec b, Vec c) {
    JITKERN_EACH_TYPED(fmsub, a.part[i], b.part[i], c.part[i]);
  }
  JITKERN_PRIMITIVE Vec Fnma(Vec a, Vec b, Vec c) {
    JITKERN_EACH_TYPED(fnmadd, a.part[i], b.part[i], c.part[i]);
  }
  JITKERN_PRIMITIVE Vec Min(Vec a, Vec b) {
    JITKERN_EACH_TYPED(min, a.part[i], b.part[i]);
  }
  JITKERN_PRIMITIVE Vec Max(Vec a, Vec b) {
    JITKERN_EACH_TYPED(max, a.part[i], b.part[i]);
  }
  JITKERN_PRIMITIVE Vec Sqrt(Vec a) { JITKERN_EACH_TYPED(sqrt, a.part[i]); }
  JITKERN_PRIMITIVE Vec Ldexp([[maybe_unused]] Vec a, [[maybe_unused]] Vec b) {
#ifdef __AVX512F__
    JITKERN_EACH_TYPED(scalef, a.part[i], b.part[i]);
#else
    __builtin_unreachable();
#endif
  }

  JITKERN_PRIMITIVE Vec And(Vec a, Vec b) {
    JITKERN_EACH((Bits)a.part[i] & (Bits)b.part[i]);
  }
  JITKERN_PRIMITIVE Vec AndNot(Vec a, Vec b) {
    JITKERN_EACH(~(Bits)a.part[i] & (Bits)b.part[i]);
  }
  JITKERN_PRIMITIVE Vec Or(Vec a, Vec b) {
    JITKERN_EACH((Bits)a.part[i] | (Bits)b.part[i]);
  }
  JITKERN_PRIMITIVE Vec Xor(Vec a, Vec b) {
    JITKERN_EACH((Bits)a.part[i] ^ (Bits)b.part[i]);
  }
  JITKERN_PRIMITIVE Vec AddBits(Vec a, Vec b) {
    JITKERN_EACH((Bits)a.part[i] + (Bits)b.part[i]);
  }
  JITKERN_PRIMITIVE Vec SubBits(Vec a, Vec b) {
    JITKERN_EACH((Bits)a.part[i] - (Bits)b.part[i]);
  }
  JITKERN_PRIMITIVE Vec ShiftLeft(Vec a, int bits) {
    JITKERN_EACH((Bits)a.part[i] << bits);
  }
  JITKERN_PRIMITIVE Vec ShiftRight(Vec a, int bits) {
    JITKERN_EACH((Bits)a.part[i] >> bits);
  }
  JITKERN_PRIMITIVE Vec Lookup(const math::Table& table, Vec index) {
    JITKERN_EACH(Permute(table.bits, (Raw)index.part[i]));
  }

  template <int kPredicate>
  JITKERN_INLINE static Vec If(Vec a, Vec b, Vec yes, Vec no) {
    JITKERN_EACH(
        Choose<kPredicate>(a.part[i], b.part[i], yes.part[i], no.part[i]));
  }
  JITKERN_PRIMITIVE Vec IfLess(Vec a, Vec b, Vec yes, Vec no) {
    return If<_CMP_LT_OQ>(a, b, yes, no);
  }
  JITKERN_PRIMITIVE Vec IfLessOrEqual(Vec a, Vec b, Vec yes, Vec no) {
    return If<_CMP_LE_OQ>(a, b, yes, no);
  }
  JITKERN_PRIMITIVE Vec IfEqual(Vec a, Vec b, Vec yes, Vec no) {
    return If<_CMP_EQ_OQ>(a, b, yes, no);
  }
  JITKERN_PRIMITIVE Vec IfUnordered(Vec a, Vec b, Vec yes, Vec no) {
    return If<_CMP_UNORD_Q>(a, b, yes, no);
  }

#undef JITKERN_PRIMITIVE
#undef JITKERN_EACH_TYPED
#undef JITKERN_EACH

  Register part[kCount];
};

// The registers of `x` combined in a tree, until at most kLeft remain.
template <int kLeft = 1, class T, int kCount, class Combine>
JITKERN_INLINE auto CombineParts(Vec<T, kCount> x, Combine combine) {
  if constexpr (kCount <= kLeft) {
    return x;
  } else {
    return CombineParts<kLeft>(combine(x.Half(0), x.Half(1)), combine);
  }
}

// The lanes of each register combined, in every lane of that register.
template <class T, int kCount, class Combine>
JITKERN_INLINE Vec<T, kCount> CombineLanes(Vec<T, kCount> all,
                                           Combine combine) {
  if constexpr (kVectorBytes == 64) {
    all = combine(all, all.template Swapped<32>());
  }
  all = combine(all, all.template Swapped<16>());
  all = combine(all, all.template Swapped<8>());
  if constexpr (sizeof(T) == 4) all = combine(all, all.template Swapped<4>());
  return all;
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_SIMD_VEC_H_

// The widest vector of the instruction set that a module is compiled for.
#ifndef JITKERN_BENCH_COMPARE_VECTOR_H_
#define JITKERN_BENCH_COMPARE_VECTOR_H_

namespace compare {

#ifdef __AVX512F__
inline constexpr int kLanes = 16;
#else
inline constexpr int kLanes = 8;
#endif

using Vector [[gnu::vector_size(kLanes * sizeof(float))]] = float;

inline Vector Load(const float* from) {
  Vector v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}

inline void Store(float* to, Vector v) { __builtin_memcpy(to, &v, sizeof v); }

}  // namespace compare

#endif  // JITKERN_BENCH_COMPARE_VECTOR_H_

// The intrinsic matrix product.
#ifndef JITKERN_MORE_KERNELS_MATMUL_H_
#define JITKERN_MORE_KERNELS_MATMUL_H_

#include <type_traits>

#include "jit/gemm/driver.h"
#include "jit/gemm/matmul.h"
#include "jit/gemm/planner.h"
#include "jitkern/kernels.h"
#include "more/exports.h"
#include "more/simd/vec.h"

namespace jitkern::more {
namespace {

template <class T>
void MatMul(const T* a, const T* b, T* c, const matmul_attr_t* attr) {
  if (attr->m == 0 || attr->n == 0) return;
  constexpr bool kDouble = std::is_same_v<T, double>;
  const MicroKernels& kernels = kDouble ? JITKERN_ISA::kDoubleMicroKernels
                                        : JITKERN_ISA::kFloatMicroKernels;
  const bool packed = attr->packed_weight != nullptr;
  if (packed) b = static_cast<const T*>(attr->packed_weight);
  const GemmProblem problem = MatMulProblem(kDouble ? DType::kF64 : DType::kF32,
                                            attr->m, attr->n, attr->k, packed);
  const int64_t c_stride = problem.n * sizeof(T);
  // Where all fits in L1, planning would take longer than it saves.
  if (problem.m <= 32 && problem.n <= 32 && problem.k <= 32 && problem.k > 0) {
    return kernels.multiply({problem.b_layout, problem.type},
                            {a, b, c, problem.m, problem.n, problem.k,
                             problem.a_stride, problem.b_stride, c_stride});
  }
  // A bare function has no runtime to ask, so it plans for the usual caches.
  static constexpr Target kTarget = {kVectorBytes == 64 ? Isa::kAvx512
                                                        : Isa::kAvx2};
  const GemmPlan plan =
      PlanGemm(kTarget, kernels.geometry, problem, problem.m, problem.n);
  RunGemm({problem, plan, kernels, a, {b}, c, c_stride}, {0, problem.m},
          {0, problem.n});
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_KERNELS_MATMUL_H_

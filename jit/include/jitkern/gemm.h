// Dense layers in float:
//
//   C = activation(alpha * A * B + beta * C + bias) + residual
//
// A is m x k, B is k x n, and all matrices are row-major.
#ifndef JITKERN_GEMM_H_
#define JITKERN_GEMM_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "jitkern/error.h"
#include "jitkern/executor.h"
#include "jitkern/kernel_types.h"
#include "jitkern/tensor.h"
#include "jitkern/version.h"

namespace jitkern {

// Not part of the supported interface.
namespace internal {
struct Panels;
class GemmEngine;
}  // namespace internal

// What stays the same from call to call.
struct GemmDesc {
  int64_t n = 0;                // or kDynamic
  int64_t k = 0;                // or kDynamic
  bool transpose_b = false;     // B is stored n x k
  DType weights = DType::kF32;  // how Pack stores B: also kF16, kBF16 or kI8
  float alpha = 1;
  float beta = 0;  // with 0, C is never read
  bool bias = false;
  KernelType activation = kVIdentity;  // any kernel of the form y = f(x)
  bool residual = false;
  // A row's bits depend neither on m nor on whether B is packed, and before the
  // activation not on the instruction set.
  bool reproducible = false;
  bool transpose_a = false;  // A is stored k x m
};

// B, laid out for speed by Gemm::Pack. It is immutable, its copies share their
// memory, and it serves any Gemm with the same n, k and weights.
class JITKERN_API PackedWeights {
 public:
  // Holds nothing, and Run refuses it.
  PackedWeights() = default;

  int64_t n() const;
  int64_t k() const;
  DType dtype() const;
  size_t bytes() const;  // the memory that it holds

 private:
  friend class internal::GemmEngine;

  std::shared_ptr<const internal::Panels> panels_;
};

// Sizes and strides are in elements. A leading dimension, the distance between
// the rows of a matrix as it is stored, may be 0 for a dense matrix.
struct GemmArgs {
  int64_t m = 0;
  int64_t n = 0;  // needed where the description says kDynamic
  int64_t k = 0;  // likewise
  const float* a = nullptr;
  int64_t lda = 0;
  const float* b = nullptr;
  int64_t ldb = 0;
  const PackedWeights* packed = nullptr;  // if set, b is not read
  const float* bias = nullptr;            // one value a column
  const float* residual = nullptr;        // m x n; may be C itself
  int64_t ldr = 0;
  float* c = nullptr;
  int64_t ldc = 0;
  // So many products, with their matrices these strides apart. All of them
  // share the bias, packed weights, and an input whose stride is 0.
  int64_t batch = 1;
  int64_t stride_a = 0;
  int64_t stride_b = 0;
  int64_t stride_c = 0;
  int64_t stride_r = 0;
};

// Immutable, cheap to copy, and usable on many threads at once. Whatever is
// wrong with a description or an argument throws Error before C is written.
class JITKERN_API Gemm {
 public:
  // Generates all the code that Run will need.
  explicit Gemm(const GemmDesc& desc);
  // No move, which would leave an unusable object behind.
  Gemm(const Gemm&) = default;
  Gemm& operator=(const Gemm&) = default;

  const GemmDesc& desc() const;

  // Copies B, stored as transpose_b says, and converts it to desc().weights.
  // A bare pointer needs n and k in the description.
  PackedWeights Pack(const float* b, int64_t ldb = 0) const;
  // From a matrix of f32, f64, f16 or bf16.
  PackedWeights Pack(const ConstTensor& b) const;
  // From a matrix of int8, whose column j stands for itself times scales[j].
  PackedWeights Pack(const ConstTensor& b, const ConstTensor& scales) const;
  PackedWeights Pack(const ConstTensor& b, const float* scales) const;

  // Takes no lock and allocates nothing. The thread count changes no result.
  void Run(const GemmArgs& args) const;
  void Run(const GemmArgs& args, const Executor& executor) const;

 private:
  std::shared_ptr<const internal::GemmEngine> engine_;
};

}  // namespace jitkern

#endif  // JITKERN_GEMM_H_

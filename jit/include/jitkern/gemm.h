// Dense layers, with float or quantized weights:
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
#include "jitkern/weight_format.h"

namespace jitkern {

// Not part of the supported interface.
namespace internal {
struct Panels;
class GemmEngine;
}  // namespace internal

// What the products of A and B are computed in.
enum class Compute {
  kF32,  // the weights are widened
  kI8,   // each row of A is quantized, at the call
};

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
  bool transpose_a = false;                    // A is stored k x m
  WeightFormat format = WeightFormat::kPlain;  // any other overrides `weights`
  Compute compute = Compute::kF32;  // kI8 needs a format, or weights of kI8
  // For kGroups4 and kGroups8: the weights that share a scale, a power of two
  // from 16 to 256, and whether each group has a zero point.
  int64_t group_size = 0;
  bool zero_points = false;
  // The activation applies to a second product instead, as in SwiGLU:
  //   C = activation(A * gate + gate_bias) * (alpha * A * B + beta * C + bias)
  //       + residual
  bool gated = false;
};

// B, laid out for speed by Gemm::Pack. It is immutable, its copies share their
// memory, and it serves any Gemm with the same n, k, and weights or format.
// Only plain int8 weights are packed for one `compute`.
class JITKERN_API PackedWeights {
 public:
  // Holds nothing, and Run refuses it.
  PackedWeights() = default;

  int64_t n() const;
  int64_t k() const;
  DType dtype() const;  // kU8 where there is a format
  WeightFormat format() const;
  size_t bytes() const;  // the memory that it holds or views

  // Writes the k weights of one output: a row of the n x k matrix that a
  // checkpoint holds. Throws Error unless 0 <= row < n.
  void ReadRow(int64_t row, float* to) const;
  // Writes the very bytes that PackBlocks takes for these weights. Throws Error
  // unless their format is one of GGUF's, and `bytes` is that many.
  void ReadBlocks(void* to, size_t bytes) const;

 private:
  friend struct internal::Panels;

  std::shared_ptr<const internal::Panels> panels_;
};

// Where to pack, in place of memory that the result would own. It must stay as
// it is while the result, or a copy of that, is in use.
struct PackedMemory {
  static constexpr size_t kAlignment = 64;

  void* data = nullptr;
  size_t bytes = 0;  // at least Gemm::packed_bytes()
};

// One of the experts of a layer. Its last four fields are as in GemmArgs.
struct Expert {
  int64_t rows = 0;  // of A and C, after those of the experts before it
  const PackedWeights* packed = nullptr;
  const float* bias = nullptr;
  const PackedWeights* gate = nullptr;
  const float* gate_bias = nullptr;
};

// Which expert computes each row of C, as a router has chosen.
struct Routing {
  const int32_t* experts = nullptr;  // an index for each row
  int64_t repeats = 1;  // so many neighbouring rows of C share one row of A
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
  // Gemm::workspace_size() bytes, at any address. Without them, Run allocates
  // what it needs.
  void* workspace = nullptr;
  size_t workspace_bytes = 0;
  // Where the description is gated. B must then be packed too.
  const PackedWeights* gate = nullptr;
  const float* gate_bias = nullptr;  // optional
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

  // The memory that packed weights take. It needs n and k in the description.
  size_t packed_bytes() const;

  // Copies B, stored as transpose_b says, and converts it to desc().weights, or
  // rounds it to kQ8_0, kQ4_0 or kPairs8. A bare pointer needs n and k in the
  // description.
  PackedWeights Pack(const float* b, int64_t ldb = 0,
                     const Executor& executor = {},
                     const PackedMemory& memory = {}) const;
  // From a matrix of f32, f64, f16 or bf16.
  PackedWeights Pack(const ConstTensor& b, const Executor& executor = {},
                     const PackedMemory& memory = {}) const;
  // From a matrix of int8, whose column j stands for itself times scales[j].
  PackedWeights Pack(const ConstTensor& b, const ConstTensor& scales,
                     const Executor& executor = {},
                     const PackedMemory& memory = {}) const;
  PackedWeights Pack(const ConstTensor& b, const float* scales,
                     const Executor& executor = {},
                     const PackedMemory& memory = {}) const;

  // From n rows of k weights in desc().format, as a GGUF file holds them, at
  // any address. It needs n and k in the description, and ignores transpose_b.
  PackedWeights PackBlocks(const void* data, size_t bytes,
                           const Executor& executor = {},
                           const PackedMemory& memory = {}) const;
  // Likewise from the inputs of MatMulNBits, which may be flattened. With
  // groups = ceil(k / group_size):
  //   codes        u8 [n, groups, group_size * bits / 8], low nibble first
  //   scales       floating point [n, groups]
  //   zero_points  u8 [n, ceil(groups * bits / 8)], packed like the codes
  // Unless the description has zero points, they are empty and all 2^(bits -
  // 1).
  PackedWeights PackGroups(const ConstTensor& codes, const ConstTensor& scales,
                           const ConstTensor& zero_points = ConstTensor(),
                           const Executor& executor = {},
                           const PackedMemory& memory = {}) const;

  // Only the sizes in `args` count, and the result serves fewer rows too. It is
  // 0 with Compute::kF32.
  size_t workspace_size(const GemmArgs& args,
                        const Executor& executor = {}) const;

  // Takes no lock, and allocates nothing but a workspace that it needs and was
  // not given. The thread count changes no result.
  void Run(const GemmArgs& args, const Executor& executor = {}) const;
  // As a Run for each expert, but the threads share them all. A and C hold the
  // rows of all the experts, and `args` has no weights, bias or batch.
  void RunExperts(const GemmArgs& args, Span<Expert> experts,
                  const Executor& executor = {}) const;

  // Likewise for rows in any order, so that the experts' own `rows` are not
  // read. A has m / repeats rows, and each is quantized once. It allocates a
  // few bytes for each row and expert, and its workspace is never empty.
  void RunRouted(const GemmArgs& args, Span<Expert> experts,
                 const Routing& routing, const Executor& executor = {}) const;
  size_t routed_workspace_size(const GemmArgs& args) const;

 private:
  std::shared_ptr<const internal::GemmEngine> engine_;
};

// A is `codes`, in place of `a`. Its row i stands for (codes - zero point) *
// scale. The rows of a batch are counted on from one matrix to the next.
struct IntegerGemmArgs : GemmArgs {
  const void* codes = nullptr;
  DType code_type = DType::kU8;       // or kI8
  const void* zero_points = nullptr;  // of that type; null stands for 0
  int64_t zero_point_stride = 0;      // 0 for one in all, 1 for one a row
  const float* scales = nullptr;      // null stands for 1
  int64_t scale_stride = 0;
  // In place of `c`: takes the exact sums, with no scale applied. The
  // description must then be a plain product.
  int32_t* sums = nullptr;
};

// The exact product of 8-bit matrices with zero points: ONNX's MatMulInteger.
class JITKERN_API IntegerGemm {
 public:
  // `weights`, `format` and `compute` do not count.
  explicit IntegerGemm(const GemmDesc& desc);
  IntegerGemm(const IntegerGemm&) = default;
  IntegerGemm& operator=(const IntegerGemm&) = default;

  const GemmDesc& desc() const;

  // From a matrix of u8 or i8. The zero points, of the same type, and the
  // scales each hold nothing, one value, or one for each column.
  PackedWeights Pack(const ConstTensor& b,
                     const ConstTensor& zero_points = ConstTensor(),
                     const ConstTensor& scales = ConstTensor(),
                     const Executor& executor = {}) const;

  size_t workspace_size(const GemmArgs& args,
                        const Executor& executor = {}) const;
  void Run(const IntegerGemmArgs& args, const Executor& executor = {}) const;

 private:
  std::shared_ptr<const internal::GemmEngine> engine_;
};

}  // namespace jitkern

#endif  // JITKERN_GEMM_H_

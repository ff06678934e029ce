// The C API's dense layers.
#include "jitkern/gemm.h"

#include "bindings/c/bridge.h"

struct jk_gemm : jitkern::Gemm {};
struct jk_packed_weights : jitkern::PackedWeights {};

namespace jitkern::c_api {
namespace {

static_assert(JK_DYNAMIC == kDynamic);

GemmDesc ToDesc(const jk_gemm_desc& c) {
  return {.n = c.n,
          .k = c.k,
          .transpose_b = c.transpose_b != 0,
          .weights = static_cast<DType>(c.weights),
          .alpha = c.alpha,
          .beta = c.beta,
          .bias = c.bias != 0,
          .activation = to_kerneltype(c.activation ? c.activation : ""),
          .residual = c.residual != 0,
          .reproducible = c.reproducible != 0,
          .transpose_a = c.transpose_a != 0};
}

GemmArgs ToArgs(const jk_gemm_args& c) {
  return {.m = c.m,
          .n = c.n,
          .k = c.k,
          .a = c.a,
          .lda = c.lda,
          .b = c.b,
          .ldb = c.ldb,
          .packed = c.packed,
          .bias = c.bias,
          .residual = c.residual,
          .ldr = c.ldr,
          .c = c.c,
          .ldc = c.ldc,
          .batch = c.batch,
          .stride_a = c.stride_a,
          .stride_b = c.stride_b,
          .stride_c = c.stride_c,
          .stride_r = c.stride_r};
}

}  // namespace

extern "C" {

JITKERN_API jk_status jk_gemm_create(const jk_gemm_desc* desc, jk_gemm** gemm) {
  return Guard([&] {
    *NotNull(gemm, "gemm") = nullptr;
    *gemm = new jk_gemm{Gemm(ToDesc(*NotNull(desc, "desc")))};
  });
}

JITKERN_API void jk_gemm_destroy(jk_gemm* gemm) { delete gemm; }

JITKERN_API jk_status jk_gemm_pack(const jk_gemm* gemm, const jk_tensor* b,
                                   const float* scales,
                                   jk_packed_weights** packed) {
  return Guard([&] {
    *NotNull(packed, "packed") = nullptr;
    const ConstTensor matrix = ToTensor(*NotNull(b, "b"), "b");
    NotNull(gemm, "gemm");
    *packed = new jk_packed_weights{
        scales != nullptr ? gemm->Pack(matrix, scales) : gemm->Pack(matrix)};
  });
}

JITKERN_API void jk_packed_weights_destroy(jk_packed_weights* packed) {
  delete packed;
}

JITKERN_API jk_status jk_gemm_run(const jk_gemm* gemm, const jk_gemm_args* args,
                                  const jk_executor* executor) {
  return Guard([&] {
    NotNull(gemm, "gemm")
        ->Run(ToArgs(*NotNull(args, "args")), ToExecutor(executor));
  });
}

}  // extern "C"
}  // namespace jitkern::c_api

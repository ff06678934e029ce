/* Quantized and gated layers for C99. <jitkern/gemm.h> explains each field.
 * These structs go beside a jk_gemm_desc or a jk_gemm_args. Each begins with
 * its own size, so start from its macro:
 *
 *   jk_gemm_mode mode = JK_GEMM_MODE;
 */
#ifndef JITKERN_C_QUANTIZED_H_
#define JITKERN_C_QUANTIZED_H_

#include "jitkern/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct jk_gemm_mode {
  size_t struct_size;
  const char* format; /* such as "Q4_0", or null */
  jk_dtype compute;   /* JK_F32 or JK_I8 */
  int zero_points, gated;
  int64_t group_size;
} jk_gemm_mode;

typedef struct jk_gemm_extras {
  size_t struct_size;
  void* workspace;
  size_t workspace_bytes;
  const jk_packed_weights* gate;
  const float* gate_bias;
} jk_gemm_extras;

/* A, and optionally C, of an exact product. */
typedef struct jk_integer_args {
  size_t struct_size;
  const void* codes;
  jk_dtype code_type;
  const void* zero_points;
  const float* scales;
  int64_t zero_point_stride, scale_stride;
  int32_t* sums;
} jk_integer_args;

/* clang-format off */
#define JK_GEMM_MODE {sizeof(jk_gemm_mode), NULL, JK_F32, 0, 0, 0}
#define JK_GEMM_EXTRAS {sizeof(jk_gemm_extras), NULL, 0, NULL, NULL}
#define JK_INTEGER_ARGS \
  {sizeof(jk_integer_args), NULL, JK_U8, NULL, NULL, 0, 0, NULL}
/* clang-format on */

typedef struct jk_integer_gemm jk_integer_gemm;

/* In these functions `executor`, `extras`, `scales` and `zero_points` may be
 * null wherever C++ lets them be left out. */
JITKERN_API jk_status jk_gemm_create_with(const jk_gemm_desc* desc,
                                          const jk_gemm_mode* mode,
                                          jk_gemm** gemm);
JITKERN_API jk_status jk_gemm_pack_with(const jk_gemm* gemm, const jk_tensor* b,
                                        const jk_tensor* scales,
                                        const jk_executor* executor,
                                        jk_packed_weights** packed);
JITKERN_API jk_status jk_gemm_pack_blocks(const jk_gemm* gemm, const void* data,
                                          size_t bytes,
                                          const jk_executor* executor,
                                          jk_packed_weights** packed);
JITKERN_API jk_status jk_gemm_pack_groups(const jk_gemm* gemm,
                                          const jk_tensor* codes,
                                          const jk_tensor* scales,
                                          const jk_tensor* zero_points,
                                          const jk_executor* executor,
                                          jk_packed_weights** packed);
JITKERN_API jk_status jk_packed_weights_read_row(
    const jk_packed_weights* packed, int64_t row, float* to);
JITKERN_API jk_status jk_gemm_workspace_size(const jk_gemm* gemm,
                                             const jk_gemm_args* args,
                                             size_t* bytes);
JITKERN_API jk_status jk_gemm_run_with(const jk_gemm* gemm,
                                       const jk_gemm_args* args,
                                       const jk_gemm_extras* extras,
                                       const jk_executor* executor);

JITKERN_API jk_status jk_integer_gemm_create(const jk_gemm_desc* desc,
                                             jk_integer_gemm** gemm);
JITKERN_API jk_status jk_integer_gemm_pack(const jk_integer_gemm* gemm,
                                           const jk_tensor* b,
                                           const jk_tensor* zero_points,
                                           const jk_tensor* scales,
                                           const jk_executor* executor,
                                           jk_packed_weights** packed);
JITKERN_API jk_status jk_integer_gemm_workspace_size(
    const jk_integer_gemm* gemm, const jk_gemm_args* args, size_t* bytes);
JITKERN_API jk_status jk_integer_gemm_run(const jk_integer_gemm* gemm,
                                          const jk_gemm_args* args,
                                          const jk_integer_args* integers,
                                          const jk_gemm_extras* extras,
                                          const jk_executor* executor);
JITKERN_API void jk_integer_gemm_destroy(jk_integer_gemm* gemm); /* or null */

#ifdef __cplusplus
}
#endif

#endif /* JITKERN_C_QUANTIZED_H_ */

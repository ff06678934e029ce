/* jitkern for C99, and for languages that bind to C. Every function is
 * thread-safe, and no exception leaves one.
 *
 *   jk_tensor x = {x_data, JK_F32, 2, {128, 384}};
 *   jk_tensor y = {y_data, JK_F32, 2, {128, 384}};
 *   if (jk_call("softmax", &x, 1, &y, 1, NULL, 0)) puts(jk_last_error());
 */
#ifndef JITKERN_C_API_H_
#define JITKERN_C_API_H_

#include <stddef.h>
#include <stdint.h>

#include "jitkern/version.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Enumerations are passed as int, so that any value is safe to pass. */
typedef int jk_status;
enum {
  JK_OK = 0,
  JK_INVALID_ARGUMENT = 1,
  JK_NOT_FOUND = 2,
  JK_ALREADY_EXISTS = 3,
  JK_OUT_OF_RANGE = 4,
  JK_OUT_OF_MEMORY = 5,
  JK_INTERNAL = 6
};

/* The message of this thread's latest failure; "" before the first. */
JITKERN_API const char* jk_last_error(void);

/* The library's version, such as "0.3.0". */
JITKERN_API const char* jk_version(void);

/* ---- Checked calls ---- */

typedef int jk_dtype;
enum { JK_F32, JK_F64, JK_F16, JK_BF16, JK_I8, JK_I32, JK_I64, JK_BOOL, JK_U8 };

#define JK_MAX_RANK 8

/* Dense and row-major. All zeros stands for an operand that is left out. */
typedef struct jk_tensor {
  void* data; /* an input's is never written */
  jk_dtype dtype;
  int rank;
  int64_t shape[JK_MAX_RANK];
} jk_tensor;

typedef struct jk_attribute {
  const char* name;
  double number;
  const char* text; /* if not null, the value in place of `number` */
} jk_attribute;

/* Runs a kernel. A call that fails its checks writes nothing. */
JITKERN_API jk_status jk_call(const char* name, const jk_tensor* inputs,
                              size_t input_count, const jk_tensor* outputs,
                              size_t output_count,
                              const jk_attribute* attributes,
                              size_t attribute_count);

/* Sets the dtype, rank and shape of the first `output_count` outputs. */
JITKERN_API jk_status jk_infer_outputs(const char* name,
                                       const jk_tensor* inputs,
                                       size_t input_count, jk_tensor* outputs,
                                       size_t output_count,
                                       const jk_attribute* attributes,
                                       size_t attribute_count);

/* ---- The catalog ---- */

/* Its strings last until the process ends. */
typedef struct jk_kernel_info {
  const char* name;
  const char* signature; /* such as "x[..., n] -> y[..., n]" */
  const char* summary;
  int id;
  int version;
  int built_in;
  size_t input_count; /* the optional ones too */
  size_t output_count;
  size_t attribute_count;
} jk_kernel_info;

JITKERN_API size_t jk_kernel_count(void);
JITKERN_API jk_status jk_kernel_at(size_t index, jk_kernel_info* info);
JITKERN_API jk_status jk_find_kernel(const char* name, jk_kernel_info* info);
/* An attribute's name and default. */
JITKERN_API jk_status jk_kernel_attribute(const char* name, size_t index,
                                          jk_attribute* attribute);

/* ---- Bare functions, which check nothing ---- */

/* Cast it to the kernel's signature. It works until the process ends. */
typedef void (*jk_function)(void);

/* The ids of the kernels that serve as a cell's activation. */
enum { JK_IDENTITY = 23, JK_RELU = 25, JK_SIGMOID = 28, JK_TANH = 31 };
enum { JK_POOL_SUM = 1, JK_POOL_AVG = 2, JK_POOL_SQRT = 3 };

/* These are laid out as their namesakes in <jitkern/kernels.h>. */
typedef struct jk_lstm {
  void* gates;
  const void* ct_1;
  void* ct;
  void* ht;
  const void* wp;
  void* checked;
} jk_lstm;

typedef struct jk_gru {
  void* gates;
  const void* ht_1;
  void* ht;
} jk_gru;

typedef struct jk_lstm_attr {
  int d, act_gate, act_cand, act_cell;
  unsigned char use_peephole; /* 0 or 1 */
} jk_lstm_attr;

typedef struct jk_gru_attr {
  int d, act_gate, act_cand;
} jk_gru_attr;

typedef struct jk_seq_pool_attr {
  int w, type, h;
} jk_seq_pool_attr;

typedef struct jk_matmul_attr {
  int m, n, k;
  void* packed_weight;
} jk_matmul_attr;

/* The best function for this CPU, for JK_F32 or JK_F64. jk_lookup serves the
 * kernels whose attribute is a size. EmbSeqPool and Sgd can fail on an index,
 * so only jk_call runs them. */
JITKERN_API jk_status jk_lookup(const char* name, jk_dtype dtype, int64_t n,
                                jk_function* function);
JITKERN_API jk_status jk_lookup_lstm(const char* name, jk_dtype dtype,
                                     const jk_lstm_attr* attr,
                                     jk_function* function);
JITKERN_API jk_status jk_lookup_gru(const char* name, jk_dtype dtype,
                                    const jk_gru_attr* attr,
                                    jk_function* function);
JITKERN_API jk_status jk_lookup_seq_pool(jk_dtype dtype,
                                         const jk_seq_pool_attr* attr,
                                         jk_function* function);
JITKERN_API jk_status jk_lookup_matmul(jk_dtype dtype,
                                       const jk_matmul_attr* attr,
                                       jk_function* function);

/* Packs the row-major k x n matrix `src` for jk_matmul_attr.packed_weight.
 * `dst` holds as many elements as jk_packed_weights_size gives. */
JITKERN_API jk_status jk_packed_weights_size(jk_dtype dtype, int n, int k,
                                             size_t* elements);
JITKERN_API jk_status jk_pack_weights(jk_dtype dtype, const void* src,
                                      void* dst, int n, int k);

/* ---- Dense layers: <jitkern/gemm.h> explains each field ---- */

#define JK_DYNAMIC INT64_MIN

/* Start from these defaults: alpha and batch are 1, and all else is zero. */
#define JK_GEMM_DESC \
  { 0, 0, JK_F32, 1, 0, NULL, 0, 0, 0, 0, 0 }
#define JK_GEMM_ARGS \
  { 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, 1, 0, 0, 0, 0 }

typedef struct jk_gemm_desc {
  int64_t n, k;
  jk_dtype weights;
  float alpha, beta;
  const char* activation; /* a kernel's name, or null */
  int transpose_a, transpose_b, bias, residual, reproducible;
} jk_gemm_desc;

typedef struct jk_gemm jk_gemm;
typedef struct jk_packed_weights jk_packed_weights;

typedef struct jk_gemm_args {
  int64_t m, n, k;
  const float* a;
  const float* b;
  const jk_packed_weights* packed;
  const float* bias;
  const float* residual;
  float* c;
  int64_t lda, ldb, ldr, ldc;
  int64_t batch, stride_a, stride_b, stride_r, stride_c;
} jk_gemm_args;

/* The caller's threads. parallel_for calls task(work, i) for each i below
 * count, in any order, and returns when all have run. */
typedef struct jk_executor {
  int threads;
  void (*parallel_for)(void* pool, int count, void (*task)(void* work, int i),
                       void* work);
  void* pool;
} jk_executor;

JITKERN_API jk_status jk_gemm_create(const jk_gemm_desc* desc, jk_gemm** gemm);
/* `scales` goes with a `b` of JK_I8, and is otherwise null. */
JITKERN_API jk_status jk_gemm_pack(const jk_gemm* gemm, const jk_tensor* b,
                                   const float* scales,
                                   jk_packed_weights** packed);
/* A null `executor` is the calling thread. */
JITKERN_API jk_status jk_gemm_run(const jk_gemm* gemm, const jk_gemm_args* args,
                                  const jk_executor* executor);
/* These take null too. */
JITKERN_API void jk_gemm_destroy(jk_gemm* gemm);
JITKERN_API void jk_packed_weights_destroy(jk_packed_weights* packed);

/* ---- Fused graphs: <jitkern/graph.h> explains each step ---- */

typedef struct jk_named_tensor {
  const char* name;
  jk_tensor tensor;
} jk_named_tensor;

typedef struct jk_graph_desc {
  const char* text;
  const jk_named_tensor* inputs; /* no data; a size may be JK_DYNAMIC */
  size_t input_count;
  const jk_named_tensor* constants; /* copied */
  size_t constant_count;
  const char* const* outputs;
  size_t output_count;
} jk_graph_desc;

typedef struct jk_program jk_program;

JITKERN_API jk_status jk_program_create(const jk_graph_desc* desc,
                                        jk_program** program);
/* `executor` and `workspace` may be null. */
JITKERN_API jk_status jk_program_run(
    const jk_program* program, const jk_tensor* inputs, size_t input_count,
    const jk_tensor* outputs, size_t output_count, const jk_executor* executor,
    void* workspace, size_t workspace_bytes);
JITKERN_API jk_status jk_program_workspace_size(const jk_program* program,
                                                const jk_tensor* inputs,
                                                size_t input_count,
                                                size_t* bytes);
/* Sets the dtype, rank and shape of the first `output_count` outputs. */
JITKERN_API jk_status jk_program_infer_outputs(const jk_program* program,
                                               const jk_tensor* inputs,
                                               size_t input_count,
                                               jk_tensor* outputs,
                                               size_t output_count);
/* As snprintf: writes at most `capacity` bytes, a final zero among them, and
 * sets `length`, if that is not null, to that of the whole text. */
JITKERN_API jk_status jk_program_explain(const jk_program* program, char* text,
                                         size_t capacity, size_t* length);
JITKERN_API void jk_program_destroy(jk_program* program); /* or null */

#ifdef __cplusplus
}
#endif

#include "jitkern/c_attention.h"
#include "jitkern/c_conv.h"
#include "jitkern/c_quantized.h"
#include "jitkern/c_recurrent.h"

#endif /* JITKERN_C_API_H_ */

/* Attention, RoPE and conversion for C99. <jitkern/attention.h> explains each
 * field. A struct begins with its own size, so start from its macro:
 *
 *   jk_attention_desc desc = JK_ATTENTION_DESC;
 */
#ifndef JITKERN_C_ATTENTION_H_
#define JITKERN_C_ATTENTION_H_

#include "jitkern/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

#define JK_DEFAULT_STRIDE INT64_MIN

typedef struct jk_head_strides {
  int64_t token, head, batch;
} jk_head_strides;

typedef struct jk_attention_desc {
  size_t struct_size;
  int64_t heads, kv_heads, head_size, value_size, window;
  float scale, softcap;
  int causal;
  jk_dtype kv;
} jk_attention_desc;

typedef struct jk_attention_args {
  size_t struct_size;
  int64_t batch, queries, keys;
  const float* q;
  const void* k;
  const void* v;
  const float* mask;
  float* out;
  void* workspace;
  size_t workspace_bytes;
  jk_head_strides q_strides, k_strides, v_strides, mask_strides, out_strides;
} jk_attention_args;

typedef struct jk_rope_desc {
  size_t struct_size;
  int64_t head_size, rotary_size;
  int interleaved;
  jk_dtype out;
} jk_rope_desc;

typedef struct jk_rope_args {
  size_t struct_size;
  int64_t tokens, heads;
  const float* x;
  const float* cos;
  const float* sin;
  void* y;
  jk_head_strides x_strides, y_strides;
  int64_t angle_stride;
} jk_rope_args;

typedef struct jk_convert_args {
  size_t struct_size;
  int64_t tokens, heads, size;
  const void* x;
  void* y;
  jk_head_strides x_strides, y_strides;
} jk_convert_args;

/* The defaults of the C++ structs. */
/* clang-format off */
#define JK_HEAD_STRIDES {JK_DEFAULT_STRIDE, JK_DEFAULT_STRIDE, JK_DEFAULT_STRIDE}
#define JK_ATTENTION_DESC \
  {sizeof(jk_attention_desc), 1, 0, 0, 0, 0, 0, 0, 0, JK_F32}
#define JK_ATTENTION_ARGS \
  {sizeof(jk_attention_args), 1, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 0, \
   JK_HEAD_STRIDES, JK_HEAD_STRIDES, JK_HEAD_STRIDES, JK_HEAD_STRIDES,        \
   JK_HEAD_STRIDES}
#define JK_ROPE_DESC {sizeof(jk_rope_desc), 0, 0, 0, JK_F32}
#define JK_ROPE_ARGS \
  {sizeof(jk_rope_args), 0, 1, NULL, NULL, NULL, NULL, JK_HEAD_STRIDES, \
   JK_HEAD_STRIDES, JK_DEFAULT_STRIDE}
#define JK_CONVERT_ARGS \
  {sizeof(jk_convert_args), 1, 1, 0, NULL, NULL, JK_HEAD_STRIDES, \
   JK_HEAD_STRIDES}
/* clang-format on */

typedef struct jk_attention jk_attention;
typedef struct jk_rope jk_rope;
typedef struct jk_converter jk_converter;

JITKERN_API jk_status jk_attention_create(const jk_attention_desc* desc,
                                          jk_attention** attention);
/* A null `executor` is the calling thread. */
JITKERN_API jk_status jk_attention_workspace_size(const jk_attention* attention,
                                                  const jk_attention_args* args,
                                                  const jk_executor* executor,
                                                  size_t* bytes);
JITKERN_API jk_status jk_attention_run(const jk_attention* attention,
                                       const jk_attention_args* args,
                                       const jk_executor* executor);

JITKERN_API jk_status jk_rope_create(const jk_rope_desc* desc, jk_rope** rope);
JITKERN_API jk_status jk_rope_run(const jk_rope* rope,
                                  const jk_rope_args* args);

JITKERN_API jk_status jk_converter_create(jk_dtype from, jk_dtype to,
                                          jk_converter** converter);
JITKERN_API jk_status jk_converter_run(const jk_converter* converter,
                                       const jk_convert_args* args);

/* These take null too. */
JITKERN_API void jk_attention_destroy(jk_attention* attention);
JITKERN_API void jk_rope_destroy(jk_rope* rope);
JITKERN_API void jk_converter_destroy(jk_converter* converter);

#ifdef __cplusplus
}
#endif

#endif /* JITKERN_C_ATTENTION_H_ */

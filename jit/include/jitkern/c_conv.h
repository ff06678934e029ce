/* Convolutions and pooling for C99. <jitkern/conv.h> explains each field. A
 * struct begins with its own size, so start from its macro:
 *
 *   jk_conv_desc desc = JK_CONV_DESC;
 */
#ifndef JITKERN_C_CONV_H_
#define JITKERN_C_CONV_H_

#include <float.h>

#include "jitkern/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { JK_NCHW, JK_NHWC };
enum { JK_PAD_AS_GIVEN, JK_PAD_SAME_UPPER, JK_PAD_SAME_LOWER };
enum { JK_POOLING_MAX, JK_POOLING_AVERAGE };
enum {
  JK_CONV_IDENTITY,
  JK_CONV_RELU,
  JK_CONV_CLIP,
  JK_CONV_LEAKY_RELU,
  JK_CONV_HARD_SWISH,
  JK_CONV_SILU,
  JK_CONV_GELU,
  JK_CONV_SIGMOID,
  JK_CONV_TANH
};

typedef struct jk_window {
  int64_t size, stride, dilation, pad_begin, pad_end, output_padding;
} jk_window;

typedef struct jk_window_desc {
  int64_t channels;
  jk_window height, width;
  int auto_pad, input_layout, output_layout;
} jk_window_desc;

typedef struct jk_conv_desc {
  size_t struct_size;
  jk_window_desc windows;
  int64_t out_channels, groups;
  int transposed, residual, activation;
  float alpha, min, max;
} jk_conv_desc;

typedef struct jk_pooling_desc {
  size_t struct_size;
  jk_window_desc windows;
  int kind, ceil_mode, count_include_pad, global;
} jk_pooling_desc;

typedef struct jk_batch_norm {
  const float *scale, *bias, *mean, *variance;
  float epsilon;
} jk_batch_norm;

typedef struct jk_image_size {
  int64_t height, width;
} jk_image_size;

typedef struct jk_conv jk_conv;
typedef struct jk_conv_weights jk_conv_weights;
typedef struct jk_pooling jk_pooling;

typedef struct jk_image_args {
  size_t struct_size;
  int64_t batch, height, width;
  const float* x;
  float* y;
  void* workspace;
  size_t workspace_bytes;
} jk_image_args;

/* The defaults of the C++ structs, except that a clip's bounds are finite. */
/* clang-format off */
#define JK_WINDOW {1, 1, 1, 0, 0, 0}
#define JK_WINDOW_DESC {0, JK_WINDOW, JK_WINDOW, JK_PAD_AS_GIVEN, JK_NHWC, JK_NHWC}
#define JK_CONV_DESC \
  {sizeof(jk_conv_desc), JK_WINDOW_DESC, 0, 1, 0, 0, JK_CONV_IDENTITY, 0.01F, \
   -FLT_MAX, FLT_MAX}
#define JK_POOLING_DESC \
  {sizeof(jk_pooling_desc), JK_WINDOW_DESC, JK_POOLING_MAX, 0, 0, 0}
#define JK_IMAGE_ARGS {sizeof(jk_image_args), 1, 1, 1, NULL, NULL, NULL, 0}
/* clang-format on */

/* A null `executor` is the calling thread. `bias`, `norm` and `residual` may be
 * null. */
JITKERN_API jk_status jk_conv_create(const jk_conv_desc* desc, jk_conv** conv);
/* The same, with ConvDesc::exact. */
JITKERN_API jk_status jk_conv_create_exact(const jk_conv_desc* desc,
                                           jk_conv** conv);
JITKERN_API jk_status jk_conv_pack(const jk_conv* conv, const float* weights,
                                   const float* bias, const jk_batch_norm* norm,
                                   jk_conv_weights** packed);
JITKERN_API jk_status jk_conv_output_size(const jk_conv* conv,
                                          jk_image_size input,
                                          jk_image_size* output);
JITKERN_API jk_status jk_conv_workspace_size(const jk_conv* conv,
                                             const jk_executor* executor,
                                             size_t* bytes);
JITKERN_API jk_status jk_conv_run(const jk_conv* conv,
                                  const jk_conv_weights* weights,
                                  const jk_image_args* args,
                                  const float* residual,
                                  const jk_executor* executor);

JITKERN_API jk_status jk_pooling_create(const jk_pooling_desc* desc,
                                        jk_pooling** pooling);
JITKERN_API jk_status jk_pooling_output_size(const jk_pooling* pooling,
                                             jk_image_size input,
                                             jk_image_size* output);
JITKERN_API jk_status jk_pooling_workspace_size(const jk_pooling* pooling,
                                                const jk_executor* executor,
                                                size_t* bytes);
JITKERN_API jk_status jk_pooling_run(const jk_pooling* pooling,
                                     const jk_image_args* args,
                                     const jk_executor* executor);

/* These take null too. */
JITKERN_API void jk_conv_destroy(jk_conv* conv);
JITKERN_API void jk_conv_weights_destroy(jk_conv_weights* weights);
JITKERN_API void jk_pooling_destroy(jk_pooling* pooling);

#ifdef __cplusplus
}
#endif

#endif /* JITKERN_C_CONV_H_ */

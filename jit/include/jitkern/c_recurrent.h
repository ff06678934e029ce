/* LSTM and GRU layers for C99. <jitkern/recurrent.h> explains each field. A
 * struct begins with its own size, so start from its macro:
 *
 *   jk_recurrent_desc desc = JK_RECURRENT_DESC;
 */
#ifndef JITKERN_C_RECURRENT_H_
#define JITKERN_C_RECURRENT_H_

#include "jitkern/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { JK_CELL_LSTM, JK_CELL_GRU };
enum { JK_FORWARD, JK_REVERSE, JK_BIDIRECTIONAL };

typedef struct jk_recurrent_desc {
  size_t struct_size;
  int64_t input_size, hidden_size;
  int cell, direction, peepholes, linear_before_reset;
} jk_recurrent_desc;

typedef struct jk_recurrent jk_recurrent;
typedef struct jk_recurrent_weights jk_recurrent_weights;

typedef struct jk_recurrent_args {
  size_t struct_size;
  int64_t steps, batch;
  const float* x;
  const int32_t* lengths;
  const float *initial_h, *initial_c;
  float *y, *final_h, *final_c;
  void* workspace;
  size_t workspace_bytes;
} jk_recurrent_args;

/* The defaults of the C++ structs. */
/* clang-format off */
#define JK_RECURRENT_DESC \
  {sizeof(jk_recurrent_desc), 0, 0, JK_CELL_LSTM, JK_FORWARD, 0, 0}
#define JK_RECURRENT_ARGS \
  {sizeof(jk_recurrent_args), 0, 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, \
   NULL, 0}
/* clang-format on */

JITKERN_API jk_status jk_recurrent_create(const jk_recurrent_desc* desc,
                                          jk_recurrent** layer);
JITKERN_API jk_status jk_recurrent_pack(const jk_recurrent* layer,
                                        const float* w, const float* r,
                                        const float* bias,
                                        const float* peepholes,
                                        jk_recurrent_weights** packed);
JITKERN_API jk_status jk_recurrent_workspace_size(const jk_recurrent* layer,
                                                  const jk_recurrent_args* args,
                                                  size_t* bytes);
/* A null `executor` is the calling thread. */
JITKERN_API jk_status jk_recurrent_run(const jk_recurrent* layer,
                                       const jk_recurrent_weights* weights,
                                       const jk_recurrent_args* args,
                                       const jk_executor* executor);

/* These take null too. */
JITKERN_API void jk_recurrent_destroy(jk_recurrent* layer);
JITKERN_API void jk_recurrent_weights_destroy(jk_recurrent_weights* weights);

#ifdef __cplusplus
}
#endif

#endif /* JITKERN_C_RECURRENT_H_ */

// Kernel ids, attributes and signatures. Include <jitkern/kernels.h> instead.
#ifndef JITKERN_KERNEL_TYPES_H_
#define JITKERN_KERNEL_TYPES_H_

#include <cmath>
#include <cstdint>

namespace jitkern {

// The built-in kernels, as X(name, what it is looked up by, its parameters).
// An entry such as VAdd defines the id kVAdd, and VAddTuple<T> for float and
// double. Ids count from 1 in this order and are stable, so only ever append.
// The macro itself is not part of the supported interface.
// clang-format off
#define JITKERN_KERNELS(X)                                                     \
  X(CRFDecoding, int,                                                          \
    (int steps, const T* x, const T* w, T* alpha, int* track, int tags))       \
  X(EmbSeqPool, emb_seq_pool_attr_t,                                           \
    (const T* table, const int64_t* idx, T* out,                               \
     const emb_seq_pool_attr_t* attr))                                         \
  X(GRUH1, gru_attr_t, (gru_t* step, const gru_attr_t* attr))                  \
  X(GRUHtPart1, gru_attr_t, (gru_t* step, const gru_attr_t* attr))             \
  X(GRUHtPart2, gru_attr_t, (gru_t* step, const gru_attr_t* attr))             \
  X(HSum, int, (const T* x, T* res, int n))                                    \
  X(HMax, int, (const T* x, T* res, int n))                                    \
  X(LSTMCtHt, lstm_attr_t, (lstm_t* step, const lstm_attr_t* attr))            \
  X(LSTMC1H1, lstm_attr_t, (lstm_t* step, const lstm_attr_t* attr))            \
  X(LayerNorm, int,                                                            \
    (T* x, T* out, T* mean, T* var, const T* scale, const T* bias, int rows,   \
     float eps, int n))                                                        \
  X(MatMul, matmul_attr_t,                                                     \
    (const T* a, const T* b, T* c, const matmul_attr_t* attr))                 \
  X(NCHW16CMulNC, int, (const T* x, const T* y, T* z, int height, int width))  \
  X(SeqPool, seq_pool_attr_t, (const T* x, T* y, const seq_pool_attr_t* attr)) \
  X(Softmax, int, (const T* x, T* y, int n, int rows, int remain))             \
  X(StrideASum, int, (const T* x, T* res, int n, int stride))                  \
  X(StrideScal, int, (const T* a, const T* x, T* y, int n, int stride))        \
  X(VAdd, int, (const T* x, const T* y, T* z, int n))                          \
  X(VAddBias, int, (const T* a, const T* x, T* y, int n))                      \
  X(VAddRelu, int, (const T* x, const T* y, T* z, int n))                      \
  X(VBroadcast, int64_t, (const T* x, T* y, int64_t h, int64_t len))           \
  X(VCopy, int, (const T* x, T* y, int n))                                     \
  X(VExp, int, (const T* x, T* y, int n))                                      \
  X(VIdentity, int, (const T* x, T* y, int n))                                 \
  X(VMul, int, (const T* x, const T* y, T* z, int n))                          \
  X(VRelu, int, (const T* x, T* y, int n))                                     \
  X(VScal, int, (const T* a, const T* x, T* y, int n))                         \
  X(Sgd, sgd_attr_t,                                                           \
    (const T* lr, const T* param, const T* grad, const int64_t* rows, T* out,  \
     const sgd_attr_t* attr))                                                  \
  X(VSigmoid, int, (const T* x, T* y, int n))                                  \
  X(VSquare, int, (const T* x, T* y, int n))                                   \
  X(VSub, int, (const T* x, const T* y, T* z, int n))                          \
  X(VTanh, int, (const T* x, T* y, int n))                                     \
  X(VGelu, int, (const T* x, T* y, int n))                                     \
  X(VGeluTanh, int, (const T* x, T* y, int n))                                 \
  X(VSilu, int, (const T* x, T* y, int n))                                     \
  X(RMSNorm, int,                                                              \
    (const T* x, T* out, const T* scale, int rows, float eps, int n))          \
  X(RoPE, int,                                                                 \
    (const T* x, const T* cos, const T* sin, T* y, int rows, int heads,        \
     int n))                                                                   \
  X(RoPEInterleaved, int,                                                      \
    (const T* x, const T* cos, const T* sin, T* y, int rows, int heads,        \
     int n))                                                                   \
  X(MaskedSoftmax, int,                                                        \
    (const T* x, const T* mask, T* y, int n, int rows, int mask_rows,          \
     float scale))                                                             \
  X(CausalSoftmax, int,                                                        \
    (const T* x, T* y, int n, int rows, int past, float scale))                \
  X(ArgMax, int, (const T* x, int* index, int n, int rows))                    \
  X(Adam, int,                                                                 \
    (const adam_t<T>* step, const T* param, const T* grad, const T* m,         \
     const T* v, T* param_out, T* m_out, T* v_out, int n))                     \
  X(AdamW, int,                                                                \
    (const adam_t<T>* step, const T* param, const T* grad, const T* m,         \
     const T* v, T* param_out, T* m_out, T* v_out, int n))                     \
  X(LogSoftmax, int, (const T* x, T* y, int n, int rows))
// clang-format on

// Users' kernels get ids from 1000.
enum KernelType : int {
  kNone = 0,
#define JITKERN_ID(name, attr, parameters) k##name,
  JITKERN_KERNELS(JITKERN_ID)
#undef JITKERN_ID
};

enum SeqPoolType : int { kNonePoolType = 0, kSum, kAvg, kSqrt };

struct lstm_t {
  void* gates;  // [candidate, i, f, o], d each; never written
  const void* ct_1;
  void* ct;
  void* ht;
  const void* wp = nullptr;  // [i, f, o]; read only with use_peephole
  void* checked = nullptr;   // ignored
};

struct gru_t {
  void* gates;  // [u, r, s], d each; never written
  const void* ht_1;
  void* ht;
};

// The coefficients of one step of Adam or AdamW, as adam_step makes them.
template <typename T>
struct adam_t {
  T beta1;
  T rest1;  // 1 - beta1
  T beta2;
  T rest2;      // 1 - beta2
  T rate;       // lr / (1 - beta1^step)
  T root_gain;  // 1 / sqrt(1 - beta2^step)
  T epsilon;
  T weight_decay;  // read by Adam
  T kept;          // 1 - lr * weight_decay; read by AdamW
};

// `step` counts from 1.
template <typename T>
adam_t<T> adam_step(int64_t step, double lr, double beta1 = 0.9,
                    double beta2 = 0.999, double epsilon = 1e-8,
                    double weight_decay = 0) {
  const double steps = static_cast<double>(step);
  return {T(beta1),
          T(1 - beta1),
          T(beta2),
          T(1 - beta2),
          T(lr / (1 - std::pow(beta1, steps))),
          T(1 / std::sqrt(1 - std::pow(beta2, steps))),
          T(epsilon),
          T(weight_decay),
          T(1 - lr * weight_decay)};
}

// An attribute must be the same at the call as at the lookup, apart from the
// fields marked "free", which the lookup ignores.

struct lstm_attr_t {
  lstm_attr_t() = default;
  lstm_attr_t(int d, KernelType act_gate, KernelType act_cand,
              KernelType act_cell, bool use_peephole = false)
      : d(d),
        act_gate(act_gate),
        act_cand(act_cand),
        act_cell(act_cell),
        use_peephole(use_peephole) {}

  int d = 0;
  KernelType act_gate = kNone;
  KernelType act_cand = kNone;
  KernelType act_cell = kNone;
  bool use_peephole = false;
};

struct gru_attr_t {
  gru_attr_t() = default;
  gru_attr_t(int d, KernelType act_gate, KernelType act_cand)
      : d(d), act_gate(act_gate), act_cand(act_cand) {}

  int d = 0;
  KernelType act_gate = kNone;
  KernelType act_cand = kNone;
};

struct seq_pool_attr_t {
  seq_pool_attr_t() = default;
  seq_pool_attr_t(int w, SeqPoolType type, int h = 1)
      : w(w), type(type), h(h) {}

  int w = 0;
  SeqPoolType type = kNonePoolType;
  int h = 1;  // free
};

struct emb_seq_pool_attr_t {
  emb_seq_pool_attr_t() = default;
  emb_seq_pool_attr_t(int64_t table_height, int64_t table_width,
                      int64_t index_height, int64_t index_width,
                      int64_t out_width, SeqPoolType pool_type = kSum)
      : table_height(table_height),
        table_width(table_width),
        index_height(index_height),
        index_width(index_width),
        out_width(out_width),
        pool_type(pool_type) {}

  int64_t table_height = 0;  // free
  int64_t table_width = 0;
  int64_t index_height = 0;  // free
  int64_t index_width = 0;   // free
  int64_t out_width = 0;     // free
  SeqPoolType pool_type = kSum;
};

struct sgd_attr_t {
  sgd_attr_t() = default;
  sgd_attr_t(int64_t param_height, int64_t param_width, int64_t grad_height,
             int64_t grad_width, int64_t selected_rows_size)
      : param_height(param_height),
        param_width(param_width),
        grad_height(grad_height),
        grad_width(grad_width),
        selected_rows_size(selected_rows_size) {}

  int64_t param_height = 0;  // free
  int64_t param_width = 0;
  int64_t grad_height = 0;  // free
  int64_t grad_width = 0;
  int64_t selected_rows_size = 0;  // free
};

struct matmul_attr_t {
  matmul_attr_t() = default;
  matmul_attr_t(int m, int n, int k, void* packed_weight = nullptr)
      : m(m), n(n), k(k), packed_weight(packed_weight) {}

  int m = 0;
  int n = 0;
  int k = 0;
  void* packed_weight = nullptr;  // which buffer is free; being null is not
};

namespace internal {

template <KernelType kType, typename T, typename Attr, typename Func>
struct Tuple {
  using data_type = T;
  using attr_type = Attr;
  using func_type = Func*;
  static constexpr KernelType kernel_type = kType;
};

#if __cplusplus < 201703L
template <KernelType kType, typename T, typename Attr, typename Func>
constexpr KernelType Tuple<kType, T, Attr, Func>::kernel_type;
#endif

}  // namespace internal

#define JITKERN_TUPLE(name, attr, parameters) \
  template <typename T>                       \
  struct name##Tuple : internal::Tuple<k##name, T, attr, void parameters> {};
JITKERN_KERNELS(JITKERN_TUPLE)
#undef JITKERN_TUPLE

}  // namespace jitkern

#endif  // JITKERN_KERNEL_TYPES_H_

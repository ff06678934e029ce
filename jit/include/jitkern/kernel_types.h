// Kernel ids, attributes and signatures. Include <jitkern/kernels.h> instead.
#ifndef JITKERN_KERNEL_TYPES_H_
#define JITKERN_KERNEL_TYPES_H_

#include <cmath>
#include <cstdint>

namespace jitkern {

// Ids are stable: append only. Users' kernels get ids from 1000.
enum KernelType : int {
  kNone = 0,
  kCRFDecoding = 1,
  kEmbSeqPool,
  kGRUH1,
  kGRUHtPart1,
  kGRUHtPart2,
  kHSum,
  kHMax,
  kLSTMCtHt,
  kLSTMC1H1,
  kLayerNorm,
  kMatMul,
  kNCHW16CMulNC,
  kSeqPool,
  kSoftmax,
  kStrideASum,
  kStrideScal,
  kVAdd,
  kVAddBias,
  kVAddRelu,
  kVBroadcast,
  kVCopy,
  kVExp,
  kVIdentity,
  kVMul,
  kVRelu,
  kVScal,
  kSgd,
  kVSigmoid,
  kVSquare,
  kVSub,
  kVTanh,
  kVGelu,
  kVGeluTanh,
  kVSilu,
  kRMSNorm,
  kRoPE,
  kRoPEInterleaved,
  kMaskedSoftmax,
  kCausalSoftmax,
  kArgMax,
  kAdam,
  kAdamW,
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

template <KernelType kType, typename T, typename Attr, typename... Args>
struct Tuple {
  using data_type = T;
  using attr_type = Attr;
  using func_type = void (*)(Args...);
  static constexpr KernelType kernel_type = kType;
};

#if __cplusplus < 201703L
template <KernelType kType, typename T, typename Attr, typename... Args>
constexpr KernelType Tuple<kType, T, Attr, Args...>::kernel_type;
#endif

}  // namespace internal

// Defines `name`Tuple<T> from the attribute type and the function's arguments.
#define JITKERN_TUPLE(name, ...) \
  template <typename T>          \
  struct name##Tuple : internal::Tuple<k##name, T, __VA_ARGS__> {}

// x, y, z, n
JITKERN_TUPLE(VAdd, int, const T*, const T*, T*, int);
JITKERN_TUPLE(VSub, int, const T*, const T*, T*, int);
JITKERN_TUPLE(VMul, int, const T*, const T*, T*, int);
JITKERN_TUPLE(VAddRelu, int, const T*, const T*, T*, int);
// a, x, y, n
JITKERN_TUPLE(VScal, int, const T*, const T*, T*, int);
JITKERN_TUPLE(VAddBias, int, const T*, const T*, T*, int);
// x, y, n
JITKERN_TUPLE(VRelu, int, const T*, T*, int);
JITKERN_TUPLE(VSquare, int, const T*, T*, int);
JITKERN_TUPLE(VIdentity, int, const T*, T*, int);
JITKERN_TUPLE(VCopy, int, const T*, T*, int);
JITKERN_TUPLE(VExp, int, const T*, T*, int);
JITKERN_TUPLE(VSigmoid, int, const T*, T*, int);
JITKERN_TUPLE(VTanh, int, const T*, T*, int);
JITKERN_TUPLE(VGelu, int, const T*, T*, int);
JITKERN_TUPLE(VGeluTanh, int, const T*, T*, int);
JITKERN_TUPLE(VSilu, int, const T*, T*, int);
// x, res, n
JITKERN_TUPLE(HSum, int, const T*, T*, int);
JITKERN_TUPLE(HMax, int, const T*, T*, int);
// a, x, y, n, stride
JITKERN_TUPLE(StrideScal, int, const T*, const T*, T*, int, int);
// x, res, n, stride
JITKERN_TUPLE(StrideASum, int, const T*, T*, int, int);
// x, y, h, len
JITKERN_TUPLE(VBroadcast, int64_t, const T*, T*, int64_t, int64_t);
// x, y, z, height, width
JITKERN_TUPLE(NCHW16CMulNC, int, const T*, const T*, T*, int, int);
// x, y, n, rows, remain
JITKERN_TUPLE(Softmax, int, const T*, T*, int, int, int);
// x, out, mean, var, scale, bias, rows, eps, n
JITKERN_TUPLE(LayerNorm, int, T*, T*, T*, T*, const T*, const T*, int, float,
              int);
// steps, x, w, alpha, track, tags
JITKERN_TUPLE(CRFDecoding, int, int, const T*, const T*, T*, int*, int);
JITKERN_TUPLE(LSTMCtHt, lstm_attr_t, lstm_t*, const lstm_attr_t*);
JITKERN_TUPLE(LSTMC1H1, lstm_attr_t, lstm_t*, const lstm_attr_t*);
JITKERN_TUPLE(GRUH1, gru_attr_t, gru_t*, const gru_attr_t*);
JITKERN_TUPLE(GRUHtPart1, gru_attr_t, gru_t*, const gru_attr_t*);
JITKERN_TUPLE(GRUHtPart2, gru_attr_t, gru_t*, const gru_attr_t*);
// x, y, attr
JITKERN_TUPLE(SeqPool, seq_pool_attr_t, const T*, T*, const seq_pool_attr_t*);
// table, idx, out, attr
JITKERN_TUPLE(EmbSeqPool, emb_seq_pool_attr_t, const T*, const int64_t*, T*,
              const emb_seq_pool_attr_t*);
// lr, param, grad, rows, out, attr
JITKERN_TUPLE(Sgd, sgd_attr_t, const T*, const T*, const T*, const int64_t*, T*,
              const sgd_attr_t*);
// A, B, C, attr
JITKERN_TUPLE(MatMul, matmul_attr_t, const T*, const T*, T*,
              const matmul_attr_t*);
// x, out, scale, rows, eps, n
JITKERN_TUPLE(RMSNorm, int, const T*, T*, const T*, int, float, int);
// x, cos, sin, y, rows, heads, n
JITKERN_TUPLE(RoPE, int, const T*, const T*, const T*, T*, int, int, int);
JITKERN_TUPLE(RoPEInterleaved, int, const T*, const T*, const T*, T*, int, int,
              int);
// x, mask, y, n, rows, mask_rows, scale
JITKERN_TUPLE(MaskedSoftmax, int, const T*, const T*, T*, int, int, int, float);
// x, y, n, rows, past, scale
JITKERN_TUPLE(CausalSoftmax, int, const T*, T*, int, int, int, float);
// x, index, n, rows
JITKERN_TUPLE(ArgMax, int, const T*, int*, int, int);
// step, param, grad, m, v, param_out, m_out, v_out, n
JITKERN_TUPLE(Adam, int, const adam_t<T>*, const T*, const T*, const T*,
              const T*, T*, T*, T*, int);
JITKERN_TUPLE(AdamW, int, const adam_t<T>*, const T*, const T*, const T*,
              const T*, T*, T*, T*, int);

#undef JITKERN_TUPLE

}  // namespace jitkern

#endif  // JITKERN_KERNEL_TYPES_H_

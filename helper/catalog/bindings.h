// How checked arguments become each signature of kernel. `Run` is compiled
// against the kernel's tuple, so a binding that does not fit fails the build.
#ifndef JITKERN_HELPER_CATALOG_BINDINGS_H_
#define JITKERN_HELPER_CATALOG_BINDINGS_H_

#include <variant>

#include "helper/catalog/entry.h"
#include "jit/base/error.h"

namespace jitkern::catalog::bind {

// The defaults: no attributes, and a lookup by n.
struct Plain {
  static constexpr std::span<const Setting> kSettings = {};
  static constexpr bool kInPlace = true;
  static int64_t Attr(const Arguments& a) { return a.n; }
};

struct Unary : Plain {
  static void Run(auto kernel, const Arguments& a) { kernel(a[0], a[1], a.n); }
};

struct Binary : Plain {
  static void Run(auto kernel, const Arguments& a) {
    kernel(a[0], a[1], a[2], a.n);
  }
};

struct Reduction : Plain {
  static void Run(auto kernel, const Arguments& a) {
    for (int r = 0; r < a.rows; ++r) kernel(a.Row(0, r), a.Row(1, r), a.n);
  }
};

struct Strided : Plain {
  static constexpr Setting kSettings[] = {{"stride", Setting::kCount, 1}};
};

struct StrideASum : Strided {
  static void Run(auto kernel, const Arguments& a) {
    for (int r = 0; r < a.rows; ++r) {
      kernel(a.Row(0, r), a.Row(1, r), a.n, a.setting(0));
    }
  }
};

struct StrideScal : Strided {
  static void Run(auto kernel, const Arguments& a) {
    for (int r = 0; r < a.rows; ++r) {
      kernel(a[0], a.Row(1, r), a.Row(2, r), a.n, a.setting(0));
    }
  }
};

struct Broadcast : Plain {
  static void Run(auto kernel, const Arguments& a) {
    kernel(a[0], a[1], a.rows, a.n);
  }
};

struct ChannelScale : Plain {
  static void Run(auto kernel, const Arguments& a) {
    kernel(a[0], a[1], a[2], 1, a.rows);
  }
};

struct Softmax : Plain {
  static constexpr Setting kSettings[] = {{"remain", Setting::kCount, 1}};
  static int64_t Attr(const Arguments& a) {
    if (a.n % a.setting(0) != 0) {
      Fail("remain = ", a.setting(0), " does not divide n = ", a.n);
    }
    return a.n;
  }
  static void Run(auto kernel, const Arguments& a) {
    kernel(a[0], a[1], a.n, a.rows, a.setting(0));
  }
};

struct LayerNorm : Plain {
  static constexpr Setting kSettings[] = {
      {"epsilon", Setting::kNonNegative, 1e-5}};
  static void Run(auto kernel, const Arguments& a) {
    kernel(a[0], a[3], a[4], a[5], a[1], a[2], a.rows, a.setting<float>(0),
           a.n);
  }
};

struct RmsNorm : LayerNorm {
  static void Run(auto kernel, const Arguments& a) {
    kernel(a[0], a[2], a[1], a.rows, a.setting<float>(0), a.n);
  }
};

struct Rope : Plain {
  static int64_t Attr(const Arguments& a) { return 2 * a.n; }
  static void Run(auto kernel, const Arguments& a) {
    // The angles may repeat, as they do over a batch of sequences.
    for (int r = 0; r < a.rows; r += a.period) {
      kernel(a.Row(0, r), a[1], a[2], a.Row(3, r), a.period, a.sizes[0],
             2 * a.n);
    }
  }
};

struct Scaled : Plain {
  static constexpr Setting kSettings[] = {{"scale", Setting::kReal, 1}};
};

struct MaskedSoftmax : Scaled {
  static void Run(auto kernel, const Arguments& a) {
    kernel(a[0], a[1], a[2], a.n, a.rows, a.period, a.setting<float>(0));
  }
};

// The queries are the last of the n positions.
struct CausalSoftmax : Scaled {
  static void Run(auto kernel, const Arguments& a) {
    const int queries = a.sizes[0];
    for (int r = 0; r < a.rows; ++r) {
      kernel(a.Row(0, r), a.Row(1, r), a.n, queries, a.n - queries,
             a.setting<float>(0));
    }
  }
};

struct ArgMax : Plain {
  static void Run(auto kernel, const Arguments& a) {
    kernel(a[0], a[1], a.n, a.rows);
  }
};

template <bool kDecoupled>
struct Adam : Plain {
  static constexpr Setting kSettings[] = {
      {"step", Setting::kCount, 1},
      {"lr", Setting::kNonNegative, 1e-3},
      {"beta1", Setting::kFraction, 0.9},
      {"beta2", Setting::kFraction, 0.999},
      {"epsilon", Setting::kNonNegative, 1e-8},
      {"weight_decay", Setting::kNonNegative, kDecoupled ? 0.01 : 0}};
  template <class T, class... Rest>
  static void Run(void (*kernel)(const adam_t<T>*, Rest...),
                  const Arguments& a) {
    const auto& [step, lr, beta1, beta2, epsilon, decay] = a.settings;
    const adam_t<T> coefficients =
        adam_step<T>(static_cast<int>(step), lr, beta1, beta2, epsilon, decay);
    kernel(&coefficients, a[0], a[1], a[2], a[3], a[4], a[5], a[6], a.n);
  }
};

struct Crf : Plain {
  static constexpr bool kInPlace = false;
  static void Run(auto kernel, const Arguments& a) {
    kernel(a.sizes[0], a[0], a[1], a[2], a[3], a.n);
  }
};

constexpr Setting kGate = {"act_gate", Setting::kActivation, kVSigmoid};
constexpr Setting kCandidate = {"act_cand", Setting::kActivation, kVTanh};

// A first step has no previous state among its inputs.
template <bool kHasPrevious>
struct Lstm : Plain {
  static constexpr Setting kSettings[] = {
      kGate, kCandidate, {"act_cell", Setting::kActivation, kVTanh}};
  static constexpr int kPeephole = kHasPrevious ? 2 : 1;
  static lstm_attr_t Attr(const Arguments& a) {
    return {a.n, a.setting<KernelType>(0), a.setting<KernelType>(1),
            a.setting<KernelType>(2), a.data[kPeephole] != nullptr};
  }
  static void Run(auto kernel, const Arguments& a) {
    for (int r = 0; r < a.rows; ++r) {
      lstm_t step{a.Row(0, r), kHasPrevious ? a.Row(1, r).data : nullptr,
                  a.Row(kPeephole + 1, r), a.Row(kPeephole + 2, r),
                  a[kPeephole]};
      kernel(&step, std::get_if<lstm_attr_t>(&a.attr));
    }
  }
};

template <bool kHasPrevious>
struct Gru : Plain {
  static constexpr Setting kSettings[] = {kGate, kCandidate};
  static gru_attr_t Attr(const Arguments& a) {
    return {a.n, a.setting<KernelType>(0), a.setting<KernelType>(1)};
  }
  static void Run(auto kernel, const Arguments& a) {
    for (int r = 0; r < a.rows; ++r) {
      gru_t step{a.Row(0, r), kHasPrevious ? a.Row(1, r).data : nullptr,
                 a.Row(kHasPrevious ? 2 : 1, r)};
      kernel(&step, std::get_if<gru_attr_t>(&a.attr));
    }
  }
};

struct SeqPool : Plain {
  static constexpr Setting kSettings[] = {{"type", Setting::kPool, kSum}};
  static seq_pool_attr_t Attr(const Arguments& a) {
    return {a.n, a.setting<SeqPoolType>(0), a.sizes[0]};
  }
  static void Run(auto kernel, const Arguments& a) {
    for (int r = 0; r < a.rows; ++r) {
      kernel(a.Row(0, r), a.Row(1, r), std::get_if<seq_pool_attr_t>(&a.attr));
    }
  }
};

struct EmbSeqPool : Plain {
  static constexpr Setting kSettings[] = {{"pool_type", Setting::kPool, kSum}};
  static emb_seq_pool_attr_t Attr(const Arguments& a) {
    const auto [height, width, h, slots] = a.sizes;
    return {height,
            width,
            h,
            slots,
            int64_t{slots} * width,
            a.setting<SeqPoolType>(0)};
  }
  static void Run(auto kernel, const Arguments& a) {
    kernel(a[0], a[1], a[2], std::get_if<emb_seq_pool_attr_t>(&a.attr));
  }
};

struct Sgd : Plain {
  static sgd_attr_t Attr(const Arguments& a) {
    return {a.sizes[0], a.sizes[1], a.n, a.sizes[1], a.n};
  }
  static void Run(auto kernel, const Arguments& a) {
    kernel(a[0], a[1], a[2], a[3], a[4], std::get_if<sgd_attr_t>(&a.attr));
  }
};

struct MatMul : Plain {
  static matmul_attr_t Attr(const Arguments& a) {
    return {a.rows, a.n, a.sizes[0]};
  }
  static void Run(auto kernel, const Arguments& a) {
    kernel(a[0], a[1], a[2], std::get_if<matmul_attr_t>(&a.attr));
  }
};

}  // namespace jitkern::catalog::bind

#endif  // JITKERN_HELPER_CATALOG_BINDINGS_H_

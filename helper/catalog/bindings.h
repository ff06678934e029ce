// Bindings for the kernels that parameter_map.h cannot serve alone. A binding
// with a `Run` passes the arguments itself. `Run` is compiled against the
// kernel's tuple, so one that does not fit fails the build.
#ifndef JITKERN_HELPER_CATALOG_BINDINGS_H_
#define JITKERN_HELPER_CATALOG_BINDINGS_H_

#include <variant>

#include "helper/catalog/entry.h"
#include "jit/base/error.h"

namespace jitkern::catalog::bind {

// The defaults: no attributes, a lookup by n, and parameters matched by name.
struct Defaults {
  static constexpr AttributeList kAttributes = {};
  static constexpr bool kInPlace = true;
  static int64_t Attr(const Arguments& a) { return a.n; }
};

struct NotInPlace : Defaults {
  static constexpr bool kInPlace = false;
};

struct Broadcast : Defaults {
  static void Run(auto kernel, const Arguments& a) {
    kernel(a[0], a[1], a.rows, a.n);
  }
};

struct ChannelScale : Defaults {
  static void Run(auto kernel, const Arguments& a) {
    kernel(a[0], a[1], a[2], 1, a.rows);
  }
};

struct Softmax : Defaults {
  static constexpr AttributeList kAttributes = {
      {"remain", AttributeSpec::kCount, 1}};
  static int64_t Attr(const Arguments& a) {
    if (a.n % a.attribute(0) != 0) {
      Fail({"remain = ", a.attribute(0), " does not divide n = ", a.n});
    }
    return a.n;
  }
};

struct Rope : Defaults {
  static int64_t Attr(const Arguments& a) { return 2 * a.n; }
  static void Run(auto kernel, const Arguments& a) {
    // The angles may repeat, as they do over a batch of sequences.
    for (int r = 0; r < a.rows; r += a.period) {
      kernel(a.Row(0, r), a[1], a[2], a.Row(3, r), a.period, a.sizes[0],
             2 * a.n);
    }
  }
};

// The queries are the last of the n positions.
struct CausalSoftmax : Defaults {
  static constexpr AttributeList kAttributes = {
      {"scale", AttributeSpec::kReal, 1}};
  static void Run(auto kernel, const Arguments& a) {
    const int queries = a.sizes[0];
    for (int r = 0; r < a.rows; ++r) {
      kernel(a.Row(0, r), a.Row(1, r), a.n, queries, a.n - queries,
             a.attribute<float>(0));
    }
  }
};

template <bool kDecoupled>
struct Adam : Defaults {
  static constexpr AttributeList kAttributes = {
      {"step", AttributeSpec::kCount, 1},
      {"lr", AttributeSpec::kNonNegative, 1e-3},
      {"beta1", AttributeSpec::kFraction, 0.9},
      {"beta2", AttributeSpec::kFraction, 0.999},
      {"epsilon", AttributeSpec::kNonNegative, 1e-8},
      {"weight_decay", AttributeSpec::kNonNegative, kDecoupled ? 0.01 : 0}};
  template <class T, class... Rest>
  static void Run(void (*kernel)(const adam_t<T>*, Rest...),
                  const Arguments& a) {
    const auto& [step, lr, beta1, beta2, epsilon, decay] = a.attributes;
    const adam_t<T> coefficients =
        adam_step<T>(static_cast<int>(step), lr, beta1, beta2, epsilon, decay);
    kernel(&coefficients, a[0], a[1], a[2], a[3], a[4], a[5], a[6], a.n);
  }
};

constexpr AttributeSpec kGate = {"act_gate", AttributeSpec::kActivation,
                                 kVSigmoid};
constexpr AttributeSpec kCandidate = {"act_cand", AttributeSpec::kActivation,
                                      kVTanh};

// A first step has no previous state among its inputs.
template <bool kHasPrevious>
struct Lstm : Defaults {
  static constexpr AttributeList kAttributes = {
      kGate, kCandidate, {"act_cell", AttributeSpec::kActivation, kVTanh}};
  static constexpr int kPeephole = kHasPrevious ? 2 : 1;
  static lstm_attr_t Attr(const Arguments& a) {
    return {a.n, a.attribute<KernelType>(0), a.attribute<KernelType>(1),
            a.attribute<KernelType>(2), a.data[kPeephole] != nullptr};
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
struct Gru : Defaults {
  static constexpr AttributeList kAttributes = {kGate, kCandidate};
  static gru_attr_t Attr(const Arguments& a) {
    return {a.n, a.attribute<KernelType>(0), a.attribute<KernelType>(1)};
  }
  static void Run(auto kernel, const Arguments& a) {
    for (int r = 0; r < a.rows; ++r) {
      gru_t step{a.Row(0, r), kHasPrevious ? a.Row(1, r).data : nullptr,
                 a.Row(kHasPrevious ? 2 : 1, r)};
      kernel(&step, std::get_if<gru_attr_t>(&a.attr));
    }
  }
};

struct SeqPool : Defaults {
  static constexpr AttributeList kAttributes = {
      {"type", AttributeSpec::kPool, kSum}};
  static seq_pool_attr_t Attr(const Arguments& a) {
    return {a.n, a.attribute<SeqPoolType>(0), a.sizes[0]};
  }
  static void Run(auto kernel, const Arguments& a) {
    for (int r = 0; r < a.rows; ++r) {
      kernel(a.Row(0, r), a.Row(1, r), std::get_if<seq_pool_attr_t>(&a.attr));
    }
  }
};

struct EmbSeqPool : Defaults {
  static constexpr AttributeList kAttributes = {
      {"pool_type", AttributeSpec::kPool, kSum}};
  static emb_seq_pool_attr_t Attr(const Arguments& a) {
    const auto [height, width, h, slots] = a.sizes;
    return {height,
            width,
            h,
            slots,
            int64_t{slots} * width,
            a.attribute<SeqPoolType>(0)};
  }
  static void Run(auto kernel, const Arguments& a) {
    kernel(a[0], a[1], a[2], std::get_if<emb_seq_pool_attr_t>(&a.attr));
  }
};

struct Sgd : Defaults {
  static sgd_attr_t Attr(const Arguments& a) {
    return {a.sizes[0], a.sizes[1], a.n, a.sizes[1], a.n};
  }
  static void Run(auto kernel, const Arguments& a) {
    kernel(a[0], a[1], a[2], a[3], a[4], std::get_if<sgd_attr_t>(&a.attr));
  }
};

struct MatMul : Defaults {
  static matmul_attr_t Attr(const Arguments& a) {
    return {a.rows, a.n, a.sizes[0]};
  }
  static void Run(auto kernel, const Arguments& a) {
    kernel(a[0], a[1], a[2], std::get_if<matmul_attr_t>(&a.attr));
  }
};

}  // namespace jitkern::catalog::bind

#endif  // JITKERN_HELPER_CATALOG_BINDINGS_H_

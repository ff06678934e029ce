// The C API's bare function pointers, and the weights that MatMul's takes.
#include <bit>
#include <cstddef>
#include <string_view>

#include "bindings/c/bridge.h"

namespace jitkern::c_api {
namespace {

using internal::Precision;

static_assert(JK_IDENTITY == int{kVIdentity} && JK_RELU == int{kVRelu} &&
              JK_SIGMOID == int{kVSigmoid} && JK_TANH == int{kVTanh});
static_assert(JK_POOL_SUM == int{kSum} && JK_POOL_AVG == int{kAvg} &&
              JK_POOL_SQRT == int{kSqrt});
static_assert(sizeof(jk_lstm) == sizeof(lstm_t) &&
              sizeof(jk_gru) == sizeof(gru_t));

// The C function that serves the kernels with an attribute of this type.
template <class Attr>
constexpr std::string_view LookupFor() {
  if (std::is_integral_v<Attr>) return "jk_lookup";
  if (std::is_same_v<Attr, lstm_attr_t>) return "jk_lookup_lstm";
  if (std::is_same_v<Attr, gru_attr_t>) return "jk_lookup_gru";
  if (std::is_same_v<Attr, seq_pool_attr_t>) return "jk_lookup_seq_pool";
  if (std::is_same_v<Attr, matmul_attr_t>) return "jk_lookup_matmul";
  return "jk_call";
}

std::string_view LookupFor(KernelType type) {
#define JITKERN_CASE(name, attr, parameters) \
  if (type == k##name) return LookupFor<attr>();
  JITKERN_KERNELS(JITKERN_CASE)
#undef JITKERN_CASE
  return "jk_call";
}

void CheckLookup(const KernelInfo& kernel, std::string_view used) {
  const std::string_view right = LookupFor(kernel.type);
  if (used == right) return;
  throw Error(kernel.name + ": use " + std::string(right) + " in place of " +
              std::string(used));
}

Precision ToPrecision(jk_dtype dtype) {
  if (dtype != JK_F32 && dtype != JK_F64) {
    throw Error("dtype = " + std::to_string(dtype) +
                " is not JK_F32 or JK_F64");
  }
  return dtype == JK_F32 ? Precision::kFloat : Precision::kDouble;
}

template <class Attr, class CAttr>
jk_status Lookup(const char* name, jk_dtype dtype, const CAttr* c_attr,
                 jk_function* function) {
  return Guard([&] {
    *NotNull(function, "function") = nullptr;
    const KernelInfo& kernel = FindDeclaration(NotNull(name, "name"));
    if constexpr (std::is_same_v<Attr, lstm_attr_t>) {
      const int flag = NotNull(c_attr, "attr")->use_peephole;
      if (flag > 1) {
        throw Error(std::string(name) + ": use_peephole = " +
                    std::to_string(flag) + " is not 0 or 1");
      }
    }
    const auto attr = std::bit_cast<Attr>(*NotNull(c_attr, "attr"));
    CheckLookup(kernel, LookupFor<Attr>());
    if constexpr (std::is_same_v<Attr, int64_t>) {
      if (*c_attr > INT32_MAX && kernel.type != kVBroadcast) {
        throw Error(kernel.name + ": n = " + std::to_string(*c_attr) +
                    " does not fit an int");
      }
    }
    *function = internal::Best(kernel.type, ToPrecision(dtype), attr);
  });
}

}  // namespace

extern "C" {

JITKERN_API jk_status jk_lookup(const char* name, jk_dtype dtype, int64_t n,
                                jk_function* function) {
  return Lookup<int64_t>(name, dtype, &n, function);
}

JITKERN_API jk_status jk_lookup_lstm(const char* name, jk_dtype dtype,
                                     const jk_lstm_attr* attr,
                                     jk_function* function) {
  return Lookup<lstm_attr_t>(name, dtype, attr, function);
}

JITKERN_API jk_status jk_lookup_gru(const char* name, jk_dtype dtype,
                                    const jk_gru_attr* attr,
                                    jk_function* function) {
  return Lookup<gru_attr_t>(name, dtype, attr, function);
}

JITKERN_API jk_status jk_lookup_seq_pool(jk_dtype dtype,
                                         const jk_seq_pool_attr* attr,
                                         jk_function* function) {
  return Lookup<seq_pool_attr_t>("SeqPool", dtype, attr, function);
}

JITKERN_API jk_status jk_lookup_matmul(jk_dtype dtype,
                                       const jk_matmul_attr* attr,
                                       jk_function* function) {
  return Lookup<matmul_attr_t>("MatMul", dtype, attr, function);
}

JITKERN_API jk_status jk_packed_weights_size(jk_dtype dtype, int n, int k,
                                             size_t* elements) {
  return Guard([&] {
    *NotNull(elements, "elements") = ToPrecision(dtype) == Precision::kFloat
                                         ? packed_weights_size<float>(n, k)
                                         : packed_weights_size<double>(n, k);
  });
}

JITKERN_API jk_status jk_pack_weights(jk_dtype dtype, const void* src,
                                      void* dst, int n, int k) {
  return Guard([&] {
    if (ToPrecision(dtype) == Precision::kFloat) {
      pack_weights(static_cast<const float*>(src), static_cast<float*>(dst), n,
                   k);
    } else {
      pack_weights(static_cast<const double*>(src), static_cast<double*>(dst),
                   n, k);
    }
  });
}

}  // extern "C"
}  // namespace jitkern::c_api

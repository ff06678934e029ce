// Looks kernels up by type. Compiles as C++11.
//
//   auto add = jitkern::KernelFuncs<jitkern::VAddTuple<float>>::Cache().At(n);
//   add(x, y, z, n);
//
// Lookups are thread-safe, and throw Error for an invalid attribute. A function
// pointer works on any thread until the process ends.
#ifndef JITKERN_KERNELS_H_
#define JITKERN_KERNELS_H_

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <utility>
#include <vector>

#include "jitkern/error.h"
#include "jitkern/kernel_types.h"
#include "jitkern/runtime.h"
#include "jitkern/version.h"

namespace jitkern {

// What the templates below are made of; not part of the supported interface.
namespace internal {

using Function = void (*)();

enum class Precision : uint8_t { kFloat, kDouble };
constexpr Precision PrecisionOf(float) { return Precision::kFloat; }
constexpr Precision PrecisionOf(double) { return Precision::kDouble; }

JITKERN_API Function Best(KernelType, Precision, int64_t);
JITKERN_API Function Best(KernelType, Precision, const lstm_attr_t&);
JITKERN_API Function Best(KernelType, Precision, const gru_attr_t&);
JITKERN_API Function Best(KernelType, Precision, const seq_pool_attr_t&);
JITKERN_API Function Best(KernelType, Precision, const emb_seq_pool_attr_t&);
JITKERN_API Function Best(KernelType, Precision, const sgd_attr_t&);
JITKERN_API Function Best(KernelType, Precision, const matmul_attr_t&);
JITKERN_API Function Intrinsic(KernelType, Precision);  // null without AVX2
JITKERN_API Function Refer(KernelType, Precision);

struct Candidate {
  std::string name;
  Function function;
};

// From `best`, which a lookup gave, down to the reference.
inline std::vector<Candidate> Candidates(KernelType type, Precision precision,
                                         Function best) {
  const Function intrinsic = Intrinsic(type, precision);
  const Function refer = Refer(type, precision);
  std::vector<Candidate> all;
  if (best != intrinsic && best != refer) all.push_back({"JitCode", best});
  if (intrinsic != nullptr) all.push_back({"Intrinsic", intrinsic});
  all.push_back({"Refer", refer});
  return all;
}

}  // namespace internal

// The plain scalar implementation.
template <typename Tuple>
typename Tuple::func_type GetReferFunc() {
  return reinterpret_cast<typename Tuple::func_type>(internal::Refer(
      Tuple::kernel_type, internal::PrecisionOf(typename Tuple::data_type())));
}

// The best implementation for this CPU, cached. Place is ignored throughout.
template <typename Tuple, typename Place = void>
typename Tuple::func_type GetDefaultBestFunc(
    const typename Tuple::attr_type& attr) {
  return reinterpret_cast<typename Tuple::func_type>(
      internal::Best(Tuple::kernel_type,
                     internal::PrecisionOf(typename Tuple::data_type()), attr));
}

// Those of "JitCode", "Intrinsic" and "Refer" that can run here, best first.
template <typename Tuple, typename Place = void>
std::vector<std::pair<std::string, typename Tuple::func_type>>
GetAllCandidateFuncsWithTypes(const typename Tuple::attr_type& attr) {
  using Func = typename Tuple::func_type;
  const internal::Precision precision =
      internal::PrecisionOf(typename Tuple::data_type());
  std::vector<std::pair<std::string, Func>> all;
  for (const internal::Candidate& each : internal::Candidates(
           Tuple::kernel_type, precision,
           internal::Best(Tuple::kernel_type, precision, attr))) {
    all.emplace_back(each.name, reinterpret_cast<Func>(each.function));
  }
  return all;
}

template <typename Tuple, typename Place = void>
std::vector<typename Tuple::func_type> GetAllCandidateFuncs(
    const typename Tuple::attr_type& attr) {
  std::vector<typename Tuple::func_type> all;
  for (const auto& named : GetAllCandidateFuncsWithTypes<Tuple>(attr)) {
    all.push_back(named.second);
  }
  return all;
}

// A view of the one cache that all threads share.
template <typename Tuple, typename Place = void>
class KernelFuncs {
 public:
  static KernelFuncs& Cache() {
    static KernelFuncs view;
    return view;
  }

  typename Tuple::func_type At(const typename Tuple::attr_type& attr) const {
    return GetDefaultBestFunc<Tuple>(attr);
  }
  typename Tuple::func_type operator[](
      const typename Tuple::attr_type& attr) const {
    return At(attr);
  }
};

// The enumerator's name, such as "kVMul".
JITKERN_API const char* to_string(KernelType type);
JITKERN_API const char* to_string(SeqPoolType type);

// The kernel of that name, ignoring case, underscores and a leading k or v.
// "" is kVIdentity. Throws Error for an unknown name.
JITKERN_API KernelType to_kerneltype(const std::string& name);

// Packs the row-major k x n matrix `src` for matmul_attr_t::packed_weight.
// `dst` holds packed_weights_size<T>(n, k) elements. The layout is for this
// process's memory, not for storage.
template <typename T>
JITKERN_API void pack_weights(const T* src, T* dst, int n, int k);
template <typename T>
JITKERN_API size_t packed_weights_size(int n, int k);

JITKERN_API std::ostream& operator<<(std::ostream&, const lstm_attr_t&);
JITKERN_API std::ostream& operator<<(std::ostream&, const gru_attr_t&);
JITKERN_API std::ostream& operator<<(std::ostream&, const seq_pool_attr_t&);
JITKERN_API std::ostream& operator<<(std::ostream&, const emb_seq_pool_attr_t&);
JITKERN_API std::ostream& operator<<(std::ostream&, const sgd_attr_t&);
JITKERN_API std::ostream& operator<<(std::ostream&, const matmul_attr_t&);

}  // namespace jitkern

#endif  // JITKERN_KERNELS_H_

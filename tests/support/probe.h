// One small kernel, for tests that are about the library around it.
#ifndef JITKERN_TESTS_SUPPORT_PROBE_H_
#define JITKERN_TESTS_SUPPORT_PROBE_H_

#include <string>
#include <vector>

#include "jitkern/kernels.h"

namespace jitkern::test {

class Probe {
 public:
  // Each length gets code of its own, which is not so for a kernel that could
  // read the length at the call.
  explicit Probe(int n)
      : attr_(n, kSum, 2), pool_(KernelFuncs<Pool>::Cache().At(attr_)) {}

  bool Works() const {
    const std::vector<float> x(2 * attr_.w, 2);
    std::vector<float> y(attr_.w + 1, 2);
    pool_(x.data(), y.data(), &attr_);
    std::vector<float> wanted(attr_.w, 4);
    wanted.push_back(2);
    return y == wanted;
  }

  // "JitCode", "Intrinsic" or "Refer". It makes no second lookup, which would
  // count as another fallback where the heap had no room to cache the first.
  std::string Implementation() const {
    if (pool_ == GetReferFunc<Pool>()) return "Refer";
    const internal::Function intrinsic =
        internal::Intrinsic(kSeqPool, internal::Precision::kFloat);
    return reinterpret_cast<internal::Function>(pool_) == intrinsic
               ? "Intrinsic"
               : "JitCode";
  }

  const void* entry() const { return reinterpret_cast<const void*>(pool_); }

 private:
  using Pool = SeqPoolTuple<float>;

  seq_pool_attr_t attr_;
  Pool::func_type pool_;
};

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_SUPPORT_PROBE_H_

// One small kernel, for tests that are about the library around it.
#ifndef JITKERN_TESTS_SUPPORT_PROBE_H_
#define JITKERN_TESTS_SUPPORT_PROBE_H_

#include <string>
#include <vector>

#include "jitkern/kernels.h"

namespace jitkern::test {

class Probe {
 public:
  // Each length up to 4096 is a key of its own.
  explicit Probe(int n) : n_(n), add_(KernelFuncs<Add>::Cache().At(n)) {}

  bool Works() const {
    std::vector<float> x(n_ + 1, 2);
    add_(x.data(), x.data(), x.data(), n_);
    std::vector<float> wanted(n_, 4);
    wanted.push_back(2);
    return x == wanted;
  }

  // "JitCode", "Intrinsic" or "Refer". It makes no second lookup, which would
  // count as another fallback where the heap had no room to cache the first.
  std::string Implementation() const {
    if (add_ == GetReferFunc<Add>()) return "Refer";
    const internal::Function intrinsic =
        internal::Intrinsic(kVAdd, internal::Precision::kFloat);
    return reinterpret_cast<internal::Function>(add_) == intrinsic ? "Intrinsic"
                                                                   : "JitCode";
  }

  const void* entry() const { return reinterpret_cast<const void*>(add_); }

 private:
  using Add = VAddTuple<float>;

  int n_;
  Add::func_type add_;
};

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_SUPPORT_PROBE_H_

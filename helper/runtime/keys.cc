#include "helper/runtime/keys.h"

namespace jitkern {

KernelType CheckedActivation(KernelType type, const char* field,
                             KernelType activation) {
  if (activation == kVSigmoid || activation == kVTanh || activation == kVRelu ||
      activation == kVIdentity) {
    return activation;
  }
  const char* name = activation == kNone ? "kNone" : BuiltInName(activation);
  Fail({KernelName(type), ": ", field, " = ",
        name != nullptr ? name : Concat(int{activation}),
        " is not one of kVSigmoid, kVTanh, kVRelu, kVIdentity"});
}

SeqPoolType CheckedPool(KernelType type, const char* field, SeqPoolType pool) {
  if (pool == kSum || pool == kAvg || pool == kSqrt) return pool;
  Fail({KernelName(type), ": ", field, " = ",
        pool == kNonePoolType ? to_string(pool) : Concat(int{pool}),
        " is not one of kSum, kAvg, kSqrt"});
}

void CheckMatMul(const matmul_attr_t& attr, Precision precision) {
  const char* name = KernelName(kMatMul);
  CheckSize(name, "m", attr.m);
  CheckSize(name, "n", attr.n);
  CheckSize(name, "k", attr.k);
  const int bytes = ElementBytes(precision);
  CheckBytes(name, "m x k", {attr.m, attr.k}, bytes);
  CheckBytes(name, "k x n", {attr.k, attr.n}, bytes);
  CheckBytes(name, "m x n", {attr.m, attr.n}, bytes);
}

}  // namespace jitkern

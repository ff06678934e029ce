// Tables of the built-in kernels. Each is expanded from JITKERN_KERNELS, so a
// missing implementation fails the build.
#ifndef JITKERN_JIT_BASE_KERNEL_LIST_H_
#define JITKERN_JIT_BASE_KERNEL_LIST_H_

#include "jitkern/kernels.h"

// X(name) for each kernel. The first expansion leaves `X (name)` for the
// second.
#define JITKERN_FOR_EACH_KERNEL(X) \
  JITKERN_EXPAND(JITKERN_KERNELS(X JITKERN_NAME_ONLY))
#define JITKERN_NAME_ONLY(name, attr, parameters) (name)
#define JITKERN_EXPAND(...) __VA_ARGS__

namespace jitkern {

using internal::Function;
using internal::Precision;

#define JITKERN_ID(name) k##name,
constexpr KernelType kBuiltInKernels[] = {JITKERN_FOR_EACH_KERNEL(JITKERN_ID)};
#undef JITKERN_ID

// One implementation of every kernel, each with the signature of its tuple.
template <class T>
struct KernelTable {
#define JITKERN_SLOT(name) typename name##Tuple<T>::func_type name;
  JITKERN_FOR_EACH_KERNEL(JITKERN_SLOT)
#undef JITKERN_SLOT
};

struct KernelTables {
  KernelTable<float> floats;
  KernelTable<double> doubles;
};

// The KernelTables of the function templates in scope, named as their kernels.
#define JITKERN_FLOAT_KERNEL(name) name<float>,
#define JITKERN_DOUBLE_KERNEL(name) name<double>,
#define JITKERN_KERNELS_IN_SCOPE                       \
  KernelTables {                                       \
    {JITKERN_FOR_EACH_KERNEL(JITKERN_FLOAT_KERNEL)}, { \
      JITKERN_FOR_EACH_KERNEL(JITKERN_DOUBLE_KERNEL)   \
    }                                                  \
  }

// Null unless `type` is built in.
Function Find(const KernelTables& tables, KernelType type, Precision precision);

// The enumerator's name, such as "kVMul"; null unless `type` is built in.
const char* BuiltInName(KernelType type);

}  // namespace jitkern

#endif  // JITKERN_JIT_BASE_KERNEL_LIST_H_

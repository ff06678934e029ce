// The built-in kernels, in the order of their ids. Every table of kernels is
// expanded from this list, so a missing implementation fails the build.
#ifndef JITKERN_JIT_KERNEL_LIST_H_
#define JITKERN_JIT_KERNEL_LIST_H_

#include "jitkern/kernels.h"

// clang-format off
#define JITKERN_FOR_EACH_KERNEL(X)                                            \
  X(CRFDecoding) X(EmbSeqPool) X(GRUH1) X(GRUHtPart1) X(GRUHtPart2) X(HSum)   \
  X(HMax) X(LSTMCtHt) X(LSTMC1H1) X(LayerNorm) X(MatMul) X(NCHW16CMulNC)      \
  X(SeqPool) X(Softmax) X(StrideASum) X(StrideScal) X(VAdd) X(VAddBias)       \
  X(VAddRelu) X(VBroadcast) X(VCopy) X(VExp) X(VIdentity) X(VMul) X(VRelu)    \
  X(VScal) X(Sgd) X(VSigmoid) X(VSquare) X(VSub) X(VTanh) X(VGelu)            \
  X(VGeluTanh) X(VSilu) X(RMSNorm) X(RoPE) X(RoPEInterleaved)                 \
  X(MaskedSoftmax) X(CausalSoftmax) X(ArgMax) X(Adam) X(AdamW)
// clang-format on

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

#endif  // JITKERN_JIT_KERNEL_LIST_H_

// All that the intrinsics export, once for each instruction set.
// helper/runtime/tier.h says what each is.
#ifndef JITKERN_MORE_EXPORTS_H_
#define JITKERN_MORE_EXPORTS_H_

#include "jit/attention/tile.h"
#include "jit/base/kernel_list.h"
#include "jit/base/strided_copy.h"
#include "jit/conv/planes.h"
#include "jit/gemm/block.h"
#include "jit/gemm/epilogue.h"
#include "jit/integers/loops.h"

#define JITKERN_DECLARE_EXPORTS(isa)                                    \
  namespace jitkern::more::isa {                                        \
  extern const KernelTables kKernels;                                   \
  extern const MicroKernels kFloatMicroKernels;                         \
  extern const MicroKernels kDoubleMicroKernels;                        \
  extern const QuantKernels kQuantKernels;                              \
  extern const attention::Intrinsics kAttentionTiles;                   \
  extern const attention::RowKernels kAttentionRows;                    \
  extern const PlaneKernels kPlaneKernels;                              \
  extern const IntegerLoops kIntegerLoops;                              \
  void ChannelwiseRow(const WindowShape& shape, const WindowRow& row);  \
  void RunEpilogue(const EpilogueKind& kind, const EpilogueArgs& args); \
  Corner Transpose(const StridedCopy& copy);                            \
  }
JITKERN_DECLARE_EXPORTS(avx2)
JITKERN_DECLARE_EXPORTS(avx512)
#undef JITKERN_DECLARE_EXPORTS

#endif  // JITKERN_MORE_EXPORTS_H_

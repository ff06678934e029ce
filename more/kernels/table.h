#ifndef JITKERN_MORE_KERNELS_TABLE_H_
#define JITKERN_MORE_KERNELS_TABLE_H_

#include "jit/base/kernel_list.h"

namespace jitkern::more {

namespace avx2 {
extern const KernelTables kKernels;
}  // namespace avx2

namespace avx512 {
extern const KernelTables kKernels;
}  // namespace avx512

}  // namespace jitkern::more

#endif  // JITKERN_MORE_KERNELS_TABLE_H_

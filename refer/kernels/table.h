#ifndef JITKERN_REFER_KERNELS_TABLE_H_
#define JITKERN_REFER_KERNELS_TABLE_H_

#include "jit/base/kernel_list.h"

namespace jitkern::refer {

extern const KernelTables kKernels;

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_KERNELS_TABLE_H_

#ifndef JITKERN_REFER_TABLE_H_
#define JITKERN_REFER_TABLE_H_

#include "jit/kernel_list.h"

namespace jitkern::refer {

extern const KernelTables kKernels;

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_TABLE_H_

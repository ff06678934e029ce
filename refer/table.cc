#include "refer/table.h"

#include "refer/adam.h"
#include "refer/attention.h"
#include "refer/crf.h"
#include "refer/matmul.h"
#include "refer/pool.h"
#include "refer/rnn.h"
#include "refer/rows.h"
#include "refer/vector.h"

namespace jitkern::refer {

constinit const KernelTables kKernels = JITKERN_KERNELS_IN_SCOPE;

}  // namespace jitkern::refer

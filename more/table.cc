#include "more/table.h"

#include "more/adam.h"
#include "more/attention.h"
#include "more/crf.h"
#include "more/gemm.h"
#include "more/max.h"
#include "more/pool.h"
#include "more/rnn.h"
#include "more/rows.h"
#include "more/vector.h"

namespace jitkern::more::JITKERN_ISA {

constinit const KernelTables kKernels = JITKERN_KERNELS_IN_SCOPE;

}  // namespace jitkern::more::JITKERN_ISA

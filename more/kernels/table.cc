#include "more/exports.h"
#include "more/kernels/adam.h"
#include "more/kernels/crf.h"
#include "more/kernels/matmul.h"
#include "more/kernels/max.h"
#include "more/kernels/norm.h"
#include "more/kernels/pool.h"
#include "more/kernels/rnn.h"
#include "more/kernels/rope.h"
#include "more/kernels/rows.h"
#include "more/kernels/softmax.h"
#include "more/kernels/strided.h"
#include "more/kernels/vector.h"

namespace jitkern::more::JITKERN_ISA {

constinit const KernelTables kKernels = JITKERN_KERNELS_IN_SCOPE;

}  // namespace jitkern::more::JITKERN_ISA

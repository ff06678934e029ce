#include "refer/exports.h"
#include "refer/kernels/adam.h"
#include "refer/kernels/crf.h"
#include "refer/kernels/matmul.h"
#include "refer/kernels/max.h"
#include "refer/kernels/norm.h"
#include "refer/kernels/pool.h"
#include "refer/kernels/rnn.h"
#include "refer/kernels/rope.h"
#include "refer/kernels/rows.h"
#include "refer/kernels/softmax.h"
#include "refer/kernels/strided.h"
#include "refer/kernels/vector.h"

namespace jitkern::refer {

constinit const KernelTables kKernels = JITKERN_KERNELS_IN_SCOPE;

}  // namespace jitkern::refer

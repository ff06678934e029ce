// Turns a group of nodes into a kernel.
#ifndef JITKERN_GRAPH_COMPILE_RECORDER_H_
#define JITKERN_GRAPH_COMPILE_RECORDER_H_

#include "graph/compile/fusion.h"
#include "graph/compile/memory.h"
#include "graph/run/kernel.h"

namespace jitkern::graph {

// The elementwise and row-wise nodes of group number `group`. After a matmul,
// operand 0 is where the kernel expects the product.
Kernel RecordKernel(const Fusion& fusion, int group, Memory& memory,
                    Backend backend);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_RECORDER_H_

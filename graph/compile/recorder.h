// Turns a group of nodes into a kernel.
#ifndef JITKERN_GRAPH_COMPILE_RECORDER_H_
#define JITKERN_GRAPH_COMPILE_RECORDER_H_

#include <memory>

#include "graph/compile/fusion.h"
#include "graph/compile/memory.h"
#include "graph/run/kernel.h"

namespace jitkern::graph {

// The elementwise and row-wise nodes of group number `group`. After a product,
// operand 0 is where the kernel expects that.
std::unique_ptr<Kernel> RecordKernel(const Fusion& fusion, int group,
                                     Memory& memory, Backend backend);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_RECORDER_H_

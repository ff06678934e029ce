// What the compiler must know of the kernels that it does not fuse.
#ifndef JITKERN_GRAPH_COMPILE_CALLEE_H_
#define JITKERN_GRAPH_COMPILE_CALLEE_H_

#include <vector>

#include "graph/run/call.h"

namespace jitkern::graph {

// For the outputs that `kernel` may not write in full.
std::vector<Initializer> InitializersOf(const catalog::Kernel& kernel);

// Whether Call accepts the same memory as this output and this input.
bool CanOverwrite(const CallStage& call, int output, int input);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_CALLEE_H_

// Splits a call of a built-in kernel among an executor's threads.
#ifndef JITKERN_GRAPH_RUN_PARALLEL_CALL_H_
#define JITKERN_GRAPH_RUN_PARALLEL_CALL_H_

#include "helper/catalog/registry.h"
#include "jitkern/executor.h"

namespace jitkern::graph {

// As Call, with the same bits, but it throws. The operands must fit the
// kernel's signature. A kernel without leading axes, or a user's, runs on the
// calling thread.
void CallInParallel(const catalog::Kernel& kernel, Span<ConstTensor> inputs,
                    Span<Tensor> outputs, Span<Attribute> attributes,
                    const Executor& executor);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_PARALLEL_CALL_H_

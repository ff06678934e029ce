// How threads share the products of one A.
#ifndef JITKERN_OPS_GEMM_PRODUCTS_H_
#define JITKERN_OPS_GEMM_PRODUCTS_H_

#include <span>

#include "jitkern/executor.h"
#include "jitkern/gemm.h"
#include "ops/gemm/call.h"

namespace jitkern::internal {

// Stages A, and multiplies, in one parallel region. No call is empty, and
// the first one's workspace serves all. A call's epilogue may read what an
// earlier one of the same width wrote at the same place. With experts there is
// one call, and their weights replace its own.
void RunProducts(std::span<GemmCall> calls, const Executor& executor,
                 Span<Expert> experts = {});

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_GEMM_PRODUCTS_H_

#ifndef JITKERN_JIT_GEMM_BLOCK_LOOP_H_
#define JITKERN_JIT_GEMM_BLOCK_LOOP_H_

#include "jit/gemm/planner.h"

namespace jitkern {

// The loops over the blocks of a product. Like a formula, they have two back
// ends: driver.cc runs them, and gen/kernels/matmul.h emits them.
//
//   Split(range, size, body)  calls body(part) for each part, and at least once
//   Sum(rows, columns, body)  surrounds all the work on one block of C
//   Multiply(rows, columns, depth)
template <class Loops, class Range>
void ForEachBlock(const GemmPlan& plan, Loops& loops, Range m, Range n,
                  Range k) {
  loops.Split(m, plan.mc, [&](Range rows) {
    loops.Split(n, plan.nc, [&](Range columns) {
      loops.Sum(rows, columns, [&] {
        loops.Split(k, plan.kc,
                    [&](Range depth) { loops.Multiply(rows, columns, depth); });
      });
    });
  });
}

}  // namespace jitkern

#endif  // JITKERN_JIT_GEMM_BLOCK_LOOP_H_

// jitkern's contenders, through its public interface alone.
#ifndef JITKERN_BENCH_COMPARE_OURS_H_
#define JITKERN_BENCH_COMPARE_OURS_H_

#include <vector>

#include "bench/compare/families.h"
#include "bench/compare/race.h"

namespace compare {

// The looked-up kernel, and the intrinsic one beside it; none if no kernel
// fits.
std::vector<Contender> KernelContenders(const Problem& p);

// Gemm in the form that `match` names, and its plain form if that is the rival.
std::vector<Contender> GemmContenders(const Problem& p, Match match);

// A product with quantized weights, or their packing; and the rival, if `match`
// names no peers.
std::vector<Contender> QuantizedContenders(const Problem& p, Match match);

// Attention, on each layout of the cache.
std::vector<Contender> AttentionContenders(const Problem& p);

std::vector<Contender> ConvContenders(const Problem& p);

// A compiled formula, and the built-in kernel or the budget if that is the
// rival.
std::vector<Contender> FormulaContenders(const Problem& p, Match match);

}  // namespace compare

#endif  // JITKERN_BENCH_COMPARE_OURS_H_

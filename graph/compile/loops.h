// The loops that go through a stage's points, and the operands that they move.
#ifndef JITKERN_GRAPH_COMPILE_LOOPS_H_
#define JITKERN_GRAPH_COMPILE_LOOPS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "graph/run/blocks.h"

namespace jitkern::graph {

// Neighbouring axes share a loop if every operand runs through them without a
// gap; with `keeps_rows`, the last axis shares none. Gives the trip counts of
// two loops at least. The operands come with strides for the domain's axes, and
// leave with strides for the loops.
std::vector<int64_t> MergeAxes(Sizes& sizes, const Shape& domain,
                               std::span<Placed* const> operands,
                               bool keeps_rows = false);

// Whether its neighbours are along `loop`, and not along the columns.
bool HasNeighboursAlong(const Sizes& sizes, std::span<const int64_t> loops,
                        const Placed& operand, int loop);

// Where an operand's neighbours are along an outer loop, makes that the rows.
// Returns whether an operand is then transposed.
bool OrderForTransposing(const Sizes& sizes, std::span<int64_t> loops,
                         std::span<Placed* const> operands);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_LOOPS_H_

// Decides which products must be rounded, and so cannot become part of a fused
// multiply-add.
//
// A fused multiply-add leaves one product unrounded. If that meets an equal
// product that was rounded, their difference is the rounding error and not 0.
// So every product that leads to a sum or a comparison is rounded if another
// product leads to its other operand.
#ifndef JITKERN_GRAPH_COMPILE_CONTRACTION_H_
#define JITKERN_GRAPH_COMPILE_CONTRACTION_H_

#include <span>
#include <vector>

#include "graph/model/node.h"

namespace jitkern::graph {

// By node.
std::vector<bool> FindRoundedNodes(std::span<const Node> nodes);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_CONTRACTION_H_

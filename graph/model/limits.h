// What a graph may hold. docs/graphs.md lists these for users.
#ifndef JITKERN_GRAPH_MODEL_LIMITS_H_
#define JITKERN_GRAPH_MODEL_LIMITS_H_

namespace jitkern::graph {

constexpr int kMostTextBytes = 1 << 20;
constexpr int kMostNesting = 128;
constexpr int kLongestName = 255;
constexpr int kMostNodes = 16384;

// Run keeps lists of these on its stack.
constexpr int kMostKernelOperands = 1024;
constexpr int kMostCallOperands = 32;

// Of inputs, and of outputs. Run compares each with each.
constexpr int kMostPorts = 1024;

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_LIMITS_H_

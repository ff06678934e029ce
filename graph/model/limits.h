// What a graph may hold. docs/graphs.md lists these for users.
#ifndef JITKERN_GRAPH_MODEL_LIMITS_H_
#define JITKERN_GRAPH_MODEL_LIMITS_H_

namespace jitkern::graph {

constexpr int kMaxTextBytes = 1 << 20;
constexpr int kMaxNesting = 128;
constexpr int kMaxNameBytes = 255;
constexpr int kMaxNodes = 500000;

// Run keeps lists of these on its stack.
constexpr int kMaxKernelNodes = 128;  // more go to another kernel
constexpr int kMaxCallOperands = 32;

// For inputs and for outputs.
constexpr int kMaxPorts = 1024;

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_LIMITS_H_

// The operators that only move elements, or tell sizes.
#ifndef JITKERN_GRAPH_OPERATORS_MOVEMENT_H_
#define JITKERN_GRAPH_OPERATORS_MOVEMENT_H_

#include <optional>

#include "graph/operators/table.h"

namespace jitkern::graph {

Results AddReshape(const Arguments& a);
Results AddTranspose(const Arguments& a);
Results AddSlice(const Arguments& a);
Results AddExpand(const Arguments& a);
Results AddSqueeze(const Arguments& a);
Results AddUnsqueeze(const Arguments& a);
Results AddSplit(const Arguments& a);
Results AddConcat(const Arguments& a);
Results AddPad(const Arguments& a);
Results AddShape(const Arguments& a);
Results AddRange(const Arguments& a);
Results AddList(const Arguments& a);
Results AddSwitch(const Arguments& a);

// Each call must then have these sizes equal, and they share a symbol.
Results AssumeEqual(const Arguments& a);
// No dynamic size of x may then be 0.
Results AssumeNonEmpty(const Arguments& a);

// Whether x is [batch, channels, pixels...], with neighbouring channels.
bool HasChannelsLast(Model& model, int x);

// If x is a view that was copied in order to be reshaped: that view.
std::optional<int> BeforeReshaping(Model& model, int x);

// The parts have one dtype, and differ in the size of `axis` alone.
int Concatenate(Model& model, std::vector<int> parts, int axis);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_OPERATORS_MOVEMENT_H_

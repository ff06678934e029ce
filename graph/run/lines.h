// The stages that go along one axis, an element after another. Neighbouring
// lines lie along the lanes.
#ifndef JITKERN_GRAPH_RUN_LINES_H_
#define JITKERN_GRAPH_RUN_LINES_H_

#include <string>

#include "graph/model/opcode.h"
#include "graph/run/stage.h"

namespace jitkern::graph {

struct LineStage final : Stage {
  void Run(const Frame& frame, const Executor& executor) const override;
  std::string Heading() const override { return NameOf(op); }

  Opcode op = Opcode::kCumSum;  // or kPlaceOfMax
  int code = 0;                 // of its node
  Placed x;                     // a dense [outer, length, inner]
  Placed y;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_LINES_H_

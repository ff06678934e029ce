// Exact arithmetic on integers, which the floats of a fused kernel cannot give.
// Sums and products wrap.
#ifndef JITKERN_GRAPH_RUN_INTEGERS_H_
#define JITKERN_GRAPH_RUN_INTEGERS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/model/opcode.h"
#include "graph/run/stage.h"

namespace jitkern::graph {

// Element `index` of an array of integers or bools.
int64_t IntegerAt(const void* array, DType type, int64_t index);
void SetInteger(int64_t value, void* array, DType type, int64_t index);

// One elementwise node, or one reduction along the rows.
struct IntegerStage final : Stage {
  struct Input {
    Placed value;                  // broadcast to the domain
    std::optional<double> number;  // in its place
  };

  void Run(const Frame& frame, const Executor& executor) const override;
  std::string Heading() const override { return "integers"; }

  Opcode op = Opcode::kCast;
  Shape domain;
  std::vector<Input> inputs;
  Placed out;  // likewise
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_INTEGERS_H_

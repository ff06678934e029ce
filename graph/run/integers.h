// The stages of exact arithmetic on integers, which the floats of a generated
// kernel cannot give. Their operands have a stride for each loop.
#ifndef JITKERN_GRAPH_RUN_INTEGERS_H_
#define JITKERN_GRAPH_RUN_INTEGERS_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "graph/run/stage.h"
#include "jit/integers/loops.h"

namespace jitkern::graph {

// Elementwise nodes. Each step runs over one block of points after the other,
// and what is between the steps stays in L1.
struct IntegerStage final : Stage {
  static constexpr int kMaxNodes = 16;
  // A node has three inputs and a result, and each may be converted twice.
  static constexpr int kMaxValues = 12 * kMaxNodes;

  struct Value {
    DType dtype;
    int operand = kNowhere;  // that it is loaded from
    bool is_number = false;
    int64_t bits = 0;  // of a number, which is their first bytes
  };
  struct Step {
    MapLoop loop;
    std::array<int, 3> inputs;
    int result;  // kNowhere for a check, which gives DivisionFaults
  };
  struct Store {
    int value;
    int operand;
  };

  void Run(const Frame& frame, const Executor& executor) const override;
  std::string Heading() const override { return "integers"; }
  bool EndsInAStore() const {
    return steps.back().result == stores.back().value;
  }
  // The operand in whose memory a value may be used, or kNowhere.
  int OperandAt(int value) const {
    const bool is_last = EndsInAStore() && value == stores.back().value;
    return is_last ? stores.back().operand : values[value].operand;
  }

  std::vector<int64_t> loops;
  bool transposes = false;
  std::vector<Placed> operands;
  std::vector<Value> values;
  std::vector<Step> steps;
  std::vector<Store> stores;
};

// One line of `from` for each point.
struct IntegerReductionStage final : Stage {
  void Run(const Frame& frame, const Executor& executor) const override;
  std::string Heading() const override { return "integers"; }

  ReductionLoop reduce = nullptr;
  std::vector<int64_t> loops;
  int64_t length = 0;
  int64_t stride = 0;
  Placed from;
  Placed to;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_INTEGERS_H_

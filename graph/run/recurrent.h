// The stage of an LSTM or a GRU over sequences.
#ifndef JITKERN_GRAPH_RUN_RECURRENT_H_
#define JITKERN_GRAPH_RUN_RECURRENT_H_

#include <array>
#include <optional>

#include "graph/model/opcode.h"
#include "graph/run/stage.h"
#include "jitkern/gemm.h"
#include "jitkern/recurrent.h"

namespace jitkern::graph {

struct RecurrentStage final : Stage {
  explicit RecurrentStage(const RecurrentDesc& desc) : layer(desc) {}

  void Run(const Frame& frame, const Executor& executor) const override;
  internal::WorkspaceNeeds Needs(const Frame& frame) const override;
  std::string Heading() const override { return "recurrent layer"; }

  // `data_of` gives the floats of a RecurrentInput, or null.
  template <class DataOf>
  RecurrentWeights Pack(DataOf data_of, const Executor& executor) const {
    return layer.Pack(data_of(kRecurrentW), data_of(kRecurrentR),
                      data_of(kRecurrentBias), data_of(kRecurrentPeepholes),
                      executor);
  }

  Recurrent layer;
  std::optional<RecurrentWeights> packed;  // or else packed at each call
  // For calls too short to repay that.
  Gemm lent_gemm{{.n = kDynamic, .k = kDynamic, .transpose_b = true}};
  std::array<std::optional<Placed>, kRecurrentInputs> inputs;
  std::vector<Placed> outputs;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_RECURRENT_H_

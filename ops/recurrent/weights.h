// Packs a recurrent layer's weights.
//
// The hidden units go in chunks. A chunk's columns hold all its gates, in the
// order of the cell kernels, so that a cell follows its chunk's product at
// once.
#ifndef JITKERN_OPS_RECURRENT_WEIGHTS_H_
#define JITKERN_OPS_RECURRENT_WEIGHTS_H_

#include <algorithm>
#include <array>
#include <vector>

#include "jit/gemm/driver.h"
#include "jitkern/gemm.h"
#include "jitkern/recurrent.h"

namespace jitkern::internal {

constexpr int64_t kChunkUnits = 32;

inline int GateCount(const RecurrentDesc& desc) {
  return desc.cell == RecurrentCell::kLstm ? 4 : 3;
}
inline int DirectionCount(const RecurrentDesc& desc) {
  return desc.direction == Direction::kBidirectional ? 2 : 1;
}
// Whether a GRU's third product waits for the reset gates of all chunks.
inline bool ResetsFirst(const RecurrentDesc& desc) {
  return desc.cell == RecurrentCell::kGru && !desc.linear_before_reset;
}

inline IndexRange UnitsOf(const RecurrentDesc& desc, int64_t chunk) {
  return {chunk * kChunkUnits,
          std::min(kChunkUnits, desc.hidden_size - chunk * kChunkUnits)};
}

// Weights that were packed for one description serve any with the same key.
inline std::array<int64_t, 6> PackingKey(const RecurrentDesc& desc) {
  return {GateCount(desc),  DirectionCount(desc), desc.input_size,
          desc.hidden_size, desc.peepholes,       desc.linear_before_reset};
}

// As Recurrent::Pack takes them.
struct RecurrentSource {
  const float* w;
  const float* r;
  const float* bias;
  const float* peepholes;
};

// The rows that one gate has for a chunk, where the caller has them.
struct GateRows {
  const float* first;  // null for zeros
  int64_t count;
  bool is_negated;
};

// B of a product.
struct GateMatrix {
  int64_t k = 0;
  PackedWeights packed = {};
  std::vector<GateRows> lent = {};  // in its place
};

struct RecurrentPanels {
  struct Chunk {
    GateMatrix gates = {};
    GateMatrix state = {};         // if it resets first
    std::vector<float> bias = {};  // of `gates`
    std::vector<float> peepholes = {};
  };

  RecurrentDesc desc;
  // For the input's product, whose columns go by direction and then by chunk.
  GateMatrix input = {};
  std::vector<float> input_bias = {};
  std::vector<Chunk> chunks = {};   // likewise
  const Gemm* lent_gemm = nullptr;  // if the matrices are lent
};

// With lent matrices.
RecurrentPanels ArrangeRecurrent(const RecurrentDesc& desc,
                                 const RecurrentSource& source);
// `gemm` takes a transposed B of any size.
void PackMatrices(const Gemm& gemm, RecurrentPanels& panels,
                  const Executor& executor);

// For so few steps that packing would take longer than they do. `gemm` is as
// above, and has no bias. It and the source must outlive the result.
RecurrentWeights LendRecurrent(const RecurrentDesc& desc, const Gemm& gemm,
                               const RecurrentSource& source);

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_RECURRENT_WEIGHTS_H_

#include "helper/ops/recurrent/weights.h"

#include <span>

#include "jit/base/arithmetic.h"
#include "jit/base/error.h"

namespace jitkern::internal {
namespace {

// ONNX's gate for each of the cell kernel's.
constexpr int kLstmGates[] = {3, 0, 2, 1};
constexpr int kPeepholes[] = {0, 2, 1};
constexpr int kGruGates[] = {0, 1, 2};

class Gatherer {
 public:
  Gatherer(const RecurrentDesc& desc, IndexRange units)
      : desc_(desc), units_(units) {}

  // Appends the chunk's rows of these gates, of `width` each; zeros for a null
  // `from`. The kernel's update gate is 1 - z, which is the sigmoid of minus
  // z's sum.
  void Append(const float* from, int64_t width, std::span<const int> gates,
              std::vector<float>& to) const {
    for (const int gate : gates) {
      const float sign =
          desc_.cell == RecurrentCell::kGru && gate == 0 ? -1 : 1;
      const int64_t first = (gate * desc_.hidden_size + units_.start) * width;
      for (int64_t i = 0; i < units_.size * width; ++i)
        to.push_back(from != nullptr ? sign * from[first + i] : 0);
    }
  }

 private:
  const RecurrentDesc& desc_;
  const IndexRange units_;
};

PackedWeights PackRows(const Gemm& gemm, const std::vector<float>& rows,
                       int64_t k) {
  return gemm.Pack({rows.data(), DType::kF32, {std::ssize(rows) / k, k}});
}

}  // namespace

RecurrentPanels PackRecurrent(const RecurrentDesc& desc, const Gemm& gemm,
                              const float* w, const float* r, const float* bias,
                              const float* peepholes) {
  if (w == nullptr || r == nullptr)
    Fail("Recurrent::Pack: ", w == nullptr ? "w" : "r", " is null");
  if (desc.peepholes != (peepholes != nullptr)) {
    Fail("Recurrent::Pack: peepholes is ",
         desc.peepholes ? "null" : "given, but the description has none");
  }
  const int64_t hidden = desc.hidden_size;
  const int64_t rows = GateCount(desc) * hidden;
  const std::span<const int> gates = desc.cell == RecurrentCell::kLstm
                                         ? std::span<const int>(kLstmGates)
                                         : kGruGates;
  const std::span<const int> at_once =
      gates.first(gates.size() - ResetsFirst(desc));
  RecurrentPanels packed = {desc};
  std::vector<float> input;
  for (int direction = 0; direction < DirectionCount(desc); ++direction) {
    const auto part = [&](const float* all, int64_t size, int64_t offset = 0) {
      return all != nullptr ? all + direction * size + offset : nullptr;
    };
    for (int64_t index = 0; index < CeilDiv(hidden, kChunkUnits); ++index) {
      const Gatherer gatherer(desc, UnitsOf(desc, index));
      const auto pack = [&](std::span<const int> which) {
        std::vector<float> weights;
        gatherer.Append(part(r, rows * hidden), hidden, which, weights);
        return PackRows(gemm, weights, hidden);
      };
      gatherer.Append(part(w, rows * desc.input_size), desc.input_size, gates,
                      input);
      gatherer.Append(part(bias, 2 * rows), 1, gates, packed.input_bias);
      RecurrentPanels::Chunk& chunk =
          packed.chunks.emplace_back(RecurrentPanels::Chunk{pack(at_once)});
      if (ResetsFirst(desc)) chunk.state = pack(gates.last(1));
      gatherer.Append(part(bias, 2 * rows, rows), 1, gates, chunk.bias);
      if (desc.peepholes)
        gatherer.Append(part(peepholes, 3 * hidden), 1, kPeepholes,
                        chunk.peepholes);
    }
  }
  packed.input = PackRows(gemm, input, desc.input_size);
  return packed;
}

}  // namespace jitkern::internal

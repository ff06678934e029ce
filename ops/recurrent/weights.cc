#include "ops/recurrent/weights.h"

#include <algorithm>
#include <functional>
#include <span>

#include "jit/base/arithmetic.h"
#include "jit/base/error.h"

namespace jitkern::internal {
namespace {

// ONNX's gate for each of the cell kernel's.
constexpr int kLstmGates[] = {3, 0, 2, 1};
constexpr int kPeepholes[] = {0, 2, 1};
constexpr int kGruGates[] = {0, 1, 2};

void Append(const GateRows& rows, int64_t width, std::vector<float>& to) {
  const int64_t count = rows.count * width;
  if (rows.first == nullptr) {
    to.insert(to.end(), count, 0);
    return;
  }
  const auto start = to.insert(to.end(), rows.first, rows.first + count);
  if (rows.is_negated) std::transform(start, to.end(), start, std::negate());
}

// Finds one chunk's parts of a direction's arrays.
class ChunkFinder {
 public:
  ChunkFinder(const RecurrentDesc& desc, IndexRange units)
      : desc_(desc), units_(units) {}

  void Lend(const float* from, int64_t width, std::span<const int> gates,
            GateMatrix& to) const {
    to.k = width;
    for (const int gate : gates) to.lent.push_back(RowsOf(from, width, gate));
  }

  // Of an array with one value for each row.
  void Copy(const float* from, std::span<const int> gates,
            std::vector<float>& to) const {
    for (const int gate : gates) Append(RowsOf(from, 1, gate), 1, to);
  }

 private:
  // The kernel's update gate is 1 - z, which is the sigmoid of minus z's sum.
  GateRows RowsOf(const float* from, int64_t width, int gate) const {
    const int64_t first = (gate * desc_.hidden_size + units_.start) * width;
    return {from != nullptr ? from + first : nullptr, units_.size,
            desc_.cell == RecurrentCell::kGru && gate == 0};
  }

  const RecurrentDesc& desc_;
  const IndexRange units_;
};

}  // namespace

RecurrentPanels ArrangeRecurrent(const RecurrentDesc& desc,
                                 const RecurrentSource& source) {
  const auto [w, r, bias, peepholes] = source;
  CheckNotNull("Recurrent::Pack", "w", w);
  CheckNotNull("Recurrent::Pack", "r", r);
  CheckOptional("Recurrent::Pack", "peepholes", desc.peepholes, peepholes);
  const int64_t hidden = desc.hidden_size;
  const int64_t rows = GateCount(desc) * hidden;
  const std::span<const int> gates = desc.cell == RecurrentCell::kLstm
                                         ? std::span<const int>(kLstmGates)
                                         : kGruGates;
  const std::span<const int> at_once =
      gates.first(gates.size() - ResetsFirst(desc));
  RecurrentPanels panels = {desc};
  for (int direction = 0; direction < DirectionCount(desc); ++direction) {
    const auto part = [&](const float* all, int64_t size, int64_t offset = 0) {
      return all != nullptr ? all + direction * size + offset : nullptr;
    };
    for (int64_t index = 0; index < CeilDiv(hidden, kChunkUnits); ++index) {
      const ChunkFinder finder(desc, UnitsOf(desc, index));
      finder.Lend(part(w, rows * desc.input_size), desc.input_size, gates,
                  panels.input);
      finder.Copy(part(bias, 2 * rows), gates, panels.input_bias);
      RecurrentPanels::Chunk& chunk = panels.chunks.emplace_back();
      finder.Lend(part(r, rows * hidden), hidden, at_once, chunk.gates);
      if (ResetsFirst(desc))
        finder.Lend(part(r, rows * hidden), hidden, gates.last(1), chunk.state);
      finder.Copy(part(bias, 2 * rows, rows), gates, chunk.bias);
      if (desc.peepholes)
        finder.Copy(part(peepholes, 3 * hidden), kPeepholes, chunk.peepholes);
    }
  }
  return panels;
}

void PackMatrices(const Gemm& gemm, RecurrentPanels& panels,
                  const Executor& executor) {
  std::vector<float> rows;
  rows.reserve(panels.input_bias.size() * panels.input.k);
  const auto pack = [&](GateMatrix& matrix) {
    if (matrix.lent.empty()) return;
    rows.clear();
    for (const GateRows& gate : matrix.lent) Append(gate, matrix.k, rows);
    matrix.lent = {};
    matrix.packed = gemm.Pack(
        {rows.data(), DType::kF32, {std::ssize(rows) / matrix.k, matrix.k}},
        executor);
  };
  pack(panels.input);
  for (RecurrentPanels::Chunk& chunk : panels.chunks) {
    pack(chunk.gates);
    pack(chunk.state);
  }
}

}  // namespace jitkern::internal

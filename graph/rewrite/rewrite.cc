#include "graph/rewrite/rewrite.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "graph/model/fusable.h"
#include "graph/model/views.h"
#include "graph/rewrite/output_planes.h"
#include "graph/rewrite/packing.h"
#include "helper/runtime/runtime.h"
#include "jit/base/narrow_float.h"
#include "jit/quant/activations.h"
#include "jit/quant/formats.h"

namespace jitkern::graph {
namespace {

// Q8_0, unless this CPU would multiply that no faster than floats.
WeightFormat EightBitFormat() {
  const QuantLayout& layout = FindBlockFormat(WeightFormat::kQ8_0)->layout;
  return BestDotMethod(GetRuntime().target, layout) == DotMethod::kWords
             ? WeightFormat::kPairs8
             : WeightFormat::kQ8_0;
}

// Whether the f16 scales of its blocks would underflow.
bool HasTinyWeights(const Node& matrix) {
  constexpr double kLeast = 0x1p-10;
  if (matrix.op != Opcode::kConstant) return false;
  const Constant& constant = *matrix.constant;
  // Once only packed weights are left, the answer must stay what it was.
  if (constant.data == nullptr)
    return constant.shared != nullptr && constant.shared->is_tiny();
  for (int64_t i = 0; i < matrix.shape.elements(); ++i) {
    if (std::abs(ElementAt(constant.data, matrix.dtype, i)) >= kLeast)
      return false;
  }
  if (constant.shared != nullptr) constant.shared->NoteTiny();
  return true;
}

// Products by weights take 8-bit activations. Float weights are rounded, if
// their sums are whole blocks.
void UseIntegerProducts(Model& model) {
  const int64_t block = BlockSizeOf(WeightFormat::kQ8_0).weights;
  for (int id = 0; id < std::ssize(model.nodes()); ++id) {
    const Node& node = model[id];
    if (node.op != Opcode::kMatMul || node.is_constant) continue;
    const Node& b = model[node.inputs[1]];
    if (!IsWeights(b)) continue;
    ProductOptions options = node.Get<ProductOptions>();
    if (options.format == WeightFormat::kPlain) {
      const Node& base = model[model.BaseOf(node.inputs[1])];
      if ((base.constant != nullptr && base.constant->packed) ||
          b.shape[0] == 0 || b.shape[0] % block != 0 ||
          options.compute == Compute::kI8 || HasTinyWeights(base))
        continue;
      options.format = EightBitFormat();
    }
    options.compute = Compute::kI8;
    model.SetOptions(id, options);
  }
}

// The batch and the length of each kind of sequence that attends.
std::vector<Shape> GridsOf(const Model& model) {
  constexpr size_t kMostGrids = 4;
  std::vector<Shape> grids;
  for (int id = 0; id < std::ssize(model.nodes()); ++id) {
    // The rows of a branch that is not chosen cannot be searched.
    if (model[id].op == Opcode::kSwitch) return {};
    if (model[id].op != Opcode::kAttention) continue;
    const Shape shape = model.ShapeOf(id);
    const Shape grid = {FromEnd(shape, 3), FromEnd(shape, 2)};
    const bool has_choice = grid[0] != 0 && grid[1] != 0 && grid[1] != 1;
    if (has_choice && grids.size() < kMostGrids &&
        std::ranges::count(grids, grid) == 0) {
      grids.push_back(grid);
    }
  }
  return grids;
}

// Those of all attention among the tokens of `origin`. Nothing if any shows
// them all.
std::vector<int> MasksOf(const Model& model, const RowFlow& flow, int origin) {
  std::vector<int> masks;
  for (int id = 0; id < std::ssize(model.nodes()); ++id) {
    const std::vector<int>& inputs = model[id].inputs;
    if (model[id].op != Opcode::kAttention ||
        flow.OriginOf(inputs[0]) != origin ||
        flow.OriginOf(inputs[1]) != origin)
      continue;
    if (!flow.IsSelfAttention(id) || inputs.size() == kAttentionMask) return {};
    masks.push_back(inputs[kAttentionMask]);
  }
  return masks;
}

// As [batch, length]: whether any mask shows a token to any query.
int ShownTokens(const Tokens& tokens, const std::vector<int>& masks) {
  Model& model = tokens.model();
  std::vector<int> distinct;
  std::optional<int> peaks;
  for (const int given : masks) {
    const int mask = WithRank(model, DistinctRowsOfMask(model, given), 4);
    if (std::ranges::count(distinct, mask) > 0) continue;
    distinct.push_back(mask);
    const Shape shape = model.ShapeOf(mask);
    const int rows = Reshape(
        model, mask,
        {shape[0], model.sizes().Product(shape[1], shape[2]), shape[3]});
    const int own = AddFusable(model, Opcode::kRowMax, {Flipped(model, rows)});
    peaks = peaks ? AddFusable(model, Opcode::kMax, {*peaks, own}) : own;
  }
  const int is_hidden = AddFusable(model, Opcode::kLessEqual,
                                   {*peaks, model.Number(-kLeastHidingGap)});
  const int is_shown =
      AddFusable(model, Opcode::kEqual, {is_hidden, model.Number(0)});
  return Expand(model,
                Reshape(model, is_shown, Leading(model.ShapeOf(is_shown), 1)),
                tokens.grid());
}

// Then no output depends on the rows of the hidden tokens.
void ZeroHiddenTokens(const Tokens& tokens, std::vector<int>& outputs) {
  Model& model = tokens.model();
  const RowFlow flow(tokens);
  // The flow knows only the nodes that there are now.
  std::vector<std::vector<int>> masks(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const int origin = flow.OriginOf(outputs[i]);
    if (origin != kNowhere && flow.FollowsAttention(model.BaseOf(outputs[i])))
      masks[i] = MasksOf(model, flow, origin);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::optional<TokenAxes> axes = flow.AxesOfView(outputs[i]);
    if (masks[i].empty() || !axes) continue;
    const int shown = tokens.Arranged(ShownTokens(tokens, masks[i]), *axes,
                                      model[outputs[i]].shape.rank());
    outputs[i] = AddFusable(model, Opcode::kSelect,
                            {shown, outputs[i], model.Number(0)});
  }
}

void SkipRows(const Tokens& tokens, std::vector<int>& outputs) {
  // An attempt that fails leaves no sizes for each call to work out.
  Model::Transaction transaction(tokens.model());
  const RowFlow flow(tokens);
  const RowNeeds needs = FindRowNeeds(tokens, flow, outputs);
  if (const auto packed = PackRows(tokens, flow, needs, outputs)) {
    outputs = *packed;
    transaction.Commit();
  }
}

}  // namespace

void Rewrite(Model& model, const CompileOptions& options) {
  std::vector<int> outputs = model.OutputNodes();
  for (int& output : outputs) output = model.Typed(output, model.NumberType());
  if (options.precision == Arithmetic::kInt8) UseIntegerProducts(model);
  for (const Shape& grid : GridsOf(model)) {
    const Tokens tokens(model, grid[0], grid[1]);
    if (options.padding == Padding::kSkip) ZeroHiddenTokens(tokens, outputs);
    // Each node may get a packed one, and views.
    if (model.nodes().size() < kMaxNodes / 4) SkipRows(tokens, outputs);
  }
  WriteOutputsAsPlanes(model, outputs);
  model.SetOutputNodes(outputs);
}

}  // namespace jitkern::graph

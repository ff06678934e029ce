#include "graph/rewrite/rewrite.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "graph/model/fusable.h"
#include "graph/model/views.h"
#include "graph/rewrite/packing.h"
#include "helper/runtime/runtime.h"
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
      const Constant* constant =
          model[model.BaseOf(node.inputs[1])].constant.get();
      if ((constant != nullptr && constant->packed) || b.shape[0] == 0 ||
          b.shape[0] % block != 0 || options.compute == Compute::kI8)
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

// As [batch, length]: whether any mask shows a token to any query.
std::optional<int> ShownTokens(const Tokens& tokens, const RowFlow& flow) {
  Model& model = tokens.model();
  std::vector<int> masks;
  for (int id = 0; id < std::ssize(model.nodes()); ++id) {
    const std::vector<int>& inputs = model[id].inputs;
    if (flow.IsSelfAttention(id) && inputs.size() > kAttentionMask)
      masks.push_back(inputs[kAttentionMask]);
  }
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
  if (!peaks) return std::nullopt;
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
  std::vector<std::optional<TokenAxes>> axes;
  for (const int output : outputs) {
    axes.push_back(flow.FollowsAttention(model.BaseOf(output))
                       ? flow.AxesOfView(output)
                       : std::nullopt);
  }
  const std::optional<int> shown = ShownTokens(tokens, flow);
  for (size_t i = 0; shown && i < outputs.size(); ++i) {
    if (!axes[i]) continue;
    const int rank = model[outputs[i]].shape.rank();
    outputs[i] = AddFusable(
        model, Opcode::kSelect,
        {tokens.Arranged(*shown, *axes[i], rank), outputs[i], model.Number(0)});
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
  model.SetOutputNodes(outputs);
}

}  // namespace jitkern::graph

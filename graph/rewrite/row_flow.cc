#include "graph/rewrite/row_flow.h"

#include <algorithm>

namespace jitkern::graph {
namespace {

bool IsProductByWeights(const Model& model, const Node& node) {
  return (node.op == Opcode::kMatMul || node.op == Opcode::kIntegerMatMul) &&
         IsWeights(model[node.inputs[1]]);
}

}  // namespace

RowFlow::RowFlow(const Tokens& tokens)
    : tokens_(tokens), model_(tokens.model()), facts_(model_.nodes().size()) {
  for (int node = 0; node < std::ssize(facts_); ++node) {
    Follow(node);
    facts_[node].origin = FindOrigin(node);
  }
}

void RowFlow::Follow(int id) {
  const Node& node = model_[id];
  if (node.is_constant) return;
  Facts& facts = facts_[id];
  facts.is_attended = node.op == Opcode::kAttention;
  facts.is_late =
      facts.is_attended || IsProductByWeights(model_, node) ||
      std::ranges::any_of(node.inputs, [&](int in) { return !IsEarly(in); });
  if (!facts.is_late) return;
  for (const TokenAxes axes : tokens_.AxesFor(model_.ShapeOf(id))) {
    if (!WorksByRows(id, axes)) continue;
    bool continues = false;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const std::optional<Rows> operand = OperandOf(id, i, axes);
      if (!operand || !WithinRow(*operand)) continue;
      continues = true;
      facts.is_attended |= FollowsAttention(operand->row.base);
    }
    if (continues || !facts.axes) facts.axes = axes;
    if (continues) return;
  }
}

int RowFlow::FindOrigin(int id) const {
  const Node& node = model_[id];
  if (IsEarly(id)) return FindEarlyOrigin(id);
  if (!AxesOf(id)) return id;
  if (node.op == Opcode::kAttention || IsProductByWeights(model_, node))
    return OriginOf(node.inputs[0]);
  std::optional<int> origin;
  for (const int input : node.inputs) {
    if (!AxesOf(model_.BaseOf(input))) continue;
    const int own = OriginOf(input);
    if (origin.value_or(own) != own) return kNowhere;
    origin = own;
  }
  return origin.value_or(id);
}

// A function of one value and of constants, such as a norm, has that value's
// tokens. Any other starts a sequence, since two may share their positions.
int RowFlow::FindEarlyOrigin(int id) const {
  if (!IsFusable(model_[id].op)) return id;
  std::optional<int> origin;
  for (const int input : model_[id].inputs) {
    if (model_[input].is_constant || model_[input].shape.rank() == 0) continue;
    const int own = OriginOf(input);
    if (origin.value_or(own) != own ||
        model_.ShapeOf(input) != model_.ShapeOf(id))
      return id;
    origin = own;
  }
  return origin.value_or(id);
}

bool RowFlow::WorksByRows(int id, TokenAxes axes) const {
  const Node& node = model_[id];
  const int rank = node.shape.rank();
  if (node.op == Opcode::kAttention) {
    return rank <= 4 && axes.token == rank - 3 && !axes.tokens_outside &&
           (axes.batch != axes.token || node.shape[0] == 1 || rank == 3) &&
           model_.ShapeOf(id)[axes.token] == tokens_.grid()[1];
  }
  if (node.op == Opcode::kConcat) return !axes.Has(node.code);
  if (IsRowwise(node.op) || IsProductByWeights(model_, node)) {
    return !axes.Has(rank - 1) && RowLength(model_.ShapeOf(node.inputs[0])) > 0;
  }
  return IsElementwise(node.op) || node.op == Opcode::kCopy;
}

std::optional<Rows> RowFlow::OperandOf(int id, size_t index,
                                       TokenAxes axes) const {
  const Node& node = model_[id];
  if (IsNumber(model_[node.inputs[index]])) return std::nullopt;
  Sizes& sizes = model_.sizes();
  const Shape shape = model_.ShapeOf(id);
  Strided value = StridedOf(model_, node.inputs[index]);
  if (node.op == Opcode::kAttention) {
    if (index >= kAttentionMask || FromEnd(value.shape, 1) != shape[axes.token])
      return std::nullopt;
    value = WithAxesSwapped(value, axes.token, axes.token + 1);
  } else if (IsProductByWeights(model_, node)) {
    if (index > 0) return std::nullopt;
    // A is one matrix, whose rows are all the leading axes of the result.
    Shape strides = sizes.DenseStrides(Leading(shape, 1));
    for (int axis = 0; axis < strides.rank(); ++axis)
      strides[axis] = sizes.Product(strides[axis], value.strides[0]);
    value.strides = Joined(strides, {value.strides[1]});
    value.shape = WithRowLength(shape, value.shape[1]);
  } else {
    Shape own = shape;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const int64_t size = FromEnd(value.shape, shape.rank() - 1 - axis);
      if (!axes.Has(axis) && !IsSymbol(size)) own[axis] = size;
    }
    value = Broadcast(sizes, value, own);
  }
  return tokens_.RowsOf(value, axes);
}

std::optional<Strided> RowFlow::WithinRow(const Rows& value) const {
  const std::optional<TokenAxes> axes = AxesOf(value.row.base);
  return axes ? tokens_.WithinRow(value, *axes) : std::nullopt;
}

std::optional<TokenAxes> RowFlow::AxesOfView(int node) const {
  const Strided view = StridedOf(model_, node);
  if (!AxesOf(view.base)) return std::nullopt;
  for (const TokenAxes axes : tokens_.AxesFor(view.shape)) {
    if (WithinRow(tokens_.RowsOf(view, axes))) return axes;
  }
  return std::nullopt;
}

bool RowFlow::IsSelfAttention(int id) const {
  const Node& node = model_[id];
  if (node.op != Opcode::kAttention || !AxesOf(id) || !OperandOf(id, 1))
    return false;
  const AttentionOptions& options = node.Get<AttentionOptions>();
  const auto masks = std::span(node.inputs).subspan(kAttentionMask);
  // A mask for each sequence would cost more than such attention saves.
  if (masks.empty()) return !options.desc.causal && options.desc.window == 0;
  return !options.has_lengths &&
         std::ranges::all_of(masks, [&](int mask) { return IsEarly(mask); });
}

bool RowFlow::CanPack(int id) const {
  const Node& node = model_[id];
  if (node.op == Opcode::kAttention) return IsSelfAttention(id);
  // Each row of a checked division may give an error.
  return AxesOf(id) && node.op != Opcode::kIntegerMatMul &&
         (node.op != Opcode::kDiv || node.code != kCheckedDivision);
}

}  // namespace jitkern::graph

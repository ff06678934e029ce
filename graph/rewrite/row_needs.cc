#include "graph/rewrite/row_needs.h"

#include <algorithm>
#include <utility>

#include "graph/model/fusable.h"
#include "graph/rewrite/magnitudes.h"

namespace jitkern::graph {
namespace {

class NeedFinder {
 public:
  NeedFinder(const Tokens& tokens, const RowFlow& flow)
      : tokens_(tokens),
        flow_(flow),
        model_(tokens.model()),
        sizes_(model_.sizes()),
        needs_{std::vector<Need>(model_.nodes().size()), {}} {}

  RowNeeds Find(std::span<const int> outputs) && {
    for (const int output : outputs) Demand(output, ReadOf(RowsIn(output)));
    for (int id = static_cast<int>(needs_.of.size()) - 1; id >= 0; --id) {
      if (needs_.of[id] != Need::kNothing) PassOn(id);
    }
    for (const auto& [base, rows] : reads_) {
      if (needs_.IsPacked(base) && std::ranges::count(needs_.reads, rows) == 0)
        needs_.reads.push_back(rows);
    }
    return std::move(needs_);
  }

 private:
  struct Read {
    Need need;
    int rows = kNowhere;  // as in RowNeeds::reads
  };

  static Read ReadOf(std::optional<int> rows, Need need = Need::kReadRows) {
    return rows ? Read{need, *rows} : Read{Need::kAllRows};
  }

  void Demand(int node, Read read) {
    const int base = model_.BaseOf(node);
    needs_.of[base] = std::max(needs_.of[base], read.need);
    if (read.rows != kNowhere) reads_.emplace_back(base, read.rows);
  }

  void PassOn(int id) {
    const Node node = model_[id];
    Need& need = needs_.of[id];
    if (!flow_.CanPack(id) ||
        (need != Need::kReadRows && !KeepsFinite(model_, node))) {
      need = Need::kAllRows;
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (need == Need::kAllRows) {
        Demand(node.inputs[i], ReadBy(id, i));
        continue;
      }
      const std::optional<Rows> operand = flow_.OperandOf(id, i);
      if (!operand || !flow_.WithinRow(*operand)) {
        Demand(node.inputs[i], {Need::kAllRows});
      } else if (node.op == Opcode::kAttention && i > 0) {
        Demand(node.inputs[i], {Need::kLiveRows});
      } else {
        Demand(node.inputs[i], {need});
      }
    }
  }

  // What a node that is computed whole reads of one input.
  Read ReadBy(int id, size_t index) {
    const Node node = model_[id];
    const int input = node.inputs[index];
    if (!flow_.AxesOf(model_.BaseOf(input))) return {Need::kAllRows};
    std::optional<int> rows;
    Need need = Need::kReadRows;
    if (node.op == Opcode::kMul) {
      rows = RowsWhere(id, index, node.inputs[1 - index], Opcode::kNotEqual);
      if (rows) need = Need::kWeightedRows;
    } else if (node.op == Opcode::kSelect && index > 0) {
      rows = RowsWhere(id, index, node.inputs[0],
                       index == 1 ? Opcode::kNotEqual : Opcode::kEqual);
    } else if (IsGather(node.op) && index == 0) {
      rows = RowsGathered(node);
    }
    return ReadOf(rows ? rows : RowsIn(input), need);
  }

  // As [batch, length], if it has one value for each token of `domain`. A mask
  // is often expanded before it is converted or compared.
  std::optional<int> GridOf(int flags, const Shape& domain, TokenAxes axes,
                            int depth = 4) {
    const auto [batch_stride, token_stride, row] = tokens_.RowsOf(
        Broadcast(sizes_, StridedOf(model_, flags), domain), axes);
    if (token_stride == 0) return std::nullopt;
    if (std::ranges::count(row.strides, 0) == row.strides.rank()) {
      return AddView(
          model_,
          {row.base, tokens_.grid(), {batch_stride, token_stride}, row.offset});
    }
    Node node = model_[flags];
    if (depth == 0 || !IsElementwise(node.op)) return std::nullopt;
    for (int& input : node.inputs) {
      if (model_[input].shape.rank() == 0) continue;
      const std::optional<int> grid = GridOf(input, domain, axes, depth - 1);
      if (!grid) return std::nullopt;
      input = *grid;
    }
    node.shape = tokens_.grid();
    node.name.clear();
    return model_.Add(std::move(node));
  }

  // Where `flags`, with one value for each row, compare so with 0.
  std::optional<int> RowsWhere(int id, size_t index, int flags, Opcode test) {
    const std::optional<TokenAxes> axes = flow_.AxesOf(id);
    if (!axes || !flow_.IsEarly(flags) || IsNumber(model_[flags]) ||
        !flow_.WithinRow(*flow_.OperandOf(id, index))) {
      return std::nullopt;
    }
    const std::optional<int> grid = GridOf(flags, model_.ShapeOf(id), *axes);
    if (!grid) return std::nullopt;
    const int is_read = AddFusable(model_, test, {*grid, model_.Number(0)});
    return AddFusable(model_, Opcode::kSelect,
                      {Cast(model_, is_read, DType::kBool),
                       tokens_.RowNumbers(), model_.Number(-1)});
  }

  // The same gather, of a table that holds the numbers of the rows.
  std::optional<int> RowsGathered(Node gather) {
    const std::optional<TokenAxes> axes = flow_.AxesOfView(gather.inputs[0]);
    if (!axes || !flow_.IsEarly(gather.inputs[1])) return std::nullopt;
    Shape shape = model_.ShapeOf(gather.inputs[0]);
    const int rank = shape.rank();
    const bool has_tuples = gather.op == Opcode::kGatherND;
    int entry_axis = gather.op == Opcode::kGather ? gather.code + 1 : rank;
    if (has_tuples) {
      entry_axis = static_cast<int>(RowLength(model_[gather.inputs[1]].shape));
    }
    if (has_tuples ? axes->token >= entry_axis : axes->token != gather.code)
      return std::nullopt;
    for (int axis = entry_axis; axis < rank; ++axis) {
      if (axes->Has(axis)) continue;
      shape[axis] = gather.shape[axis - rank + gather.shape.rank()] = 1;
    }
    const int table = Expand(
        model_, tokens_.Arranged(tokens_.RowNumbers(), *axes, rank), shape);
    gather.inputs[0] = axes->batch >= entry_axis ? Dense(model_, table) : table;
    gather.dtype = DType::kI64;
    gather.name.clear();
    return model_.Add(std::move(gather));
  }

  // Those that a view reaches, if it is a part of a base whose rows are dense.
  std::optional<int> RowsIn(int node) {
    Strided view = StridedOf(model_, node);
    const std::optional<TokenAxes> axes = flow_.AxesOf(view.base);
    if (!axes || view.base == node) return std::nullopt;
    const Strided row = tokens_.RowsOf(StridedOf(model_, view.base), *axes).row;
    if (!IsDense(sizes_, row)) return std::nullopt;
    const int64_t size = row.shape.elements();
    int64_t reach = IsSymbol(view.offset) ? 0 : view.offset % size;
    const std::optional<int64_t> first =
        WholeQuotient(sizes_, sizes_.Difference(view.offset, reach), size);
    for (int axis = 0; axis < view.shape.rank(); ++axis) {
      int64_t& stride = view.strides[axis];
      if (const auto rows = WholeQuotient(sizes_, stride, size)) {
        stride = *rows;
      } else if (IsSymbol(stride) || view.shape[axis] <= 0) {
        return std::nullopt;
      } else {
        reach += stride * (view.shape[axis] - 1);
        stride = 0;
      }
      if (stride == 0) view.shape[axis] = 1;
    }
    if (!first || reach >= size ||
        sizes_.Elements(view.shape) == tokens_.count())
      return std::nullopt;
    const int numbers =
        tokens_.Arranged(tokens_.RowNumbers(), *axes, row.shape.rank());
    view.base = model_.BaseOf(Dense(model_, numbers));
    view.offset = *first;
    return AddView(model_, view);
  }

  const Tokens& tokens_;
  const RowFlow& flow_;
  Model& model_;
  Sizes& sizes_;
  RowNeeds needs_;
  std::vector<std::pair<int, int>> reads_;  // a base, and its rows
};

}  // namespace

RowNeeds FindRowNeeds(const Tokens& tokens, const RowFlow& flow,
                      std::span<const int> outputs) {
  return NeedFinder(tokens, flow).Find(outputs);
}

}  // namespace jitkern::graph

#include "graph/rewrite/tokens.h"

namespace jitkern::graph {
namespace {

// Neighbouring axes of a dense value's row, with no token axis between them.
struct AxisRun {
  int64_t stride;
  int64_t size;
  int64_t stride_in_row;
  int64_t reach = 0;  // the last element that a view has taken so far
};

std::vector<AxisRun> RunsOf(Sizes& sizes, const Strided& row) {
  std::vector<AxisRun> runs;
  int64_t elements = 1;
  for (int axis = row.shape.rank() - 1; axis >= 0; --axis) {
    const int64_t size = row.shape[axis];
    if (size == 1) continue;
    const bool joins = !runs.empty() &&
                       row.strides[axis] ==
                           sizes.Product(runs.back().stride, runs.back().size);
    if (!joins) runs.push_back({row.strides[axis], 1, elements});
    runs.back().size *= size;
    elements *= size;
  }
  return runs;
}

// Takes so many steps of `stride` along a run that has room for them. Returns
// that stride within the row.
std::optional<int64_t> TakeSteps(Sizes& sizes, std::vector<AxisRun>& runs,
                                 int64_t stride, int64_t steps) {
  if (stride == 0) return 0;
  for (AxisRun& run : runs) {
    const std::optional<int64_t> step =
        WholeQuotient(sizes, stride, run.stride);
    if (!step || IsSymbol(*step) || run.reach + *step * steps >= run.size)
      continue;
    run.reach += *step * steps;
    return *step * run.stride_in_row;
  }
  return std::nullopt;
}

}  // namespace

std::optional<int64_t> WholeQuotient(Sizes& sizes, int64_t size, int64_t unit) {
  const int64_t quotient = sizes.Quotient(size, unit);
  if (sizes.Product(quotient, unit) != size) return std::nullopt;
  return quotient;
}

std::vector<TokenAxes> Tokens::AxesFor(const Shape& shape) const {
  std::vector<TokenAxes> found;
  const auto add = [&](TokenAxes axes) {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] <= 0 && !axes.Has(axis)) return;
    }
    found.push_back(axes);
  };
  // A row may get two axes in front of it.
  if (shape.rank() + 2 > Shape::kMaxRank) return found;
  // The sequences are most often outside the tokens, so that comes first.
  for (const bool tokens_outside : {false, true}) {
    if (tokens_outside && batch_ == 1) break;
    for (int token = 0; token < shape.rank(); ++token) {
      if (shape[token] == count_) add({token, token, tokens_outside});
      if (batch_ == 1 || shape[token] != length_) continue;
      const int end = tokens_outside ? shape.rank() : token;
      for (int batch = tokens_outside ? token + 1 : 0; batch < end; ++batch) {
        if (shape[batch] == batch_) add({batch, token, tokens_outside});
      }
    }
  }
  return found;
}

Rows Tokens::RowsOf(const Strided& value, TokenAxes axes) const {
  Rows rows = {value.strides[axes.batch], value.strides[axes.token], value};
  if (batch_ == 1) {
    rows.batch_stride = 0;
  } else if (axes.batch == axes.token && axes.tokens_outside) {
    rows.token_stride = sizes_.Product(rows.token_stride, batch_);
  } else if (axes.batch == axes.token) {
    rows.batch_stride = sizes_.Product(rows.batch_stride, length_);
  }
  for (const int axis : {axes.batch, axes.token}) {
    rows.row.shape[axis] = 1;
    rows.row.strides[axis] = 0;
  }
  return rows;
}

std::optional<Strided> Tokens::WithinRow(const Rows& value,
                                         TokenAxes base_axes) const {
  const Rows base = RowsOf(StridedOf(model_, value.row.base), base_axes);
  if (value.batch_stride != base.batch_stride ||
      value.token_stride != base.token_stride)
    return std::nullopt;
  std::vector<AxisRun> runs = RunsOf(sizes_, base.row);
  Strided within = value.row;
  for (int axis = 0; axis < within.shape.rank(); ++axis) {
    const std::optional<int64_t> stride =
        TakeSteps(sizes_, runs, within.strides[axis], within.shape[axis] - 1);
    if (!stride) return std::nullopt;
    within.strides[axis] = *stride;
  }
  const std::optional<int64_t> offset =
      TakeSteps(sizes_, runs, within.offset, 1);
  if (!offset) return std::nullopt;
  within.offset = *offset;
  return within;
}

int Tokens::Arranged(int grid, TokenAxes axes, int rank) const {
  Shape shape = std::vector<int64_t>(rank, 1);
  shape[axes.batch] = batch_;
  shape[axes.token] = axes.batch == axes.token ? count_ : length_;
  return Reshape(model_, axes.tokens_outside ? Flipped(model_, grid) : grid,
                 shape);
}

int Tokens::RowNumbers() const {
  const int numbers = model_.Add({.op = Opcode::kRange,
                                  .list = {0, 1},
                                  .dtype = DType::kI64,
                                  .shape = {count_}});
  return Reshape(model_, numbers, grid());
}

}  // namespace jitkern::graph

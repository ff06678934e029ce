#include "graph/rewrite/packing.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "graph/model/fusable.h"
#include "graph/rewrite/magnitudes.h"

namespace jitkern::graph {
namespace {

class RowPacker {
 public:
  RowPacker(const Tokens& tokens, const RowFlow& flow, const RowNeeds& needs)
      : tokens_(tokens),
        flow_(flow),
        needs_(needs),
        model_(tokens.model()),
        sizes_(model_.sizes()),
        magnitudes_(model_),
        counts_{sizes_.Counted(tokens.count()), sizes_.Counted(tokens.count())},
        rebuilt_(needs.of.size(), kNowhere) {}

  std::optional<std::vector<int>> Pack(std::vector<int> outputs) && {
    if (!AddSearch()) return std::nullopt;
    for (int id = 0; id < std::ssize(rebuilt_); ++id) {
      const Node& node = model_[id];
      // All the results of a node must follow it.
      const int source = node.op == Opcode::kResult ? node.inputs[0] : id;
      if (needs_.of[source] == Need::kNothing) continue;
      rebuilt_[id] = needs_.IsPacked(id) ? AddPacked(id) : AddWhole(id);
    }
    for (int& output : outputs) output = Whole(output);
    return outputs;
  }

 private:
  RowSet SetOf(int node) const {
    return needs_.of[node] == Need::kLiveRows ? kLiveRows : kReadRows;
  }

  // The attention's own, which also hides what `causal` and `window` do.
  int MaskOf(const Node& attention) {
    const AttentionDesc& desc = attention.Get<AttentionOptions>().desc;
    const int given = attention.inputs[kAttentionMask];
    if (!desc.causal && desc.window == 0) return given;
    const int64_t length = tokens_.grid()[1];
    const int keys =
        Cast(model_, Slice(model_, tokens_.RowNumbers(), 0, 0, 1), DType::kF32);
    const int lead = AddFusable(model_, Opcode::kSub,
                                {keys, Reshape(model_, keys, {length, 1})});
    int mask = DistinctRowsOfMask(model_, given);
    const auto hide = [&](Opcode test, int left, int right) {
      mask = AddFusable(model_, Opcode::kSelect,
                        {AddFusable(model_, test, {left, right}),
                         model_.Number(-INFINITY), mask});
    };
    if (desc.causal) hide(Opcode::kLess, model_.Number(0), lead);
    if (desc.window > 0) {
      hide(Opcode::kLessEqual, lead,
           model_.Number(-static_cast<double>(desc.window)));
    }
    return Expand(model_, mask, model_.ShapeOf(given));
  }

  // Adds the node that finds the rows. False if no product would gain, or if
  // too many masks would have to be held from the start.
  bool AddSearch() {
    constexpr size_t kMostComputedMasks = 4;
    RowSearch search;
    std::vector<int> masks;
    bool has_product = false;
    for (int id = 0; id < std::ssize(rebuilt_); ++id) {
      if (!needs_.IsPacked(id)) continue;
      const Node node = model_[id];
      has_product |= node.op == Opcode::kMatMul;
      if (node.op != Opcode::kAttention) continue;
      search.has_unbounded_keys |=
          node.inputs.size() > kAttentionMask &&
          std::isinf(magnitudes_.LargestOf(node.inputs[1]));
      search.blind_rows_spread |=
          node.Get<AttentionOptions>().softmax == attention::Softmax::kPlain;
      if (node.inputs.size() == kAttentionMask) {
        search.has_open_attention = true;
        continue;
      }
      const int mask = DistinctRowsOfMask(model_, MaskOf(node));
      if (std::ranges::count(masks, mask) == 0) masks.push_back(mask);
    }
    if (search.has_open_attention) masks.clear();
    const auto is_large = [&](int mask) {
      const Node& base = model_[model_.BaseOf(mask)];
      return !IsGiven(base) && FromEnd(model_.ShapeOf(mask), 1) != 1;
    };
    if (!has_product ||
        std::ranges::count_if(masks, is_large) > int64_t{kMostComputedMasks})
      return false;

    std::vector<int> inputs;
    for (const int given : masks) {
      const int mask = WithRank(model_, given, 4);
      inputs.push_back(mask);
      inputs.push_back(AddFusable(model_, Opcode::kRowMax, {mask}));
    }
    for (const int read : needs_.reads) inputs.push_back(Dense(model_, read));
    const Shape grid = tokens_.grid();
    places_ = model_.Add({.op = Opcode::kFindRows,
                          .inputs = std::move(inputs),
                          .code = static_cast<int>(masks.size()),
                          .list = {counts_[kLiveRows], counts_[kReadRows]},
                          .options = std::make_shared<Options>(search),
                          .dtype = DType::kI64,
                          .shape = {std::ssize(counts_), grid[0], grid[1]}});
    return true;
  }

  // `rows` is [batch, length, size] if it is whole.
  int Move(int rows, RowSet from, RowSet to, const Shape& shape) {
    return model_.Add({.op = Opcode::kMoveRows,
                       .inputs = {rows, places_},
                       .list = {from, to},
                       .dtype = model_[rows].dtype,
                       .shape = shape});
  }

  int Whole(int id) {
    Strided view = StridedOf(model_, id);
    const int base = view.base;
    view.base = rebuilt_[base];
    if (view.base == base) return id;
    if (needs_.IsPacked(base)) view.base = Unpacked(base);
    return AddView(model_, view);
  }

  // In the node's own layout, with zeros for the rows that were skipped.
  int Unpacked(int id) {
    const Shape shape = model_.ShapeOf(id);
    const TokenAxes axes = *flow_.AxesOf(id);
    const Shape row = tokens_.RowsOf(StridedOf(model_, id), axes).row.shape;
    const int whole = Move(rebuilt_[id], SetOf(id), kAllRows,
                           Joined(tokens_.grid(), {row.elements()}));
    Strided view = {whole, shape, sizes_.DenseStrides(row)};
    const int64_t sequence = sizes_.Product(tokens_.grid()[1], row.elements());
    view.strides[axes.batch] = sequence;
    view.strides[axes.token] = row.elements();
    if (axes.batch == axes.token && axes.tokens_outside) {
      view = StridedOf(model_, SwapAxes(model_, whole, 0, 1));
      view = {Copy(model_, AddView(model_, view)), shape,
              sizes_.DenseStrides(row)};
      view.strides[axes.token] = row.elements();
    }
    return model_.BaseOf(Dense(model_, AddView(model_, view)));
  }

  int AddWhole(int id) {
    Node node = model_[id];
    for (int& input : node.inputs) input = Whole(input);
    return node.inputs == model_[id].inputs ? id : model_.Add(std::move(node));
  }

  // Of input number `index`, as [rows, ...]. One that is the same in all rows
  // may be left to broadcast.
  int Packed(int id, size_t index, RowSet set) {
    const int input = model_[id].inputs[index];
    const std::optional<Rows> rows = flow_.OperandOf(id, index);
    if (!rows) return Whole(input);
    const int base = rows->row.base;
    const Shape shape = Joined({counts_[set]}, rows->row.shape);
    if (needs_.IsPacked(base)) {
      int packed = rebuilt_[base];
      Shape own = model_.ShapeOf(packed);
      own[0] = counts_[set];
      if (SetOf(base) != set) packed = Move(packed, SetOf(base), set, own);
      const Strided within = *flow_.WithinRow(*rows);
      own[0] = 1;
      return AddView(model_,
                     {packed, shape, Joined({own.elements()}, within.strides),
                      within.offset});
    }
    Strided row = rows->row;
    row.base = rebuilt_[base];
    if (rows->batch_stride == 0 && rows->token_stride == 0) {
      const bool fits = IsElementwise(model_[id].op) &&
                        BroadcastsTo(model_.ShapeOf(input), row.shape);
      return fits ? Whole(input) : Expand(model_, AddView(model_, row), shape);
    }
    int whole = AddView(
        model_, {row.base, Joined(tokens_.grid(), row.shape),
                 Joined({rows->batch_stride, rows->token_stride}, row.strides),
                 row.offset});
    if (!IsDense(sizes_, row)) whole = Copy(model_, whole);
    const int64_t size = row.shape.elements();
    whole = Reshape(model_, whole, Joined(tokens_.grid(), {size}));
    return Reshape(model_, Move(whole, kAllRows, set, {counts_[set], size}),
                   shape);
  }

  int AddPacked(int id) {
    Node node = model_[id];
    const RowSet set = SetOf(id);
    const Shape row =
        tokens_.RowsOf(StridedOf(model_, id), *flow_.AxesOf(id)).row.shape;
    node.shape = Joined({counts_[set]}, row);
    if (node.op == Opcode::kAttention) return AddAttention(id, std::move(node));
    for (size_t i = 0; i < node.inputs.size(); ++i)
      node.inputs[i] = Packed(id, i, set);
    if (node.op == Opcode::kConcat) ++node.code;
    if (node.op == Opcode::kMatMul) {
      int& a = node.inputs[0];
      const Shape shape = model_.ShapeOf(a);
      a = Reshape(model_, Dense(model_, a),
                  {sizes_.Elements(Leading(shape, 1)), RowLength(shape)});
    }
    return model_.Add(std::move(node));
  }

  int AddAttention(int id, Node node) {
    AttentionOptions options = node.Get<AttentionOptions>();
    if (node.inputs.size() > kAttentionMask) {
      options.largest_key = magnitudes_.LargestOf(node.inputs[1]);
      node.inputs[kAttentionMask] = MaskOf(node);
    }
    for (size_t i = 0; i < kAttentionMask; ++i) {
      const int heads = Packed(id, i, i == 0 ? SetOf(id) : kLiveRows);
      const Shape shape = model_.ShapeOf(heads);
      node.inputs[i] = Reshape(model_, heads,
                               {shape[0], FromEnd(shape, 1), RowLength(shape)});
    }
    node.inputs.push_back(places_);
    options.desc.causal = false;
    options.desc.window = 0;
    node.op = Opcode::kPackedAttention;
    node.code = SetOf(id);
    node.options = std::make_shared<Options>(options);
    return model_.Add(std::move(node));
  }

  const Tokens& tokens_;
  const RowFlow& flow_;
  const RowNeeds& needs_;
  Model& model_;
  Sizes& sizes_;
  Magnitudes magnitudes_;
  const std::array<int64_t, 2> counts_;  // by RowSet
  std::vector<int> rebuilt_;             // by node; packed if that is
  int places_ = kNowhere;
};

}  // namespace

int DistinctRowsOfMask(Model& model, int mask) {
  Strided view = StridedOf(model, mask);
  for (int axis = 0; axis + 1 < view.shape.rank(); ++axis) {
    if (view.strides[axis] == 0) view.shape[axis] = 1;
  }
  return AddView(model, view);
}

std::optional<std::vector<int>> PackRows(const Tokens& tokens,
                                         const RowFlow& flow,
                                         const RowNeeds& needs,
                                         std::vector<int> outputs) {
  return RowPacker(tokens, flow, needs).Pack(std::move(outputs));
}

}  // namespace jitkern::graph

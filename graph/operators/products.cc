#include "graph/operators/products.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "graph/model/fusable.h"
#include "graph/model/narrow_floats.h"
#include "graph/model/views.h"
#include "graph/operators/attention_pattern.h"
#include "jit/base/narrow_float.h"
#include "ops/attention/checks.h"
#include "ops/gemm/panels.h"

namespace jitkern::graph {
namespace {

// Whether its rows are dense, and no stride goes backwards. With `apart`, the
// rows must not overlap either.
bool HasRows(Model& model, int node, bool apart = true) {
  if (model[node].op != Opcode::kView) return true;
  Sizes& sizes = model.sizes();
  const Strided view = StridedOf(model, node);
  const int64_t length = RowLength(view.shape);
  const auto is_forward = [&](int64_t stride) {
    return sizes.IsNonNegative(stride);
  };
  return (length == 1 || RowLength(view.strides) == 1) &&
         std::ranges::all_of(view.strides, is_forward) &&
         (!apart || FromEnd(view.shape, 1) == 1 ||
          (FromEnd(view.strides, 1) != 0 &&
           sizes.IsNonNegative(
               sizes.Difference(FromEnd(view.strides, 1), length))));
}

int WithRows(Model& model, int node, bool apart = true) {
  return HasRows(model, node, apart) ? node : Copy(model, node);
}

// GEMM reads b by rows or by columns.
int WithRowsOrColumns(Model& model, int b) {
  return HasRows(model, Flipped(model, b)) ? b : WithRows(model, b);
}

// As one matrix, whose rows are all the leading axes.
int AsMatrix(Model& model, int a) {
  const Shape shape = model.ShapeOf(a);
  const Shape matrix = {model.sizes().Elements(Leading(shape, 1)),
                        RowLength(shape)};
  const std::optional<int> view = ReshapeInPlace(model, a, matrix);
  return view && HasRows(model, *view) ? *view
                                       : Reshape(model, Copy(model, a), matrix);
}

// With `leading` in front of its last `own` axes.
int WithLeading(Model& model, int node, const Shape& leading, int own) {
  const Shape shape = model.ShapeOf(WithRank(model, node, own));
  return Expand(model, node, Joined(leading, {shape.end() - own, shape.end()}));
}

ProductOptions ReadOptions(const Arguments& a, int b) {
  Model& model = a.model();
  ProductOptions options = {.weights = model[b].dtype};
  const Constant* constant = model[model.BaseOf(b)].constant.get();
  if (constant != nullptr && constant->packed) {
    const internal::LayoutId& layout =
        internal::Panels::Of(*constant->packed)->layout;
    if (layout.is_for_integer_gemm())
      a.Refuse("b is packed for an IntegerGemm");
    if (a.Has("weights"))
      a.Refuse("b is packed already, so it takes no weights");
    options = {layout.type, layout.format,
               layout.has_long_groups ? Compute::kI8 : Compute::kF32};
  } else if (const std::string word = a.Word("weights");
             word == "q4_0" || word == "q8_0") {
    options.format = ParseWeightFormat(word);
  } else if (a.Has("weights")) {
    const std::optional<DType> type =
        word.empty() ? a.Type("weights") : FindDType(word);
    if (!type || (*type != DType::kI8 && !IsF32OrNarrow(*type))) {
      a.Refuse("weights must be one of f32, f16, bf16, i8, q8_0, q4_0");
    }
    options.weights = *type;
  }
  if (!a.Has("compute")) return options;
  const DType type = a.Type("compute");
  if (type != DType::kF32 && type != DType::kI8)
    a.Refuse("compute must be f32 or i8");
  const Compute compute = type == DType::kI8 ? Compute::kI8 : Compute::kF32;
  const bool is_plain = options.format == WeightFormat::kPlain;
  if (is_plain && compute != options.compute && constant && constant->packed) {
    a.Refuse("b was packed for another compute");
  }
  if (is_plain && compute == Compute::kI8 && options.weights != DType::kI8) {
    a.Refuse("compute = i8 needs quantized weights");
  }
  options.compute = compute;
  return options;
}

// Both are f32 matrices, or stacks of them.
int BatchedProduct(const Arguments& a, int left, int right) {
  Model& model = a.model();
  const std::optional<Shape> leading = model.sizes().Broadcast(
      Leading(model.ShapeOf(left), 2), Leading(model.ShapeOf(right), 2));
  if (!leading) a.Refuse("the leading axes do not broadcast");
  right = WithRowsOrColumns(model, right);
  std::vector<int> operands = {
      WithLeading(model, WithRows(model, left), *leading, 2),
      WithLeading(model, right, *leading, 2)};
  const Shape shape = Joined(*leading, {FromEnd(model.ShapeOf(left), 1),
                                        RowLength(model.ShapeOf(right))});
  // One batch lets the threads share it best.
  std::vector<int> flat;
  for (const int operand : operands) {
    const Shape own = model.ShapeOf(operand);
    const std::optional<int> view = ReshapeInPlace(
        model, operand,
        {model.sizes().Elements(*leading), FromEnd(own, 1), RowLength(own)});
    if (view) flat.push_back(*view);
  }
  return model.Add({.op = Opcode::kMatMul,
                    .inputs = flat.size() == 2 ? flat : operands,
                    .options = std::make_shared<Options>(ProductOptions()),
                    .shape = shape});
}

// A product by few columns takes less time than a copy of a transposed A. Its
// transpose has that matrix as B, which is read as it lies.
bool PrefersTransposedProduct(Model& model, int left, int right) {
  constexpr int64_t kFewColumns = 16;
  const Shape shape = model.ShapeOf(left);
  const int64_t columns = RowLength(model.ShapeOf(right));
  return shape.rank() == 2 && model[right].dtype == DType::kF32 &&
         !IsSymbol(columns) && columns <= kFewColumns &&
         (IsSymbol(shape[0]) || shape[0] > kFewColumns) &&
         !HasRows(model, left) && HasRows(model, Flipped(model, left));
}

int Product(const Arguments& a, int left, int right,
            const ProductOptions& options) {
  Model& model = a.model();
  if (!IsWeights(model[right])) {
    if (options.format != WeightFormat::kPlain ||
        options.weights != model[right].dtype) {
      a.Refuse("weights needs b to be a constant matrix");
    }
    right = Widened(model, right);
    if (const std::optional<int> attention =
            MatchAttention(model, left, right)) {
      return *attention;
    }
  }
  if (model[right].shape.rank() > 2) return BatchedProduct(a, left, right);
  if (options == ProductOptions() &&
      PrefersTransposedProduct(model, left, right)) {
    return Flipped(model, Product(a, Flipped(model, right),
                                  Flipped(model, left), options));
  }
  right = WithRowsOrColumns(model, right);
  return model.Add({.op = Opcode::kMatMul,
                    .inputs = {AsMatrix(model, left), right},
                    .options = std::make_shared<Options>(
                        IsWeights(model[right]) ? options : ProductOptions()),
                    .shape = WithRowLength(model.ShapeOf(left),
                                           RowLength(model.ShapeOf(right)))});
}

void CheckInnerSizes(const Arguments& a, int left, int right) {
  Model& model = a.model();
  if (!model.sizes().Equate(RowLength(model[left].shape),
                            FromEnd(model[right].shape, 1),
                            "a product's inner sizes must agree")) {
    a.Refuse("the inner sizes differ");
  }
}

// One for the matrix, or one for each of its `lines`.
int ZeroPoints(const Arguments& a, size_t index, int matrix, int64_t lines) {
  Model& model = a.model();
  const DType dtype = model[matrix].dtype;
  const int given = index < a.inputs().size()
                        ? model.Typed(a.inputs()[index], dtype)
                        : model.Scalar(0, dtype);
  const int64_t count = model.sizes().Elements(model.ShapeOf(given));
  if (model[given].dtype != dtype ||
      (count != 1 && !model.sizes().Equate(count, lines))) {
    a.Refuse(
        "zero points have their matrix's dtype, and are one in all, or one for "
        "each row of a or column of b");
  }
  return Reshape(model, Dense(model, given), {count});
}

}  // namespace

Results AddMatMul(const Arguments& a) {
  Model& model = a.model();
  int left = a.inputs()[0];
  int right = a.inputs()[1];
  const DType dtype = model[left].dtype;
  const DType weights = model[right].dtype;
  if (!IsF32OrNarrow(dtype) || !IsF32OrNarrow(weights) ||
      (weights != dtype && !IsWeights(model[right]))) {
    a.Refuse(
        "it takes f32, f16 or bf16, and only a constant matrix b may differ "
        "from a");
  }
  const Shape b = model.ShapeOf(right);
  const bool is_row = model[left].shape.rank() == 1;
  if (model[left].shape.rank() == 0 || b.rank() == 0)
    a.Refuse("a scalar is no matrix");
  if (b.rank() == 1) {
    right = Reshape(model, right, {b[0], 1});
  } else if (a.Flag("transpose_b")) {
    right = Flipped(model, right);
  }
  if (b.rank() > 2) left = WithRank(model, left, 2);
  CheckInnerSizes(a, left, right);
  right = Unrounded(model, right).value_or(right);
  int product = Narrowed(
      model, Product(a, Widened(model, left), right, ReadOptions(a, right)),
      dtype);
  // A vector's extra axis goes again.
  const Shape shape = model.ShapeOf(product);
  if (b.rank() == 1) product = Reshape(model, product, Leading(shape, 1));
  if (b.rank() > 2 && is_row) {
    product =
        Reshape(model, product, Joined(Leading(shape, 2), {RowLength(shape)}));
  }
  return {product};
}

Results AddIntegerMatMul(const Arguments& a) {
  Model& model = a.model();
  const int left = a.inputs()[0];
  int right = a.inputs()[1];
  for (const int matrix : {left, right}) {
    const DType dtype = model[matrix].dtype;
    if (dtype != DType::kU8 && dtype != DType::kI8)
      a.Refuse("it takes u8 or i8");
  }
  if (!IsWeights(model[right]) || model[left].shape.rank() == 0) {
    a.Refuse("a needs an axis, and b must be a constant matrix");
  }
  CheckInnerSizes(a, left, right);
  const int rows = AsMatrix(model, left);
  const int64_t n = RowLength(model[right].shape);
  const int of_a = ZeroPoints(a, 2, left, model.ShapeOf(rows)[0]);
  const int of_b = ZeroPoints(a, 3, right, n);
  if (!model[of_b].is_constant) a.Refuse("b's zero points must be constant");
  right = WithRowsOrColumns(model, right);
  return {model.Add({.op = Opcode::kIntegerMatMul,
                     .inputs = {rows, right, of_a, of_b},
                     .dtype = DType::kI32,
                     .shape = WithRowLength(model.ShapeOf(left), n)})};
}

std::optional<int> Attend(Model& model, std::vector<int> operands,
                          AttentionOptions options, int lengths) {
  Sizes& sizes = model.sizes();
  AttentionDesc& desc = options.desc;
  const int q = operands[0];
  const int k = operands[1];
  const int v = operands[2];
  const std::span<int> masks = std::span(operands).subspan(kAttentionMask);
  int rank = 0;
  for (const int operand : operands)
    rank = std::max(rank, model[operand].shape.rank());
  const auto size = [&](int node, int axis) {
    return FromEnd(model.ShapeOf(node), axis);
  };
  desc.head_size = size(q, 0);
  desc.value_size = size(v, 0);
  desc.kv = model[k].dtype;
  if (desc.head_size <= 0 || desc.value_size <= 0) return std::nullopt;
  // A dynamic number of heads is a batch of single heads.
  const bool has_heads =
      size(q, 2) > 0 && size(k, 2) > 0 && size(k, 2) == size(v, 2) &&
      size(q, 2) % size(k, 2) == 0 &&
      (size(q, 2) > 1 || std::ranges::all_of(masks, [&](int mask) {
         return size(mask, 2) == 1;
       }));
  const int own = has_heads && rank > 2 ? 3 : 2;
  desc.heads = own == 3 ? size(q, 2) : 1;
  desc.kv_heads = own == 3 ? size(k, 2) : 1;
  std::optional<Shape> leading = Shape();

  for (const int operand : operands) {
    if (leading)
      leading = sizes.Broadcast(*leading, Leading(model.ShapeOf(operand), own));
  }
  if (!leading || leading->rank() + 3 > Shape::kMaxRank ||
      !sizes.Equate(size(k, 0), desc.head_size) ||
      !sizes.Equate(size(k, 1), size(v, 1),
                    "there must be a value for each key")) {
    return std::nullopt;
  }
  const int64_t queries = size(q, 1);
  const Shape scores = own == 3 ? Shape{desc.heads, queries, size(k, 1)}
                                : Shape{queries, size(k, 1)};
  for (int& mask : masks) {
    const Shape shape = model.ShapeOf(WithRank(model, mask, own));
    if (!sizes.Stretch({shape.end() - own, shape.end()}, scores))
      return std::nullopt;
    mask = Expand(model, mask, WithRowLength(shape, size(k, 1)));
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    int& operand = operands[i];
    operand = WithRows(model, operand, /*apart=*/false);
    operand = i < kAttentionMask
                  ? WithLeading(model, operand, *leading, own)
                  : Expand(model, operand, Joined(*leading, scores));
    const Shape shape = model.ShapeOf(operand);
    operand = Reshape(model, operand,
                      Joined(*leading, {own == 3 ? FromEnd(shape, 2) : 1,
                                        FromEnd(shape, 1), RowLength(shape)}));
  }
  // With the heads of a token side by side, as the next product wants them.
  desc = internal::Checked(desc);
  options.has_lengths = lengths != kNowhere;
  if (options.has_lengths) operands.push_back(lengths);
  const int out = model.Add(
      {.op = Opcode::kAttention,
       .inputs = std::move(operands),
       .options = std::make_shared<Options>(options),
       .shape = Joined(*leading, {queries, desc.heads, desc.value_size})});
  if (own == 3)
    return SwapAxes(model, out, leading->rank(), leading->rank() + 1);
  return Reshape(model, out, Joined(*leading, {queries, desc.value_size}));
}

namespace {

// `mask` and `lengths` may be kNowhere.
int AttendAsGiven(const Arguments& a, std::span<const int> in, int mask,
                  bool is_causal, int lengths) {
  Model& model = a.model();
  const DType dtype = model[in[0]].dtype;
  for (const int operand : in.first(3)) {
    const Node& node = model[operand];
    if (!IsF32OrNarrow(node.dtype) || node.shape.rank() < 2) {
      a.Refuse(
          "q, k and v are [..., heads, tokens, size], of f32, f16 or bf16");
    }
  }
  if (model[in[1]].dtype != model[in[2]].dtype)
    a.Refuse("k and v differ in dtype");
  if (mask != kNowhere && model[mask].dtype == DType::kBool) {
    mask = AddFusable(model, Opcode::kSelect,
                      {mask, model.Number(0), model.Number(-INFINITY)});
  }
  if (mask != kNowhere && !IsFloating(model[mask].dtype))
    a.Refuse("a mask is float or bool");
  if (a.Real("scale", 1) == 0) a.Refuse("scale must not be 0");
  // A narrow cache is read as it is.
  const bool widens = Unrounded(model, in[1]) || Unrounded(model, in[2]);
  std::vector<int> operands = {Widened(model, in[0]), in[1], in[2]};
  for (size_t i = 1; widens && i < operands.size(); ++i)
    operands[i] = Widened(model, in[i]);
  if (mask != kNowhere) operands.push_back(Cast(model, mask, DType::kF32));
  const AttentionDesc desc = {
      .scale = static_cast<float>(a.Real("scale", 0)),
      .causal = is_causal,
      .window = a.Integer("window", 0),
      .softcap = static_cast<float>(a.Real("softcap", 0))};
  using attention::Softmax;
  const std::optional<int> out = Attend(
      model, std::move(operands),
      {desc, a.Flag("hides", true) ? Softmax::kHiding : Softmax::kMasked},
      lengths);
  if (!out) {
    a.Refuse(
        "q and k need one fixed size, and v a fixed one and as many tokens as "
        "k; k's heads must divide q's, and the other axes and the mask must "
        "broadcast");
  }
  return Narrowed(model, *out, dtype);
}

// The cache, with the new `rows` behind each sequence's start.
int Append(const Arguments& a, int cache, int rows, int starts) {
  Model& model = a.model();
  Sizes& sizes = model.sizes();
  Shape shape = model.ShapeOf(cache);
  const Shape added = model.ShapeOf(rows);
  if (shape.rank() != 4 || added.rank() != 4 ||
      !IsF32OrNarrow(model[cache].dtype) ||
      !sizes.EquateShapes(Spliced(shape, 2, {}), Spliced(added, 2, {}),
                          "a cache and its new rows must agree")) {
    a.Refuse(
        "a cache is [batch, heads, tokens, size], of f32, f16 or bf16, and "
        "differs from its new rows in the tokens alone");
  }
  shape[2] = a.Has("length") ? sizes.NonNegative(a.Size("length"))
                             : sizes.Sum(shape[2], added[2]);
  const DType dtype = model[cache].dtype;
  return model.Add({.op = Opcode::kAppend,
                    .inputs = {Dense(model, cache),
                               WithRows(model, Cast(model, rows, dtype),
                                        /*apart=*/false),
                               starts},
                    .dtype = dtype,
                    .shape = shape});
}

}  // namespace

Results AddAttention(const Arguments& a) {
  const int mask = a.inputs().size() > 3 ? a.Tensor(3) : kNowhere;
  return {AttendAsGiven(a, a.inputs(), mask, a.Flag("causal"), kNowhere)};
}

Results AddCachedAttention(const Arguments& a) {
  Model& model = a.model();
  const std::span<const int> in = a.inputs();
  const Shape q = a.ShapeOf(0);
  int starts = model.Typed(in[5], DType::kI64);
  if (q.rank() != 4 || IsSymbol(q[1]) || IsFloating(model[starts].dtype) ||
      model[starts].shape.rank() > 1 ||
      !model.sizes().Stretch(model.ShapeOf(starts), {q[0]})) {
    a.Refuse(
        "q is [batch, heads, tokens, size], with fixed heads, and starts has "
        "an integer for each sequence");
  }
  starts = Expand(model, Cast(model, starts, DType::kI64), {q[0]});
  const int heads[] = {in[0], Append(a, in[3], a.Tensor(1), starts),
                       Append(a, in[4], a.Tensor(2), starts)};
  const int mask = in.size() > 6 ? a.Tensor(6) : kNowhere;
  for (const int rows : in.subspan(1, 2)) {
    const Shape own = model.ShapeOf(rows);
    if (!model.sizes().EquateShapes({own[0], own[2]}, {q[0], q[2]}))
      a.Refuse("q, k and v must have the same sequences and tokens");
  }
  if (!model.sizes().EquateShapes(Leading(model.ShapeOf(heads[1]), 1),
                                  Leading(model.ShapeOf(heads[2]), 1)) ||
      IsSymbol(model.ShapeOf(heads[1])[1]) ||
      (mask != kNowhere &&
       !model.sizes().Stretch(Leading(model.ShapeOf(mask), 2),
                              Leading(q, 2))) ||
      (mask != kNowhere && model[mask].shape.rank() > 4)) {
    a.Refuse(
        "the caches need the same fixed heads, and the mask must broadcast");
  }
  const int tokens = AddSizeValues(model, {q[2]}, {DType::kI64, {}});
  const int lengths =
      Dense(model, AddFusable(model, Opcode::kAdd, {starts, tokens}));
  return {AttendAsGiven(a, heads, mask, /*is_causal=*/true, lengths), heads[1],
          heads[2]};
}

}  // namespace jitkern::graph

// Users see [batch, channels, pixels...]. A result has its channels last in
// memory, behind a transposing view, and elementwise nodes keep that order. So
// a model converts only its inputs and outputs. Planes stay planes only through
// windows that do too little work to repay a conversion.
#include "graph/operators/windows.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "graph/model/fusable.h"
#include "graph/model/narrow_floats.h"
#include "graph/model/views.h"
#include "jit/conv/geometry.h"
#include "ops/conv/algorithm.h"
#include "ops/conv/checks.h"
#include "ops/conv/planes.h"

namespace jitkern::graph {
namespace {

// Lets the formulas of jit/conv/geometry.h take dynamic sizes.
struct Symbolic {
  Symbolic operator+(int64_t n) const {
    return {sizes, sizes.Sum(size, sizes.Constant(n))};
  }
  Symbolic operator*(int64_t n) const {
    return {sizes, sizes.Product(size, n)};
  }
  Symbolic operator/(int64_t n) const {
    return {sizes, sizes.Quotient(size, n)};
  }
  friend Symbolic Smaller(Symbolic a, Symbolic b) {
    return {a.sizes, a.sizes.Min(a.size, b.size)};
  }

  Sizes& sizes;
  int64_t size;
};

int FloatTensor(const Arguments& a, size_t index) {
  const int node = a.Tensor(index);
  if (!IsF32OrNarrow(a.model()[node].dtype))
    a.Refuse("it takes f32, f16 or bf16");
  return node;
}

// Constant ones are widened while they are packed.
int Weights(const Arguments& a, size_t index) {
  Model& model = a.model();
  const int given = FloatTensor(a, index);
  const int node = Unrounded(model, given).value_or(given);
  return Dense(model,
               model[node].is_constant ? node : Cast(model, node, DType::kF32));
}

// An image whose channels fill vectors is better off with them last, since the
// layers that follow then convert nothing.
bool KeepsPlanes(const ConvDesc& desc, ImageSize image) {
  const bool fills_vectors = desc.out_channels >= kPlaneLanes &&
                             (desc.groups == 1 || internal::IsDepthwise(desc));
  return internal::KeepsPlanes(desc) &&
         (image.height == 1 || desc.transposed || !fills_vectors);
}
bool KeepsPlanes(const PoolingDesc& desc, ImageSize /*image*/) {
  return !desc.global;
}

// The number of axes with pixels.
int ImageAxes(const Arguments& a) {
  const int rank = a.ShapeOf(0).rank();
  if (rank != 3 && rank != 4)
    a.Refuse(
        "x is [batch, channels, width] or [batch, channels, height, width]");
  return rank - 2;
}

// `count` numbers. One alone stands for all.
std::vector<int64_t> PerAxis(const Arguments& a, const char* name, size_t count,
                             int64_t fallback) {
  std::vector<int64_t> values =
      a.Has(name) ? a.Integers(name) : std::vector{fallback};
  if (values.size() == 1) values.assign(count, int64_t{values[0]});
  if (values.size() != count)
    a.Refuse(name, " must have 1 or ", count, " numbers");
  return values;
}

WindowDesc ReadWindows(const Arguments& a, const Shape& kernel) {
  const int axes = kernel.rank();
  const auto strides = PerAxis(a, "strides", axes, 1);
  const auto dilations = PerAxis(a, "dilations", axes, 1);
  const auto pads = PerAxis(a, "pads", 2 * size_t{1} * axes, 0);
  const auto extra = PerAxis(a, "output_padding", axes, 0);
  WindowDesc desc = {.channels = a.ShapeOf(0)[1]};
  for (int i = 0; i < axes; ++i) {
    (i + 1 < axes ? desc.height : desc.width) = {
        kernel[i], strides[i], dilations[i], pads[i], pads[axes + i], extra[i]};
  }
  const std::string word = a.Word("auto_pad");
  if (word == "same_upper") {
    desc.auto_pad = AutoPad::kSameUpper;
  } else if (word == "same_lower") {
    desc.auto_pad = AutoPad::kSameLower;
  } else if (a.Has("auto_pad") && word != "notset" && word != "valid") {
    a.Refuse("auto_pad must be same_upper, same_lower, valid or notset");
  }
  return desc;
}

// Whether it has one column and several rows.
bool IsColumn(const Shape& image) {
  return image.rank() == 4 && image[2] != 1 && image[3] == 1;
}

// Whether each output has only the input at its own place.
bool IsPointwise(const Window& window) {
  return window.size == 1 && window.stride == 1 && window.pad_begin == 0 &&
         window.pad_end == 0 && window.output_padding == 0;
}

// Whether a convolution should take its column as a row. If so, it leaves the
// taps that meet only padding out of `desc` and of the weights.
bool TurnsColumn(Model& model, const Shape& image, int& weights,
                 ConvDesc& desc) {
  // A shared constant may be left only as it was packed for other images.
  const Node base = model[model.BaseOf(weights)];
  if (!IsColumn(image) ||
      (base.constant != nullptr && base.constant->data == nullptr))
    return false;
  internal::Checked(desc);
  IndexRange taps = {0, 1};
  if (IsPointwise(desc.width)) {
    if (!internal::KeepsPlanes(desc) && base.is_constant) return false;
  } else {
    if (desc.transposed ||
        WindowCount<int64_t>(1, desc.width, desc.auto_pad, false) != 1)
      return false;
    taps =
        internal::ImageAxis(desc.width, desc.auto_pad, 1, 1).UsedTaps({0, 1});
    if (taps.size != 1) return false;
  }
  desc.width = {};
  weights = Slice(model, weights, 3, taps.start, 1);
  // Packing a copy makes a shared constant keep its elements.
  weights = base.is_constant ? Copy(model, weights) : Dense(model, weights);
  return true;
}

// The outputs along an axis of `size`.
Symbolic OutputCount(const Arguments& /*a*/, const ConvDesc& desc,
                     Symbolic size, const Window& window) {
  return desc.transposed ? TransposedCount(size, window, desc.auto_pad)
                         : WindowCount(size, window, desc.auto_pad, false);
}

Symbolic OutputCount(const Arguments& a, const PoolingDesc& desc, Symbolic size,
                     const Window& window) {
  static constexpr char kDemand[] = "a pool's window must fit its image";
  const Symbolic windows =
      desc.global ? size
                  : WindowCount(size, window, desc.auto_pad, desc.ceil_mode);
  if (!size.sizes.Equate(size.sizes.Min(windows.size, 1), 1, kDemand))
    a.Refuse(kDemand);
  return {size.sizes, desc.global ? 1 : windows.size};
}

// Completes `node`, whose further inputs are set. Kernels run along rows, and
// with `is_turned` a column is taken as one.
template <class Desc>
int AddWindows(const Arguments& a, Node node, Desc desc, int64_t out_channels,
               bool is_turned) {
  Model& model = a.model();
  int x = Cast(model, FloatTensor(a, 0), DType::kF32);
  Shape shape = model.ShapeOf(x);
  const Shape order = ChannelsLastOrder(shape.rank());
  if (IsSymbol(shape[1])) a.Refuse("the number of channels must be fixed");
  const int last = Transpose(model, x, order);
  if (IsDense(model.sizes(), StridedOf(model, last)) ||
      !IsDense(model.sizes(), StridedOf(model, x))) {
    x = Dense(model, last);
  } else {
    desc.input_layout = ImageLayout::kNCHW;
  }
  desc = internal::Checked(desc);
  ImageSize image = {shape.rank() == 4 ? shape[2] : 1, RowLength(shape)};
  if (!IsSymbol(image.height) && !IsSymbol(image.width))
    internal::OutputSize(desc, image);

  if (is_turned) {
    std::swap(shape[2], shape[3]);
    std::swap(image.height, image.width);
    std::swap(desc.height, desc.width);
  }
  const bool keeps_planes =
      internal::IsPlanar(desc.input_layout, desc.channels) &&
      KeepsPlanes(desc, image);
  if (keeps_planes) desc.output_layout = ImageLayout::kNCHW;
  Shape pixels;
  for (int axis = 2; axis < shape.rank(); ++axis) {
    const Symbolic outputs =
        OutputCount(a, desc, {model.sizes(), shape[axis]},
                    axis + 1 < shape.rank() ? desc.height : desc.width);
    pixels = Joined(pixels, {model.sizes().NonNegative(outputs.size)});
  }
  node.shape = keeps_planes
                   ? Joined({shape[0], out_channels}, pixels)
                   : Joined(Joined({shape[0]}, pixels), {out_channels});
  node.inputs.insert(node.inputs.begin(), x);
  node.list = {shape[0], image.height, image.width};
  node.options = std::make_shared<Options>(desc);
  int y = model.Add(std::move(node));
  if (!keeps_planes) y = Transpose(model, y, Inverse(order));
  if (is_turned) y = SwapAxes(model, y, 2, 3);
  return Narrowed(model, y, model[a.Tensor(0)].dtype);
}

Results Convolve(const Arguments& a, bool transposed) {
  Model& model = a.model();
  const Shape weights = a.ShapeOf(1);
  if (weights.rank() != ImageAxes(a) + 2 ||
      std::ranges::any_of(weights, IsSymbol))
    a.Refuse("the weights need fixed sizes, and the rank of x");
  ConvDesc desc = {ReadWindows(a, {weights.begin() + 2, weights.end()})};
  desc.transposed = transposed;
  desc.exact = a.Flag("exact");
  desc.groups = a.Integer("group", 1);
  const int64_t all_groups =
      model.sizes().Product(weights[1], std::max<int64_t>(desc.groups, 1));
  desc.channels = transposed ? weights[0] : all_groups;
  desc.out_channels = transposed ? all_groups : weights[0];
  if (!model.sizes().Equate(a.ShapeOf(0)[1], desc.channels,
                            "x needs the weights' channels"))
    a.Refuse("the weights are for ", desc.channels, " channels");
  int taps = Weights(a, 1);
  const bool is_turned = TurnsColumn(model, a.ShapeOf(0), taps, desc);
  Node node = {Opcode::kConv, {taps}};
  if (a.inputs().size() > 2) {
    if (!model.sizes().EquateShapes(a.ShapeOf(2), {desc.out_channels}))
      a.Refuse("the bias must be [", desc.out_channels, "]");
    node.inputs.push_back(Weights(a, 2));
  }
  return {AddWindows(a, node, desc, desc.out_channels, is_turned)};
}

Results AddPool(const Arguments& a, const PoolingDesc& desc) {
  const bool is_turned = IsColumn(a.ShapeOf(0)) && IsPointwise(desc.width);
  return {AddWindows(a, {Opcode::kPool}, desc, desc.channels, is_turned)};
}

Results Pool(const Arguments& a, PoolingKind kind) {
  if (!a.Has("kernel_shape")) a.Refuse("kernel_shape is missing");
  const Shape kernel = PerAxis(a, "kernel_shape", ImageAxes(a), 1);
  return AddPool(a, {ReadWindows(a, kernel), kind, a.Flag("ceil_mode"),
                     a.Flag("count_include_pad")});
}

}  // namespace

Results AddConv(const Arguments& a) { return Convolve(a, false); }
Results AddConvTranspose(const Arguments& a) { return Convolve(a, true); }
Results AddMaxPool(const Arguments& a) { return Pool(a, PoolingKind::kMax); }
Results AddAveragePool(const Arguments& a) {
  return Pool(a, PoolingKind::kAverage);
}

Results AddGlobalAveragePool(const Arguments& a) {
  ImageAxes(a);
  PoolingDesc desc = {{.channels = a.ShapeOf(0)[1]}, PoolingKind::kAverage};
  desc.global = true;
  return AddPool(a, desc);
}

// With constant statistics, all but three operations fold.
Results AddBatchNorm(const Arguments& a) {
  Model& model = a.model();
  const Shape shape = a.ShapeOf(0);
  if (shape.rank() < 2) a.Refuse("x is [batch, channels, ...]");
  const DType dtype = model[a.inputs()[0]].dtype;
  const int x = Widened(model, a.inputs()[0]);
  const auto per_channel = [&](size_t index) {
    if (!model.sizes().EquateShapes(a.ShapeOf(index), {shape[1]}))
      a.Refuse("each statistic needs one value for each channel");
    std::vector<int64_t> sizes(shape.rank() - 1, 1);
    sizes[0] = a.ShapeOf(index)[0];
    return Cast(model, Reshape(model, a.inputs()[index], sizes),
                model[x].dtype);
  };
  const auto apply = [&](Opcode op, int left, int right) {
    return AddFusable(model, op, {left, right});
  };
  const int variance = apply(Opcode::kAdd, per_channel(4),
                             model.Number(a.Real("epsilon", 1e-5)));
  const int factor = apply(Opcode::kDiv, per_channel(1),
                           AddFusable(model, Opcode::kSqrt, {variance}));
  const int centred = apply(Opcode::kSub, x, per_channel(3));
  const int scaled = apply(Opcode::kMul, centred, factor);
  return {Narrowed(model, apply(Opcode::kAdd, scaled, per_channel(2)), dtype)};
}

}  // namespace jitkern::graph

// The result keeps the layout of x. One node resizes two axes that are
// neighbours in memory, and further axes take further nodes.
#include "graph/operators/resize.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "graph/model/narrow_floats.h"
#include "graph/model/views.h"
#include "graph/operators/movement.h"

namespace jitkern::graph {
namespace {

Sampling ReadSampling(const Arguments& a) {
  return {
      static_cast<Sampling::Mode>(a.Choice("mode", "nearest, linear, cubic")),
      static_cast<Sampling::Coordinates>(
          a.Choice("coordinates",
                   "half_pixel, half_pixel_symmetric, pytorch_half_pixel, "
                   "align_corners, asymmetric, tf_half_pixel_for_nn")),
      static_cast<Sampling::Rounding>(
          a.Choice("nearest_mode",
                   "round_prefer_floor, round_prefer_ceil, floor, ceil")),
      a.Flag("exclude_outside"),
      static_cast<float>(a.Real("cubic_coeff_a", -0.75))};
}

// Rounded down. A float is a fraction whose denominator is a power of two.
int64_t Scaled(Sizes& sizes, int64_t size, double scale) {
  int64_t denominator = 1;
  for (; scale != std::trunc(scale); scale *= 2) denominator *= 2;
  return sizes.Quotient(sizes.Product(size, static_cast<int64_t>(scale)),
                        denominator);
}

// What becomes of each axis.
struct Target {
  Shape shape;
  float scales[Shape::kMaxRank];  // as in ResizeOptions
};

Target ReadTarget(const Arguments& a) {
  constexpr double kMostScale = 1 << 24;
  Sizes& sizes = a.model().sizes();
  const Shape from = a.ShapeOf(0);
  const bool has_sizes = a.Has("sizes");
  const bool has_scales = a.Has("scales");
  if (!has_sizes && !has_scales) a.Refuse("give sizes or scales");
  const SizeValues wanted = has_sizes ? a.SizeList("sizes") : SizeValues();
  std::vector<double> scales;
  if (has_scales) scales = a.Reals("scales");
  const bool is_one_scale = has_scales && !a.IsList("scales");
  std::vector<int64_t> axes(has_sizes ? wanted.size() : scales.size());
  if (is_one_scale && !has_sizes) axes.resize(std::max(from.rank() - 2, 1));
  std::iota(axes.begin(), axes.end(), -std::ssize(axes));
  if (a.Has("axes")) {
    a.Axes("axes", from.rank());  // refuses one that is named twice
    axes = a.Integers("axes");
  }
  if (is_one_scale) scales.resize(axes.size(), double{scales[0]});
  if ((has_sizes && wanted.size() != axes.size()) ||
      (has_scales && scales.size() != axes.size()))
    a.Refuse("sizes and scales need one number for each of the axes");
  Target target = {from, {}};
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = a.Axis(axes[i], from.rank());
    if (has_scales && !(scales[i] >= 1 / kMostScale && scales[i] <= kMostScale))
      a.Refuse("a scale must be from 2^-24 to 2^24");
    if (has_scales) target.scales[axis] = static_cast<float>(scales[i]);
    if (!has_sizes) {
      target.shape[axis] = Scaled(sizes, from[axis], target.scales[axis]);
      continue;
    }
    static constexpr char kDemand[] = "an empty axis cannot be resized";
    const int64_t size = target.shape[axis] = sizes.NonNegative(wanted[i]);
    if (size != from[axis] &&
        !sizes.Equate(sizes.Min(sizes.Min(size, 1), from[axis]),
                      sizes.Min(size, 1), kDemand))
      a.Refuse(kDemand);
  }
  return target;
}

// Resizes the axis `width` of x, and the one before it.
int ResizePair(Model& model, int x, int width, const Target& target,
               const Sampling& sampling) {
  const Shape from = model.ShapeOf(x);
  Shape to = from;
  to[width] = target.shape[width];
  if (width > 0) to[width - 1] = target.shape[width - 1];
  const auto as_image = [&](const Shape& shape) {
    Shape image = {shape.begin(), shape.begin() + width + 1};
    if (width == 0) image = Joined({1}, image);
    if (width + 1 == shape.rank()) return image;
    return Joined(
        image,
        {model.sizes().Elements({shape.begin() + width + 1, shape.end()})});
  };
  const ResizeOptions options = {sampling, width + 1 < from.rank(),
                                 width > 0 ? target.scales[width - 1] : 1,
                                 target.scales[width]};
  const int y =
      model.Add({.op = Opcode::kResize,
                 .inputs = {Reshape(model, Dense(model, x), as_image(from))},
                 .options = std::make_shared<Options>(options),
                 .shape = as_image(to)});
  return Reshape(model, y, to);
}

}  // namespace

Results AddResize(const Arguments& a) {
  Model& model = a.model();
  const DType dtype = model[a.Tensor(0)].dtype;
  if (!IsF32OrNarrow(dtype)) a.Refuse("it takes f32, f16 or bf16");
  const Sampling sampling = ReadSampling(a);
  const Target given = ReadTarget(a);
  int x = Widened(model, a.Tensor(0));
  const int rank = given.shape.rank();
  std::vector<int64_t> in_order(rank);
  std::iota(in_order.begin(), in_order.end(), 0);
  const Shape order = HasChannelsLast(model, x)
                          ? ChannelsLastOrder(rank)
                          : DenseOrder(model, x).value_or(in_order);
  x = Transpose(model, x, order);
  Target target = {model.sizes().Resolve(Permuted(given.shape, order)), {}};
  for (int axis = 0; axis < rank; ++axis)
    target.scales[axis] = given.scales[order[axis]];
  for (int axis = rank - 1; axis >= 0; --axis) {
    const float scale = target.scales[axis];
    if (target.shape[axis] != model.ShapeOf(x)[axis] ||
        (scale != 0 && scale != 1))
      x = ResizePair(model, x, axis--, target, sampling);
  }
  return {Narrowed(model, Transpose(model, x, Inverse(order)), dtype)};
}

}  // namespace jitkern::graph

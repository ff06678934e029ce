// Where a group's elements are neighbours, it is a row of a LayerNorm. An image
// with its channels last stays so: one pass finds each channel's moments, and
// the rest is elementwise.
#include "graph/operators/group_norm.h"

#include <algorithm>
#include <optional>

#include "graph/model/fusable.h"
#include "graph/model/narrow_floats.h"
#include "graph/model/views.h"
#include "graph/operators/movement.h"
#include "jit/base/narrow_float.h"

namespace jitkern::graph {
namespace {

using enum Opcode;

class Normalizer {
 public:
  Normalizer(const Arguments& a, int x, int64_t groups)
      : a_(a),
        model_(a.model()),
        x_(x),
        shape_(model_.ShapeOf(x)),
        groups_(groups),
        members_(model_.sizes().Quotient(shape_[1], groups)),
        pixels_(model_.sizes().Elements({shape_.begin() + 2, shape_.end()})),
        epsilon_(model_.Number(a.Real("epsilon", 1e-5))) {}

  int Normalize() {
    return pixels_ != 0 && HasChannelsLast(model_, x_) ? ByMoments() : ByRows();
  }

 private:
  int Apply(Opcode op, std::vector<int> inputs) {
    return AddFusable(model_, op, std::move(inputs));
  }

  // So that it broadcasts along axis 1 of `rank` axes.
  int AlongChannels(int values, int rank) {
    const Shape own = model_.ShapeOf(values);
    const std::vector<int64_t> ones(rank - 2, 1);
    const int64_t batch = own.rank() == 3 ? own[0] : 1;
    return Reshape(model_, values, Joined({batch, shape_[1]}, ones));
  }

  // The scale or the bias, as [groups, members].
  int Parameter(size_t index, DType dtype) {
    const int given = Cast(model_, a_.Tensor(index), dtype);
    const Shape shape = model_.ShapeOf(given);
    Sizes& sizes = model_.sizes();
    if (shape != Shape{sizes.Resolve(groups_)} &&
        !sizes.EquateShapes(shape, {a_.ShapeOf(0)[1]}))
      a_.Refuse("scale and bias need a value for each channel, or group");
    const bool is_per_group =
        model_.ShapeOf(given)[0] == sizes.Resolve(groups_);
    return Expand(
        model_, Reshape(model_, given, {groups_, is_per_group ? 1 : members_}),
        {groups_, members_});
  }

  int ByRows() {
    const int64_t length = model_.sizes().Product(members_, pixels_);
    const int rows = Reshape(model_, x_, {shape_[0], groups_, length});
    int y = AddRowFormula(model_, kLayerNorm, {rows, epsilon_});
    y = Reshape(model_, y, {shape_[0], shape_[1], pixels_});
    for (size_t i = 1; i < a_.inputs().size(); ++i) {
      const int values = AlongChannels(Parameter(i, model_[x_].dtype), 3);
      y = Apply(i == 1 ? kMul : kAdd, {y, values});
    }
    return Reshape(model_, y, shape_);
  }

  // As [batch, channels, 1]. A mean, since a dynamic image may have none.
  int FirstPixels(int lines) {
    const int64_t count = model_.sizes().Min(pixels_, 1);
    const int first = Slice(model_, lines, 2, 0, count);
    return count == 1 ? first : Apply(kRowMean, {first});
  }

  // Sums are in double, and of the distances from a channel's first pixel. So
  // squares neither overflow nor cancel.
  int ByMoments() {
    const Shape by_group = {shape_[0], groups_, members_};
    const int lines = Reshape(model_, x_, {shape_[0], shape_[1], pixels_});
    // As they are, since a cast behind the view would be stored.
    const auto widened = [&](int node) {
      return model_.Add(CastNode(node, DType::kF64, model_.ShapeOf(node)));
    };
    const auto mean_of = [&](int node) { return Apply(kRowMean, {node}); };
    const auto grouped = [&](int node) {
      return Reshape(model_, node, by_group);
    };
    const auto square = [&](int node) { return Apply(kMul, {node, node}); };
    const int pivot = widened(FirstPixels(lines));
    const int distance = Apply(kSub, {widened(lines), pivot});
    const int drift = mean_of(distance);
    const int spread = Apply(kSub, {mean_of(square(distance)), square(drift)});
    const int means = grouped(Apply(kAdd, {pivot, drift}));
    const int mean = mean_of(means);
    const int variance = mean_of(
        Apply(kAdd, {grouped(spread), square(Apply(kSub, {means, mean}))}));
    int gain = Apply(kRsqrt, {Apply(kAdd, {variance, epsilon_})});
    if (a_.inputs().size() > 1)
      gain = Apply(kMul, {gain, Parameter(1, DType::kF64)});
    // The shift makes up for the rounding of the mean.
    const DType dtype = model_[x_].dtype;
    const int centre = Cast(model_, Cast(model_, mean, dtype), DType::kF64);
    int shift = Apply(kMul, {Apply(kSub, {centre, mean}), gain});
    if (a_.inputs().size() > 2)
      shift = Apply(kAdd, {shift, Parameter(2, DType::kF64)});
    const auto for_pixels = [&](int node) {
      const int all = Expand(model_, Cast(model_, node, dtype), by_group);
      return AlongChannels(all, shape_.rank());
    };
    const int centred = Apply(kSub, {x_, for_pixels(centre)});
    return Apply(kAdd,
                 {Apply(kMul, {centred, for_pixels(gain)}), for_pixels(shift)});
  }

  const Arguments& a_;
  Model& model_;
  const int x_;
  const Shape shape_;
  const int64_t groups_;
  const int64_t members_;  // the channels of a group
  const int64_t pixels_;
  const int epsilon_;
};

int Image(const Arguments& a) {
  const int x = Widened(a.model(), a.Tensor(0));
  if (!IsFloating(a.model()[x].dtype) || a.ShapeOf(0).rank() < 2)
    a.Refuse("x is [batch, channels, ...], of floats");
  return x;
}

Results Finished(const Arguments& a, int y) {
  Model& model = a.model();
  return {Narrowed(model, Reshape(model, y, a.ShapeOf(0)),
                   model[a.Tensor(0)].dtype)};
}

}  // namespace

Results AddGroupNorm(const Arguments& a) {
  static constexpr char kDemand[] = "the groups must divide the channels";
  Sizes& sizes = a.model().sizes();
  const int x = Image(a);
  const int64_t channels = a.ShapeOf(0)[1];
  const int64_t groups = a.Integer("groups");
  if (groups < 1 ||
      !sizes.Equate(channels,
                    sizes.Product(sizes.Quotient(channels, groups), groups),
                    kDemand))
    a.Refuse(kDemand);
  return Finished(a, Normalizer(a, x, groups).Normalize());
}

// Exporters write a group norm as this, of an image reshaped to its groups.
Results AddInstanceNorm(const Arguments& a) {
  Model& model = a.model();
  int x = Image(a);
  const Shape shape = model.ShapeOf(x);
  const int64_t groups = shape[1];
  if (const std::optional<int> image = BeforeReshaping(model, x);
      image && HasChannelsLast(model, *image)) {
    const Shape own = model.ShapeOf(*image);
    if (own[0] == shape[0] && own[1] > 0 && groups > 0 && own[1] % groups == 0)
      x = *image;
  }
  return Finished(a, Normalizer(a, x, groups).Normalize());
}

}  // namespace jitkern::graph

// Convolutions, pooling and recurrent layers.
#include <algorithm>
#include <limits>

#include "operators.h"

namespace jitkern::onnx {
namespace {

using Sizes = std::vector<int64_t>;

// The attributes that all windows have, with ONNX's defaults.
struct Windows {
  Windows(Source& x, Sizes sizes)
      : kernel(std::move(sizes)), auto_pad(x.String("auto_pad", "NOTSET")) {
    const auto read = [&](const char* name, size_t count, int64_t fallback) {
      Sizes list = x.HasAttribute(name) ? x.Ints(name) : Sizes(count, fallback);
      Require(list.size() == count, "its attributes differ in rank");
      return list;
    };
    strides = read("strides", kernel.size(), 1);
    dilations = read("dilations", kernel.size(), 1);
    pads = read("pads", 2 * kernel.size(), 0);
    Require(x[0].rank() == std::ssize(kernel) + 2,
            "its kernel and its input differ in rank");
    Require(auto_pad == "NOTSET" || pads == Sizes(pads.size()),
            "it has both auto_pad and pads");
    Require(std::ranges::all_of(strides, [](int64_t n) { return n > 0; }),
            "a stride is not positive");
  }

  bool is_same() const { return auto_pad.starts_with("SAME"); }
  int64_t Reach(size_t axis) const {
    return (kernel[axis] - 1) * dilations[axis] + 1;
  }
  int64_t Padding(size_t axis) const {
    return pads[axis] + pads[axis + kernel.size()];
  }

  // ONNX Runtime's SAME padding ignores dilation, and may be negative.
  void RequireSpecifiedPadding() const {
    for (size_t i = 0; is_same() && i < kernel.size(); ++i) {
      Require(Reach(i) == kernel[i] && strides[i] <= kernel[i] + 1,
              "ONNX Runtime has its own SAME padding for this window");
    }
  }

  std::vector<Attribute> With(std::vector<Attribute> others) const {
    others.insert(others.end(), {{"auto_pad", auto_pad},
                                 {"strides", Text(strides)},
                                 {"dilations", Text(dilations)},
                                 {"pads", Text(pads)}});
    return others;
  }

  Sizes kernel;
  std::string auto_pad;
  Sizes strides;
  Sizes dilations;
  Sizes pads;
};

Windows ConvWindows(Source& x) {
  const Shape weights = x[1].shape();
  Require(weights.rank() > 2, "its weights have no kernel");
  Sizes kernel(weights.begin() + 2, weights.end());
  Require(!x.HasAttribute("kernel_shape") || x.Ints("kernel_shape") == kernel,
          "its kernel_shape is not that of its weights");
  return {x, std::move(kernel)};
}

// A sum of dynamic sizes stays one, whatever it is known to equal.
Value WithChannels(Value image, int64_t channels) {
  if (channels <= 0 || image.shape()[1] >= 0) return image;
  AssumeEqual(SizeOf(image, 1), channels);
  Values sizes(image.rank(), 0);
  sizes[1] = channels;
  return Reshape(image, sizes);
}

Values Conv(Source& x, const char* name) {
  const Windows windows = ConvWindows(x);
  windows.RequireSpecifiedPadding();
  const int64_t group = x.Int("group", 1);
  Values inputs = x.All();
  inputs[0] = WithChannels(x[0], x[1].shape()[1] * group);
  return {Op(name, inputs, windows.With({{"group", group}}))};
}

Values ConvTranspose(Source& x, const char* name) {
  const Windows windows = ConvWindows(x);
  Sizes extra = x.Ints("output_padding");
  if (extra.empty()) extra.resize(windows.kernel.size());
  Require(extra.size() == windows.kernel.size(),
          "its attributes differ in rank");
  for (size_t i = 0; windows.is_same() && i < extra.size(); ++i) {
    Require(windows.strides[i] <= windows.Reach(i) + extra[i],
            "ONNX Runtime has its own SAME padding for this window");
  }
  return {Op(name, x.All(),
             windows.With({{"group", x.Int("group", 1)},
                           {"output_padding", Text(extra)}}))};
}

bool IsFixed(const Shape& shape) {
  return std::ranges::none_of(shape, [](int64_t size) { return size < 0; });
}

Value Empty(Source& x, const Shape& shape) {
  return x.Constant(BufferBuilder(x[0].dtype(), shape).Build());
}

// ONNX Runtime rounds towards 0, so a window that is larger than the image may
// still give an output.
Shape PooledShape(Shape shape, const Windows& windows, bool ceil_mode) {
  for (int i = 0; i + 2 < shape.rank(); ++i) {
    const int64_t size = shape[i + 2];
    const int64_t stride = windows.strides[i];
    const int64_t room = windows.is_same()
                             ? size - stride
                             : size + windows.Padding(i) - windows.Reach(i);
    int64_t last = room / stride;
    if ((ceil_mode || windows.is_same()) && room % stride > 0) ++last;
    if (ceil_mode && last * stride >= size + windows.pads[i]) --last;
    shape[i + 2] = std::max<int64_t>(last + 1, 0);
  }
  return shape;
}

// Pads each axis that is smaller than its window. Returns the share of the
// window that was there before.
double PadToFit(Windows& windows, const Shape& shape) {
  double share = 1;
  for (int i = 0; i + 2 < shape.rank() && !windows.is_same(); ++i) {
    const int64_t lack = windows.Reach(i) - windows.Padding(i) - shape[i + 2];
    if (lack <= 0) continue;
    windows.auto_pad = "NOTSET";
    windows.pads[i + windows.kernel.size()] += lack;
    const int64_t lost_taps = (lack - 1) / windows.dilations[i] + 1;
    share *= 1 - static_cast<double>(lost_taps) /
                     static_cast<double>(windows.kernel[i]);
  }
  return share;
}

// With dynamic sizes, jitkern's pools require a window that fits.
Values Pool(Source& x, const char* name) {
  Require(!x.Wants(1), "it gives indices");
  x.Ignore("storage_order");
  Windows windows(x, x.Ints("kernel_shape"));
  windows.RequireSpecifiedPadding();
  const bool ceil_mode = x.Int("ceil_mode", 0) != 0;
  const bool counts_padding = x.Int("count_include_pad", 0) != 0;
  Require(!(ceil_mode && counts_padding && x.version() < 19 &&
            host_version.starts_with("1.24.")),
          "this host counts what lies past the padding too");
  std::vector<Attribute> attributes = {{"kernel_shape", Text(windows.kernel)},
                                       {"ceil_mode", ceil_mode}};
  if (counts_padding) attributes.emplace_back("count_include_pad", true);
  double share = 1;
  if (const Shape shape = x[0].shape(); IsFixed(shape)) {
    const Shape pooled = PooledShape(shape, windows, ceil_mode);
    if (pooled.elements() == 0) return {Empty(x, pooled)};
    share = PadToFit(windows, shape);
  }
  const Value y = Op(name, {x[0]}, windows.With(attributes));
  // Before opset 19, and without ceil_mode, it counts the whole window.
  if (counts_padding && share < 1 && (ceil_mode || x.version() >= 19))
    return {y / share};
  // A dilated window may miss the image, and then has the lowest finite value.
  for (size_t i = 0; i < windows.kernel.size(); ++i) {
    if (std::string_view(name) == "max_pool" && windows.dilations[i] > 1 &&
        windows.pads[i] > 0)
      return {Op("max", {y, std::numeric_limits<float>::lowest()})};
  }
  return {y};
}

Values GlobalPool(Source& x, const char* name) {
  Shape shape = x[0].shape();
  if (!IsFixed(shape) || shape.elements() > 0) return {Op(name, {x[0]})};
  for (int axis = 2; axis < shape.rank(); ++axis) shape[axis] = 1;
  Require(shape.elements() == 0, "its images are empty");
  return {Empty(x, shape)};
}

Values BatchNormalization(Source& x, const char* name) {
  Require(x.Int("training_mode", 0) == 0 && !x.Wants(1),
          "it is in training mode");
  x.Ignore("momentum");
  return {Op(name, x.All(), {{"epsilon", x.Float("epsilon", 1e-5F)}})};
}

// ONNX Runtime ends a sequence of length 0 with states of 0, so such a one
// starts with them.
Value InitialState(Source& x, size_t input) {
  constexpr size_t kLengths = 4;
  if (x.Has(kLengths))
    return Where(0 < Along("unsqueeze", x[kLengths], {1}), x[input], 0);
  if (x[0].shape()[0] > 0) return x[input];
  return Where(0 < SizeOf(x[0], 0), x[input], 0);
}

Values Recurrent(Source& x, const char* name) {
  const bool is_lstm = std::string_view(name) == "lstm";
  const std::vector<std::string> activations = x.Strings("activations");
  for (size_t i = 0; i < activations.size(); ++i) {
    Require(activations[i] == (i % (is_lstm ? 3 : 2) == 0 ? "Sigmoid" : "Tanh"),
            "it has activations of its own");
  }
  Require(x.Int("input_forget", 0) == 0, "its gates are coupled");
  Require(x.Int("layout", 0) == 0, "its batch comes first");
  const Shape r = x[2].shape();
  Require(x[0].rank() == 3, "its input is no sequence");
  Require(r.rank() == 3 && x.Int("hidden_size", r[2]) == r[2],
          "its hidden_size is not that of its weights");
  Values inputs;
  for (size_t i = 0; i < x.count(); ++i) inputs.push_back(x.Has(i) ? x[i] : 0);
  for (const size_t state : {5, 6}) {
    if (x.Has(state)) inputs[state] = InitialState(x, state);
  }
  std::vector<Attribute> attributes = {
      {"direction", x.String("direction", "forward")}};
  if (!is_lstm)
    attributes.emplace_back("linear_before_reset",
                            x.Int("linear_before_reset", 0) != 0);
  return Ops(name, inputs, attributes);
}

constexpr OperatorEntry kLayerEntries[] = {
    {"Conv", Conv, "conv", true},
    {"ConvTranspose", ConvTranspose, "conv_transpose", true},
    {"MaxPool", Pool, "max_pool"},
    {"AveragePool", Pool, "average_pool"},
    {"GlobalAveragePool", GlobalPool, "global_average_pool"},
    {"BatchNormalization", BatchNormalization, "batch_norm"},
    {"LSTM", Recurrent, "lstm", true},
    {"GRU", Recurrent, "gru", true},
};

}  // namespace

std::span<const OperatorEntry> LayerEntries() { return kLayerEntries; }

}  // namespace jitkern::onnx

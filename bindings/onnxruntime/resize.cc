// Resize, where the host and the specification agree.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "operators.h"

namespace jitkern::onnx {
namespace {

using Scales = std::vector<float>;

std::string TextOf(const Scales& scales) {
  std::string text;
  for (const float scale : scales) {
    char digits[32];
    text.append(digits, std::to_chars(digits, std::end(digits), scale).ptr);
    text += ',';
  }
  return text;
}

bool IsWhole(float x) { return x == std::trunc(x); }

// ONNX Runtime rounds the product to a float first.
int64_t HostSize(int64_t size, float scale) {
  return static_cast<int64_t>(static_cast<float>(size) * scale);
}

// As 0.7 does not: the host makes 7 of 10, and the specification 6.
bool GivesSpecifiedSizes(float scale) {
  constexpr int kUsualSizes = 4096;
  for (int size = 1; size <= kUsualSizes; ++size) {
    if (HostSize(size, scale) != static_cast<int64_t>(size * double{scale}))
      return false;
  }
  return true;
}

Value ByScales(Value x, const Scales& scales, const std::vector<int64_t>& axes,
               std::vector<Attribute> attributes) {
  const auto size_by = [&](int64_t axis, float scale) {
    return SizeOf(
        Op("resize", {x}, {{"scales", TextOf({scale})}, {"axes", axis}}), axis);
  };
  Values sizes;
  bool keeps_sizes = true;
  for (size_t i = 0; i < axes.size(); ++i) {
    const float scale = scales[i];
    const int64_t axis = axes[i];
    const Value size = size_by(axis, scale);
    Require(IsWhole(scale) || GivesSpecifiedSizes(scale),
            "ONNX Runtime has its own sizes for this scale");
    const int64_t fixed =
        x.shape()[static_cast<int>(axis < 0 ? axis + x.rank() : axis)];
    if (scale == 1 || (fixed < 0 && IsWhole(scale))) {
      sizes.push_back(size);
    } else if (fixed >= 0) {
      sizes.push_back(HostSize(fixed, scale));
    } else {
      sizes.push_back(size);
      AssumeEqual(size, size_by(axis, std::nextafter(scale, INFINITY)));
      if (scale > 1) AssumeEqual(Op("min", {size - SizeOf(x, axis), 1}), 1);
    }
    keeps_sizes &=
        scale == 1 || (fixed >= 0 && fixed == HostSize(fixed, scale));
  }
  // The host then copies, whatever the scales are.
  if (keeps_sizes) return x;
  attributes.emplace_back("scales", TextOf(scales));
  return Op("resize", {x, List(x.graph(), sizes)}, attributes);
}

Scales ReadScales(Source& x, size_t input) {
  if (!x.Has(input)) return {};
  const ConstTensor data = x.Data(input);
  return {data.data<float>(), data.data<float>() + data.size()};
}

Values Resize(Source& x, const char*) {
  constexpr size_t kSizes = 3;
  const bool is_early = x.version() < 11;
  const Scales scales = ReadScales(x, is_early ? 1 : 2);
  const std::string mode = x.String("mode", "nearest");
  const std::string coordinates = x.String(
      "coordinate_transformation_mode", is_early ? "asymmetric" : "half_pixel");
  const std::string rounding =
      x.String("nearest_mode", is_early ? "floor" : "round_prefer_floor");
  x.Ignore("extrapolation_value");  // only a crop has one
  Require(x.Int("antialias", 0) == 0, "it filters");
  Require(x.String("keep_aspect_ratio_policy", "stretch") == "stretch",
          "it keeps its aspect ratio");
  const bool is_whole = std::ranges::all_of(scales, IsWhole);
  Require(is_whole || !is_early, "its opset leaves the rounding open");
  Require(is_whole || coordinates != "align_corners",
          "ONNX Runtime has its own corners for these scales");
  const bool has_exact_ties =
      is_whole && !scales.empty() && coordinates != "align_corners";
  Require(mode != "nearest" || !rounding.starts_with("round") ||
              has_exact_ties || !IsOldHost(),
          "this host may miss a tie between two pixels");
  std::vector<int64_t> axes = x.Ints("axes");
  for (int axis = 0; !x.HasAttribute("axes") && axis < x[0].rank(); ++axis)
    axes.push_back(axis);
  const std::vector<Attribute> attributes = {
      {"axes", Text(axes)},
      {"mode", mode},
      {"coordinates", coordinates},
      {"nearest_mode", rounding},
      {"cubic_coeff_a", x.Float("cubic_coeff_a", -0.75F)},
      {"exclude_outside", x.Int("exclude_outside", 0) != 0}};
  if (scales.empty()) return {Op("resize", {x[0], x[kSizes]}, attributes)};
  Require(scales.size() == axes.size(), "its scales are not one for each axis");
  return {ByScales(x[0], scales, axes, attributes)};
}

constexpr OperatorEntry kResizeEntries[] = {
    {"Resize", Resize},
};

}  // namespace

std::span<const OperatorEntry> ResizeEntries() { return kResizeEntries; }

}  // namespace jitkern::onnx

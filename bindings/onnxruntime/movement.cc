// The operators that move elements, and arithmetic on shapes.
#include <algorithm>
#include <cmath>

#include "operators.h"

namespace jitkern::onnx {
namespace {

Value ShapeOf(Value x) { return Op("shape", {x}); }

Values Reshape(Source& x, const char*) {
  const Value y =
      Op("reshape", x.All(), {{"allowzero", x.Int("allowzero", 0)}});
  // A computed 0 means what a fixed one does.
  AssumeNonEmpty(x[0]);
  AssumeNonEmpty(y);
  return {y};
}

Values Flatten(Source& x, const char*) {
  const int rank = x[0].rank();
  const int64_t given = x.Int("axis", 1);
  Value sizes[] = {x.Scalar(1, DType::kI64), x.Scalar(1, DType::kI64)};
  for (int axis = 0; axis < rank; ++axis) {
    Value& size = sizes[axis >= (given < 0 ? given + rank : given)];
    size = size * SizeOf(x[0], axis);
  }
  return {Op("reshape", {x[0], Op("[]", {sizes[0], sizes[1]})},
             {{"allowzero", true}})};
}

Values Transpose(Source& x, const char* name) {
  return {x.HasAttribute("perm") ? Along(name, x[0], x.Ints("perm"))
                                 : Op(name, {x[0]})};
}

Values WithAxes(Source& x, const char* name) {
  const auto axes = x.Ints("axes", 1);
  Require(!axes || !axes->empty(), "its axes are empty");
  return {axes ? Along(name, x[0], *axes) : Op(name, {x[0]})};
}

Values Expand(Source& x, const char* name) { return {Op(name, x.All())}; }

// How many integers lie from `start` up to `stop`; negative if that depends on
// the call.
int64_t FixedCount(Value start, Value stop) {
  return Op("range", {start, stop}).shape()[0];
}

Values Slice(Source& x, const char* name) {
  Require(x[1].rank() == 1 && x[1].shape()[0] >= 0,
          "its starts have a dynamic length");
  Value y = x[0];
  for (int i = 0; i < x[1].shape()[0]; ++i) {
    const auto item = [&](size_t input, double fallback) {
      return x.Has(input) ? Op("gather", {x[input], i})
                          : x.Scalar(fallback, DType::kI64);
    };
    Require(
        FixedCount(item(4, 1), 0) <= 0 || FixedCount(0, item(2, 0)) < INT32_MAX,
        "the host runs a backward slice to the largest integer as one to the "
        "start");
    y = Op(name, {y, item(3, i), item(1, 0), item(2, 0), item(4, 1)});
  }
  return {y};
}

Values Split(Source& x, const char* name) {
  const Attribute axis("axis", x.Int("axis", 0));
  if (x.Has(1)) return Ops(name, x.All(), {axis});
  if (x.HasAttribute("split"))
    return Ops(name, {x[0]}, {axis, {"sizes", Text(x.Ints("split"))}});
  int64_t count = 0;
  while (x.Wants(count)) ++count;
  return Ops(name, {x[0]},
             {axis, {"num_outputs", x.Int("num_outputs", count)}});
}

// The host does not check the other axes of a part that adds nothing.
Values Concat(Source& x, const char* name) {
  const int64_t axis = x.Int("axis", 0);
  const auto is_empty = [](Value part) {
    return std::ranges::count(part.shape(), 0) > 0;
  };
  Values parts = x.All();
  const auto full = std::ranges::find_if_not(parts, is_empty);
  const int rank = (full != parts.end() ? *full : parts[0]).rank();
  Require(axis >= -rank && axis < rank, "its axis is out of range");
  const int place = static_cast<int>((axis + rank) % rank);
  if (full == parts.end()) {
    Values sizes;
    for (int i = 0; i < rank; ++i) sizes.push_back(SizeOf(parts[0], i));
    for (size_t i = 1; i < parts.size(); ++i) {
      if (parts[i].rank() == rank)
        sizes[place] = sizes[place] + SizeOf(parts[i], place);
    }
    return {Op("expand", {x.Scalar(0, parts[0].dtype()), Op("[]", sizes)})};
  }
  std::erase_if(parts, [&](Value part) {
    return is_empty(part) && (part.rank() != rank || part.shape()[place] == 0);
  });
  return {Op(name, parts, {{"axis", axis}})};
}

Values ShapeSlice(Source& x, const char*) {
  return {Op("slice", {ShapeOf(x[0])},
             {{"axis", 0},
              {"start", x.Int("start", 0)},
              {"stop", x.Int("end", INT32_MAX)}})};
}

Values Size(Source& x, const char*) {
  Value size = x.Scalar(1, DType::kI64);
  for (int axis = 0; axis < x[0].rank(); ++axis)
    size = size * SizeOf(x[0], axis);
  return {size};
}

Values ConstantOfShape(Source& x, const char*) {
  const std::optional<Value> value = x.Tensor("value");
  return {
      Op("expand",
         {value ? onnx::Reshape(*value, {}) : x.Scalar(0, DType::kF32), x[0]})};
}

Values Range(Source& x, const char* name) {
  x.Ignore("stash_type");
  return {Cast(Op(name, x.All()), x[0].dtype())};
}

Values Tile(Source& x, const char*) {
  Value y = x[0];
  Require(y.rank() < Shape::kMaxRank && x[1].shape() == Shape{y.rank()},
          "its repeats are not one for each axis");
  // Each pass is one copy, which gives a new axis to as many as have room.
  const int rank = y.rank();
  const int room = Shape::kMaxRank - rank;
  for (int first = 0; first < rank; first += room) {
    Values sizes;
    Values spread;
    std::vector<int64_t> new_axes;
    for (int axis = 0; axis < rank; ++axis) {
      sizes.push_back(SizeOf(y, axis));
      if (axis >= first && axis < first + room) {
        new_axes.push_back(std::ssize(spread));
        spread.push_back(Op("gather", {x[1], axis}));
        sizes.back() = sizes.back() * spread.back();
      }
      spread.push_back(SizeOf(y, axis));
    }
    y = Op("reshape",
           {Op("expand", {Along("unsqueeze", y, new_axes), Op("[]", spread)}),
            Op("[]", sizes)},
           {{"allowzero", true}});
  }
  return {y};
}

Values Pad(Source& x, const char* name) {
  Require(!x.Has(3), "it names its axes");
  return {Op(name, {x[0], x[1], x.Has(2) ? x[2] : 0},
             {{"mode", x.String("mode", "constant")}})};
}

constexpr OperatorEntry kMovementEntries[] = {
    {"Concat", Concat, "concat"},
    {"Squeeze", WithAxes, "squeeze"},
    {"Unsqueeze", WithAxes, "unsqueeze"},
    {"Expand", Expand, "expand"},
    {"Pad", Pad, "pad"},
    {"Range", Range, "range"},
    {"Slice", Slice, "slice"},
    {"Split", Split, "split"},
    {"Transpose", Transpose, "transpose"},
    {"ConstantOfShape", ConstantOfShape},
    {"Flatten", Flatten},
    {"Reshape", Reshape},
    {"Shape", ShapeSlice},
    {"Size", Size},
    {"Tile", Tile},
};

}  // namespace

std::span<const OperatorEntry> MovementEntries() { return kMovementEntries; }

}  // namespace jitkern::onnx

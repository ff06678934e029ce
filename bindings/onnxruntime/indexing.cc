// The operators that pick elements by their indices.
#include "operators.h"

namespace jitkern::onnx {
namespace {

Values Gather(Source& x, const char* name) {
  return {Op(name, x.All(), {{"axis", x.Int("axis", 0)}})};
}

// Indices along an axis of `data`, checked and counted from its start.
Value Places(Value data, int axis, Value indices) {
  return Op("gather", {Op("range", {0, SizeOf(data, axis)}), indices});
}

// The entries of `data`, whose first `axes` axes count as one.
Value GatherFlat(Value data, int axes, Value places) {
  Values sizes = {SizeOf(data, 0)};
  for (int axis = 1; axis < data.rank(); ++axis) {
    if (axis < axes) {
      sizes[0] = sizes[0] * SizeOf(data, axis);
    } else {
      sizes.push_back(SizeOf(data, axis));
    }
  }
  return Op(
      "gather",
      {Op("reshape", {data, Op("[]", sizes)}, {{"allowzero", true}}), places});
}

Values GatherElements(Source& x, const char*) {
  const int rank = x[0].rank();
  const int64_t given = x.Int("axis", 0);
  Require(given >= -rank && given < rank, "its axis is out of range");
  Value places = 0;
  for (int axis = 0; axis < rank; ++axis) {
    Values column(rank - axis, Value(1));
    column[0] = SizeOf(x[1], axis);
    const Value own =
        axis == (given + rank) % rank
            ? x[1]
            : Op("reshape", {Op("range", {0, column[0]}), Op("[]", column)},
                 {{"allowzero", true}});
    places = axis == 0 ? Places(x[0], axis, own)
                       : places * SizeOf(x[0], axis) + Places(x[0], axis, own);
  }
  return {GatherFlat(x[0], rank, places)};
}

Values GatherND(Source& x, const char*) {
  Require(x.Int("batch_dims", 0) == 0, "it has batch axes");
  const auto axes = static_cast<int>(x[1].shape()[x[1].rank() - 1]);
  Require(axes > 0, "its indices have a dynamic length");
  Value places = 0;
  for (int axis = 0; axis < axes; ++axis) {
    const Value own =
        Places(x[0], axis, Op("gather", {x[1], axis}, {{"axis", -1}}));
    places = axis == 0 ? own : places * SizeOf(x[0], axis) + own;
  }
  return {GatherFlat(x[0], axes, places)};
}

Values Trilu(Source& x, const char*) {
  const auto places = [&](int axis) {
    return Op("range", {0, SizeOf(x[0], axis)});
  };
  const Value rows =
      Along("unsqueeze", x.Has(1) ? places(-2) + x[1] : places(-2), {1});
  return {Where(x.Int("upper", 1) != 0 ? places(-1) < rows : rows < places(-1),
                0, x[0])};
}

constexpr OperatorEntry kEntries[] = {
    {"Gather", Gather, "gather"},
    {"GatherElements", GatherElements},
    {"GatherND", GatherND},
    {"Trilu", Trilu},
};

}  // namespace

std::span<const OperatorEntry> IndexingEntries() { return kEntries; }

}  // namespace jitkern::onnx

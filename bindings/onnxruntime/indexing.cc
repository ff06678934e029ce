// The operators that pick elements by their indices.
#include "operators.h"

namespace jitkern::onnx {
namespace {

Values Gather(Source& x, const char* name) {
  return {Op(name, x.All(), {{"axis", x.Int("axis", 0)}})};
}

Values GatherND(Source& x, const char* name) {
  Require(x.Int("batch_dims", 0) == 0, "it has batch axes");
  const Value y = Op(name, x.All());
  // The host checks no index into an empty table.
  if (!IsEmpty(x[0])) return {y};
  Require(IsEmpty(y), "its table is empty");
  return {Op("expand", {x.Scalar(0, y.dtype()), Op("shape", {y})})};
}

Values Trilu(Source& x, const char* name) {
  return {Op(name, x.Has(1) ? x.All() : Values{x[0]},
             {{"upper", x.Int("upper", 1) != 0}})};
}

constexpr OperatorEntry kIndexingEntries[] = {
    {"Gather", Gather, "gather"},
    {"GatherElements", Gather, "gather_elements"},
    {"GatherND", GatherND, "gather_nd"},
    {"Trilu", Trilu, "trilu"},
};

}  // namespace

std::span<const OperatorEntry> IndexingEntries() { return kIndexingEntries; }

}  // namespace jitkern::onnx

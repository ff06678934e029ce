// What PackedWeights holds.
#ifndef JITKERN_OPS_GEMM_PANELS_H_
#define JITKERN_OPS_GEMM_PANELS_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "jit/base/error.h"
#include "jit/base/index_range.h"
#include "jit/gemm/packed_layout.h"
#include "jit/quant/layout.h"
#include "jitkern/executor.h"
#include "jitkern/gemm.h"
#include "ops/gemm/large_pairs.h"

namespace jitkern::internal {

// Says how weights are packed. Those with equal ids serve the same products.
struct LayoutId {
  bool operator==(const LayoutId&) const = default;

  // If not, they are the panels of jit/gemm/packed_layout.h.
  bool is_quantized() const {
    return format != WeightFormat::kPlain || has_long_groups;
  }
  bool is_for_integer_gemm() const {
    return has_long_groups && type == DType::kU8;
  }

  DType type = DType::kF32;
  WeightFormat format = WeightFormat::kPlain;
  bool has_long_groups = false;  // of plain bytes, for Compute::kI8
  bool is_signed = false;        // for an IntegerGemm without VNNI
  // As in GemmDesc.
  bool zero_points = false;
  int64_t group_size = 0;
};

LayoutId LayoutOf(const GemmDesc& desc);
// Null unless it is quantized, and has a group size that exists.
const QuantLayout* QuantLayoutOf(const LayoutId& layout);
std::string to_string(const LayoutId& layout);

// A view of packed weights: the panels, and then any scales.
struct Panels {
  // Has no memory yet. Throws Error if that would be too much.
  Panels(const LayoutId& layout, int64_t n, int64_t k);

  // Null if they hold nothing.
  static const Panels* Of(const PackedWeights& weights) {
    return weights.panels_.get();
  }
  PackedWeights Share() &&;

  // Views the caller's memory, or else allocates. Throws Error for memory that
  // does not suit, or that holds one of the `sources`.
  void Place(const PackedMemory& memory = {},
             std::initializer_list<ByteRange> sources = {});

  size_t bytes() const {
    return AllPanelBytes() + (has_scales() ? n * sizeof(float) : 0);
  }
  char* PanelOf(int64_t column) const {
    return data + column / kPanelWidth * panel_bytes;
  }
  // One a column; null unless the panels are plain int8.
  float* scales() const {
    return has_scales() ? reinterpret_cast<float*>(data + AllPanelBytes())
                        : nullptr;
  }

  LayoutId layout;
  int64_t n;
  int64_t k;
  int64_t panel_bytes;
  char* data = nullptr;
  std::shared_ptr<void> owner;  // of the data, unless that is the caller
  LargePairList large_pairs;    // for an IntegerGemm

 private:
  bool has_scales() const {
    return layout.type == DType::kI8 && !layout.has_long_groups;
  }
  int64_t AllPanelBytes() const {
    return CeilDiv(n, kPanelWidth) * panel_bytes;
  }
};

// Calls `fill` for runs of at most `width` columns of a k x n matrix, which
// start at a panel.
void FillPanels(int64_t n, int64_t k, int64_t width, const Executor& executor,
                const std::function<void(IndexRange columns)>& fill);

// Writes the k weights of a column, as floats.
void ReadColumn(const Panels& panels, int64_t column, float* to);

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_GEMM_PANELS_H_

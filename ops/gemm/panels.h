// What PackedWeights holds.
#ifndef JITKERN_OPS_GEMM_PANELS_H_
#define JITKERN_OPS_GEMM_PANELS_H_

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "jit/gemm/driver.h"
#include "jit/gemm/packed_layout.h"
#include "jit/quant/layout.h"
#include "jitkern/executor.h"
#include "jitkern/gemm.h"

namespace jitkern::internal {

// How a description's weights are packed.
struct Storage {
  bool operator==(const Storage&) const = default;

  DType type = DType::kF32;
  WeightFormat format = WeightFormat::kPlain;
  // Null for the panels of jit/gemm/packed_layout.h.
  const QuantLayout* layout = nullptr;
};

// Takes a checked description.
Storage StorageOf(const GemmDesc& desc);
std::string to_string(const Storage& storage);

struct Panels {
  struct Free {
    void operator()(char* memory) const { std::free(memory); }
  };

  // Leaves the data to be written.
  Panels(const Storage& storage, int64_t n, int64_t k);

  char* PanelOf(int64_t column) const {
    return data.get() + column / kPanelWidth * panel_bytes;
  }
  size_t bytes() const {
    return CeilDiv(n, kPanelWidth) * panel_bytes +
           scales.size() * sizeof(float);
  }

  Storage storage;
  int64_t n;
  int64_t k;
  int64_t panel_bytes;
  std::unique_ptr<char, Free> data;
  std::vector<float> scales;  // one a column, for int8 without a layout
  bool is_narrow = false;     // whether kNarrowLayout describes the data too
};

// Calls `fill` for each `width` columns, which are whole panels but at the end.
// Of the exceptions that it throws, the one for the first columns comes out.
void FillPanels(const Panels& panels, int64_t width, const Executor& executor,
                const std::function<void(IndexRange columns)>& fill);

// Writes the k weights of a column, as floats.
void ReadColumn(const Panels& panels, int64_t column, float* to);

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_GEMM_PANELS_H_

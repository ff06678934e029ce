#include "ops/gemm/panels.h"

#include <sys/mman.h>

#include <algorithm>
#include <exception>
#include <new>

#include "helper/runtime/runtime.h"
#include "helper/runtime/tier.h"
#include "jit/base/error.h"
#include "jit/base/narrow_float.h"
#include "jit/quant/formats.h"
#include "jit/target/target.h"

namespace jitkern::internal {
namespace {

// Weights are streamed from memory, where huge pages save most TLB misses. The
// last one is taken if that adds no more than a sixteenth.
char* Allocate(size_t bytes) {
  constexpr size_t kHugePageBytes = size_t{2} << 20;
  const size_t spare = std::min(bytes / 16, kHugePageBytes / 4);
  const size_t huge_bytes = (bytes + spare) / kHugePageBytes * kHugePageBytes;
  void* memory = nullptr;
  if (posix_memalign(&memory, huge_bytes > 0 ? kHugePageBytes : kCacheLineBytes,
                     std::max(bytes, huge_bytes))) {
    throw std::bad_alloc();
  }
  if (huge_bytes > 0) madvise(memory, huge_bytes, MADV_HUGEPAGE);
  return static_cast<char*>(memory);
}

}  // namespace

Storage StorageOf(const GemmDesc& desc) {
  if (const BlockFormat* row = FindBlockFormat(desc.format)) {
    return {DType::kU8, desc.format, &row->layout};
  }
  if (IsGrouped(desc.format)) {
    return {DType::kU8, desc.format,
            FindGroupedLayout(desc.format, desc.group_size, desc.zero_points)};
  }
  if (desc.compute == Compute::kF32) return {desc.weights};
  return {desc.weights, desc.format,
          desc.weights == DType::kI8 ? &kSymmetricLayout : &kZeroPointLayout};
}

std::string to_string(const Storage& storage) {
  const QuantLayout* layout = storage.layout;
  if (layout == nullptr) return to_string(storage.type);
  if (layout == &kSymmetricLayout) return "i8 for Compute::kI8";
  if (layout == &kZeroPointLayout) return "integers for an IntegerGemm";
  if (!IsGrouped(storage.format)) return layout->name;
  return Concat(layout->name, " of group_size ", layout->block,
                layout->offset == OffsetKind::kZeroPoint ? " with" : " without",
                " zero points");
}

Panels::Panels(const Storage& storage, int64_t n, int64_t k)
    : storage(storage), n(n), k(k) {
  // No layout takes more than a float for each weight, apart from its padding.
  CheckBytes("Gemm::Pack", "k x n", {k, CeilDiv(n, kPanelWidth), kPanelWidth},
             sizeof(float));
  panel_bytes = n == 0 ? 0
                : storage.layout != nullptr
                    ? ShapeOf(*storage.layout, k).panel_bytes
                    : k * kPanelWidth * WeightBytes(storage.type);
  CheckBytes("Gemm::Pack", "k x n", {CeilDiv(n, kPanelWidth), panel_bytes}, 1);
  data.reset(Allocate(bytes()));
}

void FillPanels(const Panels& panels, int64_t width, const Executor& executor,
                const std::function<void(IndexRange columns)>& fill) {
  if (panels.panel_bytes == 0) return;
  constexpr int64_t kMinTaskWeights = 1 << 16;
  const int64_t count = CeilDiv(panels.n, kPanelWidth);
  const auto tasks = static_cast<int>(
      std::clamp<int64_t>(panels.n * panels.k / kMinTaskWeights, 1,
                          std::min<int64_t>(executor.threads(), count)));
  std::vector<std::exception_ptr> errors(tasks);
  executor.Run(tasks, [&](int task) {
    const int64_t end =
        std::min(PartStart(count, tasks, task + 1) * kPanelWidth, panels.n);
    try {
      for (int64_t first = PartStart(count, tasks, task) * kPanelWidth;
           first < end; first += width) {
        fill({first, std::min(width, end - first)});
      }
    } catch (...) {
      errors[task] = std::current_exception();
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void ReadColumn(const Panels& panels, int64_t column, float* to) {
  const char* panel = panels.PanelOf(column);
  const int64_t lane = column % kPanelWidth;
  const QuantLayout* layout = panels.storage.layout;
  if (layout == nullptr) {
    const float scale = panels.scales.empty() ? 1 : panels.scales[column];
    for (int64_t i = 0; i < panels.k; ++i) {
      to[i] = scale * static_cast<float>(ElementAt(panel, panels.storage.type,
                                                   i * kPanelWidth + lane));
    }
    return;
  }
  const QuantProblem problem = {layout, ShapeOf(*layout, panels.k)};
  const QuantKernels& kernels =
      *PrecompiledTier(GetRuntime().target).gemm.quant;
  alignas(kCacheLineBytes) float tile[kMaxBlock][kPanelWidth];
  for (int64_t first = 0; first < panels.k; first += kMaxBlock) {
    const int64_t depth = std::min<int64_t>(kMaxBlock, panels.k - first);
    kernels.widen(problem, panel, first, depth, tile[0]);
    for (int64_t i = 0; i < depth; ++i) to[first + i] = tile[i][lane];
  }
}

}  // namespace jitkern::internal

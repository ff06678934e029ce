#include "ops/gemm/panels.h"

#include <emmintrin.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#include "helper/runtime/runtime.h"
#include "helper/runtime/tier.h"
#include "jit/base/error.h"
#include "jit/base/narrow_float.h"
#include "jit/quant/formats.h"
#include "jit/target/target.h"
#include "ops/parallel.h"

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

// A table of embeddings is read a column at a time, and widening the whole
// panel would do 16 times the work.
void ReadGroupedColumn(const QuantLayout& layout, const char* panel, int column,
                       int64_t k, float* to) {
  const QuantShape shape = ShapeOf(layout, k);
  const int lines = LineCount(layout);
  const uint32_t mask = ((1 << layout.bits) - 1) * kEachByte;
  StepPlace place = PlaceOf(layout, shape, 0);
  for (int64_t first = 0; first < k; first += layout.group) {
    const char* const factors =
        panel + (layout.block > layout.group ? place.of_block : place.of_group);
    float scale = 0;
    std::memcpy(&scale, factors + column * sizeof(float), sizeof(scale));
    const int zero = layout.offset == OffsetKind::kCentre
                         ? layout.centre
                         : static_cast<uint8_t>(
                               factors[kPanelWidth * sizeof(float) + column]);
    // The high nibbles of the lines follow their low ones.
    for (int64_t at = first, quad = 0; quad < layout.group / kQuad && at < k;
         at += kQuad, ++quad) {
      uint32_t word = 0;
      std::memcpy(&word,
                  panel + place.codes + (quad & (lines - 1)) * kLineBytes +
                      column * kQuad,
                  sizeof(word));
      const __m128i none = _mm_setzero_si128();
      const __m128i bytes = _mm_cvtsi32_si128(
          static_cast<int>(word >> (quad < lines ? 0 : 4) & mask));
      const __m128i codes =
          _mm_unpacklo_epi16(_mm_unpacklo_epi8(bytes, none), none);
      const __m128 weights =
          _mm_cvtepi32_ps(_mm_sub_epi32(codes, _mm_set1_epi32(zero))) * scale;
      if (at + kQuad <= k) {
        _mm_storeu_ps(to + at, weights);
      } else {
        for (int i = 0; at + i < k; ++i) to[at + i] = weights[i];
      }
    }
    place = NextPlace(layout, shape, place);
  }
}

}  // namespace

LayoutId LayoutOf(const GemmDesc& desc) {
  if (desc.format == WeightFormat::kPlain) {
    LayoutId layout = {.type = desc.weights,
                       .has_long_groups = desc.compute == Compute::kI8};
    layout.is_signed = layout.is_for_integer_gemm() &&
                       BestDotMethod(GetRuntime().target, kZeroPointLayout) ==
                           DotMethod::kWords;
    return layout;
  }
  return {.type = DType::kU8,
          .format = desc.format,
          .zero_points = desc.zero_points,
          .group_size = desc.group_size};
}

const QuantLayout* QuantLayoutOf(const LayoutId& layout) {
  if (!layout.is_quantized()) return nullptr;
  if (layout.is_signed) return &kSignedLayout;
  if (layout.has_long_groups)
    return layout.is_for_integer_gemm() ? &kZeroPointLayout : &kSymmetricLayout;
  if (IsGrouped(layout.format))
    return FindGroupedLayout(layout.format, layout.group_size,
                             layout.zero_points);
  if (layout.format == WeightFormat::kPairs8) return &kPairs8Layout;
  return &FindBlockFormat(layout.format)->layout;
}

std::string to_string(const LayoutId& layout) {
  if (!layout.is_quantized()) return to_string(layout.type);
  if (layout.is_for_integer_gemm()) return "integers for an IntegerGemm";
  if (layout.has_long_groups) return "i8 for Compute::kI8";
  if (!IsGrouped(layout.format)) return to_string(layout.format);
  return Concat(to_string(layout.format), " of group_size ", layout.group_size,
                layout.zero_points ? " with" : " without", " zero points");
}

Panels::Panels(const LayoutId& layout, int64_t n, int64_t k)
    : layout(layout), n(n), k(k) {
  // No layout takes more than a float for each weight, apart from its padding.
  CheckBytes("Gemm::Pack", "k x n", {k, CeilDiv(n, kPanelWidth), kPanelWidth},
             sizeof(float));
  panel_bytes = n == 0 ? 0
                : layout.is_quantized()
                    ? ShapeOf(*QuantLayoutOf(layout), k).panel_bytes
                    : PlainPanelBytes(layout.type, k);
  CheckBytes("Gemm::Pack", "k x n", {CeilDiv(n, kPanelWidth), panel_bytes}, 1);
}

PackedWeights Panels::Share() && {
  PackedWeights weights;
  weights.panels_ = std::make_shared<Panels>(std::move(*this));
  return weights;
}

void Panels::Place(const PackedMemory& memory,
                   std::initializer_list<ByteRange> sources) {
  data = static_cast<char*>(memory.data);
  if (data == nullptr && memory.bytes == 0) {
    data = Allocate(bytes());
    owner.reset(data, std::free);
    return;
  }
  CheckNotNull("Gemm::Pack", "memory", data);
  if (std::bit_cast<uintptr_t>(data) % PackedMemory::kAlignment != 0) {
    Fail({"Gemm::Pack: memory is not aligned to ", PackedMemory::kAlignment,
          " bytes"});
  }
  if (memory.bytes < bytes()) {
    Fail({"Gemm::Pack: memory has ", memory.bytes,
          " bytes, but the weights take ", bytes()});
  }
  for (const ByteRange& source : sources)
    CheckApart("Gemm::Pack", "memory", {data, static_cast<int64_t>(bytes())},
               "what is packed", source);
}

void FillPanels(int64_t n, int64_t k, int64_t width, const Executor& executor,
                const std::function<void(IndexRange columns)>& fill) {
  constexpr double kWeightCost = 4;
  const double cost = kWeightCost * static_cast<double>(n * k);
  const auto fill_run = [&](IndexRange run, std::byte* /*scratch*/) {
    const IndexRange columns = InUnits(run, kPanelWidth, n);
    for (int64_t first = columns.start; first < End(columns); first += width) {
      fill(Intersect({first, width}, columns));
    }
  };
  ParallelFor(executor,
              {.count = CeilDiv(n, kPanelWidth),
               .cost = cost,
               .group = width / kPanelWidth},
              fill_run);
}

void ReadColumn(const Panels& panels, int64_t column, float* to) {
  const char* panel = panels.PanelOf(column);
  const int64_t lane = column % kPanelWidth;
  const QuantLayout* layout = QuantLayoutOf(panels.layout);
  if (layout == nullptr) {
    const float scale =
        panels.scales() == nullptr ? 1 : panels.scales()[column];
    for (int64_t i = 0; i < panels.k; ++i) {
      to[i] = scale * static_cast<float>(ElementAt(panel, panels.layout.type,
                                                   i * kPanelWidth + lane));
    }
    return;
  }
  if (IsGrouped(panels.layout.format))
    return ReadGroupedColumn(*layout, panel, static_cast<int>(lane), panels.k,
                             to);
  const QuantProblem problem = {layout, ShapeOf(*layout, panels.k)};
  const QuantKernels& kernels = *PrecompiledTier().gemm.quant;
  alignas(kCacheLineBytes) float tile[kMaxBlock][kPanelWidth];
  for (int64_t first = 0; first < panels.k; first += kMaxBlock) {
    const int64_t depth = std::min<int64_t>(kMaxBlock, panels.k - first);
    kernels.widen(problem, panel, first, depth, tile[0]);
    for (int64_t i = 0; i < depth; ++i) to[first + i] = tile[i][lane];
  }
}

}  // namespace jitkern::internal

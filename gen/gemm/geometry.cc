#include "gen/gemm/geometry.h"

#include <algorithm>
#include <limits>

#include "jit/base/arithmetic.h"
#include "jit/gemm/packed_layout.h"

namespace jitkern::gen {
namespace {

constexpr int kUsualRows = 6;
// As many as two bases of a Cursor reach.
constexpr int kMaxPanels = 6;
constexpr int kMaxRows = 16;
constexpr int kMaxVectors = 12;
// Stands in for an extent that is read at the call.
constexpr int64_t kTypicalExtent = 960;

int64_t Typical(Quantity extent) {
  return extent.known() ? extent.value() : kTypicalExtent;
}

// Cycles for a tile on a core with two FMA units and two load ports.
double TileCycles(const Assembler& a, int rows, int vectors, int64_t depth) {
  const int accumulators = rows * vectors;
  const int loads = rows + vectors;
  const Tuning& tuning = a.target().tuning;
  // Hidden loads still cost a little, which favours square tiles. With no more
  // accumulators than FMAs in flight, the units never catch up after a stall.
  const double step =
      std::max({accumulators, loads, tuning.fmas_in_flight}) / 2.0 +
      loads / 64.0 + (accumulators <= tuning.fmas_in_flight ? 1 / 32.0 : 0);
  const int stalling = std::max(accumulators - tuning.max_tile_stores, 0);
  return step * static_cast<double>(depth) + 3.5 * stalling;
}

int MaxRows(const Assembler& a, const BlockSpec& spec, int columns) {
  const bool dot = spec.layout == BLayout::kColumns;
  const int registers = dot ? kDotRegisters : FreeRegisters(a, spec);
  const int width = CeilDiv(columns, ColumnsPerAccumulator(a, spec));
  // More streams than L1 has ways may evict each other.
  const int ways = std::min(a.target().tuning.l1_ways, kMaxRows);
  int rows = dot ? ways : kMaxRows;
  if (!spec.m.known() || !spec.a.across.near()) {
    rows = TallRows(a, spec);
  } else if (spec.a.across.value() % (kCacheWayBytes / 2) == 0) {
    rows = ways;
  }
  // Beside the sums: the shorter side's operands, and one of the other's.
  while (rows * width + std::min(rows, width) + 1 > registers) --rows;
  return rows;
}

struct Choice {
  int size = 0;
  double cycles = std::numeric_limits<double>::infinity();

  void Consider(int other_size, double other_cycles) {
    if (other_cycles < cycles) *this = {other_size, other_cycles};
  }
};

// The best height for the tiles of a strip, and what the strip then costs.
Choice ChooseRows(const Assembler& a, const BlockSpec& spec, int columns) {
  if (columns == 0) return {0, 0};
  const int vectors = CeilDiv(columns, a.lanes());
  const int64_t m = Typical(spec.m);
  const int64_t k = Typical(spec.k);
  Choice best;
  for (int most = MaxRows(a, spec, columns); most > 0; --most) {
    const int64_t tiles = CeilDiv(m, most);
    const auto rows = static_cast<int>(m / tiles);
    const auto taller = static_cast<double>(m % tiles);
    const auto shorter = static_cast<double>(tiles) - taller;
    best.Consider(most, taller * TileCycles(a, rows + 1, vectors, k) +
                            shorter * TileCycles(a, rows, vectors, k));
    if (most * vectors <= a.target().tuning.fmas_in_flight) break;
  }
  return best;
}

}  // namespace

int TallRows(const Assembler& a, const BlockSpec& spec) {
  if (const int own = spec.step->shape().rows; own > 0) return own;
  // AVX2 has no registers for a taller tile that is a panel wide.
  const bool streams = a.avx512() && !spec.prefetch_rate.is_zero();
  return streams ? a.target().tuning.streaming_rows : kUsualRows;
}

int FreeRegisters(const Assembler& a, const BlockSpec& spec) {
  return a.vector_registers() - spec.step->shape().reserved_registers;
}

int ColumnsPerAccumulator(const Assembler& a, const BlockSpec& spec) {
  return spec.layout == BLayout::kColumns ? 1 : a.lanes();
}

int TileRows(const Assembler& a, const BlockSpec& spec, int columns) {
  return spec.layout == BLayout::kColumns || !spec.m.known()
             ? MaxRows(a, spec, columns)
             : ChooseRows(a, spec, columns).size;
}

int StripColumns(const Assembler& a, const BlockSpec& spec) {
  const int64_t n = Typical(spec.n);
  if (spec.layout == BLayout::kColumns) {
    return static_cast<int>(std::min<int64_t>(n, kMaxDotColumns));
  }
  const bool panels = spec.layout == BLayout::kPanels;
  const bool tall = !spec.m.known() || !spec.prefetch_rate.is_zero() ||
                    spec.copy_offset.has_value();
  const int64_t min_rows =
      tall ? std::min<int64_t>(Typical(spec.m), TallRows(a, spec)) : 1;
  Choice best;
  for (int vectors = 1; vectors <= kMaxVectors; ++vectors) {
    const int columns = vectors * a.lanes();
    if (panels && columns % kPanelWidth != 0 && columns < n) continue;
    if (panels && columns > kMaxPanels * kPanelWidth) break;
    if (best.size > 0 && MaxRows(a, spec, columns) < min_rows) break;
    // For any number of rows, the widest strip whose tiles are tall is best.
    if (!spec.m.known()) {
      best.size = columns;
      continue;
    }
    const int64_t strips = n / columns;
    const auto rest = static_cast<int>(n % columns);
    best.Consider(columns, static_cast<double>(strips) *
                                   ChooseRows(a, spec, columns).cycles +
                               ChooseRows(a, spec, rest).cycles);
    if (columns >= n) break;
  }
  return best.size;
}

Geometry GeometryOf(const Assembler& a, const MicroStep& step, BLayout layout) {
  const Quantity unknown = Quantity::At(Frame::Scratch(), 0);
  BlockSpec spec;
  spec.step = &step;
  spec.layout = layout;
  spec.m = spec.n = spec.k = unknown;
  const auto tile = [&] {
    const int nr = StripColumns(a, spec);
    return TileShape{TileRows(a, spec, nr), nr};
  };
  const TileShape cached = tile();
  if (layout != BLayout::kPanels) return {cached};
  spec.prefetch_rate = unknown;
  return {cached, tile()};
}

}  // namespace jitkern::gen

#include "gen/gemm/plan.h"

#include <algorithm>
#include <limits>

#include "jit/base/arithmetic.h"
#include "jit/gemm/blocking.h"

namespace jitkern::gen {
namespace {

// More streams than L1 has ways may evict each other.
constexpr int kCacheWays = 8;
constexpr int kMostRows = 12;
constexpr int kMostVectors = 12;
// Stands in for an extent that is read at the call.
constexpr int64_t kTypicalExtent = 960;

int64_t Typical(Quantity extent) {
  return extent.known() ? extent.value() : kTypicalExtent;
}

// Cycles for a tile on a core with two FMA units and two load ports.
double TileCycles(const Assembler& a, int rows, int vectors, int64_t depth) {
  const int sums = rows * vectors;
  const int loads = rows + vectors;
  // Loads that are hidden still cost a little, which favours square tiles; and
  // with no sum to spare, any delay is lost for good.
  const double step = std::max({sums, loads, kSumsInFlight}) / 2.0 +
                      loads / 64.0 + (sums <= kSumsInFlight ? 1 / 32.0 : 0);
  const int stalling = a.avx512() ? 0 : std::max(sums - kStoresInFlight, 0);
  return step * static_cast<double>(depth) + 3.5 * stalling;
}

int MostRows(const Assembler& a, const Product& product, int columns) {
  const bool dot = product.layout == BLayout::kColumns;
  const int registers = dot ? kDotRegisters : a.vector_registers();
  const int width = CeilDiv(columns, ColumnsPerSum(a, product));
  int rows = dot ? kCacheWays : kMostRows;
  if (!product.m.known() || !product.a.across.near()) {
    rows = Cursor::kMostFarLines;
  } else if (product.a.across.value() % (kCacheWayBytes / 2) == 0) {
    rows = kCacheWays;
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
Choice ChooseRows(const Assembler& a, const Product& product, int columns) {
  if (columns == 0) return {0, 0};
  const int vectors = CeilDiv(columns, a.lanes());
  const int64_t m = Typical(product.m);
  const int64_t k = Typical(product.k);
  Choice best;
  for (int most = MostRows(a, product, columns); most > 0; --most) {
    const int64_t tiles = CeilDiv(m, most);
    const auto rows = static_cast<int>(m / tiles);
    const auto taller = static_cast<double>(m % tiles);
    const auto shorter = static_cast<double>(tiles) - taller;
    best.Consider(most, taller * TileCycles(a, rows + 1, vectors, k) +
                            shorter * TileCycles(a, rows, vectors, k));
    if (most * vectors <= kStoresInFlight) break;
  }
  return best;
}

}  // namespace

int ColumnsPerSum(const Assembler& a, const Product& product) {
  return product.layout == BLayout::kColumns ? 1 : a.lanes();
}

int TileRows(const Assembler& a, const Product& product, int columns) {
  return product.layout == BLayout::kColumns || !product.m.known()
             ? MostRows(a, product, columns)
             : ChooseRows(a, product, columns).size;
}

int StripColumns(const Assembler& a, const Product& product) {
  const int64_t n = Typical(product.n);
  if (product.layout == BLayout::kColumns) {
    return static_cast<int>(std::min<int64_t>(n, kMostDotColumns));
  }
  const bool panels = product.layout == BLayout::kPanels;
  // Where B may come from afar, each of its loads must feed many rows.
  const bool tall = !product.m.known() || !product.prefetch_rate.is_zero() ||
                    product.copy_offset.has_value();
  const int64_t least_rows =
      tall ? std::min<int64_t>(Typical(product.m), kTileRows) : 1;
  Choice best;
  for (int vectors = 1; vectors <= kMostVectors; ++vectors) {
    const int columns = vectors * a.lanes();
    if (panels && columns % kPanelWidth != 0 && columns < n) continue;
    if (panels && columns > Cursor::kMostFarLines * kPanelWidth) break;
    if (best.size > 0 && MostRows(a, product, columns) < least_rows) break;
    const int64_t strips = n / columns;
    const auto rest = static_cast<int>(n % columns);
    best.Consider(columns, static_cast<double>(strips) *
                                   ChooseRows(a, product, columns).cycles +
                               ChooseRows(a, product, rest).cycles);
    if (columns >= n) break;
  }
  return best.size;
}

bool DotProductsPay(const Assembler& a, int64_t m, int64_t n, int64_t k,
                    bool b_needs_copy) {
  if (n > kMostDotColumns || n >= a.lanes()) return false;
  constexpr double kReductionCycles = 3;
  const auto rows = static_cast<double>(m);
  const auto depth = static_cast<double>(k);
  const auto vectors = static_cast<double>(CeilDiv(k, a.lanes()));
  const double column_cycles =
      rows * (vectors * 0.6 + kReductionCycles) + (b_needs_copy ? depth : 0);
  return column_cycles * static_cast<double>(n) < (rows + 1) * depth / 2;
}

}  // namespace jitkern::gen

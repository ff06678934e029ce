// Runs of indices, and ways to cut them. The functions are static, so that
// more/ exports no copy of them.
#ifndef JITKERN_JIT_BASE_INDEX_RANGE_H_
#define JITKERN_JIT_BASE_INDEX_RANGE_H_

#include <cstdint>

#include "jit/base/arithmetic.h"

namespace jitkern {

struct IndexRange {
  int64_t start;
  int64_t size;
};

static constexpr int64_t End(IndexRange range) {
  return range.start + range.size;
}

static constexpr IndexRange Between(int64_t start, int64_t end) {
  return {start, end - start};
}

// Its size is not positive if they have nothing in common.
static constexpr IndexRange Intersect(IndexRange a, IndexRange b) {
  return Between(a.start > b.start ? a.start : b.start,
                 End(a) < End(b) ? End(a) : End(b));
}

// Where a part starts, if `count` items are split evenly into `parts`.
static constexpr int64_t PartStart(int64_t count, int64_t parts, int64_t part) {
  return count / parts * part + count % parts * part / parts;
}

// Some neighbours among those parts of `whole`.
static constexpr IndexRange Parts(IndexRange whole, int64_t parts,
                                  IndexRange chosen) {
  return Between(whole.start + PartStart(whole.size, parts, chosen.start),
                 whole.start + PartStart(whole.size, parts, End(chosen)));
}

// The indices in these units of `unit` each, of which there are `count` in all.
static constexpr IndexRange InUnits(IndexRange units, int64_t unit,
                                    int64_t count) {
  return Intersect({units.start * unit, units.size * unit}, {0, count});
}

// Calls visit(part) for the fewest even parts that have at most `limit` each.
template <class Visit>
static void ForEachPart(IndexRange whole, int64_t limit, Visit visit) {
  const int64_t parts = whole.size <= limit ? 1 : CeilDiv(whole.size, limit);
  for (int64_t i = 0; i < parts; ++i)
    visit(parts == 1 ? whole : Parts(whole, parts, {i, 1}));
}

// Calls visit(rows, columns) for what `run` covers of a row-major grid that is
// `width` wide: the end of a row, whole rows, and the start of another.
template <class Visit>
static void ForEachRectangle(IndexRange run, int64_t width, Visit visit) {
  while (run.size > 0) {
    const int64_t column = run.start % width;
    const IndexRange columns = Intersect({column, run.size}, {0, width});
    const IndexRange rows = {run.start / width,
                             columns.size == width ? run.size / width : 1};
    visit(rows, columns);
    run.start += rows.size * columns.size;
    run.size -= rows.size * columns.size;
  }
}

}  // namespace jitkern

#endif  // JITKERN_JIT_BASE_INDEX_RANGE_H_

#include "graph/run/blocks.h"

#include <algorithm>

#include "ops/parallel.h"

namespace jitkern::graph {
namespace {

// The strides of an empty value may overflow, and are never used.
int64_t WrappingProduct(uint64_t a, uint64_t b) {
  return static_cast<int64_t>(a * b);
}

}  // namespace

Extents BlockLimits::Fit(const Extents& counts) const {
  constexpr int64_t kTransposedRows = 64;
  const auto [columns, rows, batches] = counts;
  if (columns * rows * batches <= points) return counts;
  const int64_t least_rows =
      transposes ? std::min({rows, kTransposedRows, points}) : 1;
  const int64_t own_columns = std::min(columns, points / least_rows);
  const int64_t own_rows = std::min(rows, points / own_columns);
  return {own_columns, own_rows,
          std::min(batches, points / (own_columns * own_rows))};
}

Extents ByteStrides(const Frame& frame, const Placed& value) {
  Extents strides = {};
  const int loops = std::min(value.strides.rank(), kBatchLoop + 1);
  for (int loop = 0; loop < loops; ++loop) {
    strides[loop] = WrappingProduct(frame.Size(value.strides[loop]),
                                    ElementBytes(value.dtype));
  }
  return strides;
}

Extents DenseByteStrides(const Extents& counts, DType dtype) {
  const int64_t row_bytes =
      WrappingProduct(counts[kColumnLoop], ElementBytes(dtype));
  return {ElementBytes(dtype), row_bytes,
          WrappingProduct(counts[kRowLoop], row_bytes)};
}

StridedCopy CopyOf(const Extents& counts, DType dtype, const std::byte* from,
                   const Extents& from_strides, std::byte* to,
                   const Extents& to_strides) {
  const auto loop = [&](int i) {
    return CopyLoop{counts[i], from_strides[i], to_strides[i]};
  };
  return {.from = from,
          .to = to,
          .element_bytes = ElementBytes(dtype),
          .columns = loop(kColumnLoop),
          .rows = loop(kRowLoop),
          .batches = loop(kBatchLoop)};
}

void Blocks::Split(const Frame& frame, std::span<const int64_t> loops,
                   BlockLimits limits, double point_cost,
                   const Executor& executor,
                   const std::function<void(Blocks&)>& task) {
  Blocks all(frame, static_cast<int>(loops.size()));
  double cost = point_cost;
  for (int loop = 0; loop < all.loops_; ++loop) {
    all.ends_[loop] = frame.Size(loops[loop]);
    if (all.ends_[loop] == 0) return;
    cost *= static_cast<double>(all.ends_[loop]);
  }
  std::ranges::fill(all.steps_, 1);
  std::ranges::copy(limits.Fit({all.ends_[kColumnLoop], all.ends_[kRowLoop],
                                all.ends_[kBatchLoop]}),
                    all.steps_);
  int64_t count = 1;
  for (int loop = 0; loop < all.loops_; ++loop) {
    count *= CeilDiv(all.ends_[loop], all.steps_[loop]);
  }
  const auto run = [&](IndexRange blocks, std::byte* /*scratch*/) {
    Blocks own = all;
    own.Select(blocks);
    task(own);
  };
  internal::ParallelFor(executor, {count, cost}, run);
}

void Blocks::Select(IndexRange run) {
  left_ = run.size;
  int64_t first = run.start;
  for (int loop = 0; first > 0; ++loop) {
    const int64_t blocks = CeilDiv(ends_[loop], steps_[loop]);
    indices_[loop] = first % blocks * steps_[loop];
    first /= blocks;
  }
  indices_[kColumnLoop] -= steps_[kColumnLoop];
}

bool Blocks::Next() {
  if (left_-- == 0) return false;
  for (int loop = 0; (indices_[loop] += steps_[loop]) >= ends_[loop]; ++loop) {
    indices_[loop] = 0;
  }
  for (int loop = 0; loop <= kBatchLoop; ++loop) {
    counts_[loop] = std::min(steps_[loop], ends_[loop] - indices_[loop]);
  }
  return true;
}

std::byte* Blocks::Address(const Placed& value) const {
  int64_t offset = 0;
  for (int loop = 0; loop < loops_; ++loop) {
    offset += indices_[loop] * frame_.Size(value.strides[loop]);
  }
  return frame_.Address<std::byte>(value, offset);
}

}  // namespace jitkern::graph

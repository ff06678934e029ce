// The loops of a stage, cut into blocks that are worked on one at a time.
#ifndef JITKERN_GRAPH_RUN_BLOCKS_H_
#define JITKERN_GRAPH_RUN_BLOCKS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "graph/run/frame.h"
#include "jit/base/index_range.h"
#include "jit/base/strided_copy.h"

namespace jitkern::graph {

// Indices into a list of loops, which has the innermost first.
constexpr int kColumnLoop = 0;
constexpr int kRowLoop = 1;
constexpr int kBatchLoop = 2;
constexpr int kMaxLoops = Shape::kMaxRank;

// Generated code works on blocks of rows, and a row's place in its block may
// change the order of its sums. So rows are split at multiples of this, which
// every block size divides.
constexpr int64_t kRowsPerUnit = 8;

// A number for each of the inner three loops.
using Extents = std::array<int64_t, kBatchLoop + 1>;

struct BlockLimits {
  // The part of `counts`, which are positive, that one block takes.
  Extents Fit(const Extents& counts) const;

  int64_t points;
  // Whether an operand has its neighbours along the rows. A block then has
  // enough of those to use whole cache lines.
  bool transposes = false;
};

// The strides of `value`, which has one for each loop, in bytes.
Extents ByteStrides(const Frame& frame, const Placed& value);
// Those of an array that holds one block without gaps.
Extents DenseByteStrides(const Extents& counts, DType dtype);
StridedCopy CopyOf(const Extents& counts, DType dtype, const std::byte* from,
                   const Extents& from_strides, std::byte* to,
                   const Extents& to_strides);

// A run of blocks, in order.
class Blocks {
 public:
  // Calls `task` with runs that cover all blocks. `point_cost` is in
  // multiply-adds.
  static void Split(const Frame& frame, std::span<const int64_t> loops,
                    BlockLimits limits, double point_cost,
                    const Executor& executor,
                    const std::function<void(Blocks&)>& task);

  // Moves to the next block, or at first to the first. False if there is none.
  bool Next();

  const Extents& counts() const { return counts_; }
  // Of the block's first point.
  int64_t index(int loop) const { return indices_[loop]; }
  std::byte* Address(const Placed& value) const;

 private:
  Blocks(const Frame& frame, int loops) : frame_(frame), loops_(loops) {}

  void Select(IndexRange run);

  const Frame& frame_;
  const int loops_;
  int64_t ends_[kMaxLoops] = {1, 1, 1};
  int64_t steps_[kMaxLoops] = {};
  int64_t indices_[kMaxLoops] = {};
  Extents counts_ = {};
  int64_t left_ = 0;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_BLOCKS_H_

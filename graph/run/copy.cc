#include "graph/run/copy.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "graph/run/blocks.h"
#include "ops/copy.h"

namespace jitkern::graph {
namespace {

constexpr int64_t kBlockPoints = 1 << 16;

// Loading a byte, or storing one, takes about as long as a multiply-add.
double CostOfMoving(DType dtype) { return 2 * ElementBytes(dtype); }

}  // namespace

void CopyStage::Run(const Frame& frame, const Executor& executor) const {
  // An output that is its own input.
  if (frame.Address(from) == frame.Address(to)) return;
  const Extents from_strides = ByteStrides(frame, from);
  const Extents to_strides = ByteStrides(frame, to);
  const auto task = [&](Blocks& blocks) {
    while (blocks.Next()) {
      internal::Copy(CopyOf(blocks.counts(), to.dtype, blocks.Address(from),
                            from_strides, blocks.Address(to), to_strides));
    }
  };
  Blocks::Split(frame, loops, {kBlockPoints, transposes},
                CostOfMoving(to.dtype), executor, std::cref(task));
}

void TriangleStage::Run(const Frame& frame, const Executor& executor) const {
  const int64_t bytes = ElementBytes(to.dtype);
  // Row 0 changes between kept and cleared at this column.
  const int64_t border =
      std::clamp(*frame.Address<int64_t>(diagonal),
                 -frame.Size(loops[kRowLoop]), frame.Size(loops[kColumnLoop])) +
      (is_upper ? 0 : 1);
  const Extents strides = ByteStrides(frame, to);
  const auto task = [&](Blocks& blocks) {
    while (blocks.Next()) {
      const auto [columns, rows, matrices] = blocks.counts();
      const int64_t first_border =
          border + blocks.index(kRowLoop) - blocks.index(kColumnLoop);
      const std::byte* const source = blocks.Address(from);
      std::byte* const target = blocks.Address(to);
      for (int64_t matrix = 0; matrix < matrices; ++matrix) {
        for (int64_t row = 0; row < rows; ++row) {
          const int64_t left =
              std::clamp<int64_t>(first_border + row, 0, columns) * bytes;
          const int64_t right = columns * bytes - left;
          const int64_t start =
              matrix * strides[kBatchLoop] + row * strides[kRowLoop];
          const int64_t kept = is_upper ? start + left : start;
          const int64_t cleared = is_upper ? start : start + left;
          std::memcpy(target + kept, source + kept, is_upper ? right : left);
          std::memset(target + cleared, 0, is_upper ? left : right);
        }
      }
    }
  };
  Blocks::Split(frame, loops, {kBlockPoints}, CostOfMoving(to.dtype), executor,
                std::cref(task));
}

}  // namespace jitkern::graph

#include "graph/compile/loops.h"

#include <algorithm>
#include <utility>

namespace jitkern::graph {

std::vector<int64_t> MergeAxes(Sizes& sizes, const Shape& domain,
                               std::span<Placed* const> operands,
                               bool keeps_rows) {
  std::vector<int> axes;  // the innermost of each loop, from the end
  std::vector<int64_t> loops;
  for (int axis = 0; axis < std::max(domain.rank(), 1); ++axis) {
    const int64_t size = FromEnd(domain, axis);
    if (size == 1 && !(keeps_rows && axis == 0)) continue;
    const auto continues = [&](const Placed* operand) {
      const Shape& strides = operand->strides;
      return FromEnd(strides, axis) ==
             sizes.Product(FromEnd(strides, axes.back()), loops.back());
    };
    if (axes.size() > keeps_rows && std::ranges::all_of(operands, continues)) {
      loops.back() = sizes.Product(loops.back(), size);
    } else {
      axes.push_back(axis);
      loops.push_back(size);
    }
  }
  if (loops.size() <= kRowLoop) loops.resize(kRowLoop + 1, 1);
  for (Placed* operand : operands) {
    // A lone point counts as a matrix.
    std::vector<int64_t> strides(loops.size(), 1);
    for (size_t loop = 0; loop < axes.size(); ++loop) {
      if (loops[loop] != 1)
        strides[loop] = FromEnd(operand->strides, axes[loop]);
    }
    operand->strides = strides;
  }
  return loops;
}

bool HasNeighboursAlong(const Sizes& sizes, std::span<const int64_t> loops,
                        const Placed& operand, int loop) {
  const int64_t stride = operand.strides[kColumnLoop];
  return stride != 0 && stride != 1 && !sizes.IsStretchFactor(stride) &&
         loops[loop] != 1 && operand.strides[loop] == 1;
}

bool OrderForTransposing(const Sizes& sizes, std::span<int64_t> loops,
                         std::span<Placed* const> operands) {
  for (int loop = kRowLoop; loop < std::ssize(loops); ++loop) {
    const auto gains = [&](const Placed* operand) {
      return HasNeighboursAlong(sizes, loops, *operand, loop);
    };
    if (std::ranges::none_of(operands, gains)) continue;
    for (; loop > kRowLoop; --loop) {
      std::swap(loops[loop], loops[loop - 1]);
      for (Placed* operand : operands)
        std::swap(operand->strides[loop], operand->strides[loop - 1]);
    }
    return true;
  }
  return false;
}

}  // namespace jitkern::graph

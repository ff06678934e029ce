#include "graph/run/indices.h"

#include <cstring>

#include "jit/base/narrow_float.h"
#include "jit/base/status.h"

namespace jitkern::graph {
namespace {

// Unsigned, as the values after the last may overflow.
void FillRange(uint64_t start, uint64_t step, int64_t count, int64_t* out) {
  using Pair [[gnu::vector_size(16)]] = uint64_t;
  Pair first = {start, start + step};
  int64_t done = 0;
  for (; done + 8 <= count; done += 8, first += 8 * step) {
#pragma GCC unroll 4
    for (int i = 0; i < 8; i += 2) {
      const Pair pair = first + i * step;
      std::memcpy(out + done + i, &pair, sizeof(pair));
    }
  }
  for (; done < count; ++done)
    out[done] = static_cast<int64_t>(start + done * step);
}

}  // namespace

int64_t IntegerAt(const void* array, DType type, int64_t index) {
  if (type == DType::kI64) return static_cast<const int64_t*>(array)[index];
  return static_cast<int64_t>(ElementAt(array, type, index));
}

void SizesStage::Run(const Frame& frame, const Executor& /*executor*/) const {
  const int64_t count = frame.Sizes(out.shape).elements();
  auto* const integers = frame.Address<int64_t>(out);
  if (is_range)
    return FillRange(frame.Size(values[0]), frame.Size(values[1]), count,
                     integers);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t value = frame.Size(values[i]);
    if (out.dtype == DType::kI64) {
      integers[i] = value;
    } else {
      NarrowElement(static_cast<double>(value), frame.Address(out), out.dtype,
                    i);
    }
  }
}

void ChooseStage::Run(const Frame& frame, const Executor& /*executor*/) const {
  const int64_t branch = IntegerAt(frame.Address(index), index.dtype, 0);
  if (branch < 0 || branch >= branches) {
    throw CodedError(StatusCode::kOutOfRange,
                     Concat("switch: index ", branch, " is outside the ",
                            branches, " branches"));
  }
  frame.choices[choice] = static_cast<int>(branch);
}

std::string ChooseStage::Heading() const { return Concat("choice ", choice); }

}  // namespace jitkern::graph

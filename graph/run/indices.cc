#include "graph/run/indices.h"

#include "jit/base/narrow_float.h"
#include "jit/base/status.h"

namespace jitkern::graph {

int64_t IntegerAt(const void* array, DType type, int64_t index) {
  if (type == DType::kI64) return static_cast<const int64_t*>(array)[index];
  return static_cast<int64_t>(ElementAt(array, type, index));
}

void SizesStage::Run(const Frame& frame, const Executor& /*executor*/) const {
  const int64_t count = frame.Sizes(out.shape).elements();
  auto* const integers = frame.Address<int64_t>(out);
  if (is_range) {
    const int64_t step = frame.Size(values[1]);
    int64_t value = frame.Size(values[0]);
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i, value += step) integers[i] = value;
    return;
  }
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

#include "graph/run/indices.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "graph/run/integers.h"
#include "graph/run/tasks.h"
#include "jit/base/status.h"

namespace jitkern::graph {

void GatherStage::Run(const Frame& frame, const Executor& executor) const {
  const Shape shape = frame.Sizes(table.shape);
  const int64_t length = shape[axis];
  const int64_t count = frame.Sizes(indices.shape).elements();
  const void* places = frame.Address(indices);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t index = IntegerAt(places, indices.dtype, i);
    if (index >= -length && index < length) continue;
    throw CodedError(
        StatusCode::kOutOfRange,
        Concat("gather: index ", index, ", at place ", i, ", is outside the ",
               length, " entries of ", label));
  }
  const int64_t elements = frame.Sizes(out.shape).elements();
  if (elements == 0) return;
  const int64_t entry = Shape(shape.begin() + axis + 1, shape.end()).elements();
  const int64_t entries = elements / entry;
  const int64_t stride = frame.Size(table.strides[axis]);
  const int64_t bytes = ElementBytes(out.dtype);
  const int tasks = TaskCount(static_cast<double>(elements) * (packed ? 16 : 2),
                              executor.threads());
  const auto run = [&](int task) {
    const int64_t end = PartStart(entries, tasks, task + 1);
    for (int64_t i = PartStart(entries, tasks, task); i < end;) {
      const int64_t first = i / count * count;
      const auto* from =
          packed ? nullptr
                 : frame.Address<char>(table,
                                       frame.OffsetOf(table, axis, i / count));
      for (auto* to = frame.Address<char>(out, i * entry);
           i < std::min(end, first + count); ++i, to += entry * bytes) {
        int64_t index = IntegerAt(places, indices.dtype, i - first);
        if (index < 0) index += length;
        if (packed) {
          packed->ReadRow(index, reinterpret_cast<float*>(to));
        } else {
          std::memcpy(to, from + index * stride * bytes, entry * bytes);
        }
      }
    }
  };
  executor.Run(tasks, std::cref(run));
}

void SizesStage::Run(const Frame& frame, const Executor& /*executor*/) const {
  void* to = frame.Address(out);
  const int64_t count = frame.Sizes(out.shape).elements();
  for (int64_t i = 0; i < count; ++i) {
    SetInteger(is_range ? frame.Size(values[0]) + i * frame.Size(values[1])
                        : frame.Size(values[i]),
               to, out.dtype, i);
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

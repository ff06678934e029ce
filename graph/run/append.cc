#include "graph/run/append.h"

#include <algorithm>
#include <cstring>

#include "jit/base/status.h"
#include "jit/base/text.h"
#include "ops/parallel.h"

namespace jitkern::graph {

void AppendStage::Run(const Frame& frame, const Executor& executor) const {
  const Shape shape = frame.Sizes(out.shape);
  const int64_t old_tokens = frame.Size(cache.shape[2]);
  const int64_t new_tokens = frame.Size(rows.shape[2]);
  const auto start_of = [&](int64_t batch) {
    return *frame.Address<int64_t>(starts, frame.OffsetOf(starts, 1, batch));
  };
  for (int64_t batch = 0; batch < shape[0]; ++batch) {
    const int64_t start = start_of(batch);
    if (start >= 0 && start <= std::min(old_tokens, shape[2] - new_tokens))
      continue;
    throw CodedError(StatusCode::kOutOfRange,
                     Concat("cached_attention: sequence ", batch, " has ",
                            start, " earlier tokens and ", new_tokens,
                            " new ones, but its cache has ", old_tokens,
                            " and gets ", shape[2]));
  }
  if (shape.elements() == 0) return;

  const bool is_in_place =
      old_tokens == shape[2] && frame.Address(cache) == frame.Address(out);
  const int64_t bytes = shape[3] * ElementBytes(out.dtype);
  const auto append = [&](IndexRange heads, std::byte* /*scratch*/) {
    for (int64_t head = heads.start; head < End(heads); ++head) {
      const auto first = [&](const Placed& value, int64_t token = 0) {
        return frame.Address<std::byte>(
            value, frame.OffsetOf(value, 2, head) +
                       token * frame.Size(value.strides[2]));
      };
      const int64_t start = start_of(head / shape[1]);
      std::byte* const to = first(out);
      for (int64_t token = 0; token < new_tokens; ++token)
        std::memcpy(to + (start + token) * bytes, first(rows, token), bytes);
      if (is_in_place) continue;
      if (start > 0) std::memcpy(to, first(cache), start * bytes);
      const int64_t end = start + new_tokens;
      std::memset(to + end * bytes, 0, (shape[2] - end) * bytes);
    }
  };
  const int64_t heads = shape[0] * shape[1];
  const int64_t moved = heads * (is_in_place ? new_tokens : shape[2]) * bytes;
  internal::ParallelFor(executor, {heads, 2 * static_cast<double>(moved)},
                        append);
}

}  // namespace jitkern::graph

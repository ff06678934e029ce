#include "ops/gemm/route.h"

#include "jit/base/error.h"

namespace jitkern::internal {

Route::Route(const GemmDesc& desc, int64_t m, Span<Expert> experts,
             const Routing& routing)
    : routing_(routing), experts_(experts.begin(), experts.end()) {
  constexpr const char* kOwner = "Gemm::RunRouted";
  CheckRange(kOwner, "m", m, 0, INT32_MAX);
  CheckRange(kOwner, "repeats", routing.repeats, 1, INT32_MAX);
  if (m % routing.repeats != 0) {
    Fail({kOwner, ": m = ", m,
          " is no multiple of repeats = ", routing.repeats});
  }
  if (desc.transpose_a) Fail({kOwner, ": A cannot be transposed"});
  if (m > 0) CheckNotNull(kOwner, "routing.experts", routing.experts);

  for (Expert& expert : experts_) expert.rows = 0;
  sorted_.resize(m);
  for (int64_t row = 0; row < m; ++row) {
    const int32_t index = routing.experts[row];
    CheckRange(kOwner, "an expert's index", index, 0, std::ssize(experts_) - 1);
    sorted_[row] = experts_[index].rows++;
  }
  std::vector<int64_t> starts(experts_.size());
  for (size_t i = 1; i < starts.size(); ++i)
    starts[i] = starts[i - 1] + experts_[i - 1].rows;
  unsorted_.resize(m);
  for (int64_t row = 0; row < m; ++row) {
    sorted_[row] += starts[routing.experts[row]];
    unsorted_[sorted_[row]] = row;
  }
}

}  // namespace jitkern::internal

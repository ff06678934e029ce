// The rows of a routed product, sorted by their experts.
#ifndef JITKERN_OPS_GEMM_ROUTE_H_
#define JITKERN_OPS_GEMM_ROUTE_H_

#include <cstdint>
#include <vector>

#include "jitkern/gemm.h"

namespace jitkern::internal {

class Route {
 public:
  // Throws Error for what is wrong with the routing.
  Route(const GemmDesc& desc, int64_t m, Span<Expert> experts,
        const Routing& routing);

  // With the rows that each has got.
  Span<Expert> experts() const { return experts_; }
  // One that has rows, unless none has.
  const Expert& first() const { return experts_[routing_.experts[0]]; }
  int64_t repeats() const { return routing_.repeats; }

  // Between the rows of C and those of the sorted product.
  int64_t Sorted(int64_t row) const { return sorted_[row]; }
  int64_t Unsorted(int64_t row) const { return unsorted_[row]; }

 private:
  const Routing routing_;
  std::vector<Expert> experts_;
  std::vector<int64_t> sorted_;
  std::vector<int64_t> unsorted_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_GEMM_ROUTE_H_

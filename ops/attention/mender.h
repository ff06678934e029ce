// Tiles give the formula's value, apart from a few kinds of row whose result or
// total is not finite. This mends those.
#ifndef JITKERN_OPS_ATTENTION_MENDER_H_
#define JITKERN_OPS_ATTENTION_MENDER_H_

#include <cstdint>

#include "ops/attention/driver.h"

namespace jitkern::attention {

// For finished rows of one sequence of a batch, of any softmax but kHiding.
class Mender {
 public:
  Mender(const Call& call, int64_t batch) : call_(call), batch_(batch) {}

  // The row's weights had this `total`.
  void Mend(int64_t query, int64_t head, float total, float* out);

 private:
  struct Values {
    bool has_non_finite = false;
    bool may_overflow = false;  // in sums whose weights are not yet normalised
  };

  const Values& ValuesOf(int64_t head);

  const Call& call_;
  const int64_t batch_;
  int64_t kv_head_ = -1;  // that values_ describes
  Values values_;
};

}  // namespace jitkern::attention

#endif  // JITKERN_OPS_ATTENTION_MENDER_H_

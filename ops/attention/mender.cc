#include "ops/attention/mender.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

#include "jit/base/narrow_float.h"
#include "refer/attention/attention.h"

namespace jitkern::attention {

const Mender::Values& Mender::ValuesOf(int64_t head) {
  const AttentionArgs& args = call_.args;
  const int64_t kv_head = head / call_.plan.group;
  if (std::exchange(kv_head_, kv_head) == kv_head) return values_;
  values_ = {};
  const double most = FLT_MAX / (2.0 * static_cast<double>(args.keys));
  for (int64_t key = 0; key < args.keys; ++key) {
    const int64_t row = Offset(args.v_strides, batch_, key, kv_head);
    for (int64_t i = 0; i < call_.desc.value_size; ++i) {
      const double value = ElementAt(args.v, call_.desc.kv, row + i);
      values_.has_non_finite |= !std::isfinite(value);
      values_.may_overflow |= std::isfinite(value) && std::abs(value) > most;
    }
  }
  return values_;
}

void Mender::Mend(int64_t query, int64_t head, float total, float* out) {
  const Softmax softmax = call_.formula.softmax;
  const int64_t size = call_.desc.value_size;
  bool needs_reference = false;
  if (total == 0) {
    if (softmax == Softmax::kPlain && call_.args.keys > 0)
      std::fill_n(out, size, NAN);
  } else if (std::isnan(total)) {
    if (softmax != Softmax::kGuarded) return;
    std::fill_n(out, size, 0.0F);
    needs_reference = ValuesOf(head).has_non_finite;
  } else if (!call_.kernels.intrinsics().all_below(out, size, INFINITY)) {
    needs_reference = ValuesOf(head).may_overflow;
  }
  if (needs_reference)
    refer::Attend(call_.desc, call_.args, call_.formula, batch_, query, head);
}

}  // namespace jitkern::attention

#include "placement.h"

#include <algorithm>
#include <string_view>

#include "memory.h"
#include "products.h"
#include "weight.h"

namespace jitkern::ggml {

// To place a weight, the host gives it an empty buffer of each type in turn,
// and asks about the node that will read it.
bool Placement::IsTrial(const ggml_tensor* source,
                        ggml_backend_buffer_type_t own_type) const {
  return source != nullptr && source->buffer != nullptr &&
         host_.backend_buffer_get_type(source->buffer) == own_type &&
         host_.backend_buffer_get_size(source->buffer) == 0 &&
         host_.backend_buffer_get_usage(source->buffer) ==
             GGML_BACKEND_BUFFER_USAGE_ANY;
}

bool Placement::Accepts(const ggml_tensor& node,
                        ggml_backend_buffer_type_t own_type) {
  const auto is_trial = [&](const ggml_tensor* source) {
    return IsTrial(source, own_type);
  };
  // A weight that has been taken serves any node, if need be by being restored.
  if (std::ranges::none_of(node.src, is_trial)) return true;
  const ggml_tensor* weight = node.src[0];
  if (!is_trial(weight) || !SuitsPackedWeight(host_, node) ||
      !DescribeWeight(host_, *weight))
    return false;
  // Models tie this table to their output layer, and it would be held twice.
  if (host_.OpOf(node) == Op::kGetRows &&
      std::string_view(weight->name) != "token_embd.weight")
    return false;
  return Fits(*weight);
}

// A mapped file may be larger than memory, but packed weights may not.
bool Placement::Fits(const ggml_tensor& weight) {
  const std::lock_guard lock(mutex_);
  if (promised_.empty()) budget_ = AvailableMemory() / 4 * 3;
  size_t& own = promised_[weight.name];
  const size_t bytes = host_.nbytes(&weight);
  if (promised_bytes_ - own + bytes > budget_) return false;
  promised_bytes_ += bytes - own;
  own = bytes;
  return true;
}

void Placement::EndModel() {
  const std::lock_guard lock(mutex_);
  promised_.clear();
  promised_bytes_ = 0;
}

}  // namespace jitkern::ggml

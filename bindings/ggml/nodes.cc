#include "nodes.h"

#include <algorithm>
#include <functional>

#include "buffer.h"
#include "log.h"
#include "products.h"
#include "team.h"
#include "tensors.h"
#include "written_out.h"

namespace jitkern::ggml {

bool Nodes::WorkSize(int threads, ggml_tensor* node, size_t& bytes) {
  if (host_.OpOf(*node) == Op::kView) return false;
  const std::optional<size_t> own =
      OrAbort([&] { return Plan(threads, *node); });
  if (own) bytes = kTeamBytes + *own;
  return own.has_value();
}

bool Nodes::Compute(const ComputeParams* params, ggml_tensor* node) {
  if (params->thread == 0) EndPlan();
  return OrAbort([&] { return Run(*params, *node); });
}

std::optional<size_t> Nodes::Plan(int threads, ggml_tensor& node) const {
  if (Weight* written = WeightOf(&node)) {
    written->Abandon();
  } else {
    PlanWrittenOut(host_, node);
    if (host_.OpOf(node) == Op::kFlashAttention) node.extra = &node;
  }
  const Weight* packed = PackedSourceOf(node);
  for (const ggml_tensor* source :
       std::span(node.src).subspan(packed != nullptr ? 1 : 0)) {
    if (Weight* weight = WeightOf(source)) weight->Restore();
  }
  if (packed != nullptr)
    return host_.OpOf(node) == Op::kGetRows
               ? 0
               : ProductBytes(host_, *packed, node);

  const std::optional<AttentionCall> attention = AttentionAt(node);
  if (!attention) return std::nullopt;
  LogThatAttentionWasTaken();
  const size_t bytes = attention->WorkBytes(threads);
  if (host_.OpOf(node) == Op::kFlashAttention) return bytes;
  // A later node may yet give the chain back to the host, which then converts
  // the weights of the values to their type.
  const ggml_tensor& weights = *node.src[1];
  return std::max(bytes, host_.row_size(node.src[0]->type, weights.ne[0]) *
                             RowCount(weights));
}

bool Nodes::Run(const ComputeParams& params, const ggml_tensor& node) const {
  const auto as_team = [&](const auto& leader) {
    RunAsTeam(layouts_, params, std::cref(leader));
    return true;
  };
  if (const std::optional<AttentionCall> attention = AttentionAt(node)) {
    return as_team([&](const Executor& team, std::span<std::byte> work) {
      attention->Run(team, work);
    });
  }
  const Weight* packed = PackedSourceOf(node);
  if (packed == nullptr) {
    // A node's `extra` is a Weight if it lies in the plugin's buffer.
    return WeightOf(&node) == nullptr && IsSkipped(host_, node);
  }
  if (host_.OpOf(node) == Op::kGetRows) {
    GetRows(*packed, node, params);
    return true;
  }
  return as_team([&](const Executor& team, std::span<std::byte> work) {
    RunProduct(host_, *packed, node, team, work);
  });
}

Weight* Nodes::WeightOf(const ggml_tensor* tensor) const {
  if (tensor == nullptr) return nullptr;
  const ggml_tensor& whole =
      tensor->view_src != nullptr ? *tensor->view_src : *tensor;
  const bool is_taken = whole.extra != nullptr && whole.buffer != nullptr &&
                        host_.backend_buffer_get_type(whole.buffer) == type_;
  return is_taken ? WeightBehind(whole) : nullptr;
}

const Weight* Nodes::PackedSourceOf(const ggml_tensor& node) const {
  const Weight* weight = WeightOf(node.src[0]);
  return weight != nullptr && weight->is_packed() &&
                 node.src[0]->view_src == nullptr &&
                 SuitsPackedWeight(host_, node)
             ? weight
             : nullptr;
}

std::optional<AttentionCall> Nodes::AttentionAt(const ggml_tensor& node) const {
  // Planning marks it so. A graph that was planned before the plugin came has
  // no work memory for it.
  if (node.extra != &node) return std::nullopt;
  std::optional<AttentionNodes> nodes = FlashAttentionAt(host_, node);
  if (!nodes) nodes = WrittenOutAt(host_, node);
  return nodes ? AttentionCall::From(host_, *nodes) : std::nullopt;
}

}  // namespace jitkern::ggml

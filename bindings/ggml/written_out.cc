#include "written_out.h"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

namespace jitkern::ggml {
namespace {

// From the last node back; null after the first.
using Chain = std::array<ggml_tensor*, 6>;

// The latest nodes of the graph that this thread is planning, in that order.
constinit thread_local Chain planned = {};

struct Match {
  AttentionNodes nodes;
  size_t length;
};

bool IsProduct(const Host& host, const ggml_tensor& node) {
  return host.OpOf(node) == Op::kMulMat && HasAtMost(node, 2, 1);
}

bool IsScale(const Host& host, const ggml_tensor& node) {
  return host.OpOf(node) == Op::kScale && HasAtMost(node, 1, 1);
}

// A part of the graph that another backend runs is not seen here. So it takes
// only llama.cpp's own softmax, which nothing else reads, and knows it by name.
bool IsSoftmax(const Host& host, const ggml_tensor& node) {
  return host.OpOf(node) == Op::kSoftMax && HasAtMost(node, 3, 1) &&
         std::string_view(node.name).starts_with("kq_soft_max");
}

std::optional<Match> MatchAt(const Host& host, const ggml_tensor& last) {
  if (!IsProduct(host, last) || !IsSoftmax(host, *last.src[1]))
    return std::nullopt;
  const ggml_tensor& softmax = *last.src[1];
  const ggml_tensor* scores = softmax.src[0];
  float scale = FloatParameter(softmax, 0);
  float softcap = 0;
  size_t length = 3;
  if (IsScale(host, *scores)) {
    const ggml_tensor& tanh = *scores->src[0];
    if (host.OpOf(tanh) != Op::kTanh || !IsScale(host, *tanh.src[0]))
      return std::nullopt;
    softcap = scale * FloatParameter(*scores, 0);
    scale = softcap * FloatParameter(*tanh.src[0], 0);
    scores = tanh.src[0]->src[0];
    length += 3;
  }
  if (!IsProduct(host, *scores)) return std::nullopt;
  return Match{{.q = scores->src[1],
                .k = scores->src[0],
                .v = last.src[0],
                .mask = softmax.src[1],
                .sinks = softmax.src[2],
                .key_rows = nullptr,
                .out = &last,
                .is_flash = false,
                .scale = scale,
                .softcap = softcap},
               length};
}

// Null unless the node has been planned as part of a chain.
ggml_tensor* LastOfChain(const Host& host, const ggml_tensor& node) {
  auto* last = static_cast<ggml_tensor*>(node.extra);
  if (last == nullptr || host.OpOf(node) == Op::kView) return nullptr;
  return last->extra == last ? last : nullptr;
}

// Whether nothing runs between its nodes, which could reuse the memory of q,
// and the program has asked for none of their values.
bool IsUndisturbed(std::span<ggml_tensor* const> chain) {
  const ggml_tensor* expected = chain[0]->src[1];
  for (const ggml_tensor* node : chain.subspan(1)) {
    if (node != expected || node->view_src != nullptr ||
        (node->flags & GGML_TENSOR_FLAG_OUTPUT) != 0) {
      return false;
    }
    expected = node->src[0];
  }
  return true;
}

}  // namespace

void PlanWrittenOut(const Host& host, ggml_tensor& node) {
  // A graph may be planned again, cut in another way.
  if (node.extra != nullptr) node.extra = nullptr;
  std::shift_right(planned.begin(), planned.end(), 1);
  planned[0] = &node;
  for (const ggml_tensor* source : node.src) {
    if (source == nullptr) continue;
    if (source->view_src != nullptr) source = source->view_src;
    if (IsSkipped(host, *source)) LastOfChain(host, *source)->extra = nullptr;
  }

  const std::optional<Match> match = MatchAt(host, node);
  if (!match) return;
  const auto chain = std::span(planned).first(match->length);
  if (!IsUndisturbed(chain) || !AttentionCall::From(host, match->nodes)) return;
  for (ggml_tensor* link : chain) link->extra = &node;
}

// A chain has no gap, so one is enough.
void EndPlan() { planned[0] = nullptr; }

bool IsSkipped(const Host& host, const ggml_tensor& node) {
  const ggml_tensor* last = LastOfChain(host, node);
  return last != nullptr && last != &node;
}

std::optional<AttentionNodes> WrittenOutAt(const Host& host,
                                           const ggml_tensor& node) {
  const std::optional<Match> match = MatchAt(host, node);
  return match ? std::optional(match->nodes) : std::nullopt;
}

}  // namespace jitkern::ggml

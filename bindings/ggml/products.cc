#include "products.h"

#include <algorithm>
#include <optional>

#include "tensors.h"

namespace jitkern::ggml {
namespace {

// In floats, if the rows of all axes are evenly spaced and do not overlap.
std::optional<int64_t> RowStride(const ggml_tensor& x) {
  const size_t row_bytes = x.ne[0] * sizeof(float);
  std::optional<size_t> stride;
  int64_t rows = 1;
  for (int axis = 1; axis < GGML_MAX_DIMS; ++axis) {
    if (x.ne[axis] == 1) continue;
    if (!stride) stride = x.nb[axis];
    if (x.nb[axis] != *stride * rows) return std::nullopt;
    rows *= x.ne[axis];
  }
  const size_t bytes = stride.value_or(row_bytes);
  if (bytes < row_bytes || bytes % sizeof(float) != 0) return std::nullopt;
  return bytes / sizeof(float);
}

// Whether each token has one row for all its experts, or one for each.
bool HasWholeTokens(const ggml_tensor& node) {
  return node.src[1]->ne[1] == 1 || node.src[1]->ne[1] == node.ne[1];
}

// The rows that the library gets as A, which uneven ones are first copied for.
class Activations {
 public:
  Activations(const ggml_tensor& node, bool is_routed)
      : x_(*node.src[1]),
        per_token_(is_routed && !HasWholeTokens(node) ? node.ne[1] : x_.ne[1]),
        stride_(per_token_ == x_.ne[1] ? RowStride(x_) : std::nullopt) {}

  int64_t rows() const { return per_token_ * x_.ne[2] * x_.ne[3]; }
  size_t copy_bytes() const {
    return stride_ ? 0 : rows() * x_.ne[0] * sizeof(float);
  }

  void PointAt(GemmArgs& args, std::byte* room) const {
    args.a = static_cast<const float*>(x_.data);
    args.lda = stride_.value_or(x_.ne[0]);
    if (stride_) return;
    auto* copy = reinterpret_cast<float*>(room);
    for (int64_t row = 0; row < rows(); ++row) {
      const int64_t own =
          row / per_token_ * x_.ne[1] + row % per_token_ % x_.ne[1];
      std::copy_n(RowAt<const float>(x_, own), x_.ne[0], copy + row * x_.ne[0]);
    }
    args.a = copy;
  }

 private:
  const ggml_tensor& x_;
  const int64_t per_token_;
  const std::optional<int64_t> stride_;
};

size_t ChoiceBytes(const ggml_tensor& node) {
  return RowCount(node) * sizeof(int32_t);
}

// For a row of the result. It is -1 where that row is to be zeros.
int32_t ChoiceAt(const ggml_tensor& ids, int64_t row) {
  const char* token = RowAt<const char>(ids, row / ids.ne[0]);
  return *reinterpret_cast<const int32_t*>(token + row % ids.ne[0] * ids.nb[0]);
}

void RunRouted(const Weight& weight, const ggml_tensor& node, GemmArgs args,
               int64_t repeats, const Executor& executor) {
  constexpr int32_t kNoExpert = -1;
  const ggml_tensor& ids = *node.src[2];
  auto* choices = static_cast<int32_t*>(args.workspace);
  args.workspace = choices + args.m;
  args.workspace_bytes -= ChoiceBytes(node);
  bool has_gaps = false;
  for (int64_t row = 0; row < args.m; ++row) {
    const int32_t choice = ChoiceAt(ids, row);
    has_gaps |= choice == kNoExpert;
    choices[row] = choice == kNoExpert ? 0 : choice;
  }
  weight.gemm().RunRouted(args, weight.experts(), {choices, repeats}, executor);
  for (int64_t row = 0; has_gaps && row < args.m; ++row) {
    if (ChoiceAt(ids, row) == kNoExpert)
      std::fill_n(RowAt<float>(node, row), node.ne[0], 0.0F);
  }
}

bool IsPlainProduct(const ggml_tensor& node, int sources) {
  // The first and the fourth ask for a precision, which the host's CPU backend
  // ignores too. The second hints at a special matrix.
  constexpr int kParameters = 4;
  const ggml_tensor& x = *node.src[1];
  return HasAtMost(node, sources, kParameters) && node.op_params[1] == 0 &&
         node.op_params[2] == 0 && x.type == GGML_TYPE_F32 &&
         x.nb[0] == sizeof(float);
}

}  // namespace

bool SuitsPackedWeight(const Host& host, const ggml_tensor& node) {
  const Op op = host.OpOf(node);
  if (op != Op::kMulMat && op != Op::kMulMatId && op != Op::kGetRows)
    return false;
  if (node.type != GGML_TYPE_F32 || !host.is_contiguous(&node)) return false;
  if (op == Op::kMulMatId) return IsPlainProduct(node, 3);
  if (node.src[0]->ne[2] != 1) return false;
  if (op == Op::kMulMat) return IsPlainProduct(node, 2);
  return HasAtMost(node, 2, 0) && node.src[1]->type == GGML_TYPE_I32 &&
         RowCount(*node.src[1]) == 1;
}

size_t ProductBytes(const Host& host, const Weight& weight,
                    const ggml_tensor& node) {
  const bool is_routed = host.OpOf(node) == Op::kMulMatId;
  const GemmArgs sizes = {.m = RowCount(node)};
  return Activations(node, is_routed).copy_bytes() +
         (is_routed
              ? ChoiceBytes(node) + weight.gemm().routed_workspace_size(sizes)
              : weight.gemm().workspace_size(sizes));
}

void RunProduct(const Host& host, const Weight& weight, const ggml_tensor& node,
                const Executor& executor, std::span<std::byte> work) {
  const bool is_routed = host.OpOf(node) == Op::kMulMatId;
  const Activations a(node, is_routed);
  GemmArgs args = {.m = RowCount(node), .c = static_cast<float*>(node.data)};
  a.PointAt(args, work.data());
  work = work.subspan(a.copy_bytes());
  args.workspace = work.data();
  args.workspace_bytes = work.size();
  if (is_routed)
    return RunRouted(weight, node, args, args.m / a.rows(), executor);
  args.packed = weight.experts()[0].packed;
  weight.gemm().Run(args, executor);
}

void GetRows(const Weight& weight, const ggml_tensor& node,
             const ComputeParams& params) {
  const ggml_tensor& ids = *node.src[1];
  for (int64_t i = params.thread; i < ids.ne[0]; i += params.threads) {
    const auto* id = reinterpret_cast<const int32_t*>(
        static_cast<const char*>(ids.data) + i * ids.nb[0]);
    weight.experts()[0].packed->ReadRow(*id, RowAt<float>(node, i));
  }
}

}  // namespace jitkern::ggml

#include "model.h"

#include <jitkern/kernels.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <utility>

namespace minilm {
namespace {

namespace jit = jitkern;

constexpr int kVocabulary = 30522, kMaxTokens = 512, kLayers = 6;
constexpr int kHidden = 384, kInner = 1536, kQkv = 3 * kHidden;
constexpr int kHeads = 12, kHeadSize = kHidden / kHeads;

// x is the words, and z their positions.
constexpr const char* kEmbedding =
    "y = layer_norm(x + z + segment, norm_w, norm_b, epsilon = 1e-12)";
// x is the hidden state, and z what attention made of it.
constexpr const char* kLayer = R"(
  h = layer_norm(matmul(z, mix_w) + mix_b + x, mix_norm_w, mix_norm_b, epsilon = 1e-12)
  u = gelu(matmul(h, up_w) + up_b)
  y = layer_norm(matmul(u, down_w) + down_b + h, norm_w, norm_b, epsilon = 1e-12))";

jit::Buffer Floats(const jit::Shape& shape) {
  return jit::BufferBuilder(jit::DType::kF32, shape).Build();
}

jit::Buffer Read(const std::filesystem::path& path, const jit::Shape& shape) {
  jit::Buffer tensor = Floats(shape);
  std::ifstream file(path, std::ios::binary);
  file.read(static_cast<char*>(tensor.data()), tensor.size() * 4);
  if (!file || file.peek() != EOF) {
    throw jit::Error(path.string() + " does not hold floats of shape " +
                     to_string(shape));
  }
  return tensor;
}

jit::Program CompileStage(const std::filesystem::path& folder, int stage) {
  jit::Graph g;
  const auto constant = [&](const std::string& name, const jit::Shape& shape) {
    g.Constant(name, Read(folder / std::to_string(stage) / name, shape));
  };
  const auto weights_and_bias = [&](const std::string& name,
                                    const jit::Shape& shape) {
    constant(name + "_w", shape);
    constant(name + "_b", {shape[shape.rank() - 1]});
  };
  g.Input("x", {jit::kDynamic, kHidden});
  g.Input("z", {jit::kDynamic, kHidden});
  weights_and_bias("norm", {kHidden});
  if (stage == 0) {
    constant("segment", {kHidden});
  } else {
    weights_and_bias("mix", {kHidden, kHidden});
    weights_and_bias("mix_norm", {kHidden});
    weights_and_bias("up", {kHidden, kInner});
    weights_and_bias("down", {kInner, kHidden});
  }
  g.Define(stage == 0 ? kEmbedding : kLayer);
  g.Output("y");
  if (stage < kLayers) {
    weights_and_bias("qkv", {kHidden, kQkv});
    g.Define("qkv = matmul(y, qkv_w) + qkv_b");
    g.Output("qkv");
  }
  return g.Compile();
}

jit::Tensor FirstRows(jit::Buffer& matrix, int rows) {
  return {matrix.data(), matrix.dtype(), {rows, matrix.shape()[1]}};
}

template <template <class> class Tuple>
auto Kernel(const typename Tuple<float>::attr_type& attr) {
  return jit::KernelFuncs<Tuple<float>>::Cache().At(attr);
}

}  // namespace

Model::Model(const std::filesystem::path& folder, jit::Executor executor)
    : executor_(std::move(executor)),
      words_(Read(folder / "words", {kVocabulary, kHidden})),
      positions_(Read(folder / "positions", {kMaxTokens, kHidden})),
      score_({.n = jit::kDynamic,
              .k = kHeadSize,
              .transpose_b = true,
              .alpha = 1 / std::sqrt(float{kHeadSize})}),
      blend_({.n = kHeadSize, .k = jit::kDynamic}),
      state_(Floats({kMaxTokens, kHidden})),
      next_state_(Floats({kMaxTokens, kHidden})),
      qkv_(Floats({kMaxTokens, kQkv})),
      scores_(Floats({executor_.threads(), kMaxTokens, kMaxTokens})),
      context_(Floats({kMaxTokens, kHidden})) {
  for (int stage = 0; stage <= kLayers; ++stage) {
    stages_.push_back(CompileStage(folder, stage));
    workspace_.resize(std::max(
        workspace_.size(), stages_.back().workspace_size({state_, context_})));
  }
}

// Each thread takes its heads one by one, so that the scores stay in cache.
void Model::Attend(int rows) {
  const auto softmax = Kernel<jit::SoftmaxTuple>(rows);
  const int parts = executor_.threads();
  executor_.Run(parts, [&](int part) {
    float* p = scores_.data<float>() + part * kMaxTokens * kMaxTokens;
    for (int head = kHeads * part / parts; head < kHeads * (part + 1) / parts;
         ++head) {
      const float* q = qkv_.data<float>() + head * kHeadSize;
      float* out = context_.data<float>() + head * kHeadSize;
      score_.Run({.m = rows,
                  .n = rows,
                  .a = q,
                  .lda = kQkv,
                  .b = q + kHidden,
                  .ldb = kQkv,
                  .c = p});
      softmax(p, p, rows, rows, 1);
      blend_.Run({.m = rows,
                  .k = rows,
                  .a = p,
                  .b = q + 2 * kHidden,
                  .ldb = kQkv,
                  .c = out,
                  .ldc = kHidden});
    }
  });
}

std::vector<float> Model::Embed(const std::vector<int64_t>& tokens) {
  if (tokens.size() > kMaxTokens) throw jit::Error("more than 512 tokens");
  const int rows = static_cast<int>(tokens.size());
  // A pool of one row for each token is a lookup that checks its indices.
  const jit::emb_seq_pool_attr_t lookup(kVocabulary, kHidden, 1, rows,
                                        int64_t{rows} * kHidden);
  Kernel<jit::EmbSeqPoolTuple>(lookup)(words_.data<float>(), tokens.data(),
                                       state_.data<float>(), &lookup);

  for (int stage = 0; stage <= kLayers; ++stage) {
    if (stage > 0) Attend(rows);
    const jit::Program& program = stages_[stage];
    const jit::Tensor outputs[] = {FirstRows(next_state_, rows),
                                   FirstRows(qkv_, rows)};
    const jit::Status status =
        program.Run({FirstRows(state_, rows),
                     FirstRows(stage > 0 ? context_ : positions_, rows)},
                    {outputs, program.outputs().size()}, executor_,
                    workspace_.data(), workspace_.size());
    if (!status.ok()) throw jit::Error(status.message());
    std::swap(state_, next_state_);
  }

  std::vector<float> mean(kHidden);
  const jit::seq_pool_attr_t pool(kHidden, jit::kAvg, rows);
  Kernel<jit::SeqPoolTuple>(pool)(state_.data<float>(), mean.data(), &pool);
  return mean;
}

}  // namespace minilm

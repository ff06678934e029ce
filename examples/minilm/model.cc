#include "model.h"

#include <jitkern/buffer.h>
#include <jitkern/gemm.h>
#include <jitkern/kernels.h>

#include <cmath>

namespace minilm {
namespace {

namespace jit = jitkern;

constexpr int kVocabulary = 30522;
constexpr int kMostTokens = 512;
constexpr int kLayers = 6;
constexpr int kHidden = 384;
constexpr int kInner = 1536;
constexpr int kHeads = 12;
constexpr int kHeadSize = kHidden / kHeads;

template <template <class> class Tuple>
auto Kernel(const typename Tuple<float>::attr_type& attr) {
  return jit::KernelFuncs<Tuple<float>>::Cache().At(attr);
}

void AddTo(float* y, const float* x, int n) {
  Kernel<jit::VAddTuple>(n)(y, x, y, n);
}

class Dense {
 public:
  Dense(const Checkpoint& tensors, int n, int k,
        jit::KernelType activation = jit::kVIdentity, bool residual = false)
      : gemm_({.n = n,
               .k = k,
               .transpose_b = true,
               .bias = true,
               .activation = activation,
               .residual = residual}),
        weights_(gemm_.Pack(tensors.Read("weight", n * k).data())),
        bias_(tensors.Read("bias", n)) {}

  void operator()(const float* x, float* y, int rows,
                  const jit::Executor& executor) const {
    gemm_.Run({.m = rows,
               .a = x,
               .packed = &weights_,
               .bias = bias_.data(),
               .residual = gemm_.desc().residual ? y : nullptr,
               .c = y},
              executor);
  }

 private:
  jit::Gemm gemm_;
  jit::PackedWeights weights_;
  Floats bias_;
};

struct Norm {
  explicit Norm(const Checkpoint& tensors)
      : scale(tensors.Read("LayerNorm.weight", kHidden)),
        bias(tensors.Read("LayerNorm.bias", kHidden)) {}

  void operator()(float* x, int rows) const {
    Kernel<jit::LayerNormTuple>(kHidden)(x, x, nullptr, nullptr, scale.data(),
                                         bias.data(), rows, 1e-12F, kHidden);
  }

  Floats scale, bias;
};

struct Layer {
  explicit Layer(const Checkpoint& tensors)
      : qkv(tensors["attention.self.qkv"], 3 * kHidden, kHidden),
        mix(tensors["attention.output.dense"], kHidden, kHidden,
            jit::kVIdentity, true),
        up(tensors["intermediate.dense"], kInner, kHidden, jit::kVGelu),
        down(tensors["output.dense"], kHidden, kInner, jit::kVIdentity, true),
        first_norm(tensors["attention.output"]),
        second_norm(tensors["output"]) {}

  Dense qkv, mix, up, down;
  Norm first_norm, second_norm;
};

jit::Buffer Scratch(int64_t columns) {
  return jit::BufferBuilder(jit::DType::kF32, {kMostTokens, columns}).Build();
}

}  // namespace

struct Model::Parts {
  Parts(const Checkpoint& tensors, const jit::Executor& executor)
      : executor(executor),
        words(tensors.Read("embeddings.word_embeddings.weight",
                           kVocabulary * kHidden)),
        positions(tensors.Read("embeddings.position_embeddings.weight",
                               kMostTokens * kHidden)),
        types(tensors.Read("embeddings.token_type_embeddings.weight",
                           2 * kHidden)),
        norm(tensors["embeddings"]) {
    for (int i = 0; i < kLayers; ++i)
      layers.emplace_back(tensors["encoder.layer"][std::to_string(i)]);
  }

  // Each thread takes its heads one by one, while their scores are in cache.
  void Attend(int rows) {
    const auto softmax = Kernel<jit::SoftmaxTuple>(rows);
    const int parts = std::min(executor.threads(), kHeads);
    executor.Run(parts, [&](int part) {
      float* p = scores.data<float>() + part * kMostTokens * kMostTokens;
      for (int head = kHeads * part / parts; head < kHeads * (part + 1) / parts;
           ++head) {
        const float* q = qkv.data<float>() + head * kHeadSize;
        score.Run({.m = rows,
                   .n = rows,
                   .a = q,
                   .lda = 3 * kHidden,
                   .b = q + kHidden,
                   .ldb = 3 * kHidden,
                   .c = p});
        softmax(p, p, rows, rows, 1);
        blend.Run({.m = rows,
                   .k = rows,
                   .a = p,
                   .b = q + 2 * kHidden,
                   .ldb = 3 * kHidden,
                   .c = context.data<float>() + head * kHeadSize,
                   .ldc = kHidden});
      }
    });
  }

  void Apply(const Layer& layer, int rows) {
    float* state = x.data<float>();
    layer.qkv(state, qkv.data<float>(), rows, executor);
    Attend(rows);
    layer.mix(context.data<float>(), state, rows, executor);
    layer.first_norm(state, rows);
    layer.up(state, inner.data<float>(), rows, executor);
    layer.down(inner.data<float>(), state, rows, executor);
    layer.second_norm(state, rows);
  }

  jit::Executor executor;
  Floats words, positions, types;
  Norm norm;
  std::vector<Layer> layers;
  jit::Gemm score{{.n = jit::kDynamic,
                   .k = kHeadSize,
                   .transpose_b = true,
                   .alpha = 1 / std::sqrt(float{kHeadSize})}};
  jit::Gemm blend{{.n = kHeadSize, .k = jit::kDynamic}};
  jit::Buffer x = Scratch(kHidden), qkv = Scratch(3 * kHidden),
              scores = Scratch(kHeads * kMostTokens),
              context = Scratch(kHidden), inner = Scratch(kInner);
};

Model::Model(const Checkpoint& checkpoint, const jit::Executor& executor)
    : parts_(std::make_unique<Parts>(checkpoint, executor)) {}

Model::~Model() = default;

Floats Model::Embed(const std::vector<int64_t>& tokens) {
  if (tokens.size() > kMostTokens)
    throw std::runtime_error("more than 512 tokens");
  const int rows = static_cast<int>(tokens.size());
  Parts& p = *parts_;
  float* x = p.x.data<float>();
  // A pool of one row for each token is a lookup that checks its indices.
  const jit::emb_seq_pool_attr_t lookup(kVocabulary, kHidden, 1, rows,
                                        rows * kHidden);
  Kernel<jit::EmbSeqPoolTuple>(lookup)(p.words.data(), tokens.data(), x,
                                       &lookup);
  for (int i = 0; i < rows; ++i)
    AddTo(x + i * kHidden, p.types.data(), kHidden);
  AddTo(x, p.positions.data(), rows * kHidden);
  p.norm(x, rows);
  for (Layer& layer : p.layers) p.Apply(layer, rows);

  Floats mean(kHidden);
  const jit::seq_pool_attr_t pool(kHidden, jit::kAvg, rows);
  Kernel<jit::SeqPoolTuple>(pool)(x, mean.data(), &pool);
  return mean;
}

}  // namespace minilm

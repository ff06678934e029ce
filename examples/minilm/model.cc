#include "model.h"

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
constexpr int kHeadSize = 32;

template <template <class> class Tuple>
auto Kernel(const typename Tuple<float>::attr_type& attr) {
  return jit::KernelFuncs<Tuple<float>>::Cache().At(attr);
}

void MatMul(const float* a, const float* b, float* c,
            const jit::matmul_attr_t& attr) {
  Kernel<jit::MatMulTuple>(attr)(a, b, c, &attr);
}

void AddTo(float* y, const float* x, int n) {
  Kernel<jit::VAddTuple>(n)(y, x, y, n);
}

// A matrix inside another.
struct View {
  float* data;
  int row_step, column_step;
};

void Copy(View from, View to, int rows, int columns) {
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) {
      to.data[i * to.row_step + j * to.column_step] =
          from.data[i * from.row_step + j * from.column_step];
    }
  }
}

class Dense {
 public:
  Dense(const Checkpoint& tensors, int n, int k)
      : n_(n),
        k_(k),
        packed_(jit::packed_weights_size<float>(n, k)),
        bias_(tensors.Read("bias", n)) {
    Floats stored = tensors.Read("weight", n * k);
    Floats transposed(stored.size());
    Copy({stored.data(), k, 1}, {transposed.data(), 1, n}, n, k);
    jit::pack_weights(transposed.data(), packed_.data(), n, k);
  }

  void operator()(const Floats& x, Floats& y, int rows) {
    MatMul(x.data(), nullptr, y.data(), {rows, n_, k_, packed_.data()});
    for (int i = 0; i < rows; ++i) AddTo(&y[i * n_], bias_.data(), n_);
  }

 private:
  int n_, k_;
  Floats packed_, bias_;
};

struct Norm {
  explicit Norm(const Checkpoint& tensors)
      : scale(tensors.Read("LayerNorm.weight", kHidden)),
        bias(tensors.Read("LayerNorm.bias", kHidden)) {}

  // x = LayerNorm(x + y)
  void operator()(Floats& x, const Floats& y, int rows) const {
    AddTo(x.data(), y.data(), rows * kHidden);
    Kernel<jit::LayerNormTuple>(kHidden)(x.data(), x.data(), nullptr, nullptr,
                                         scale.data(), bias.data(), rows,
                                         1e-12F, kHidden);
  }

  Floats scale, bias;
};

struct Layer {
  explicit Layer(const Checkpoint& tensors)
      : query(tensors["attention.self.query"], kHidden, kHidden),
        key(tensors["attention.self.key"], kHidden, kHidden),
        value(tensors["attention.self.value"], kHidden, kHidden),
        mix(tensors["attention.output.dense"], kHidden, kHidden),
        up(tensors["intermediate.dense"], kInner, kHidden),
        down(tensors["output.dense"], kHidden, kInner),
        first_norm(tensors["attention.output"]),
        second_norm(tensors["output"]) {}

  Dense query, key, value, mix, up, down;
  Norm first_norm, second_norm;
};

}  // namespace

struct Model::Parts {
  explicit Parts(const Checkpoint& tensors)
      : words(tensors.Read("embeddings.word_embeddings.weight",
                           kVocabulary * kHidden)),
        positions(tensors.Read("embeddings.position_embeddings.weight",
                               kMostTokens * kHidden)),
        types(tensors.Read("embeddings.token_type_embeddings.weight",
                           2 * kHidden)),
        norm(tensors["embeddings"]) {
    for (int i = 0; i < kLayers; ++i)
      layers.emplace_back(tensors["encoder.layer"][std::to_string(i)]);
    for (Floats* buffer : {&x, &y, &q, &k, &v, &inner, &scores, &left, &right})
      buffer->resize(kMostTokens * kInner);
  }

  // Replaces each head's queries by its mix of the values.
  void Attend(int rows) {
    const float scale = 1 / std::sqrt(float{kHeadSize});
    Kernel<jit::VScalTuple>(rows * kHidden)(&scale, q.data(), q.data(),
                                            rows * kHidden);
    for (int at = 0; at < kHidden; at += kHeadSize) {
      Copy({&q[at], kHidden, 1}, {left.data(), kHeadSize, 1}, rows, kHeadSize);
      Copy({&k[at], kHidden, 1}, {right.data(), 1, rows}, rows, kHeadSize);
      MatMul(left.data(), right.data(), scores.data(), {rows, rows, kHeadSize});
      Kernel<jit::SoftmaxTuple>(rows)(scores.data(), scores.data(), rows, rows,
                                      1);
      Copy({&v[at], kHidden, 1}, {right.data(), kHeadSize, 1}, rows, kHeadSize);
      MatMul(scores.data(), right.data(), left.data(), {rows, kHeadSize, rows});
      Copy({left.data(), kHeadSize, 1}, {&q[at], kHidden, 1}, rows, kHeadSize);
    }
  }

  void Apply(Layer& layer, int rows) {
    layer.query(x, q, rows);
    layer.key(x, k, rows);
    layer.value(x, v, rows);
    Attend(rows);
    layer.mix(q, y, rows);
    layer.first_norm(x, y, rows);
    layer.up(x, inner, rows);
    Kernel<jit::VGeluTuple>(rows * kInner)(inner.data(), inner.data(),
                                           rows * kInner);
    layer.down(inner, y, rows);
    layer.second_norm(x, y, rows);
  }

  Floats words, positions, types;
  Norm norm;
  std::vector<Layer> layers;
  Floats x, y, q, k, v, inner, scores, left, right;
};

Model::Model(const Checkpoint& checkpoint)
    : parts_(std::make_unique<Parts>(checkpoint)) {}

Model::~Model() = default;

Floats Model::Embed(const std::vector<int64_t>& tokens) {
  if (tokens.size() > kMostTokens)
    throw std::runtime_error("more than 512 tokens");
  const int rows = static_cast<int>(tokens.size());
  Parts& p = *parts_;
  // A pool of one row for each token is a lookup that checks its indices.
  const jit::emb_seq_pool_attr_t lookup(kVocabulary, kHidden, 1, rows,
                                        rows * kHidden);
  Kernel<jit::EmbSeqPoolTuple>(lookup)(p.words.data(), tokens.data(),
                                       p.x.data(), &lookup);
  for (int i = 0; i < rows; ++i)
    AddTo(&p.x[i * kHidden], p.types.data(), kHidden);
  p.norm(p.x, p.positions, rows);
  for (Layer& layer : p.layers) p.Apply(layer, rows);

  Floats mean(kHidden);
  const jit::seq_pool_attr_t pool(kHidden, jit::kAvg, rows);
  Kernel<jit::SeqPoolTuple>(pool)(p.x.data(), mean.data(), &pool);
  return mean;
}

}  // namespace minilm

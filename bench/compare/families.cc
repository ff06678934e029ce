#include "bench/compare/families.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>
#include <regex>

#include "jitkern/weight_format.h"

namespace compare {
namespace {

constexpr double kWithinATenth = 1 / 1.1;
constexpr std::nullopt_t kAtTheLimit = std::nullopt;

std::vector<Family> FloatFamilies() {
  const Kernel matmul = {"MatMul", Op::kMatMul};
  const Kernel gemm = {"Gemm", Op::kMatMul};
  const std::vector<Shape> rows = {{128, 384}, {32, 4096}};
  const Shape vocabulary = {1, 49152, 576};
  const std::vector<Shape> layers = {{16, 1152, 384},  {128, 1536, 384},
                                     {128, 384, 1536}, {128, 512, 367},
                                     {80, 6625, 96},   {1024, 1024, 1024}};
  return {
      {"vector",
       "Add, scale, reduce",
       1.4,
       {{"VAdd", Op::kAdd},
        {"VAddRelu", Op::kAddRelu},
        {"VScal", Op::kScale},
        {"HSum", Op::kSum},
        {"HMax", Op::kMax}},
       {{16}, {57}, {384}, {2048}, {65536}}},
      {"activation",
       "Exp, sigmoid, tanh",
       1.75,
       {{"VExp", Op::kExp}, {"VSigmoid", Op::kSigmoid}, {"VTanh", Op::kTanh}},
       {{57}, {384}, {3072}}},
      {"softmax",
       "Softmax",
       2.5,
       {{"Softmax", Op::kSoftmax}},
       {{256, 10}, {128, 57}, {128, 128}, {32, 1000}, {1, 50257}}},
      {"layernorm",
       "LayerNorm",
       1.75,
       {{"LayerNorm", Op::kLayerNorm}},
       {{1, 768}, {128, 384}, {64, 100}, {32, 4096}}},
      {"cell",
       "LSTM and GRU cells",
       1.5,
       {{"LSTMCtHt", Op::kLstm}, {"GRUHtPart2", Op::kGru}},
       {{48}, {100}, {256}, {1024}}},
      {"pool",
       "Pools and SGD",
       1.5,
       {{"SeqPool", Op::kSeqPool},
        {"EmbSeqPool", Op::kEmbSeqPool},
        {"Sgd", Op::kSgd}},
       {{20, 16}, {50, 100}, {128, 384}}},
      {"crf",
       "CRF decoding",
       3,
       {{"CRFDecoding", Op::kCrf}},
       {{64, 9}, {64, 57}}},
      {"small",
       "MatMul, small",
       1.3,
       {matmul},
       {{4, 4, 4},
        {16, 16, 16},
        {27, 27, 16},
        {32, 32, 32},
        {64, 64, 64},
        {128, 128, 32},
        {128, 32, 128},
        {128, 1, 256}}},
      {"fewrows",
       "MatMul, few rows",
       1.3,
       {matmul},
       {{1, 192, 48},
        {1, 256, 128},
        {1, 1024, 256},
        {1, 2304, 768},
        {4, 1536, 576}}},
      {"layers", "MatMul, layers", kAtTheLimit, {matmul}, layers},
      {"dense",
       "Dense layer with GELU",
       1,
       {{"Gemm", Op::kDenseGelu}},
       {{128, 1536, 384}, {16, 1536, 384}}},
      {"attention",
       "Attention, 12 heads",
       1.1,
       {{"Scores", Op::kScores, {{128, 128, 32}}},
        {"Context", Op::kContext, {{128, 32, 128}}}},
       {}},
      {"fused",
       "Fused formulas",
       1.3,
       {{"BiasGelu", Op::kBiasGelu},
        {"SwiGLU", Op::kSwiGlu},
        {"AddRMSNorm", Op::kAddRmsNorm},
        {"MaskedSoftmax", Op::kMaskedSoftmax}},
       rows},
      {"cached", "Cached lookup", 8, {{"Lookup", Op::kCachedLookup}}, {{}}},
      {"first", "First lookup", 1.2, {{"Lookup", Op::kFirstLookup}}, {{}}},
      {"bf16",
       "bf16 weights, over float",
       1.8,
       {gemm},
       {vocabulary},
       Match::kBF16},
      {"f16",
       "f16 weights, over float",
       1.8,
       {gemm},
       {vocabulary},
       Match::kF16},
      {"int8", "int8 weights, over float", 3, {gemm}, {vocabulary}, Match::kI8},
      {"threads",
       "Two threads, over one",
       1.8,
       {gemm},
       layers,
       Match::kTwoThreads},
      {"reproducible",
       "Reproducible, over plain",
       kWithinATenth,
       {gemm},
       {{1, 256, 128},
        {4, 1536, 576},
        {64, 64, 64},
        {16, 1152, 384},
        {128, 384, 1536}},
       Match::kReproducible},
      {"written",
       "Formula, over the built-in kernel",
       kWithinATenth,
       {{"Softmax", Op::kSoftmax}, {"LayerNorm", Op::kLayerNorm}},
       rows,
       Match::kFormula},
      {"compile",
       "Compiling a formula of 20 nodes",
       1,
       {{"Graph", Op::kCompile}},
       {{}},
       Match::kBudget},
  };
}

Kernel Blocks(const char* format, Op op = Op::kBlocks) {
  const jitkern::BlockSize block =
      BlockSizeOf(jitkern::ParseWeightFormat(format));
  return {format,
          op,
          {},
          {.format = format, .group = static_cast<int>(block.weights)}};
}

Kernel Groups(int bits, int group) {
  return {std::to_string(bits) + "bit_" + std::to_string(group),
          Op::kGroups,
          {},
          {.bits = bits, .group = group}};
}

// A layer of a small language model, and one of a large model.
std::vector<Shape> Layers(std::initializer_list<int> row_counts) {
  std::vector<Shape> shapes;
  for (const int m : row_counts)
    shapes.insert(shapes.end(), {{m, 1536, 576}, {m, 4096, 4096}});
  return shapes;
}

// The small layer's rows are no multiple of a K format's block.
std::vector<Kernel> CommonFormats(int m) {
  std::vector<Kernel> kernels;
  for (const char* format : {"Q4_0", "Q5_0", "Q8_0", "Q4_K", "Q6_K"}) {
    Kernel& kernel = kernels.emplace_back(Blocks(format));
    kernel.shapes = Layers({m});
    std::erase_if(kernel.shapes, [&](const Shape& shape) {
      return shape[2] % kernel.traits.group != 0;
    });
  }
  return kernels;
}

std::vector<Family> QuantizedFamilies() {
  constexpr bool kFromMemory = true;
  std::vector<Shape> every_row_count;
  for (int m = 1; m <= 70; ++m) every_row_count.push_back({m, 1536, 768});
  std::vector<Kernel> packers;
  for (const char* format :
       {"Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q4_K", "Q5_K", "Q6_K", "Q2_K",
        "Q3_K", "IQ4_NL", "IQ4_XS", "MXFP4"})
    packers.push_back(Blocks(format, Op::kPack));
  return {
      {"q-one",
       "GGUF weights, one row",
       1.7,
       CommonFormats(1),
       {},
       Match::kPeers,
       kFromMemory},
      {"q-four",
       "GGUF weights, four rows",
       2.3,
       CommonFormats(4),
       {},
       Match::kPeers,
       kFromMemory},
      {"q-many", "GGUF weights, 128 rows", 2, CommonFormats(128), {}},
      {"q-rare",
       "Other GGUF formats",
       1,
       {Blocks("Q4_1"), Blocks("Q5_1"), Blocks("Q5_K"), Blocks("IQ4_NL"),
        Blocks("MXFP4"), Blocks("IQ4_XS"), Blocks("Q3_K"), Blocks("Q2_K")},
       {{1, 1536, 768}, {128, 1536, 768}}},
      {"q-rows",
       "GGUF weights, 1 to 70 rows",
       1,
       {Blocks("Q4_0"), Blocks("Q8_0"), Blocks("Q4_K")},
       every_row_count,
       Match::kEveryRowCount},
      {"q-nbits",
       "MatMulNBits",
       1,
       {Groups(4, 32), Groups(4, 128), Groups(8, 32)},
       {{1, 1536, 768}, {4, 1536, 768}, {128, 1536, 768}}},
      {"q-int8",
       "int8 weights and rows",
       1,
       {{"Gemm", Op::kInt8}},
       Layers({1, 16, 128})},
      {"q-integer",
       "Exact integer product",
       1,
       {{"IntegerGemm", Op::kInteger}},
       Layers({1, 16, 128})},
      {"q-threads",
       "GGUF weights, two threads over one",
       1.8,
       CommonFormats(128),
       {},
       Match::kTwoThreads},
      {"q-pack",
       "Packing GGUF weights",
       1,
       packers,
       {{1, 4096, 4096}},
       Match::kBudget},
  };
}

std::vector<Family> AttentionFamilies() {
  const auto decoder = [](int heads, int kv_heads, std::vector<Shape> shapes) {
    return Kernel{std::to_string(heads) + ":" + std::to_string(kv_heads),
                  Op::kAttention,
                  std::move(shapes),
                  {.heads = heads,
                   .kv_heads = kv_heads,
                   .causal = true,
                   .f16_cache = true}};
  };
  const auto encoder = [](int heads, std::vector<Shape> shapes) {
    return Kernel{std::to_string(heads),
                  Op::kAttention,
                  std::move(shapes),
                  {.heads = heads, .kv_heads = heads}};
  };
  return {
      {"sdpa-one",
       "Attention, one query",
       2.5,
       {decoder(9, 3, {{1, 2048, 64}}), decoder(32, 8, {{1, 4096, 128}})},
       {}},
      {"sdpa-unshared",
       "Attention, one query, no shared key heads",
       2,
       {decoder(12, 12, {{1, 1024, 64}}), decoder(32, 32, {{1, 2048, 128}})},
       {}},
      {"sdpa-prompt",
       "Attention, causal prompt",
       2,
       {decoder(9, 3, {{512, 512, 64}}), decoder(32, 8, {{128, 2048, 128}})},
       {}},
      {"sdpa-encoder",
       "Attention, float encoder",
       2.2,
       {encoder(12, {{128, 128, 32}, {197, 197, 64}}),
        encoder(6, {{1500, 1500, 64}})},
       {}},
      {"sdpa-long",
       "Attention, long context",
       1,
       {decoder(9, 3, {})},
       {{1, 3200, 64}, {1, 32000, 64}, {64, 3200, 64}, {64, 32000, 64}}},
  };
}

std::vector<Family> ConvFamilies() {
  const auto layers = [](int window, int stride, std::vector<Shape> shapes) {
    const std::string side = std::to_string(window);
    return Kernel{side + "x" + side + "_stride" + std::to_string(stride),
                  Op::kConv,
                  std::move(shapes),
                  {.window = window, .stride = stride}};
  };
  return {
      {"conv",
       "Convolutions of ResNet-50",
       kAtTheLimit,
       {layers(7, 2, {{112, 64, 3}}),
        layers(3, 1,
               {{56, 64, 64}, {28, 128, 128}, {14, 256, 256}, {7, 512, 512}}),
        layers(3, 2, {{28, 128, 128}, {7, 512, 512}}),
        layers(1, 1,
               {{56, 256, 64},
                {56, 64, 256},
                {28, 512, 128},
                {14, 256, 1024},
                {7, 2048, 512}}),
        layers(1, 2, {{14, 1024, 512}})},
       {}},
      {"depthwise",
       "Depthwise convolutions",
       1.2,
       {layers(3, 1, {{112, 32, 1}, {56, 144, 1}, {14, 384, 1}, {7, 960, 1}}),
        layers(3, 2, {{56, 96, 1}, {14, 192, 1}}), layers(5, 1, {{28, 240, 1}}),
        layers(7, 1, {{14, 384, 1}})},
       {}},
  };
}

const std::vector<Family>& Families() {
  static const std::vector<Family> families = [] {
    std::vector<Family> all;
    for (const auto part :
         {FloatFamilies, QuantizedFamilies, AttentionFamilies, ConvFamilies})
      std::ranges::move(part(), std::back_inserter(all));
    return all;
  }();
  return families;
}

int64_t Volume(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1},
                         std::multiplies());
}

// A size of 1 is the point of its shape, and stays.
void Redraw(Shape& shape, std::mt19937& random) {
  std::uniform_real_distribution<double> octaves(-0.7, 0.7);
  for (int& size : shape) {
    if (size > 1)
      size = static_cast<int>(std::lround(size * std::exp2(octaves(random))));
  }
}

std::vector<Shape> Tenfold(const std::vector<Shape>& shapes) {
  const Shape largest = *std::ranges::max_element(shapes, {}, Volume);
  std::vector<Shape> grown(largest.size() + 1, largest);
  for (size_t i = 0; i < largest.size(); ++i) grown[i + 1][i] *= 10;
  return grown;
}

std::vector<Shape> Vary(std::vector<Shape> shapes, const Selection& selection,
                        std::mt19937& random) {
  if (!selection.shape.empty()) {
    if (selection.shape.size() != shapes[0].size()) return {};
    shapes = {selection.shape};
  }
  if (selection.seed) {
    for (Shape& shape : shapes) Redraw(shape, random);
  }
  return selection.tenfold ? Tenfold(shapes) : shapes;
}

// Rows hold whole blocks, and every causal query sees a key.
Shape Fit(Shape shape, const Traits& traits) {
  if (traits.group > 1)
    shape[2] = (shape[2] + traits.group - 1) / traits.group * traits.group;
  if (traits.causal) shape[1] = std::max(shape[0], shape[1]);
  return shape;
}

}  // namespace

double Family::TargetRatio(double rival_seconds, double limit_seconds) const {
  const bool peer_is_at_limit =
      has_peers() && limit_seconds >= 0.9 * rival_seconds;
  if (target && !peer_is_at_limit) return *target;
  // A rival that beats the limit shows that the true limit is lower.
  return 0.95 * rival_seconds / std::min(limit_seconds, rival_seconds);
}

std::string Row::shape_text() const {
  std::string text;
  for (const int size : shape)
    text += (text.empty() ? "" : "x") + std::to_string(size);
  return text;
}

std::string Row::name() const {
  return family->id + "/" + kernel->name + (shape.empty() ? "" : "/") +
         shape_text();
}

std::vector<Row> SelectRows(const Selection& selection) {
  std::string any;
  for (const std::string& pattern : selection.patterns)
    any += (any.empty() ? "" : "|") + pattern;
  const std::regex wanted(any, std::regex::icase);
  std::mt19937 random(selection.seed.value_or(0));
  std::vector<Row> rows;
  for (const Family& family : Families()) {
    for (const Kernel& kernel : family.kernels) {
      const auto& usual = kernel.shapes.empty() ? family.shapes : kernel.shapes;
      for (const Shape& shape : Vary(usual, selection, random)) {
        const Row row = {&family, &kernel, Fit(shape, kernel.traits)};
        if (std::regex_search(row.name(), wanted)) rows.push_back(row);
      }
    }
  }
  return rows;
}

}  // namespace compare

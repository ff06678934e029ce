#include "bench/compare/families.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>
#include <regex>

namespace compare {
namespace {

constexpr double kWithinATenth = 1 / 1.1;
constexpr std::nullopt_t kAtTheLimit = std::nullopt;

const std::vector<Family>& Families() {
  static const Kernel matmul = {"MatMul", Op::kMatMul};
  static const Kernel gemm = {"Gemm", Op::kMatMul};
  static const std::vector<Shape> rows = {{128, 384}, {32, 4096}};
  static const Shape vocabulary = {1, 49152, 576};
  static const std::vector<Shape> layers = {
      {16, 1152, 384}, {128, 1536, 384}, {128, 384, 1536},
      {128, 512, 367}, {80, 6625, 96},   {1024, 1024, 1024}};
  static const std::vector<Family> families = {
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

}  // namespace

double Family::TargetRatio(double rival_seconds, double limit_seconds) const {
  const bool peer_is_at_limit =
      match == Match::kPeers && limit_seconds >= 0.9 * rival_seconds;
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
        const Row row = {&family, &kernel, shape};
        if (std::regex_search(row.name(), wanted)) rows.push_back(row);
      }
    }
  }
  return rows;
}

}  // namespace compare

// ONNX Runtime's CPU provider, on a small model for each form of a problem.
// Its optimiser fuses what it can.
#include "bench/compare/peers/onnx_model.h"

namespace compare {
namespace {

using Dims = OnnxModel::Dims;
constexpr const char* kContrib = OnnxModel::kContrib;

// Adds the nodes of one form to a model, and returns the name of the result.
using Form = std::string (*)(const Problem& p, OnnxModel& model);

std::string Matrix(const Problem& p, OnnxModel& model, float* data) {
  return model.Input(data, {p.m, p.n});
}

// Of one gate of a cell.
std::string Activate(const Problem& p, OnnxModel& model, const char* function,
                     int64_t gate) {
  return model.Node(function, {Matrix(p, model, p.a + gate * p.n)});
}

// The LSTM and GRU operators include the gates' products, so the cells are
// written out.
std::string Lstm(const Problem& p, OnnxModel& model) {
  const std::string added = model.Node(
      "Mul", {Activate(p, model, "Tanh", 0), Activate(p, model, "Sigmoid", 1)});
  const std::string kept = model.Node(
      "Mul", {Matrix(p, model, p.b), Activate(p, model, "Sigmoid", 2)});
  std::string cell = model.Node("Add", {added, kept});
  model.Output(model.Node("Mul", {model.Node("Tanh", {cell}),
                                  Activate(p, model, "Sigmoid", 3)}),
               p.out + p.n, {1, p.n});
  return cell;
}

std::string Gru(const Problem& p, OnnxModel& model) {
  const std::string state = Matrix(p, model, p.b);
  const std::string step =
      model.Node("Sub", {Activate(p, model, "Tanh", 2), state});
  return model.Node(
      "Add",
      {state, model.Node("Mul", {Activate(p, model, "Sigmoid", 0), step})});
}

// The table is bound as both input and output, so it is not copied.
std::string Sgd(const Problem& p, OnnxModel& model) {
  return model.Node(
      "ScatterND",
      {model.Input(p.out, {kTableRows, p.n}), model.Input(p.index, {p.m, 1}),
       model.Node("Mul", {Matrix(p, model, p.a), model.Scalar(-kFactor)})},
      {{"reduction", "add"}});
}

// Tensors are dense, so the heads are sliced from rows of `ld` floats. The
// optimiser folds the transpose into the product that reads it.
std::string Heads(OnnxModel& model, float* data, int rows, int64_t ld, int size,
                  const Dims& order) {
  const std::string heads = model.Node(
      "Slice", {model.Input(data, {rows, ld / size, size}), model.List({0}),
                model.List({kHeads}), model.List({1})});
  return model.Node("Transpose", {heads}, {{"perm", order}});
}

std::string Product(const Problem& p, OnnxModel& model) {
  return model.Node("MatMul", {model.Input(p.a, {p.m, p.k}),
                               model.Constant(p.b, {p.k, p.n})});
}

std::string NBits(const Problem& p, OnnxModel& model) {
  constexpr int64_t kInt8Activations = 4;
  const int64_t bits = p.traits.bits, group = p.traits.group;
  return model.Node(
      "MatMulNBits",
      {model.Input(p.a, {p.m, p.k}),
       model.Constant(p.codes, {p.n, p.k / group, group * bits / 8}),
       model.Constant(p.scales, {p.n, p.k / group})},
      {{"K", int64_t{p.k}},
       {"N", int64_t{p.n}},
       {"bits", bits},
       {"block_size", group},
       {"accuracy_level", kInt8Activations}},
      kContrib);
}

// With the weights as `Code`. Without VNNI, products with int8_t saturate.
template <class Code>
std::string IntegerProduct(const Problem& p, OnnxModel& model) {
  const Code zero = std::is_signed_v<Code> ? 0 : 128;
  std::vector<Code> codes(p.codes, p.codes + p.code_bytes);
  for (Code& code : codes) code += zero;
  const std::string b = model.Constant(codes.data(), {p.k, p.n});
  if (p.op == Op::kInt8) {
    return model.Node(
        "DynamicQuantizeMatMul",
        {model.Input(p.a, {p.m, p.k}), b, model.Constant(p.scales, {p.n}),
         model.Constant(&zero, {})},
        {}, kContrib);
  }
  const uint8_t a_zero = kZeroPoint;
  return model.Node("MatMulInteger",
                    {model.Input(p.a_codes, {p.m, p.k}), b,
                     model.Constant(&a_zero, {}), model.Constant(&zero, {})});
}

// The standard operators. Empty where there are none for the problem.
std::string Standard(const Problem& p, OnnxModel& model) {
  const auto a = [&] { return Matrix(p, model, p.a); };
  const auto b = [&] { return Matrix(p, model, p.b); };
  const auto row = [&](float* data) { return model.Constant(data, {p.n}); };
  const auto sum_rows = [&](const std::string& rows) {
    return model.Node("ReduceSum", {rows, model.List({0})});
  };
  const Strides& s = p.strides;
  switch (p.op) {
    case Op::kAdd:
      return model.Node("Add", {a(), b()});
    case Op::kAddRelu:
      return model.Node("Relu", {model.Node("Add", {a(), b()})});
    case Op::kScale:
      return model.Node("Mul", {a(), model.Scalar(kFactor)});
    case Op::kSum:
      return model.Node("ReduceSum", {a(), model.List({1})});
    case Op::kMax:
      return model.Node("ReduceMax", {a(), model.List({1})});
    case Op::kExp:
      return model.Node("Exp", {a()});
    case Op::kSigmoid:
      return model.Node("Sigmoid", {a()});
    case Op::kTanh:
      return model.Node("Tanh", {a()});
    case Op::kSoftmax:
      return model.Node("Softmax", {a()});
    case Op::kLayerNorm:
      return model.Node("LayerNormalization", {a(), row(p.b), row(p.c)},
                        {{"epsilon", kEpsilon}});
    case Op::kLstm:
      return Lstm(p, model);
    case Op::kGru:
      return Gru(p, model);
    case Op::kSeqPool:
      return sum_rows(a());
    case Op::kEmbSeqPool:
      return sum_rows(model.Node("Gather", {model.Input(p.a, {kTableRows, p.n}),
                                            model.Input(p.index, {p.m})}));
    case Op::kSgd:
      return Sgd(p, model);
    case Op::kMatMul:
      return Product(p, model);
    case Op::kDenseGelu:
      return model.Node("Gelu",
                        {model.Node("Add", {Product(p, model), row(p.c)})});
    case Op::kScores:
      return model.Node("MatMul",
                        {Heads(model, p.a, p.m, s.lda, p.k, {1, 0, 2}),
                         Heads(model, p.b, p.n, s.ldb, p.k, {1, 2, 0})});
    case Op::kContext:
      return model.Node(
          "Transpose",
          {model.Node("MatMul",
                      {model.Input(p.a, {kHeads, p.m, p.k}),
                       Heads(model, p.b, p.k, s.ldb, p.n, {1, 0, 2})})},
          {{"perm", Dims{1, 0, 2}}});
    case Op::kBiasGelu:
      return model.Node("Gelu", {model.Node("Add", {a(), row(p.b)})});
    case Op::kSwiGlu: {
      const std::string x = a();
      return model.Node(
          "Mul", {model.Node("Mul", {x, model.Node("Sigmoid", {x})}), b()});
    }
    case Op::kAddRmsNorm:
      return model.Node("RMSNormalization",
                        {model.Node("Add", {a(), b()}), row(p.c)},
                        {{"epsilon", kEpsilon}});
    case Op::kMaskedSoftmax:
      return model.Node("Softmax", {model.Node("Add", {a(), row(p.b)})});
    case Op::kGroups:
      return NBits(p, model);
    case Op::kInt8:
    case Op::kInteger:
      return IntegerProduct<int8_t>(p, model);
    default:
      return {};
  }
}

// A second form, where the standard one is not always the faster.
std::string Alternative(const Problem& p, OnnxModel& model) {
  switch (p.op) {
    case Op::kMatMul:  // weights that are not packed can take a GEMV kernel
      return model.Node("MatMul", {model.Input(p.a, {p.m, p.k}),
                                   model.Input(p.b, {p.k, p.n})});
    case Op::kDenseGelu:
      return model.Node("BiasGelu",
                        {Product(p, model), model.Constant(p.c, {p.n})}, {},
                        kContrib);
    case Op::kBiasGelu:  // a bias of rank 2 is not fused into BiasGelu
      return model.Node("Gelu",
                        {model.Node("Add", {Matrix(p, model, p.a),
                                            model.Constant(p.b, {1, p.n})})});
    case Op::kAddRmsNorm:
      return model.Node("SkipSimplifiedLayerNormalization",
                        {Matrix(p, model, p.a), Matrix(p, model, p.b),
                         model.Constant(p.c, {p.n})},
                        {{"epsilon", kEpsilon}}, kContrib);
    case Op::kInt8:
    case Op::kInteger:
      return IntegerProduct<uint8_t>(p, model);
    default:
      return {};
  }
}

Dims ResultDims(const Problem& p) {
  switch (p.op) {
    case Op::kSum:
    case Op::kMax:
      return {1, 1};
    case Op::kSeqPool:
    case Op::kEmbSeqPool:
      return {1, p.n};
    case Op::kSgd:
      return {kTableRows, p.n};
    case Op::kScores:
      return {kHeads, p.m, p.n};
    case Op::kContext:
      return {p.m, kHeads, p.n};
    default:
      return {p.m, p.n};
  }
}

}  // namespace
}  // namespace compare

void Enter(const compare::Problem& p, compare::Entries& entries) {
  using namespace compare;
  const auto enter = [&](const char* variant, Form form) {
    OnnxModel model;
    const std::string result = form(p, model);
    if (result.empty()) return;
    if (p.op == Op::kInteger) {
      model.Output(result, reinterpret_cast<int32_t*>(p.out), ResultDims(p));
    } else {
      model.Output(result, p.out, ResultDims(p));
    }
    entries.push_back({variant, std::move(model).Finish()});
  };
  enter("", Standard);
  enter("alternative", Alternative);
}

void GetVersion(std::string& version) { version = Ort::GetVersionString(); }

#include "graph/model/operators.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "gen/formulas/row_formula.h"
#include "graph/model/inference.h"
#include "graph/model/limits.h"
#include "graph/model/patterns.h"
#include "helper/catalog/attributes.h"
#include "helper/catalog/name.h"
#include "helper/catalog/registry.h"
#include "jit/base/error.h"
#include "jit/base/status.h"
#include "jit/base/text.h"
#include "jit/math/activations.h"

namespace jitkern::graph {
namespace {

using catalog::Name;
using enum Opcode;

// An operator that is a single node.
struct Primitive {
  Opcode op;
  uint8_t inputs;
  const char* symbol = "";
  const char* name = NameOf(op);
  bool swaps = false;  // takes its operands the other way round
};

constexpr Primitive kPrimitives[] = {
    {kAdd, 2, "+"},
    {kSub, 2, "-"},
    {kMul, 2, "*"},
    {kDiv, 2, "/"},
    {kLess, 2, "<"},
    {kLessEqual, 2, "<="},
    {kLess, 2, ">", "greater", true},
    {kLessEqual, 2, ">=", "greater_equal", true},
    {kEqual, 2, "=="},
    {kNotEqual, 2, "!="},
    {kNeg, 1},
    {kAbs, 1},
    {kMin, 2},
    {kMin, 2, "", "minimum"},
    {kMax, 2},
    {kMax, 2, "", "maximum"},
    {kSqrt, 1},
    {kRsqrt, 1},
    {kLog, 1},
    {kErf, 1},
    {kSelect, 3},
    {kSelect, 3, "", "where"},
    {kRowSum, 1},
    {kRowMean, 1},
    {kRowMax, 1},
};

constexpr auto kPrimitiveHashes = [] {
  std::array<uint32_t, std::size(kPrimitives)> hashes = {};
  for (size_t i = 0; i < hashes.size(); ++i) {
    hashes[i] = Name(kPrimitives[i].name).hash();
  }
  return hashes;
}();

const Primitive* FindPrimitive(std::string_view spelling) {
  if (spelling.empty()) return nullptr;
  const Name name(spelling);
  for (size_t i = 0; i < std::size(kPrimitives); ++i) {
    const Primitive& primitive = kPrimitives[i];
    if (spelling == primitive.symbol ||
        (name.hash() == kPrimitiveHashes[i] && name == Name(primitive.name))) {
      return &primitive;
    }
  }
  return nullptr;
}

catalog::Kernel FindKernel(std::string_view spelling) {
  if (const catalog::Kernel kernel = catalog::TryFind(spelling)) return kernel;
  std::vector<std::string_view> names = catalog::KernelNames();
  for (const Primitive& primitive : kPrimitives)
    names.push_back(primitive.name);
  catalog::FailUnknown("operator", spelling, names);
}

// One use of an operator.
class Use {
 public:
  Use(Model& model, std::string_view name, std::vector<int> inputs,
      Span<Attribute> attributes)
      : model_(model),
        name_(name),
        inputs_(std::move(inputs)),
        attributes_(attributes) {}

  std::vector<int> Apply() {
    if (const Primitive* primitive = FindPrimitive(name_)) {
      Expect(primitive->inputs);
      ReadAttributes({});
      if (primitive->swaps) std::swap(inputs_[0], inputs_[1]);
      return {AddMatchingPatterns(model_, {primitive->op, std::move(inputs_)})};
    }
    const catalog::Kernel kernel = FindKernel(name_);
    if (kernel.type == jitkern::kMatMul) return {MatMul()};
    if (kernel.built_in != nullptr) {
      ReadAttributes(kernel.built_in->attributes);
      if (const int node = Fused(*kernel.built_in); node != kNowhere) {
        return {node};
      }
    } else if (const auto* graph = kernel.user->compute.target<Subgraph>()) {
      ReadAttributes({});
      return Inline(*graph->model);
    }
    return Call(kernel);
  }

 private:
  void Expect(size_t required, size_t optional = 0) const {
    if (inputs_.size() >= required && inputs_.size() <= required + optional)
      return;
    Fail(name_, " takes ", required,
         optional > 0 ? Concat(" to ", required + optional) : "",
         required + optional == 1 ? " input" : " inputs", ", not ",
         inputs_.size());
  }

  void ReadAttributes(std::span<const catalog::AttributeSpec> attributes) {
    try {
      catalog::ReadAttributes(attributes, attributes_, values_);
    } catch (const Error& error) {
      Fail(name_, ": ", error.what());
    }
  }

  int Activate(KernelType type, int x) {
    if (type == kVIdentity || type == kVCopy) return x;
    if (type == kVSquare) return model_.Add(kMul, {x, x});
    return model_.Add({.op = kActivate, .inputs = {x}, .code = type});
  }

  // A built-in kernel as nodes that fuse; kNowhere if it has no such form.
  int Fused(const catalog::Entry& entry) {
    const KernelType type = entry.type;
    const auto plain = [this](Opcode op, size_t count) {
      Expect(count);
      return model_.Add(op, inputs_);
    };
    if (math::IsActivation(type)) {
      Expect(1);
      return Activate(type, inputs_[0]);
    }
    switch (type) {
      case kVAddBias:
        return plain(kAdd, 2);
      case kVScal:
      case kNCHW16CMulNC:
        return plain(kMul, 2);
      case kVAddRelu:
        return Activate(kVRelu, plain(kAdd, 2));
      case kHSum:
        return plain(kRowSum, 1);
      case kHMax:
        return plain(kRowMax, 1);
      case kSoftmax:
        // Its attribute is a layout, and only rows have a formula.
        if (values_[0] != 1) return kNowhere;
        Expect(1);
        return model_.Add(RowFormulaNode(type, {inputs_[0]}));
      case kMaskedSoftmax:
        Expect(1, 1);
        return model_.Add(RowFormulaNode(type, {MaskedScores(values_[0])}));
      default:
        return gen::RowFormulaOf(type) != nullptr ? RowFormula(entry)
                                                  : kNowhere;
    }
  }

  int RowFormula(const catalog::Entry& entry) {
    Expect(1, entry.signature.inputs - 1);
    std::vector<int> inputs = {inputs_[0]};
    for (size_t i = 0; i < entry.attributes.size(); ++i) {
      if (entry.attributes[i].ParameterName() != "eps") continue;
      inputs.push_back(model_.Number(values_[i]));
    }
    return ScaleAndShift(entry.signature, model_.Add(RowFormulaNode(
                                              entry.type, std::move(inputs))));
  }

  int MaskedScores(double scale) {
    int x = inputs_[0];
    if (scale != 1) x = model_.Add(kMul, {x, model_.Number(scale)});
    return inputs_.size() > 1 ? model_.Add(kAdd, {x, inputs_[1]}) : x;
  }

  // Applies the inputs named scale and bias, if they are given.
  int ScaleAndShift(const catalog::Signature& signature, int value) {
    for (const auto& [name, op] : {std::pair("scale", kMul), {"bias", kAdd}}) {
      for (size_t i = 1; i < inputs_.size(); ++i) {
        if (signature[signature.operands[i].name] != name) continue;
        // It is far more likely an epsilon than a scale.
        if (model_[inputs_[i]].op == kNumber) {
          Fail(name_, ": input ", i + 1, " is a number; write epsilon = ",
               Label(model_[inputs_[i]], inputs_[i]), " if that is meant");
        }
        value = model_.Add(op, {value, inputs_[i]});
      }
    }
    return value;
  }

  int MatMul() {
    Expect(2);
    Node node = {Opcode::kMatMul, inputs_};
    node.code = static_cast<int>(model_[inputs_[1]].dtype);
    std::vector<Attribute> flags;
    for (const Attribute& attribute : attributes_) {
      if (Name(attribute.name) == Name("weights")) {
        node.code = static_cast<int>(WeightsType(attribute));
      } else {
        flags.push_back(attribute);
      }
    }
    attributes_ = flags;
    static constexpr catalog::AttributeSpec kAttributes[] = {
        {"transpose_b", catalog::AttributeSpec::kFlag, 0},
        {"weights", catalog::AttributeSpec::kFlag,
         0}};  // only for messages to list
    ReadAttributes(kAttributes);
    node.transpose_b = values_[0] != 0;
    return model_.Add(std::move(node));
  }

  DType WeightsType(const Attribute& given) const {
    const auto* text = std::get_if<std::string>(&given.value);
    for (const DType type :
         {DType::kF32, DType::kF16, DType::kBF16, DType::kI8}) {
      if (text != nullptr ? Lowercase(*text) == to_string(type)
                          : given.real() == static_cast<int>(type)) {
        return type;
      }
    }
    Fail(name_, ": attribute ", to_string(given),
         " must be one of f32, f16, bf16, i8");
  }

  // A number becomes a scalar of `dtype`.
  int Typed(int node, DType dtype) {
    if (model_[node].op != kNumber) return node;
    return model_.Add({.op = kCopy, .inputs = {node}, .dtype = dtype});
  }

  int Argument(const Model& callee, int parameter, int given) {
    const Node& declared = callee[parameter];
    if (IsComputeType(declared.dtype)) {
      given = Typed(given, declared.dtype);
    }
    const Shape shape = model_.ShapeOf(given);
    bool fits = model_[given].op != kNumber &&
                model_[given].dtype == declared.dtype &&
                shape.rank() == declared.shape.rank();
    for (int axis = 0; fits && axis < shape.rank(); ++axis) {
      fits = IsSymbol(declared.shape[axis]) ||
             model_.equalities().Equate(shape[axis], declared.shape[axis]);
    }
    if (!fits) {
      Fail(name_, ": input ", callee.Describe(parameter), " cannot be ",
           model_.Describe(given));
    }
    return given;
  }

  std::vector<int> Inline(const Model& callee) {
    Expect(callee.inputs().size());
    std::vector<int> copies;
    std::vector<int> results;  // of the latest call, which they follow
    for (Node node : callee.nodes()) {
      node.name.clear();
      for (int& input : node.inputs) input = copies[input];
      if (node.op == kInput) {
        copies.push_back(
            Argument(callee, callee.inputs()[node.code], inputs_[node.code]));
      } else if (node.op == kCall) {
        results = AddCall(std::move(node));
        copies.push_back(kNowhere);
      } else {
        copies.push_back(node.op == kResult ? results[node.code]
                                            : model_.Add(std::move(node)));
      }
    }
    results = callee.OutputNodes();
    for (int& result : results) result = copies[result];
    return results;
  }

  std::vector<int> Call(const catalog::Kernel& kernel) {
    const auto tensor = std::ranges::find_if(inputs_, [this](int input) {
      return model_[input].op != kNumber && IsComputeType(model_[input].dtype);
    });
    const DType dtype =
        tensor != inputs_.end() ? model_[*tensor].dtype : model_.NumberType();
    for (int& input : inputs_) input = Typed(input, dtype);
    return AddCall({.op = kCall,
                    .inputs = inputs_,
                    .callee = std::make_shared<Callee>(
                        Callee{kernel.type,
                               kernel.version(),
                               {attributes_.begin(), attributes_.end()}})});
  }

  std::vector<int> AddCall(Node call) {
    const std::vector<TensorType> types = InferCall(model_, call);
    if (call.inputs.size() + types.size() > kMaxCallOperands) {
      Fail(name_, ": a kernel in a graph has at most ", kMaxCallOperands,
           " inputs and outputs");
    }
    const int node = model_.Add(std::move(call));
    std::vector<int> results;
    results.reserve(types.size());
    for (const auto& [dtype, shape] : types) {
      results.push_back(model_.Add({.op = kResult,
                                    .inputs = {node},
                                    .code = static_cast<int>(results.size()),
                                    .dtype = dtype,
                                    .shape = shape}));
    }
    return results;
  }

  Model& model_;
  const std::string_view name_;
  std::vector<int> inputs_;
  Span<Attribute> attributes_;
  double values_[catalog::kMaxAttributes] = {};
};

}  // namespace

std::vector<int> Apply(Model& model, std::string_view name,
                       std::vector<int> inputs, Span<Attribute> attributes) {
  return Use(model, name, std::move(inputs), attributes).Apply();
}

}  // namespace jitkern::graph

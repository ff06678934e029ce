#include "graph/operators/apply.h"

#include <algorithm>
#include <utility>

#include "gen/formulas/row_formula.h"
#include "graph/model/fusable.h"
#include "graph/model/inference.h"
#include "graph/model/limits.h"
#include "graph/model/views.h"
#include "graph/operators/table.h"
#include "helper/catalog/attributes.h"
#include "helper/catalog/name.h"
#include "helper/catalog/registry.h"
#include "jit/base/error.h"
#include "jit/base/text.h"
#include "jit/math/activations.h"

namespace jitkern::graph {
namespace {

using enum Opcode;

catalog::Kernel FindKernel(std::string_view spelling) {
  if (const catalog::Kernel kernel = catalog::TryFind(spelling)) return kernel;
  std::vector<std::string_view> names = catalog::KernelNames();
  for (const OperatorRow& row : OperatorRows()) {
    if (!catalog::TryFind(row.name)) names.push_back(row.name);
  }
  catalog::FailUnknown("operator", spelling, names);
}

// One use of a kernel of the catalog.
class KernelUse {
 public:
  KernelUse(Model& model, const Application& use)
      : model_(model), use_(use), inputs_(use.inputs) {}

  std::vector<int> Apply() {
    if (const catalog::Entry* entry = use_.kernel.built_in) {
      ReadAttributes(entry->attributes);
      if (const int node = Fused(*entry); node != kNowhere) return {node};
    } else if (const auto* graph =
                   use_.kernel.user->compute.target<Subgraph>()) {
      ReadAttributes({});
      return Inline(*graph->model, model_, use_.name, inputs_);
    }
    return AddCall(model_, use_.kernel, inputs_, use_.attributes);
  }

 private:
  void Expect(size_t required, size_t optional = 0) const {
    CheckInputCount(use_.name, inputs_.size(), required, required + optional);
  }

  void ReadAttributes(std::span<const catalog::AttributeSpec> attributes) {
    try {
      catalog::ReadAttributes(attributes, use_.attributes, values_);
    } catch (const Error& error) {
      Fail({use_.name, ": ", error.what()});
    }
  }

  // A built-in kernel as nodes that fuse; kNowhere if it has no such form.
  int Fused(const catalog::Entry& entry) {
    const KernelType type = entry.type;
    const auto plain = [this](Opcode op, size_t count) {
      Expect(count);
      return AddFusable(model_, op, inputs_);
    };
    if (math::IsActivation(type)) {
      Expect(1);
      return Activate(model_, type, inputs_[0]);
    }
    switch (type) {
      case kVAddBias:
        return plain(kAdd, 2);
      case kVScal:
      case kNCHW16CMulNC:
        return plain(kMul, 2);
      case kVAddRelu:
        return Activate(model_, kVRelu, plain(kAdd, 2));
      case kHSum:
        return plain(kRowSum, 1);
      case kHMax:
        return plain(kRowMax, 1);
      case kMaskedSoftmax:
        Expect(1, 1);
        return AddRowFormula(model_, type, {MaskedScores(values_[0])});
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
    return ScaleAndShift(entry.signature,
                         AddRowFormula(model_, entry.type, std::move(inputs)));
  }

  int MaskedScores(double scale) {
    int x = inputs_[0];
    if (scale != 1) x = AddFusable(model_, kMul, {x, model_.Number(scale)});
    return inputs_.size() > 1 ? AddFusable(model_, kAdd, {x, inputs_[1]}) : x;
  }

  // Applies the inputs named scale and bias, if they are given.
  int ScaleAndShift(const catalog::Signature& signature, int value) {
    for (const auto& [name, op] : {std::pair("scale", kMul), {"bias", kAdd}}) {
      for (size_t i = 1; i < inputs_.size(); ++i) {
        if (signature[signature.operands[i].name] != name) continue;
        // It is far more likely an epsilon than a scale.
        if (IsNumber(model_[inputs_[i]])) {
          Fail({use_.name, ": input ", i + 1, " is a number; write epsilon = ",
                Label(model_.nodes(), inputs_[i]), " if that is meant"});
        }
        value = AddFusable(model_, op, {value, inputs_[i]});
      }
    }
    return value;
  }

  Model& model_;
  const Application& use_;
  const std::vector<int>& inputs_;
  double values_[catalog::kMaxAttributes] = {};
};

std::vector<int> Apply(Model& model, Application use) {
  const size_t recorded = model.applications().size();
  std::vector<int> results = use.row != nullptr ? use.row->add({model, use})
                                                : KernelUse(model, use).Apply();
  // An inlined graph has recorded its own operators.
  if (model.applications().size() == recorded) {
    use.results = results;
    model.Record(std::move(use));
  }
  return results;
}

// The node that stands for input `index` of `body`.
int Argument(const Model& body, int index, Model& model, std::string_view name,
             int given) {
  const int parameter = body.inputs()[index];
  const DType dtype = body[parameter].dtype;
  const Shape declared = body.DeclaredShape(index);
  const Shape shape = model.ShapeOf(given);
  given = model.Typed(given, dtype);
  const auto fits = [&](int64_t size, int64_t wanted) {
    return wanted < 0 || model.sizes().Equate(size, wanted);
  };
  if (model[given].dtype != dtype ||
      !std::ranges::equal(shape, declared, fits)) {
    Fail({name, ": input ", body.Describe(parameter), " cannot be ",
          model.Describe(given)});
  }
  return given;
}

}  // namespace

std::vector<int> Apply(Model& model, std::string_view name,
                       std::vector<int> inputs, Span<Attribute> attributes) {
  const OperatorRow* row = FindOperator(name);
  return Apply(model, {std::string(name),
                       row,
                       row != nullptr ? catalog::Kernel() : FindKernel(name),
                       std::move(inputs),
                       {attributes.begin(), attributes.end()}});
}

std::vector<int> AddCall(Model& model, const catalog::Kernel& kernel,
                         std::vector<int> inputs, Span<Attribute> attributes) {
  const auto tensor = std::ranges::find_if(inputs, [&](int input) {
    return !IsNumber(model[input]) && IsComputeType(model[input].dtype);
  });
  const DType dtype =
      tensor != inputs.end() ? model[*tensor].dtype : model.NumberType();
  for (int& input : inputs) input = Dense(model, model.Typed(input, dtype));
  Node call = {kCall, std::move(inputs)};
  call.options = std::make_shared<Options>(
      Callee{kernel, {attributes.begin(), attributes.end()}});
  const std::vector<TensorType> types = InferCall(model, call);
  if (call.inputs.size() + types.size() > kMaxCallOperands) {
    Fail({kernel.name(), ": a kernel in a graph has at most ", kMaxCallOperands,
          " inputs and outputs"});
  }
  return model.AddResults(std::move(call), types);
}

std::vector<int> Replay(const Model& body, Model& model,
                        const std::function<int(int)>& input_of) {
  std::vector<int> copies(body.nodes().size(), kNowhere);
  for (int i = 0; i < std::ssize(body.inputs()); ++i) {
    copies[body.inputs()[i]] = input_of(i);
  }
  const auto copy = [&](int id) {
    const Node& leaf = body[id];
    if (copies[id] != kNowhere) return copies[id];
    return copies[id] = IsNumber(leaf)
                            ? model.Number(leaf.number)
                            : model.AddConstant(*leaf.constant,
                                                {leaf.dtype, leaf.shape});
  };
  for (Application use : body.applications()) {
    std::ranges::transform(use.inputs, use.inputs.begin(), copy);
    const std::vector<int> originals = use.results;
    const std::vector<int> results = Apply(model, std::move(use));
    for (size_t i = 0; i < results.size(); ++i) {
      if (copies[originals[i]] == kNowhere) copies[originals[i]] = results[i];
    }
  }
  for (const std::string& name : body.names()) copy(body.Find(name));
  for (const Model::Output& output : body.outputs()) {
    if (output.node != kNowhere) copy(output.node);
  }
  return copies;
}

std::vector<int> Inline(const Model& body, Model& model, std::string_view name,
                        std::vector<int> inputs) {
  const size_t count = body.inputs().size();
  CheckInputCount(name, inputs.size(), count, count);
  std::vector<int> results = body.OutputNodes();
  const std::vector<int> copies = Replay(body, model, [&](int index) {
    return Argument(body, index, model, name, inputs[index]);
  });
  for (int& result : results) result = copies[result];
  return results;
}

}  // namespace jitkern::graph

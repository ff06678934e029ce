#include "jitkern/graph.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "graph/compile/plan.h"
#include "graph/model/model.h"
#include "graph/operators/apply.h"
#include "graph/operators/table.h"
#include "graph/text/parser.h"
#include "jit/base/status.h"
#include "ops/gemm/panels.h"

namespace jitkern {
namespace {

using graph::Model;

// Adds an input or a constant, and prefixes any error with its name.
template <class Add>
int Declare(Model& model, const char* role, std::string_view name, Add add) {
  Model::Transaction transaction(model);
  try {
    const int node = add();
    transaction.Commit();
    return node;
  } catch (const Error& error) {
    Fail({role, " ", Quoted(name), ": ", error.what()});
  }
}

int AddNamed(Model& model, std::string_view name, graph::Constant constant,
             const TensorType& type) {
  const int node = model.AddConstant(std::move(constant), type);
  model.Name(name, node);
  return node;
}

int AddBuffer(Model& model, std::string_view name, Buffer&& value) {
  const auto owner = std::make_shared<Buffer>();
  const int node = AddNamed(model, name, {value.data(), owner},
                            {value.dtype(), value.shape()});
  *owner = std::move(value);  // only now, so that an error takes nothing
  return node;
}

int AddLent(Model& model, std::string_view name, const ConstTensor& value,
            graph::Constant constant) {
  return Declare(model, "constant", name, [&] {
    if (value.size() < 0) {
      Fail({"the shape ", to_string(value.shape()),
            " is negative or too large"});
    }
    if (value.size() > 0 && value.data() == nullptr) Fail({"its data is null"});
    if (std::bit_cast<uintptr_t>(value.data()) % ElementBytes(value.dtype()) !=
        0) {
      Fail({"its data is not aligned to its elements"});
    }
    constant.data = value.data();
    return AddNamed(model, name, constant, {value.dtype(), value.shape()});
  });
}

}  // namespace

Graph::Graph() : model_(std::make_unique<Model>()) {}

Graph::Graph(const Graph& other)
    : model_(std::make_unique<Model>(*other.model_)) {}

Graph& Graph::operator=(const Graph& other) {
  if (this != &other) model_ = std::make_unique<Model>(*other.model_);
  return *this;
}

Graph::~Graph() = default;

Graph::Node Graph::Input(std::string_view name, const Shape& shape,
                         DType dtype) {
  return {model_->id(), Declare(*model_, "input", name, [&] {
            return model_->AddInput(name, shape, dtype);
          })};
}

Graph::Node Graph::Constant(std::string_view name, const ConstTensor& value) {
  return {model_->id(), Declare(*model_, "constant", name, [&] {
            BufferBuilder builder(value.dtype(), value.shape());
            return AddBuffer(*model_, name, builder.Copy(value).Build());
          })};
}

Graph::Node Graph::Adopt(std::string_view name, Buffer&& value) {
  return {model_->id(), Declare(*model_, "constant", name, [&] {
            return AddBuffer(*model_, name, std::move(value));
          })};
}

Graph::Node Graph::Share(std::string_view name, const PackedWeights& weights) {
  return {model_->id(), Declare(*model_, "constant", name, [&] {
            if (internal::Panels::Of(weights) == nullptr) {
              Fail({"the weights hold nothing"});
            }
            return AddNamed(*model_, name, {.packed = weights},
                            {DType::kF32, {weights.n(), weights.k()}});
          })};
}

Graph::Node Graph::Share(std::string_view name,
                         const SharedConstant& constant) {
  const std::shared_ptr<graph::SharedElements>& shared = constant.elements_;
  const TensorType& type = shared->type();
  if (shared->data() != nullptr) {
    return {model_->id(),
            AddLent(*model_, name, {shared->data(), type.dtype, type.shape},
                    {.shared = shared})};
  }
  return {model_->id(), Declare(*model_, "constant", name, [&] {
            return AddNamed(*model_, name, {.shared = shared}, type);
          })};
}

Graph::Node Graph::Lend(std::string_view name, const ConstTensor& value,
                        std::shared_ptr<const void> owner) {
  return {model_->id(),
          AddLent(*model_, name, value, {.owner = std::move(owner)})};
}

Graph::Node Graph::LendUntilCompiled(std::string_view name,
                                     const ConstTensor& value) {
  return {model_->id(), AddLent(*model_, name, value, {.is_transient = true})};
}

void Graph::Name(std::string_view name, Node node) {
  model_->Name(name, IndexOf(node));
}

void Graph::Define(std::string_view text) {
  Model::Transaction transaction(*model_);
  Parse(text, *model_);
  transaction.Commit();
}

int Graph::IndexOf(Node node) {
  return node.graph_ == 0 ? model_->Number(node.number_) : CheckedIndex(node);
}

int Graph::CheckedIndex(Node node) const {
  if (node.graph_ != model_->id() ||
      node.index_ >= std::ssize(model_->nodes()) ||
      (*model_)[node.index_].op == graph::Opcode::kCall) {
    Fail({"a node belongs to another graph"});
  }
  return node.index_;
}

std::vector<int> Graph::IndicesOf(Span<Node> nodes) {
  std::vector<int> indices;
  indices.reserve(nodes.size());
  for (const Node& node : nodes) indices.push_back(IndexOf(node));
  return indices;
}

std::vector<Graph::Node> Graph::HandlesOf(
    const std::vector<int>& indices) const {
  std::vector<Node> handles;
  handles.reserve(indices.size());
  for (const int index : indices) handles.push_back({model_->id(), index});
  return handles;
}

std::vector<Graph::Node> Graph::Ops(std::string_view name, Span<Node> inputs,
                                    Span<Attribute> attributes) {
  Model::Transaction transaction(*model_);
  std::vector<Node> results =
      HandlesOf(Apply(*model_, name, IndicesOf(inputs), attributes));
  transaction.Commit();
  return results;
}

std::vector<Graph::Node> Graph::Call(const Graph& body, Span<Node> inputs) {
  if (&body == this) return Call(Graph(body), inputs);
  Model::Transaction transaction(*model_);
  std::vector<Node> results = HandlesOf(
      Inline(*body.model_, *model_, "the called graph", IndicesOf(inputs)));
  transaction.Commit();
  return results;
}

Graph Graph::Bind(std::string_view name, const ConstTensor& value) const {
  const Model& body = *model_;
  const int bound = body.Find(name);
  if (body[bound].op != graph::Opcode::kInput)
    Fail({Quoted(name), " is not an input"});
  const auto fits = [](int64_t size, int64_t declared) {
    return declared < 0 || size == declared;
  };
  if (value.dtype() != body[bound].dtype ||
      !std::ranges::equal(value.shape(), body.DeclaredShape(body[bound].code),
                          fits)) {
    Fail({"input ", body.Describe(bound), " cannot be ",
          to_string(value.dtype()), " ", to_string(value.shape())});
  }
  Graph result;
  Model& model = *result.model_;
  const std::vector<int> copies = Replay(body, model, [&](int index) {
    const graph::Node& input = body[body.inputs()[index]];
    if (body.inputs()[index] == bound)
      return result.Constant(input.name, value).index_;
    return model.AddInput(input.name, body.DeclaredShape(index), input.dtype);
  });
  for (const std::string& own : body.names()) {
    if (!model.Defines(own)) model.Name(own, copies[body.Find(own)]);
  }
  for (const auto& [own, node] : body.outputs()) {
    model.AddOutput(own, node == graph::kNowhere ? node : copies[node]);
  }
  return result;
}

TensorType Graph::TypeOf(Node node) const {
  if (node.graph_ == 0) return {model_->NumberType(), {}};
  const int index = CheckedIndex(node);
  return {(*model_)[index].dtype,
          graph::WithoutSymbols(model_->ShapeOf(index))};
}

Graph::Node Graph::Op(std::string_view name, Span<Node> inputs,
                      Span<Attribute> attributes) {
  return Ops(name, inputs, attributes)[0];
}

Graph::Node Graph::Find(std::string_view name) const {
  return {model_->id(), model_->Find(name)};
}

void Graph::Output(std::string_view name) {
  model_->AddOutput(name, graph::kNowhere);
}

void Graph::Output(Node node) {
  const int index = IndexOf(node);
  model_->AddOutput(Label(model_->nodes(), index), index);
}

Program Graph::Compile(const Executor& executor,
                       const CompileOptions& options) const {
  return graph::Access::Compile(*this, graph::Backend::kBest, options,
                                executor);
}

Program Graph::CompileAndClear(const Executor& executor,
                               const CompileOptions& options) {
  return graph::Access::Compile(
      std::move(*std::exchange(model_, std::make_unique<Model>())),
      graph::Backend::kBest, options, executor);
}

void CompileOptions::Set(std::string_view name, std::string_view value) {
  const std::string option = Lowercase(Trim(name));
  const std::string word = Lowercase(Trim(value));
  const auto departs = [&](const char* other) {
    if (word != "exact" && word != other) {
      Fail({option, " must be exact or ", other, ", not ", Quoted(value)});
    }
    return word == other;
  };
  if (option == "precision") {
    precision = departs("int8") ? Arithmetic::kInt8 : Arithmetic::kExact;
  } else if (option == "padding") {
    padding = departs("skip") ? Padding::kSkip : Padding::kExact;
  } else {
    Fail({"there is no option ", Quoted(name),
          "; there are precision and padding"});
  }
}

std::vector<OperatorInfo> GraphOperators() {
  std::vector<OperatorInfo> operators;
  for (const graph::OperatorRow& row : graph::OperatorRows()) {
    OperatorInfo& info = operators.emplace_back();
    info.name = row.name;
    info.summary = row.summary;
    for (const std::string_view input : graph::SplitNames(row.inputs)) {
      OperandInfo& operand = info.inputs.emplace_back();
      operand.name = input.substr(0, input.find_first_of("?."));
      operand.optional = input.ends_with('?');
      info.variadic = input.ends_with("...");
    }
    for (const std::string_view name : graph::SplitNames(row.attributes)) {
      info.attributes.emplace_back(name);
    }
  }
  return operators;
}

Status Register(std::string_view name, const Graph& graph, int version) try {
  const Program program = graph.Compile();
  Operator op;
  op.name = name;
  op.version = version;
  op.summary = "a graph";
  for (const Port& port : program.inputs()) op.inputs.push_back(port.name);
  for (const Port& port : program.outputs()) op.outputs.push_back(port.name);
  op.compute = graph::Subgraph{
      std::make_shared<Model>(graph::Access::ModelOf(graph)), program};
  op.output_type = [program](const Context& context, int index) {
    return program.output_types(context.inputs())[index];
  };
  return Register(std::move(op));
} catch (...) {
  return CurrentExceptionAsStatus();
}

}  // namespace jitkern

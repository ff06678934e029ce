#include "jitkern/graph.h"

#include <utility>

#include "graph/compile/plan.h"
#include "graph/model/model.h"
#include "graph/model/operators.h"
#include "graph/text/parser.h"
#include "jit/base/status.h"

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
    Fail(role, " ", Quoted(name), ": ", error.what());
  }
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
            return model_->AddConstant(name, value);
          })};
}

void Graph::Define(std::string_view text) {
  Model::Transaction transaction(*model_);
  Parse(text, *model_);
  transaction.Commit();
}

int Graph::IndexOf(Node node) {
  if (node.graph_ == 0) return model_->Number(node.number_);
  if (node.graph_ != model_->id() ||
      node.index_ >= std::ssize(model_->nodes()) ||
      (*model_)[node.index_].op == graph::Opcode::kCall) {
    Fail("a node belongs to another graph");
  }
  return node.index_;
}

std::vector<Graph::Node> Graph::Ops(std::string_view name, Span<Node> inputs,
                                    Span<Attribute> attributes) {
  Model::Transaction transaction(*model_);
  std::vector<int> operands;
  operands.reserve(inputs.size());
  for (const Node& input : inputs) operands.push_back(IndexOf(input));
  std::vector<Node> results;
  for (const int node : Apply(*model_, name, std::move(operands), attributes)) {
    results.push_back({model_->id(), node});
  }
  transaction.Commit();
  return results;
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
  model_->AddOutput(Label((*model_)[index], index), index);
}

Program Graph::Compile() const {
  return graph::Access::Compile(*this, graph::Backend::kBest);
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

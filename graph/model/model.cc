#include "graph/model/model.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>

#include "graph/model/formulas.h"
#include "graph/model/inference.h"
#include "graph/model/limits.h"
#include "helper/catalog/name.h"
#include "jit/base/error.h"

namespace jitkern::graph {
namespace {

constinit std::atomic<uint64_t> last_id = 0;

// Equal for nodes that compute the same; empty for inputs and constants.
std::string Content(const Node& node) {
  std::string content;
  if (node.op == Opcode::kInput || node.op == Opcode::kConstant) return content;
  const auto append = [&content](auto field) {
    content.append(reinterpret_cast<const char*>(&field), sizeof(field));
  };
  append(node.op);
  append(node.transpose_b);
  append(node.code);
  if (node.op == Opcode::kNumber) append(node.number);
  if (node.op == Opcode::kCopy) append(node.dtype);
  if (node.op == Opcode::kCall)
    append(std::bit_cast<uintptr_t>(node.callee.get()));
  static_assert(kMaxNodes <= UINT16_MAX);
  for (const int input : node.inputs) append(static_cast<uint16_t>(input));
  return content;
}

}  // namespace

Model::Transaction::Transaction(Model& model)
    : model_(model),
      nodes_(model.nodes_.size()),
      inputs_(model.inputs_.size()),
      names_(model.names_.size()),
      equalities_(model.equalities_.mark()) {}

Model::Transaction::~Transaction() {
  if (committed_) return;
  for (; model_.names_.size() > names_; model_.names_.pop_back()) {
    const auto named = model_.by_name_.find(model_.names_.back());
    if (named == model_.by_name_.end()) continue;
    std::string& name = model_.nodes_[named->second].name;
    if (name == named->first) name.clear();
    model_.by_name_.erase(named);
  }
  std::erase_if(model_.by_content_, [this](const auto& entry) {
    return std::cmp_greater_equal(entry.second, nodes_);
  });
  while (model_.nodes_.size() > nodes_) model_.nodes_.pop_back();
  model_.inputs_.resize(inputs_);
  model_.equalities_.Rewind(equalities_);
}

Model::Model() : id_(++last_id) {}

Shape Model::ShapeOf(int node) const {
  return equalities_.Resolve(nodes_[node].shape);
}

std::string Model::Describe(int node) const {
  const Node& value = nodes_[node];
  if (value.op == Opcode::kNumber) return Label(value, node);
  return Concat(value.name.empty() ? OperatorName(value) + "(...)" : value.name,
                " ", to_string(value.dtype), " ",
                to_string(WithoutSymbols(ShapeOf(node))));
}

int Model::AddInput(std::string_view name, const Shape& shape, DType dtype) {
  const int input = static_cast<int>(inputs_.size());
  if (input == kMaxPorts) Fail("a graph has at most ", kMaxPorts, " inputs");
  for (const int64_t size : shape) {
    if (size < 0 && size != kDynamic) {
      Fail("the shape ", to_string(shape), " has a negative size; kDynamic",
           " stands for one that comes with the call");
    }
  }
  const int node = Append({.op = Opcode::kInput,
                           .code = input,
                           .dtype = dtype,
                           .shape = WithSymbols(input, shape)});
  Name(name, node);
  inputs_.push_back(node);
  return node;
}

int Model::AddConstant(std::string_view name, const ConstTensor& value) {
  const int node = Append(
      {.op = Opcode::kConstant,
       .constant = std::make_shared<Buffer>(
           BufferBuilder(value.dtype(), value.shape()).Copy(value).Build()),
       .dtype = value.dtype(),
       .shape = value.shape()});
  Name(name, node);
  return node;
}

int Model::Number(double number) {
  return Add({.op = Opcode::kNumber, .number = number});
}

int Model::Add(Node node) {
  const auto is_number = [this](int input) {
    return nodes_[input].op == Opcode::kNumber;
  };
  if (IsElementwise(node.op) && node.op != Opcode::kCopy &&
      std::ranges::all_of(node.inputs, is_number)) {
    return Number(Fold(node, nodes_));
  }
  // Before the sorting, so that a message has the operands as they were given.
  Infer(*this, node);
  const bool commutes = node.op == Opcode::kAdd || node.op == Opcode::kMul;
  if (commutes && node.inputs[0] > node.inputs[1]) {
    std::swap(node.inputs[0], node.inputs[1]);
  }
  std::string content = Content(node);
  if (content.empty()) return Append(std::move(node));
  const auto equal = by_content_.find(content);
  if (equal != by_content_.end()) return equal->second;
  const int added = Append(std::move(node));
  by_content_.emplace(std::move(content), added);
  return added;
}

int Model::Append(Node node) {
  if (nodes_.size() == kMaxNodes) {
    Fail("a graph has at most ", kMaxNodes, " nodes");
  }
  CheckAddressable(node.shape, node.dtype);
  nodes_.push_back(std::move(node));
  return static_cast<int>(nodes_.size()) - 1;
}

DType Model::NumberType() const {
  const bool doubles =
      !inputs_.empty() && nodes_[inputs_[0]].dtype == DType::kF64;
  return doubles ? DType::kF64 : DType::kF32;
}

void Model::Name(std::string_view name, int node) {
  if (name.empty() || name.size() > kMaxNameBytes) {
    Fail("the name ", Quoted(name), " must have 1 to ", kMaxNameBytes,
         " characters");
  }
  if (Defines(name)) Fail(Quoted(name), " is defined already");
  by_name_.emplace(names_.emplace_back(name), node);
  if (nodes_[node].name.empty()) nodes_[node].name = name;
}

bool Model::Defines(std::string_view name) const {
  return by_name_.contains(std::string(name));
}

int Model::Find(std::string_view name) const {
  const auto named = by_name_.find(std::string(name));
  if (named != by_name_.end()) return named->second;
  const catalog::Name wanted(name);
  const auto near = std::ranges::find_if(names_, [&](const std::string& other) {
    const int edits = EditDistance(wanted, catalog::Name(other));
    return edits <= (name.size() > 3 ? 1 : 0);
  });
  Fail(Quoted(name), " is not defined",
       near == names_.end() ? "" : Concat("; did you mean ", *near, "?"));
}

void Model::AddOutput(std::string_view name, int node) {
  if (outputs_.size() == kMaxPorts) {
    Fail("a graph has at most ", kMaxPorts, " outputs");
  }
  outputs_.push_back({std::string(name), node});
}

std::vector<int> Model::OutputNodes() const {
  if (outputs_.empty()) Fail("the graph has no output; name one with Output");
  std::vector<int> nodes;
  nodes.reserve(outputs_.size());
  try {
    for (const auto& [name, node] : outputs_) {
      nodes.push_back(node != kNowhere ? node : Find(name));
    }
  } catch (const Error& error) {
    Fail("the output ", error.what());
  }
  return nodes;
}

}  // namespace jitkern::graph

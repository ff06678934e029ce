#include "graph/model/model.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>

#include "graph/model/limits.h"
#include "helper/catalog/name.h"
#include "jit/base/error.h"
#include "jit/base/narrow_float.h"
#include "jitkern/graph.h"

namespace jitkern::graph {
namespace {

constinit std::atomic<uint64_t> last_model_id = 0;

// Equal for nodes that compute the same. No input or constant is looked up.
std::string Content(const Node& node) {
  std::string content;
  const auto append = [&content](auto field) {
    content.append(reinterpret_cast<const char*>(&field), sizeof(field));
  };
  append(node.op);
  append(static_cast<uint8_t>(node.dtype));
  append(static_cast<uint8_t>(node.shape.rank()));
  append(node.code);
  if (IsNumber(node)) append(node.number);
  if (node.op == Opcode::kMatMul) {
    append(node.Get<ProductOptions>());
  } else if (node.options != nullptr) {
    append(std::bit_cast<uintptr_t>(node.options.get()));
  }
  if (!IsFusable(node.op)) std::ranges::for_each(node.shape, append);
  std::ranges::for_each(node.list, append);
  std::ranges::for_each(node.inputs, append);
  return content;
}

}  // namespace

Model::Transaction::Transaction(Model& model)
    : model_(model),
      nodes_(model.nodes_.size()),
      inputs_(model.inputs_.size()),
      names_(model.names_.size()),
      applications_(model.applications_.size()),
      sizes_(model.sizes_.mark()) {}

Model::Transaction::~Transaction() {
  if (committed_) return;
  for (; model_.names_.size() > names_; model_.names_.pop_back()) {
    const auto named = model_.by_name_.find(model_.names_.back());
    if (named == model_.by_name_.end()) continue;
    std::string& name = model_.nodes_[named->second].name;
    if (name == named->first) name.clear();
    model_.by_name_.erase(named);
  }
  for (; model_.nodes_.size() > nodes_; model_.nodes_.pop_back()) {
    model_.by_content_.erase(Content(model_.nodes_.back()));
  }
  model_.inputs_.resize(inputs_);
  while (model_.applications_.size() > applications_) {
    model_.applications_.pop_back();
  }
  model_.sizes_.Rewind(sizes_);
}

Model::Model() : id_(++last_model_id) {}

Shape Model::ShapeOf(int node) const {
  return sizes_.Resolve(nodes_[node].shape);
}

int Model::BaseOf(int node) const {
  return nodes_[node].op == Opcode::kView ? nodes_[node].inputs[0] : node;
}

std::string Model::Describe(int node) const {
  const Node& value = nodes_[node];
  if (IsNumber(value)) return Label(nodes_, node);
  return Concat(value.name.empty() ? OperatorName(value) + "(...)" : value.name,
                " ", to_string(value.dtype), " ",
                to_string(WithoutSymbols(ShapeOf(node))));
}

int Model::AddInput(std::string_view name, const Shape& shape, DType dtype) {
  const int input = static_cast<int>(inputs_.size());
  if (input == kMaxPorts) Fail({"a graph has at most ", kMaxPorts, " inputs"});
  for (const int64_t size : shape) {
    if (size < 0 && size != kDynamic && size != kStretchable) {
      Fail({"the shape ", to_string(shape), " has a negative size; kDynamic",
            " stands for one that comes with the call"});
    }
  }
  const int node = Append({.op = Opcode::kInput,
                           .code = input,
                           .list = {shape.begin(), shape.end()},
                           .dtype = dtype,
                           .shape = sizes_.Declare(input, shape)});
  Name(name, node);
  inputs_.push_back(node);
  return node;
}

Shape Model::DeclaredShape(int input) const {
  return nodes_[inputs_[input]].list;
}

int Model::AddConstant(Constant constant, const TensorType& type) {
  return Append({.op = Opcode::kConstant,
                 .constant = std::make_shared<Constant>(std::move(constant)),
                 .dtype = type.dtype,
                 .shape = type.shape,
                 .is_constant = true});
}

int Model::Scalar(double number, DType dtype, const Shape& shape) {
  const auto element = std::make_shared<int64_t>();
  NarrowElement(number, element.get(), dtype, 0);
  if (!IsFloating(dtype) && ElementAt(element.get(), dtype, 0) != number) {
    Fail({number, " is not a value of ", to_string(dtype)});
  }
  return AddConstant({element.get(), element}, {dtype, shape});
}

int Model::Typed(int node, DType dtype) {
  const Node& value = nodes_[node];
  return IsNumber(value) ? Scalar(value.number, dtype) : node;
}

std::optional<double> Model::ScalarOf(int node) const {
  const Node& value = nodes_[node];
  if (IsNumber(value)) return value.number;
  if (IsDeferredCast(value)) return ScalarOf(value.inputs[0]);
  const Node& base = nodes_[BaseOf(node)];
  if (base.op != Opcode::kConstant || base.constant->packed ||
      !IsFloating(base.dtype) || base.shape.elements() != 1 ||
      value.shape.elements() != 1) {
    return std::nullopt;
  }
  return ElementAt(base.constant->data, base.dtype, 0);
}

int Model::Number(double number) {
  return Add({.op = Opcode::kNumber, .number = number});
}

// A call may have effects, or fail, and folding gives one result only. What is
// much larger than its inputs is better computed at each call than held.
bool Model::IsConstant(const Node& node) const {
  constexpr int64_t kMostGrowth = 1 << 22;
  if (IsNumber(node)) return true;
  const auto is_fixed = [this](int64_t size) {
    return sizes_.ValueOf(size).has_value();
  };
  if (IsLeaf(node.op) || node.op == Opcode::kCall ||
      node.op == Opcode::kRecurrent || node.op == Opcode::kChoose ||
      !std::ranges::all_of(node.shape, is_fixed) ||
      !std::ranges::all_of(node.list, is_fixed)) {
    return false;
  }
  double allowed = kMostGrowth;
  for (const int input : node.inputs) {
    if (!nodes_[input].is_constant) return false;
    allowed += static_cast<double>(ShapeOf(BaseOf(input)).elements());
  }
  return node.op == Opcode::kView ||
         static_cast<double>(node.shape.elements()) <= allowed;
}

int Model::Add(Node node) {
  node.shape = sizes_.Resolve(node.shape);
  node.is_constant = IsConstant(node);
  const bool commutes = node.op == Opcode::kAdd || node.op == Opcode::kMul;
  if (commutes && node.inputs[0] > node.inputs[1]) {
    std::swap(node.inputs[0], node.inputs[1]);
  }
  std::string content = Content(node);
  const auto equal = by_content_.find(content);
  if (equal != by_content_.end()) return equal->second;
  const int added = Append(std::move(node));
  by_content_.emplace(std::move(content), added);
  return added;
}

std::vector<int> Model::AddResults(Node node,
                                   std::span<const TensorType> types) {
  const int source = Add(std::move(node));
  std::vector<int> results;
  for (const auto& [dtype, shape] : types) {
    results.push_back(Add({.op = Opcode::kResult,
                           .inputs = {source},
                           .code = static_cast<int>(results.size()),
                           .dtype = dtype,
                           .shape = shape}));
  }
  return results;
}

int Model::Append(Node node) {
  if (nodes_.size() == kMaxNodes) {
    Fail({"a graph has at most ", kMaxNodes, " nodes"});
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
    Fail({"the name ", Quoted(name), " must have 1 to ", kMaxNameBytes,
          " characters"});
  }
  if (Defines(name)) Fail({Quoted(name), " is defined already"});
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
  Fail({Quoted(name), " is not defined",
        near == names_.end() ? "" : Concat("; did you mean ", *near, "?")});
}

void Model::AddOutput(std::string_view name, int node) {
  if (outputs_.size() == kMaxPorts) {
    Fail({"a graph has at most ", kMaxPorts, " outputs"});
  }
  outputs_.push_back({std::string(name), node});
}

std::vector<int> Model::OutputNodes() const {
  if (outputs_.empty()) Fail({"the graph has no output; name one with Output"});
  std::vector<int> nodes;
  try {
    for (const auto& [name, node] : outputs_) {
      nodes.push_back(node != kNowhere ? node : Find(name));
    }
  } catch (const Error& error) {
    Fail({"the output ", error.what()});
  }
  return nodes;
}

}  // namespace jitkern::graph

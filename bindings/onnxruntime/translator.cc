#include "translator.h"

#include "operators.h"

namespace jitkern::onnx {

std::string Translator::Unique(const std::string& name) {
  constexpr size_t kMostBytes = 200;
  std::string own = name.substr(0, kMostBytes);
  for (size_t number = names_.size(); !names_.insert(own).second; ++number) {
    own = name.substr(0, kMostBytes) + "." + std::to_string(number);
  }
  return own;
}

Value Translator::Find(const Edge& edge) {
  if (const auto known = values_.find(&edge); known != values_.end())
    return known->second;
  Require(edge.nibbles == Edge::Nibbles::kNone,
          "jitkern lacks 4-bit integers for this operand");
  const Value value =
      edge.initializer != nullptr
          ? Value(graph_,
                  graph_.Share(Unique(edge.name), edge.initializer->Shared()))
          : AddInput(edge);
  return values_.emplace(&edge, value).first->second;
}

Value Translator::FindSize(const Edge& edge) {
  const bool is_input = std::ranges::count(inputs_, &edge, &Input::edge) > 0;
  if (edge.initializer != nullptr || (values_.contains(&edge) && !is_input))
    return Cast(Reshape(Find(edge), {}), DType::kI64);
  if (!given_sizes_.contains(&edge)) {
    const Value input(
        graph_, graph_.Input(Unique(edge.name), {kDynamic, 0}, DType::kU8));
    inputs_.push_back({&edge, /*is_size=*/true});
    given_sizes_.emplace(&edge, SizeOf(input, 0));
  }
  return given_sizes_.at(&edge);
}

Value Translator::AddInput(const Edge& edge) {
  Require(edge.dtype.has_value(), "an operand's type is unknown");
  const auto [sizes, names] = assumptions_(edge);
  const Value input(graph_,
                    graph_.Input(Unique(edge.name), sizes, *edge.dtype));
  inputs_.push_back({&edge});
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    if (sizes[axis] != kDynamic || names[axis].empty()) continue;
    const Value size = SizeOf(input, axis);
    const auto [first, is_new] = named_sizes_.emplace(names[axis], size);
    if (!is_new) AssumeEqual(first->second, size);
  }
  return input;
}

void Translator::Add(const Node& node) {
  Require(node.version <= kNewestOpset, "its opset is too new");
  for (const std::shared_ptr<Edge>& input : node.inputs) {
    if (input != nullptr) Require(input->flaw.empty(), input->flaw.c_str());
  }
  Source source(*this, node);
  const Values results = node.entry->translate(source, node.entry->name);
  source.CheckAllRead();
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (!source.Wants(i)) continue;
    const Edge& output = *node.outputs[i];
    Require(i < results.size(), "jitkern lacks one of its optional outputs");
    Require(output.flaw.empty(), output.flaw.c_str());
    Require(!output.dtype || *output.dtype == results[i].dtype(),
            "jitkern lacks this mix of types");
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (source.Wants(i)) values_.emplace(node.outputs[i].get(), results[i]);
  }
}

const Edge& Source::Info(size_t input) const {
  Require(Has(input), "an input is missing");
  return *node_.inputs[input];
}

Values Source::All() const {
  Values all;
  for (size_t i = 0; i < count(); ++i) all.push_back((*this)[i]);
  return all;
}

Initializer& Source::InitializerOf(size_t input) const {
  const Edge& edge = Info(input);

  if (edge.initializer == nullptr)
    throw Error("input " + std::to_string(input) + " is not a constant");
  return *edge.initializer;
}

ConstTensor Source::Data(size_t input) const {
  return InitializerOf(input).Data();
}

std::string Source::Identify(std::initializer_list<size_t> inputs) const {
  std::string key;
  for (const size_t input : inputs) {
    key += " " + std::to_string(Has(input) ? InitializerOf(input).id() : 0);
  }
  return key;
}

std::vector<int64_t> Source::Integers(size_t input) const {
  const ConstTensor data = Data(input);
  if (data.dtype() == DType::kI32)
    return {data.data<int32_t>(), data.data<int32_t>() + data.size()};
  return {data.data<int64_t>(), data.data<int64_t>() + data.size()};
}

std::optional<std::vector<int64_t>> Source::Ints(const std::string& name,
                                                 size_t input) {
  if (HasAttribute(name)) return Ints(name);
  return Has(input) ? std::optional(Integers(input)) : std::nullopt;
}

std::optional<Value> Source::Tensor(const std::string& name) {
  const auto value = Read(name, std::shared_ptr<const Buffer>());
  if (value == nullptr) return std::nullopt;
  return Constant(*value);
}

void Source::CheckAllRead() const {
  for (const auto& [name, attribute] : node_.attributes) {
    if (!read_.contains(name))
      throw Error("jitkern lacks the attribute " + name);
  }
}

Value Source::Constant(const ConstTensor& value) const {
  Graph& graph = translator_.graph();
  return {graph, graph.Constant(translator_.Unique("constant"), value)};
}

Value Source::Scalar(double number, DType dtype) const {
  return Constant(BufferBuilder(dtype, {}).Fill(number).Build());
}

}  // namespace jitkern::onnx

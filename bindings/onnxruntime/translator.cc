#include "translator.h"

#include "operators.h"

namespace jitkern::onnx {

std::optional<ConstTensor> ConstantOf(const Ort::ConstValueInfo& value) {
  if (!value.IsConstantInitializer()) return std::nullopt;
  Ort::ConstValue data{nullptr};
  Ort::ThrowOnError(value.GetInitializer(data));
  return ViewOf(data);
}

std::string Translator::Unique(const std::string& name) {
  constexpr size_t kMostBytes = 200;
  std::string own = name.substr(0, kMostBytes);
  for (size_t number = names_.size(); !names_.insert(own).second; ++number) {
    own = name.substr(0, kMostBytes) + "." + std::to_string(number);
  }
  return own;
}

Value Translator::Find(const Ort::ConstValueInfo& value) {
  const std::string name = value.GetName();
  if (const auto known = values_.find(name); known != values_.end())
    return known->second;
  Graph::Node node = 0;
  if (const std::optional<ConstTensor> constant = ConstantOf(value)) {
    node = graph_.LendUntilCompiled(Unique(name), *constant);
  } else {
    const auto [dtype, shape] = TypeOf(value);
    node = graph_.Input(Unique(name), shape, dtype);
    inputs_.push_back(name);
  }
  return values_.emplace(name, Value(graph_, node)).first->second;
}

void Translator::Add(const Ort::ConstNode& node) {
  const OperatorEntry* entry = FindEntry(node);
  Require(entry != nullptr, "jitkern lacks this operator");
  Require(node.GetSinceVersion() <= kNewestOpset, "its opset is too new");
  Source source(*this, node);
  const Values results = entry->translate(source, entry->name);
  source.CheckAllRead();
  const std::vector<Ort::ConstValueInfo> outputs = node.GetOutputs();
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!source.Wants(i)) continue;
    Require(i < results.size(), "jitkern lacks one of its optional outputs");
    const Ort::ConstTypeInfo type = outputs[i].TypeInfo();
    Require(type == nullptr ||
                ToDType(type.GetTensorTypeAndShapeInfo().GetElementType()) ==
                    results[i].dtype(),
            "jitkern lacks this mix of types");
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (source.Wants(i))
      values_.insert_or_assign(outputs[i].GetName(), results[i]);
  }
}

Source::Source(Translator& translator, const Ort::ConstNode& node)
    : translator_(translator),
      node_(node),
      inputs_(node.GetInputs()),
      outputs_(node.GetOutputs()) {
  for (const Ort::ConstOpAttr& attribute : node.GetAttributes()) {
    attributes_.emplace(attribute.GetName(), attribute);
  }
}

const Ort::ConstValueInfo& Source::Info(size_t input) const {
  Require(Has(input), "an input is missing");
  return inputs_[input];
}

Values Source::All() const {
  Values all;
  for (size_t i = 0; i < count(); ++i) all.push_back((*this)[i]);
  return all;
}

ConstTensor Source::Data(size_t input) const {
  const std::optional<ConstTensor> data = ConstantOf(Info(input));
  if (!data)
    throw Error("input " + std::to_string(input) + " is not a constant");
  return *data;
}

std::vector<int64_t> Source::Integers(size_t input) const {
  const ConstTensor data = Data(input);
  if (data.dtype() == DType::kI32)
    return {data.data<int32_t>(), data.data<int32_t>() + data.size()};
  return {data.data<int64_t>(), data.data<int64_t>() + data.size()};
}

std::optional<Ort::ConstOpAttr> Source::Take(const std::string& name) {
  read_.insert(name);
  const auto found = attributes_.find(name);
  return found != attributes_.end() ? std::optional(found->second)
                                    : std::nullopt;
}

std::optional<std::vector<int64_t>> Source::Ints(const std::string& name,
                                                 size_t input) {
  if (HasAttribute(name)) return Ints(name);
  return Has(input) ? std::optional(Integers(input)) : std::nullopt;
}

std::optional<Value> Source::Tensor(const std::string& name) {
  const std::optional<Ort::ConstOpAttr> attribute = Take(name);
  if (!attribute) return std::nullopt;
  Ort::Value value{nullptr};
  Ort::ThrowOnError(attribute->GetTensorAttributeAsOrtValue(value));
  return Constant(ViewOf(value.GetConst()));
}

void Source::CheckAllRead() const {
  for (const auto& [name, attribute] : attributes_) {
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

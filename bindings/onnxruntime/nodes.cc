#include "nodes.h"

#include <filesystem>
#include <unordered_map>

#include "external_data.h"
#include "operators.h"

namespace jitkern::onnx {
namespace {

template <class T>
T ReadOne(const Ort::ConstOpAttr& attribute) {
  T value = {};
  Ort::ThrowOnError(attribute.GetValue(value));
  return value;
}

template <class T>
std::vector<T> ReadList(const Ort::ConstOpAttr& attribute) {
  std::vector<T> values;
  Ort::ThrowOnError(attribute.GetValueArray(values));
  return values;
}

AttributeValue ReadAttribute(const Ort::ConstOpAttr& attribute) try {
  switch (attribute.GetType()) {
    case ORT_OP_ATTR_INT:
      return ReadOne<int64_t>(attribute);
    case ORT_OP_ATTR_FLOAT:
      return ReadOne<float>(attribute);
    case ORT_OP_ATTR_STRING:
      return ReadOne<std::string>(attribute);
    case ORT_OP_ATTR_INTS:
      return ReadList<int64_t>(attribute);
    case ORT_OP_ATTR_STRINGS:
      return ReadList<std::string>(attribute);
    case ORT_OP_ATTR_TENSOR: {
      Ort::Value value{nullptr};
      Ort::ThrowOnError(attribute.GetTensorAttributeAsOrtValue(value));
      return std::make_shared<const Buffer>(CopyOf(ViewOf(value.GetConst())));
    }
    default:
      return {};
  }
} catch (const std::exception&) {
  return {};  // the translation that asks for it says so
}

void ReadType(const Ort::ConstValueInfo& value, Edge& edge) {
  const Ort::ConstTypeInfo type = value.TypeInfo();
  if (type == nullptr) return;
  Require(type.GetONNXType() == ONNX_TYPE_TENSOR, "an operand is not a tensor");
  const auto tensor = type.GetTensorTypeAndShapeInfo();
  const ONNXTensorElementDataType element = tensor.GetElementType();
  const bool is_constant = value.IsConstantInitializer();
  if (is_constant && element == ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT4) {
    edge.nibbles = Edge::Nibbles::kUnsigned;
  } else if (is_constant && element == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4) {
    edge.nibbles = Edge::Nibbles::kSigned;
  } else {
    edge.dtype = ToDType(element);
  }
  if (!tensor.HasShape()) return;
  std::vector<int64_t> sizes = tensor.GetShape();
  for (int64_t& size : sizes) size = size < 0 ? kDynamic : size;
  edge.shape = sizes;
  for (const char* name : tensor.GetSymbolicDimensions())
    edge.size_names.emplace_back(name);
}

class Reader {
 public:
  Reader(const Ort::ConstGraph& graph, Initializers& initializers)
      : is_body_(graph.GetParentNode() != nullptr),
        model_(graph.GetModelPath()),
        initializers_(initializers) {}

  Node Read(const Ort::ConstNode& source) {
    Node node;
    node.type = source.GetOperatorType();
    node.name = source.GetName();
    node.version = source.GetSinceVersion();
    const std::string domain = source.GetDomain();
    node.entry = FindEntry(domain.empty() || domain == "ai.onnx"
                               ? node.type
                               : domain + "." + node.type);
    node.is_assigned = !source.GetEpName().empty();
    const bool may_be_taken = node.entry != nullptr && !node.is_assigned;
    node.inputs = Find(source.GetInputs(), may_be_taken);
    node.outputs = Find(source.GetOutputs(), false);
    node.implicit_inputs = Find(source.GetImplicitInputs(), false);
    node.has_bodies = !source.GetSubgraphs().empty();
    if (!may_be_taken) return node;
    for (const Ort::ConstOpAttr& attribute : source.GetAttributes()) {
      node.attributes.emplace(attribute.GetName(), ReadAttribute(attribute));
    }
    return node;
  }

 private:
  Edges Find(const std::vector<Ort::ConstValueInfo>& values, bool borrows) {
    Edges edges;
    for (const Ort::ConstValueInfo& value : values) {
      edges.push_back(value != nullptr ? Find(value, borrows) : nullptr);
    }
    while (!edges.empty() && edges.back() == nullptr) edges.pop_back();
    return edges;
  }

  std::shared_ptr<Edge> Find(const Ort::ConstValueInfo& value, bool borrows) {
    std::shared_ptr<Edge>& edge = edges_[value.GetName()];
    try {
      if (edge == nullptr) {
        edge = std::make_shared<Edge>();
        edge->name = value.GetName();
        edge->is_graph_output = value.IsGraphOutput();
        ReadType(value, *edge);
      }
      if (borrows && edge->flaw.empty() && edge->initializer == nullptr &&
          value.IsConstantInitializer()) {
        edge->initializer = Borrow(value, *edge);
      }
    } catch (const std::exception& error) {
      edge->flaw = error.what();
    }
    return edge;
  }

  std::shared_ptr<Initializer> Borrow(const Ort::ConstValueInfo& value,
                                      Edge& edge) {
    Require(!initializers_.IsReplaced(value.GetName()),
            "the session's options replace one of its initializers");
    Ort::ConstValue data{nullptr};
    Ort::ThrowOnError(value.GetInitializer(data));
    edge.shape = data.GetTensorTypeAndShapeInfo().GetShape();
    const ConstTensor elements =
        edge.nibbles == Edge::Nibbles::kNone
            ? ViewOf(data)
            : ConstTensor(data.GetTensorRawData(), DType::kU8,
                          {(edge.shape->elements() + 1) / 2});
    return initializers_.Borrow(
        elements, MapExternalData(value, elements, model_), is_body_);
  }

  const bool is_body_;
  const std::filesystem::path model_;  // empty for one in memory
  Initializers& initializers_;
  std::unordered_map<std::string, std::shared_ptr<Edge>> edges_;
};

}  // namespace

std::vector<Node> ReadNodes(const Ort::ConstGraph& graph,
                            Initializers& initializers) {
  Reader reader(graph, initializers);
  std::vector<Node> nodes;
  for (const Ort::ConstNode& node : graph.GetNodes())
    nodes.push_back(reader.Read(node));
  return nodes;
}

}  // namespace jitkern::onnx

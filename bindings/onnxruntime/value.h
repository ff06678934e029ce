// A node of a graph, with the arithmetic that keeps formulas short.
#ifndef JITKERN_BINDINGS_ONNXRUNTIME_VALUE_H_
#define JITKERN_BINDINGS_ONNXRUNTIME_VALUE_H_

#include <algorithm>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "jitkern/graph.h"

namespace jitkern::onnx {

class Value {
 public:
  // Formulas mix in numbers.
  template <class T>
  requires std::is_arithmetic_v<T> Value(T number)
      : node_(static_cast<double>(number)) {}
  Value(Graph& graph, Graph::Node node) : graph_(&graph), node_(node) {}

  Graph& graph() const { return *graph_; }
  Graph::Node node() const { return node_; }
  DType dtype() const { return graph_->TypeOf(node_).dtype; }
  Shape shape() const { return graph_->TypeOf(node_).shape; }
  int rank() const { return shape().rank(); }

 private:
  Graph* graph_ = nullptr;
  Graph::Node node_;
  friend std::vector<Value> Ops(std::string_view name,
                                const std::vector<Value>& inputs,
                                Span<Attribute> attributes);
};

using Values = std::vector<Value>;

// One of the inputs must not be a number.
inline Values Ops(std::string_view name, const Values& inputs,
                  Span<Attribute> attributes) {
  Graph* graph = nullptr;
  std::vector<Graph::Node> nodes;
  for (const Value& input : inputs) {
    if (input.graph_ != nullptr) graph = input.graph_;
    nodes.push_back(input.node_);
  }
  Values results;
  for (const Graph::Node node : graph->Ops(name, nodes, attributes))
    results.emplace_back(*graph, node);
  return results;
}

inline Value Op(std::string_view name, const Values& inputs,
                Span<Attribute> attributes = {}) {
  return Ops(name, inputs, attributes)[0];
}

inline Value operator+(Value a, Value b) { return Op("add", {a, b}); }
inline Value operator-(Value a, Value b) { return Op("sub", {a, b}); }
inline Value operator*(Value a, Value b) { return Op("mul", {a, b}); }
inline Value operator/(Value a, Value b) { return Op("div", {a, b}); }
inline Value operator<(Value a, Value b) { return Op("less", {a, b}); }

inline Value Cast(Value x, DType dtype) {
  return Op("cast", {x}, {{"to", to_string(dtype)}});
}
// With that dtype, but still computed in float if it is f16 or bf16.
inline Value Retyped(Value x, DType dtype) {
  return Op("cast", {x}, {{"to", to_string(dtype)}, {"rounds", false}});
}
inline Value Where(Value condition, Value a, Value b) {
  return Op("where", {condition, a, b});
}
inline Value SizeOf(Value x, int64_t axis) {
  return Op("shape", {x}, {{"axis", axis}});
}

// A call that breaks one of these is compiled anew, with fixed sizes if need
// be.
inline void AssumeEqual(Value size, Value other) {
  Op("assume ==", {size, other});
}
inline void AssumeNonEmpty(Value x) { Op("assume > 0", {x}); }

// If that depends on the call, it is assumed not to be.
inline bool IsEmpty(Value x) {
  AssumeNonEmpty(x);
  return std::ranges::count(x.shape(), 0) > 0;
}

// A list, as an attribute holds it.
inline std::string Text(const std::vector<int64_t>& list) {
  std::string text = "[";
  for (const int64_t item : list) text += std::to_string(item) + ",";
  return text + "]";
}

inline Value Along(std::string_view name, Value x,
                   const std::vector<int64_t>& axes) {
  return Op(name, {x}, {{name == "transpose" ? "order" : "axes", Text(axes)}});
}

// Each size is a number, or a value made from sizes.
inline Value List(Graph& graph, const Values& sizes) {
  std::vector<Graph::Node> nodes;
  for (const Value& size : sizes) nodes.push_back(size.node());
  return {graph, graph.Op("[]", nodes)};
}

// A size of 0 keeps an axis.
inline Value Reshape(Value x, const Values& sizes) {
  return Op("reshape", {x, List(x.graph(), sizes)});
}

}  // namespace jitkern::onnx

#endif  // JITKERN_BINDINGS_ONNXRUNTIME_VALUE_H_

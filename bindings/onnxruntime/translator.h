// Builds a Graph from ONNX nodes.
#ifndef JITKERN_BINDINGS_ONNXRUNTIME_TRANSLATOR_H_
#define JITKERN_BINDINGS_ONNXRUNTIME_TRANSLATOR_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "assumptions.h"
#include "nodes.h"
#include "value.h"

namespace jitkern::onnx {

class Translator {
 public:
  struct Input {
    const Edge* edge;
    // The graph then gets an empty [the edge's one integer, 0] of bytes.
    bool is_size = false;
  };

  explicit Translator(Assumptions assumptions)
      : assumptions_(std::move(assumptions)) {}

  // Throws Error, with the reason, for a node that it does not fully
  // understand.
  void Add(const Node& node);

  Graph& graph() { return graph_; }
  // Those of the graph, in order.
  const std::vector<Input>& inputs() const { return inputs_; }
  // What no node has given becomes a constant or an input.
  Value Find(const Edge& edge);

  // An edge with one integer, as a scalar that can be a size. That is so even
  // if it comes with the call.
  Value FindSize(const Edge& edge);
  // A name that is short enough for the graph, and new to it.
  std::string Unique(const std::string& name);

 private:
  Value AddInput(const Edge& edge);

  const Assumptions assumptions_;
  Graph graph_;
  std::map<const Edge*, Value> values_;

  std::map<std::string, Value> named_sizes_;
  std::map<const Edge*, Value> given_sizes_;
  std::vector<Input> inputs_;
  std::set<std::string> names_;
};

// One ONNX node on its way into the graph. An attribute that nothing reads
// makes the translation fail, so a later opset cannot change a meaning
// unnoticed.
class Source {
 public:
  Source(Translator& translator, const Node& node)
      : translator_(translator), node_(node) {}

  int version() const { return node_.version; }
  size_t count() const { return node_.inputs.size(); }
  bool Has(size_t input) const {
    return input < node_.inputs.size() && node_.inputs[input] != nullptr;
  }
  bool Wants(size_t output) const {
    return output < node_.outputs.size() && node_.outputs[output] != nullptr;
  }
  const Edge& Info(size_t input) const;
  Value operator[](size_t input) const { return translator_.Find(Info(input)); }
  Value Size(size_t input) const { return translator_.FindSize(Info(input)); }
  Values All() const;
  // These throw unless the input is an initializer.
  ConstTensor Data(size_t input) const;
  std::vector<int64_t> Integers(size_t input) const;

  bool HasAttribute(const std::string& name) const {
    return node_.attributes.contains(name);
  }
  int64_t Int(const std::string& name, int64_t fallback) {
    return Read(name, fallback);
  }
  double Float(const std::string& name, float fallback) {
    return Read(name, fallback);
  }
  std::string String(const std::string& name, const std::string& fallback) {
    return Read(name, fallback);
  }
  std::vector<int64_t> Ints(const std::string& name) {
    return Read(name, std::vector<int64_t>());
  }
  std::vector<std::string> Strings(const std::string& name) {
    return Read(name, std::vector<std::string>());
  }
  // A list that older opsets give as an attribute, and newer ones as an input.
  std::optional<std::vector<int64_t>> Ints(const std::string& name,
                                           size_t input);
  std::optional<Value> Tensor(const std::string& name);
  // For one that has no effect on the types that jitkern takes.
  void Ignore(const std::string& name) { read_.insert(name); }
  void CheckAllRead() const;

  Value Constant(const ConstTensor& value) const;
  Value Scalar(double number, DType dtype) const;
  // The matrix that `pack` makes of the initializers that are these inputs. It
  // is called once for all translations that give the same `layout`.
  template <class Pack>
  Value Weights(std::initializer_list<size_t> inputs, const std::string& layout,
                Pack pack) const {
    Graph& graph = translator_.graph();
    const PackedWeights& weights =
        InitializerOf(*inputs.begin()).Packed(layout + Identify(inputs), pack);
    return {graph, graph.Share(translator_.Unique("weights"), weights)};
  }
  Initializer& InitializerOf(size_t input) const;

 private:
  std::string Identify(std::initializer_list<size_t> inputs) const;

  template <class T>
  T Read(const std::string& name, T fallback) {
    read_.insert(name);
    if (!HasAttribute(name)) return fallback;
    const T* value = std::get_if<T>(&node_.attributes.at(name));
    if (value == nullptr)
      throw Error("jitkern cannot read the attribute " + name);
    return *value;
  }

  Translator& translator_;
  const Node& node_;
  std::set<std::string> read_;
};

}  // namespace jitkern::onnx

#endif  // JITKERN_BINDINGS_ONNXRUNTIME_TRANSLATOR_H_

// Builds a Graph from ONNX nodes.
#ifndef JITKERN_BINDINGS_ONNXRUNTIME_TRANSLATOR_H_
#define JITKERN_BINDINGS_ONNXRUNTIME_TRANSLATOR_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "jitkern/gemm.h"
#include "ort.h"
#include "value.h"

namespace jitkern::onnx {

class Translator {
 public:
  // A trial packs no weights, and its graph is not for compiling.
  explicit Translator(bool is_trial) : is_trial_(is_trial) {}

  // Throws Error, with the reason, for a node that it does not fully
  // understand.
  void Add(const Ort::ConstNode& node);

  Graph& graph() { return graph_; }
  bool is_trial() const { return is_trial_; }
  // ONNX's names for the graph's inputs.
  const std::vector<std::string>& inputs() const { return inputs_; }
  // What no node has given becomes a constant or an input.
  Value Find(const Ort::ConstValueInfo& value);
  // A name that is short enough for the graph, and new to it.
  std::string Unique(const std::string& name);

 private:
  const bool is_trial_;
  Graph graph_;
  std::map<std::string, Value> values_;
  std::vector<std::string> inputs_;
  std::set<std::string> names_;
};

// One ONNX node on its way into the graph. An attribute that nothing reads
// makes the translation fail, so a later opset cannot change a meaning
// unnoticed.
class Source {
 public:
  Source(Translator& translator, const Ort::ConstNode& node);

  Translator& translator() const { return translator_; }
  int version() const { return node_.GetSinceVersion(); }
  size_t count() const { return inputs_.size(); }
  bool Has(size_t input) const {
    return input < inputs_.size() && inputs_[input] != nullptr;
  }
  bool Wants(size_t output) const {
    return output < outputs_.size() && outputs_[output] != nullptr;
  }
  const Ort::ConstValueInfo& Info(size_t input) const;
  Value operator[](size_t input) const { return translator_.Find(Info(input)); }
  Values All() const;
  // These throw unless the input is an initializer.
  ConstTensor Data(size_t input) const;
  std::vector<int64_t> Integers(size_t input) const;

  bool HasAttribute(const std::string& name) const {
    return attributes_.contains(name);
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
    return ReadList<int64_t>(name);
  }
  std::vector<std::string> Strings(const std::string& name) {
    return ReadList<std::string>(name);
  }
  // A list that older opsets give as an attribute, and newer ones as an input.
  std::optional<std::vector<int64_t>> Ints(const std::string& name,
                                           size_t input);
  std::optional<Value> Tensor(const std::string& name);
  // For one that has no effect on the types that jitkern takes.
  void Ignore(const std::string& name) { Take(name); }
  void CheckAllRead() const;

  Value Constant(const ConstTensor& value) const;
  Value Scalar(double number, DType dtype) const;
  // The n x k matrix that `pack` gives; in a trial, a stand-in for it.
  template <class Pack>
  Value Weights(int64_t n, int64_t k, Pack pack) const {
    Graph& graph = translator_.graph();
    if (!translator_.is_trial())
      return {graph, graph.Share(translator_.Unique("weights"), pack())};
    return Op("expand", {Scalar(0, DType::kF32)}, {{"sizes", Text({n, k})}});
  }

 private:
  std::optional<Ort::ConstOpAttr> Take(const std::string& name);

  template <class T>
  T Read(const std::string& name, T value) {
    if (const auto attribute = Take(name))
      Ort::ThrowOnError(attribute->GetValue(value));
    return value;
  }
  template <class T>
  std::vector<T> ReadList(const std::string& name) {
    std::vector<T> values;
    if (const auto attribute = Take(name))
      Ort::ThrowOnError(attribute->GetValueArray(values));
    return values;
  }

  Translator& translator_;
  const Ort::ConstNode node_;
  const std::vector<Ort::ConstValueInfo> inputs_;
  const std::vector<Ort::ConstValueInfo> outputs_;
  std::map<std::string, Ort::ConstOpAttr> attributes_;
  std::set<std::string> read_;
};

inline void Require(bool condition, const char* reason) {
  if (!condition) throw Error(reason);
}

// The data of a constant initializer.
std::optional<ConstTensor> ConstantOf(const Ort::ConstValueInfo& value);

}  // namespace jitkern::onnx

#endif  // JITKERN_BINDINGS_ONNXRUNTIME_TRANSLATOR_H_

// What a Graph holds: nodes with their types, and the names for them.
#ifndef JITKERN_GRAPH_MODEL_MODEL_H_
#define JITKERN_GRAPH_MODEL_MODEL_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/model/node.h"
#include "graph/model/sizes.h"
#include "helper/catalog/registry.h"

namespace jitkern::graph {

struct OperatorRow;

// One use of an operator. Call and Bind replay these, so that what they build
// is what the same text would have built from their inputs.
struct Application {
  std::string name;        // as it was spelled, for messages
  const OperatorRow* row;  // null for a kernel of the catalog
  catalog::Kernel kernel;
  std::vector<int> inputs;
  std::vector<Attribute> attributes;
  std::vector<int> results = {};
};

class Model {
 public:
  struct Output {
    std::string name;
    int node;  // kNowhere to look the name up at the end
  };

  // Undoes every change since its construction, unless that is committed.
  class Transaction {
   public:
    explicit Transaction(Model& model);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction();

    void Commit() { committed_ = true; }

   private:
    Model& model_;
    const size_t nodes_;
    const size_t inputs_;
    const size_t names_;
    const size_t applications_;
    const Sizes::Mark sizes_;
    bool committed_ = false;
  };

  Model();

  uint64_t id() const { return id_; }  // shared with its copies only
  const Node& operator[](int node) const { return nodes_[node]; }
  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<int>& inputs() const { return inputs_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  const std::vector<std::string>& names() const { return names_; }
  const std::vector<Application>& applications() const { return applications_; }
  Sizes& sizes() { return sizes_; }
  const Sizes& sizes() const { return sizes_; }
  Shape ShapeOf(int node) const;
  // What a view reads; any other node as it is.
  int BaseOf(int node) const;
  // "x f32 [?, 384]", for messages.
  std::string Describe(int node) const;

  // An input's shape as it was declared, unless a size has been fixed since.
  Shape DeclaredShape(int input) const;
  // The value of a number, or of a constant with one floating-point element.
  std::optional<double> ScalarOf(int node) const;

  int AddInput(std::string_view name, const Shape& shape, DType dtype);
  int AddConstant(Constant constant, const TensorType& type);
  int Number(double number);
  // A constant with one element.
  int Scalar(double number, DType dtype, const Shape& shape = {});
  // A number as a scalar of `dtype`; any other node as it is.
  int Typed(int node, DType dtype);
  // Takes a node with its type. Gives an equal node if there is one.
  int Add(Node node);
  // Adds a node with several results, and gives those.
  std::vector<int> AddResults(Node node, std::span<const TensorType> types);
  void Record(Application application) {
    applications_.push_back(std::move(application));
  }
  // For a model that is about to be compiled.
  void SetOptions(int node, Options options) {
    nodes_[node].options = std::make_shared<Options>(std::move(options));
  }
  void SetOutputNodes(std::span<const int> nodes) {
    for (size_t i = 0; i < nodes.size(); ++i) outputs_[i].node = nodes[i];
  }
  std::vector<Node> TakeNodes() { return std::move(nodes_); }
  // The dtype of a number that meets no tensor.
  DType NumberType() const;

  void Name(std::string_view name, int node);
  bool Defines(std::string_view name) const;
  int Find(std::string_view name) const;  // throws if there is none

  void AddOutput(std::string_view name, int node);
  std::vector<int> OutputNodes() const;  // throws if one is not defined

 private:
  int Append(Node node);
  bool IsConstant(const Node& node) const;

  uint64_t id_;
  std::vector<Node> nodes_;
  std::vector<int> inputs_;
  std::vector<Output> outputs_;
  std::vector<std::string> names_;  // in the order given
  std::unordered_map<std::string, int> by_name_;
  std::unordered_map<std::string, int> by_content_;
  std::vector<Application> applications_;
  Sizes sizes_;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_MODEL_H_

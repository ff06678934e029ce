// What a Graph holds: nodes with their types, and the names for them.
#ifndef JITKERN_GRAPH_MODEL_MODEL_H_
#define JITKERN_GRAPH_MODEL_MODEL_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/model/node.h"
#include "graph/model/sizes.h"

namespace jitkern::graph {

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
    const Equalities::Mark equalities_;
    bool committed_ = false;
  };

  Model();

  uint64_t id() const { return id_; }  // shared with its copies only
  const Node& operator[](int node) const { return nodes_[node]; }
  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<int>& inputs() const { return inputs_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  Equalities& equalities() { return equalities_; }
  const Equalities& equalities() const { return equalities_; }
  Shape ShapeOf(int node) const;
  // "x f32 [?, 384]", for messages.
  std::string Describe(int node) const;

  int AddInput(std::string_view name, const Shape& shape, DType dtype);
  int AddConstant(std::string_view name, const ConstTensor& value);
  int Number(double number);
  // Infers its type, unless it is a leaf, a call or a result. Gives an equal
  // node if there is one, and a number if the inputs are numbers.
  int Add(Node node);
  int Add(Opcode op, std::vector<int> inputs) {
    return Add({op, std::move(inputs)});
  }
  // The dtype of a number that meets no tensor.
  DType NumberType() const;

  void Name(std::string_view name, int node);
  bool Defines(std::string_view name) const;
  int Find(std::string_view name) const;  // throws if there is none

  void AddOutput(std::string_view name, int node);
  std::vector<int> OutputNodes() const;  // throws if one is not defined

 private:
  int Append(Node node);

  uint64_t id_;
  std::vector<Node> nodes_;
  std::vector<int> inputs_;
  std::vector<Output> outputs_;
  std::vector<std::string> names_;  // in the order given
  std::unordered_map<std::string, int> by_name_;
  std::unordered_map<std::string, int> by_content_;
  Equalities equalities_;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_MODEL_H_

// One operation of a graph, with its operands and its type.
#ifndef JITKERN_GRAPH_MODEL_NODE_H_
#define JITKERN_GRAPH_MODEL_NODE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "graph/model/index.h"
#include "graph/model/opcode.h"
#include "jitkern/buffer.h"
#include "jitkern/catalog.h"

namespace jitkern::graph {

// The dtypes that fused kernels compute in.
constexpr bool IsComputeType(DType dtype) {
  return dtype == DType::kF32 || dtype == DType::kF64;
}

// A kernel of the catalog that does not fuse.
struct Callee {
  KernelType type;
  int version;
  std::vector<Attribute> attributes;
};

struct Node {
  Opcode op;
  std::vector<int> inputs = {};  // earlier nodes
  int code = 0;
  bool transpose_b = false;
  double number = 0;
  std::shared_ptr<const Buffer> constant = nullptr;
  std::shared_ptr<const Callee> callee = nullptr;
  DType dtype = DType::kF32;
  Shape shape = {};  // with symbols
  std::string name = {};
};

inline Node RowFormulaNode(KernelType type, std::vector<int> inputs) {
  return {.op = Opcode::kRowFormula, .inputs = std::move(inputs), .code = type};
}

// As the text spells it: "row_sum", "gelu".
std::string OperatorName(const Node& node);

// Its name or its number, or else `index` as "%12".
std::string Label(const Node& node, int index);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_NODE_H_

// One operation of a graph, with its operands and its type.
#ifndef JITKERN_GRAPH_MODEL_NODE_H_
#define JITKERN_GRAPH_MODEL_NODE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graph/model/index.h"
#include "graph/model/opcode.h"
#include "jitkern/catalog.h"
#include "jitkern/gemm.h"

namespace jitkern::graph {

// The dtypes that kernels compute in.
constexpr bool IsComputeType(DType dtype) {
  return dtype == DType::kF32 || dtype == DType::kF64;
}

struct Constant {
  const void* data = nullptr;
  std::shared_ptr<const void> owner = nullptr;  // of the data, if it has one
  std::optional<PackedWeights> packed = std::nullopt;  // in place of the data
};

// A kernel of the catalog that does not fuse.
struct Callee {
  KernelType type;
  int version;
  std::vector<Attribute> attributes;
};

struct ProductOptions {
  bool operator==(const ProductOptions&) const = default;

  bool transpose_b = false;
  // How a constant b is packed.
  DType weights = DType::kF32;
  WeightFormat format = WeightFormat::kPlain;
  Compute compute = Compute::kF32;
};

// As in AttentionDesc.
struct AttentionOptions {
  float scale = 0;
  float softcap = 0;
  int64_t window = 0;
  bool causal = false;
};

struct Node {
  Opcode op;
  std::vector<int> inputs = {};  // earlier nodes
  int code = 0;
  int axis = 0;  // counted from the last
  double number = 0;
  std::vector<int64_t> list = {};  // of sizes
  ProductOptions product = {};
  AttentionOptions attention = {};
  std::shared_ptr<const Constant> constant = nullptr;
  std::shared_ptr<const Callee> callee = nullptr;
  DType dtype = DType::kF32;
  Shape shape = {};          // of sizes
  bool is_constant = false;  // whether Compile can know its value
  // Set by the compiler: see compile/schedule.h.
  int guard = 0;
  std::string name = {};
};

inline bool IsPacked(const Node& node) {
  return node.constant != nullptr && node.constant->packed;
}

// Whether a matmul by it packs it in advance.
inline bool IsWeights(const Node& node) {
  return node.is_constant && node.shape.rank() == 2;
}

inline Node RowFormulaNode(KernelType type, std::vector<int> inputs) {
  return {.op = Opcode::kRowFormula, .inputs = std::move(inputs), .code = type};
}

// As the text spells it: "row_sum", "gelu".
std::string OperatorName(const Node& node);

// Its name or its number, or else `index` as "%12".
std::string Label(const Node& node, int index);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_NODE_H_

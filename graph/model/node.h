// One operation of a graph, with its operands and its type.
#ifndef JITKERN_GRAPH_MODEL_NODE_H_
#define JITKERN_GRAPH_MODEL_NODE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "graph/model/index.h"
#include "graph/model/opcode.h"
#include "graph/model/sampling.h"
#include "graph/model/shared_elements.h"
#include "helper/catalog/registry.h"
#include "jit/attention/formula.h"
#include "jitkern/attention.h"
#include "jitkern/conv.h"
#include "jitkern/gemm.h"
#include "jitkern/recurrent.h"

namespace jitkern::graph {

// The dtypes that fused kernels compute in.
constexpr bool IsComputeType(DType dtype) {
  return dtype == DType::kF32 || dtype == DType::kF64;
}

// A kernel of the catalog that does not fuse.
struct Callee {
  catalog::Kernel kernel;
  std::vector<Attribute> attributes;
};

struct Constant {
  const void* data = nullptr;
  std::shared_ptr<const void> owner = nullptr;  // of the data, if it has one
  std::optional<PackedWeights> packed = std::nullopt;  // in place of the data
  bool is_transient = false;  // a program must not keep the data
  // Its data is then null if only packed weights are left.
  std::shared_ptr<SharedElements> shared = nullptr;
};

// How a constant b is packed and multiplied.
struct ProductOptions {
  bool operator==(const ProductOptions&) const = default;

  DType weights = DType::kF32;
  WeightFormat format = WeightFormat::kPlain;
  Compute compute = Compute::kF32;
};

struct AttentionOptions {
  AttentionDesc desc;
  attention::Softmax softmax;
  // Whether the last input tells how many of the keys each sequence has.
  bool has_lengths = false;
  double largest_key = 0;  // of packed attention: bounds the hidden keys too
};

// A mask hides a key from a query if it is so far below the query's peak. The
// usual -10,000 then leaves room for a bias.
constexpr float kLeastHidingGap = 9000;
// No score makes up for this one, whatever the keys are.
constexpr float kCertainGap = 1e30F;

// What decides which rows are live, beside the masks.
struct RowSearch {
  bool has_open_attention = false;  // without a mask
  bool has_unbounded_keys = false;  // so that only kCertainGap hides
  bool blind_rows_spread = false;   // a query that sees no key gives NaN
};

using Options =
    std::variant<Callee, ProductOptions, AttentionOptions, ConvDesc,
                 PoolingDesc, RecurrentDesc, ResizeOptions, RowSearch>;

// A value is dense and row-major, unless it is a view.
struct Node {
  template <class T>
  const T& Get() const {
    return std::get<T>(*options);
  }

  Opcode op;
  std::vector<int> inputs = {};  // earlier nodes
  int code = 0;
  double number = 0;
  std::vector<int64_t> list = {};  // of sizes
  std::shared_ptr<const Constant> constant = nullptr;
  std::shared_ptr<const Options> options = nullptr;
  DType dtype = DType::kF32;
  Shape shape = {};          // of sizes
  bool is_constant = false;  // whether Compile works out its value
  std::string name = {};
};

// The `code` of a cast that narrow_floats.h describes.
constexpr int kDeferred = 1;

inline bool IsDeferredCast(const Node& node) {
  return node.op == Opcode::kCast && node.code == kDeferred;
}

// The `code` of attention whose result is [..., heads, tokens, size].
constexpr int kHeadsFirst = 1;

inline bool IsNumber(const Node& node) { return node.op == Opcode::kNumber; }

// Whether no stage computes it.
inline bool IsGiven(const Node& node) {
  return IsLeaf(node.op) || node.is_constant;
}

// Whether a product by it packs it in advance.
inline bool IsWeights(const Node& node) {
  return node.is_constant && node.shape.rank() == 2;
}

// What a fusable node computes in: kF32 or kF64 in a generated kernel, or else
// kI64, where neither would be exact.
DType ComputeTypeOf(const Node& node, std::span<const Node> nodes);

inline Node CastNode(int x, DType dtype, const Shape& shape = {}) {
  return {.op = Opcode::kCast, .inputs = {x}, .dtype = dtype, .shape = shape};
}

// How many times each node is an output, or an input of a node that is used.
std::vector<int> CountUses(std::span<const Node> nodes,
                           std::span<const int> outputs);

// As the text spells it: "row_sum", "gelu".
std::string OperatorName(const Node& node);

// Its name or its number, or else `index` as "%12".
std::string Label(std::span<const Node> nodes, int index);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_NODE_H_

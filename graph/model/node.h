// The few operations that every operator is made of.
#ifndef JITKERN_GRAPH_MODEL_NODE_H_
#define JITKERN_GRAPH_MODEL_NODE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "jitkern/buffer.h"
#include "jitkern/catalog.h"

namespace jitkern::graph {

// In place of an index.
constexpr int kNowhere = -1;

enum class Opcode : uint8_t {
  kInput,     // number `code`
  kConstant,  // `constant`
  kNumber,    // `number`, which takes the dtype of its user
  // Elementwise. A comparison gives 1 or 0.
  kAdd,
  kSub,
  kMul,
  kDiv,
  kNeg,
  kAbs,
  kMin,
  kMax,
  kSqrt,
  kRsqrt,
  kLog,
  kErf,
  kLess,
  kLessEqual,
  kEqual,
  kNotEqual,
  kSelect,
  kActivate,  // the KernelType `code`
  kCopy,
  // Along the last axis of the first input. Reductions leave it with size 1.
  kRowSum,
  kRowMean,
  kRowMax,
  kSoftmax,    // with a `code` of 1, a row of -infinity gives zeros
  kNormalise,  // (x, epsilon): LayerNorm without scale and bias
  // What ends a fused kernel.
  kMatMul,  // (a, b), with `transpose_b`; packs a constant b as DType `code`
  kCall,    // `callee`; has no value, but a kResult for each output
  kResult,  // output number `code` of its input
};

constexpr bool IsLeaf(Opcode op) { return op <= Opcode::kNumber; }
constexpr bool IsElementwise(Opcode op) {
  return op >= Opcode::kAdd && op <= Opcode::kCopy;
}
constexpr bool IsComparison(Opcode op) {
  return op >= Opcode::kLess && op <= Opcode::kNotEqual;
}
constexpr bool IsRowwise(Opcode op) {
  return op >= Opcode::kRowSum && op <= Opcode::kNormalise;
}
constexpr bool IsReduction(Opcode op) {
  return op >= Opcode::kRowSum && op <= Opcode::kRowMax;
}

// A kernel of the catalog that is called as it is.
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

// As the text spells it: "row_sum", "gelu".
std::string OperatorName(const Node& node);

// Its name or its number, or else `index` as "%12".
std::string Label(const Node& node, int index);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_NODE_H_

// The few operations that every operator is made of.
#ifndef JITKERN_GRAPH_MODEL_OPCODE_H_
#define JITKERN_GRAPH_MODEL_OPCODE_H_

#include <cstdint>

namespace jitkern::graph {

enum class OpClass : uint8_t {
  kLeaf,         // has no inputs
  kElementwise,  // broadcasts its inputs
  kComparison,   // elementwise, and gives 1 or 0
  kRowwise,      // maps each row of its first input to a row
  kReduction,    // maps each row to one value
  kUnfused,      // belongs to a stage of its own
};

// X(enumerator, name, class). The comments refer to the fields of Node.
// clang-format off
#define JITKERN_GRAPH_OPCODES(X)                                   \
  /* input number `code` */                                        \
  X(kInput, "input", kLeaf)                                        \
  /* `constant` */                                                 \
  X(kConstant, "constant", kLeaf)                                  \
  /* `number`, which takes the dtype of its user */                \
  X(kNumber, "constant", kLeaf)                                    \
  X(kAdd, "add", kElementwise)                                     \
  X(kSub, "sub", kElementwise)                                     \
  X(kMul, "mul", kElementwise)                                     \
  X(kDiv, "div", kElementwise)                                     \
  X(kNeg, "neg", kElementwise)                                     \
  X(kAbs, "abs", kElementwise)                                     \
  X(kMin, "min", kElementwise)                                     \
  X(kMax, "max", kElementwise)                                     \
  X(kSqrt, "sqrt", kElementwise)                                   \
  X(kRsqrt, "rsqrt", kElementwise)                                 \
  X(kLog, "log", kElementwise)                                     \
  X(kErf, "erf", kElementwise)                                     \
  X(kSelect, "select", kElementwise)                               \
  /* of the KernelType `code` */                                   \
  X(kActivate, "activation", kElementwise)                         \
  X(kCopy, "copy", kElementwise)                                   \
  X(kLess, "less", kComparison)                                    \
  X(kLessEqual, "less_equal", kComparison)                         \
  X(kEqual, "equal", kComparison)                                  \
  X(kNotEqual, "not_equal", kComparison)                           \
  X(kRowSum, "row_sum", kReduction)                                \
  X(kRowMean, "row_mean", kReduction)                              \
  X(kRowMax, "row_max", kReduction)                                \
  /* (x) or (x, parameter): that of the KernelType `code` */       \
  X(kRowFormula, "row_formula", kRowwise)                          \
  /* (a, b); packs a constant b as the DType `code` */             \
  X(kMatMul, "matmul", kUnfused)                                   \
  /* of `callee`; a kResult holds each output */                   \
  X(kCall, "call", kUnfused)                                       \
  /* output number `code` of its input */                          \
  X(kResult, "result", kUnfused)
// clang-format on

enum class Opcode : uint8_t {
#define JITKERN_ENUMERATOR(op, name, op_class) op,
  JITKERN_GRAPH_OPCODES(JITKERN_ENUMERATOR)
#undef JITKERN_ENUMERATOR
};

struct OpcodeInfo {
  const char* name;
  OpClass op_class;
};

inline constexpr OpcodeInfo kOpcodes[] = {
#define JITKERN_INFO(op, name, op_class) {name, OpClass::op_class},
    JITKERN_GRAPH_OPCODES(JITKERN_INFO)
#undef JITKERN_INFO
};

constexpr const char* NameOf(Opcode op) {
  return kOpcodes[static_cast<int>(op)].name;
}
constexpr OpClass ClassOf(Opcode op) {
  return kOpcodes[static_cast<int>(op)].op_class;
}

constexpr bool IsLeaf(Opcode op) { return ClassOf(op) == OpClass::kLeaf; }
constexpr bool IsComparison(Opcode op) {
  return ClassOf(op) == OpClass::kComparison;
}
constexpr bool IsElementwise(Opcode op) {
  return ClassOf(op) == OpClass::kElementwise || IsComparison(op);
}
constexpr bool IsReduction(Opcode op) {
  return ClassOf(op) == OpClass::kReduction;
}
constexpr bool IsRowwise(Opcode op) {
  return ClassOf(op) == OpClass::kRowwise || IsReduction(op);
}

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_OPCODE_H_

// The few operations that every operator is made of.
#ifndef JITKERN_GRAPH_MODEL_OPCODE_H_
#define JITKERN_GRAPH_MODEL_OPCODE_H_

#include <cstdint>

namespace jitkern::graph {

enum class OpClass : uint8_t {
  kLeaf,         // has no inputs
  kElementwise,  // broadcasts its inputs
  kComparison,   // elementwise, and gives 1 or 0
  kRowwise,      // maps each line of its first input to a line
  kReduction,    // maps each line to one value
  kView,         // reads its input's memory in another way
  kAssembly,     // its inputs are written into its memory
  kUnfused,      // belongs to a stage of its own
};

// X(enumerator, name, class). The comments refer to the fields of Node.
// clang-format off
#define JITKERN_GRAPH_OPCODES(X)                                         \
  /* input number `code` */                                              \
  X(kInput, "input", kLeaf)                                              \
  /* `constant` */                                                       \
  X(kConstant, "constant", kLeaf)                                        \
  /* `number`, which takes the dtype of its user */                      \
  X(kNumber, "constant", kLeaf)                                          \
  X(kAdd, "add", kElementwise)                                           \
  X(kSub, "sub", kElementwise)                                           \
  X(kMul, "mul", kElementwise)                                           \
  X(kDiv, "div", kElementwise)                                           \
  X(kNeg, "neg", kElementwise)                                           \
  X(kAbs, "abs", kElementwise)                                           \
  X(kMin, "min", kElementwise)                                           \
  X(kMax, "max", kElementwise)                                           \
  X(kPow, "pow", kElementwise)                                           \
  X(kFloor, "floor", kElementwise)                                       \
  X(kCeil, "ceil", kElementwise)                                         \
  X(kRound, "round", kElementwise)                                       \
  X(kSqrt, "sqrt", kElementwise)                                         \
  X(kRsqrt, "rsqrt", kElementwise)                                       \
  X(kLog, "log", kElementwise)                                           \
  X(kErf, "erf", kElementwise)                                           \
  X(kSin, "sin", kElementwise)                                           \
  X(kCos, "cos", kElementwise)                                           \
  X(kSelect, "select", kElementwise)                                     \
  /* of the KernelType `code` */                                         \
  X(kActivate, "activation", kElementwise)                               \
  /* to `dtype`, which may be that of its input */                       \
  X(kCast, "cast", kElementwise)                                         \
  X(kLess, "less", kComparison)                                          \
  X(kLessEqual, "less_equal", kComparison)                               \
  X(kEqual, "equal", kComparison)                                        \
  X(kNotEqual, "not_equal", kComparison)                                 \
  /* These and kRowFormula work along `axis`. */                         \
  X(kRowSum, "row_sum", kReduction)                                      \
  X(kRowMean, "row_mean", kReduction)                                    \
  X(kRowMax, "row_max", kReduction)                                      \
  X(kRowMin, "row_min", kReduction)                                      \
  /* (x) or (x, parameter): that of the KernelType `code` */             \
  X(kRowFormula, "row_formula", kRowwise)                                \
  X(kReshape, "reshape", kView)                                          \
  /* its axis i is axis `list[i]` of its input */                        \
  X(kTranspose, "transpose", kView)                                      \
  /* along `axis`; `list` is the start and the step */                   \
  X(kSlice, "slice", kView)                                              \
  X(kExpand, "expand", kView)                                            \
  /* along `axis` */                                                     \
  X(kConcat, "concat", kAssembly)                                        \
  /* (choice, branches...) */                                            \
  X(kSwitch, "switch", kAssembly)                                        \
  /* its input, with the axes in the order of `list`; `shape` is dense */\
  X(kArrange, "arrange", kAssembly)                                      \
  /* (index): one of `code` branches */                                  \
  X(kChoose, "choose", kUnfused)                                         \
  /* the sizes in `list`, as i64 */                                      \
  X(kSizes, "sizes", kUnfused)                                           \
  /* `list` is the start and the step */                                 \
  X(kRange, "range", kUnfused)                                           \
  /* (table, indices), along `axis` */                                   \
  X(kGather, "gather", kUnfused)                                         \
  /* (a, b...): by all the b side by side, as `product` says */          \
  X(kMatMul, "matmul", kUnfused)                                         \
  /* (a, b, gate): times the activation `code` of a * gate */            \
  X(kGatedMatMul, "gated_matmul", kUnfused)                              \
  /* (a, b, a's zero point, b's zero point) */                           \
  X(kIntegerMatMul, "matmul_integer", kUnfused)                          \
  /* (q, k, v) or (q, k, v, mask), as `attention` says */                \
  X(kAttention, "attention", kUnfused)                                   \
  /* of `callee`; a kResult holds each output */                         \
  X(kCall, "call", kUnfused)                                             \
  /* output number `code` of its input */                                \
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
constexpr bool IsView(Opcode op) { return ClassOf(op) == OpClass::kView; }
constexpr bool IsAssembly(Opcode op) {
  return ClassOf(op) == OpClass::kAssembly;
}
constexpr bool IsMatMul(Opcode op) {
  return op == Opcode::kMatMul || op == Opcode::kGatedMatMul;
}

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_OPCODE_H_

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
  kView,         // reads its input's memory in another way
  kAssembly,     // its inputs are written into its memory
  kUnfused,      // belongs to a stage of its own
};

// X(enumerator, name, class). The comments refer to the fields of Node.
// clang-format off
#define JITKERN_GRAPH_OPCODES(X)                                        \
  /* input number `code` */                                             \
  X(kInput, "input", kLeaf)                                             \
  /* `constant` */                                                      \
  X(kConstant, "constant", kLeaf)                                       \
  /* `number`, which takes the dtype of its user */                     \
  X(kNumber, "constant", kLeaf)                                         \
  X(kAdd, "add", kElementwise)                                          \
  X(kSub, "sub", kElementwise)                                          \
  X(kMul, "mul", kElementwise)                                          \
  /* of integers, with a `code` that may be kCheckedDivision */         \
  X(kDiv, "div", kElementwise)                                          \
  X(kNeg, "neg", kElementwise)                                          \
  X(kAbs, "abs", kElementwise)                                          \
  X(kMin, "min", kElementwise)                                          \
  X(kMax, "max", kElementwise)                                          \
  X(kPow, "pow", kElementwise)                                          \
  X(kFloor, "floor", kElementwise)                                      \
  X(kCeil, "ceil", kElementwise)                                        \
  X(kRound, "round", kElementwise)                                      \
  X(kSqrt, "sqrt", kElementwise)                                        \
  X(kRsqrt, "rsqrt", kElementwise)                                      \
  X(kLog, "log", kElementwise)                                          \
  X(kErf, "erf", kElementwise)                                          \
  X(kSin, "sin", kElementwise)                                          \
  X(kCos, "cos", kElementwise)                                          \
  X(kSelect, "select", kElementwise)                                    \
  /* of the KernelType `code` */                                        \
  X(kActivate, "activation", kElementwise)                              \
  /* to `dtype`; a copy, if its input has that already */               \
  X(kCast, "cast", kElementwise)                                        \
  X(kLess, "less", kComparison)                                         \
  X(kLessEqual, "less_equal", kComparison)                              \
  X(kEqual, "equal", kComparison)                                       \
  X(kNotEqual, "not_equal", kComparison)                                \
  X(kRowSum, "row_sum", kReduction)                                     \
  X(kRowMean, "row_mean", kReduction)                                   \
  X(kRowMax, "row_max", kReduction)                                     \
  X(kRowMin, "row_min", kReduction)                                     \
  /* (x) or (x, parameter): that of the KernelType `code` */            \
  X(kRowFormula, "row_formula", kRowwise)                               \
  /* of a node that is none: `list` is the strides, then the offset */  \
  X(kView, "view", kView)                                               \
  /* along the axis `code` */                                           \
  X(kConcat, "concat", kAssembly)                                       \
  /* (choice, branches...) */                                           \
  X(kSwitch, "switch", kAssembly)                                       \
  /* (index): one of `code` branches */                                 \
  X(kChoose, "choose", kUnfused)                                        \
  /* its elements are the sizes in `list` */                            \
  X(kSizes, "sizes", kUnfused)                                          \
  /* `list` is the start and the step */                                \
  X(kRange, "range", kUnfused)                                          \
  /* of a view, into memory of its own */                               \
  X(kCopy, "copy", kUnfused)                                            \
  /* (table, indices), along the axis `code`. With a `list`, a packed   \
     table has zeros outside it */                                      \
  X(kGather, "gather", kUnfused)                                        \
  /* likewise, with an index for each element of the result */          \
  X(kGatherElements, "gather_elements", kUnfused)                       \
  /* (table, indices), whose rows each index its first axes */          \
  X(kGatherND, "gather_nd", kUnfused)                                   \
  /* (x, diagonal); `code` is 1 for the upper triangle */               \
  X(kTrilu, "trilu", kUnfused)                                          \
  /* along the second of three axes; `code` has bits for its kind */    \
  X(kCumSum, "cumsum", kUnfused)                                        \
  /* likewise, of f32 or i64; `code` may be kPlaceOfMin */              \
  X(kPlaceOfMax, "arg_max", kUnfused)                                   \
  /* (a, b), as ProductOptions say */                                   \
  X(kMatMul, "matmul", kUnfused)                                        \
  /* (a, b, a's zero points, b's zero points) */                        \
  X(kIntegerMatMul, "matmul_integer", kUnfused)                         \
  /* (q, k, v, mask?, keep?, lengths?), as AttentionOptions say */      \
  X(kAttention, "attention", kUnfused)                                  \
  /* (masks and their rows' peaks..., rows that are read...), of a */   \
  /* RowSearch with `code` masks. It gives each row's place in each */  \
  /* RowSet, or -1, and counts the sizes in `list` */                   \
  X(kFindRows, "find_rows", kUnfused)                                   \
  /* (rows, places); `list` is the RowSet of the first, and its own */  \
  X(kMoveRows, "move_rows", kUnfused)                                   \
  /* (q, k, v, mask?, keep?, places); the RowSet `code` are queries */  \
  X(kPackedAttention, "packed_attention", kUnfused)                     \
  /* (cache, rows, starts) */                                           \
  X(kAppend, "append", kUnfused)                                        \
  /* (x, weights, bias?) of a ConvDesc; `list` is x's N, H and W */     \
  X(kConv, "conv", kUnfused)                                            \
  /* (x) of a PoolingDesc, with such a `list` */                        \
  X(kPool, "pool", kUnfused)                                            \
  /* (x), as ResizeOptions say */                                       \
  X(kResize, "resize", kUnfused)                                        \
  /* of a RecurrentDesc; `code` has a bit for each RecurrentInput */    \
  X(kRecurrent, "recurrent", kUnfused)                                  \
  /* of a Callee; a kResult holds each output */                        \
  X(kCall, "call", kUnfused)                                            \
  /* output number `code` of its input */                               \
  X(kResult, "result", kUnfused)
// clang-format on

enum class Opcode : uint8_t {
#define JITKERN_ENUMERATOR(op, name, op_class) op,
  JITKERN_GRAPH_OPCODES(JITKERN_ENUMERATOR)
#undef JITKERN_ENUMERATOR
};

// A quotient that does not exist is then an error at Run.
constexpr int kCheckedDivision = 1;

// Of a running sum.
constexpr int kExclusiveSum = 1;
constexpr int kReversedSum = 2;

constexpr int kPlaceOfMin = 1;

// The place of attention's mask among its inputs.
constexpr size_t kAttentionMask = 3;

// Which of a batch's tokens a value has rows for.
enum RowSet : uint8_t {
  kLiveRows,  // those that are read, and all that attention shows to them
  kReadRows,
  kAllRows,
};

// In ONNX's order.
enum RecurrentInput : uint8_t {
  kRecurrentX,
  kRecurrentW,
  kRecurrentR,
  kRecurrentBias,
  kRecurrentLengths,
  kRecurrentH,
  kRecurrentC,
  kRecurrentPeepholes,
  kRecurrentInputs,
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
constexpr bool IsFusable(Opcode op) {
  return IsElementwise(op) || IsRowwise(op);
}
constexpr bool IsAssembly(Opcode op) {
  return ClassOf(op) == OpClass::kAssembly;
}
// Whether its stage can write it as a part of something larger.
constexpr bool WritesInParts(Opcode op) {
  return IsElementwise(op) || op == Opcode::kResize;
}
constexpr bool IsGather(Opcode op) {
  return op == Opcode::kGather || op == Opcode::kGatherElements ||
         op == Opcode::kGatherND;
}

// Whether it is memory that other nodes write.
constexpr bool IsAlias(Opcode op) {
  return op == Opcode::kView || IsAssembly(op);
}
// Whether GEMM computes it, block by block.
constexpr bool IsProduct(Opcode op) {
  return op == Opcode::kMatMul || op == Opcode::kIntegerMatMul ||
         op == Opcode::kConv;
}

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_OPCODE_H_

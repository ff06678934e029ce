#include "graph/model/formulas.h"

#include <bit>
#include <vector>

#include "gen/formulas/row_formula.h"
#include "jit/base/error.h"
#include "jit/math/activations.h"
#include "jit/math/erf.h"
#include "jit/math/log.h"
#include "jit/math/power.h"
#include "jit/math/rounding.h"
#include "jit/math/statistics.h"
#include "jit/math/trigonometry.h"
#include "jit/math/windows.h"
#include "refer/ir/interpreter.h"

namespace jitkern::graph {

using gen::Value;

Value Compare(Opcode op, Value a, Value b, Value yes, Value no) {
  switch (op) {
    case Opcode::kLess:
      return IfLess(a, b, yes, no);
    case Opcode::kLessEqual:
      return IfLessOrEqual(a, b, yes, no);
    case Opcode::kEqual:
      return IfEqual(a, b, yes, no);
    case Opcode::kNotEqual:
      return IfEqual(a, b, no, yes);
    default:
      Fail({"internal error: ", NameOf(op), " is no comparison"});
  }
}

Value Formula(const Node& node, std::span<const Value> inputs) {
  const Value x = inputs[0];
  const Value y = inputs[inputs.size() > 1 ? 1 : 0];
  gen::Builder& b = x.builder();
  if (IsComparison(node.op)) return Compare(node.op, x, y, 1.0, 0.0);
  switch (node.op) {
    case Opcode::kAdd:
      return x + y;
    case Opcode::kSub:
      return x - y;
    case Opcode::kMul:
      return x * y;
    case Opcode::kDiv:
      return x / y;
    case Opcode::kNeg:
      return Xor(x, -0.0);
    case Opcode::kAbs:
      return math::Abs(x);
    case Opcode::kMin:
      return IfUnordered(x, x, x, Min(x, y));
    case Opcode::kMax:
      return math::MaxOrNan(x, y);
    case Opcode::kPow:
      return math::Pow(x, y);
    case Opcode::kFloor:
      return math::Floor(x);
    case Opcode::kCeil:
      return math::Ceil(x);
    case Opcode::kRound:
      return math::Round(x);
    case Opcode::kSin:
      return math::Sin(x);
    case Opcode::kCos:
      return math::Cos(x);
    case Opcode::kSqrt:
      return Sqrt(x);
    case Opcode::kRsqrt:
      return math::Rsqrt(x);
    case Opcode::kLog:
      return math::Log(x);
    case Opcode::kErf:
      return math::Erf(x);
    case Opcode::kSelect:
      return Compare(Opcode::kNotEqual, x, 0.0, y, inputs[2]);
    case Opcode::kActivate:
      return math::Activate(static_cast<KernelType>(node.code), x);
    case Opcode::kRowSum:
      return b.Reduce(ir::Op::kSumOf, x);
    case Opcode::kRowMean: {
      const ir::Program& program = b.program();
      const ir::Integer count =
          program.reduced == ir::kByRow ? program.rows : program.columns;
      return b.Reduce(ir::Op::kSumOf, x) / Max(1.0, b.Convert(count));
    }
    case Opcode::kRowMax:
      return b.Reduce(ir::Op::kMaxOf, x);
    case Opcode::kRowMin:
      return Xor(b.Reduce(ir::Op::kMaxOf, Xor(x, -0.0)), -0.0);
    case Opcode::kRowFormula:
      return gen::RowFormulaOf(static_cast<KernelType>(node.code))(
          x, inputs.size() > 1 ? y : b.Constant(0));
    case Opcode::kCast:  // RoundedTo finishes it
      return x;
    default:
      Fail({"internal error: ", NameOf(node.op), " has no formula"});
  }
}

Value RoundedTo(DType dtype, Value x) {
  switch (dtype) {
    case DType::kF32:
      return IsDouble(x) ? math::RoundToType(x, 23, 127) : x;
    case DType::kF64:
      return x;
    case DType::kF16:
      return math::RoundToType(x, 10, 15);
    case DType::kBF16:
      return math::RoundToType(x, 7, 127);
    case DType::kBool:
      return IfEqual(x, 0.0, 0.0, 1.0);
    case DType::kI8:
      return math::Truncate(Min(Max(x, INT8_MIN), INT8_MAX)) + 0.0;
    case DType::kU8:
      return math::Truncate(Min(Max(x, 0.0), UINT8_MAX));
    case DType::kI32:
    case DType::kI64:
      return math::Truncate(x) + 0.0;  // an integer has no -0
  }
  Fail({"internal error: no dtype has the id ", static_cast<int>(dtype)});
}

double Fold(const Node& node, std::span<const double> numbers) {
  if (node.op == Opcode::kNeg) return -numbers[0];
  gen::Builder b(Isa::kScalar, Precision::kDouble);
  std::vector<Value> inputs;
  for (const double number : numbers) inputs.push_back(b.Constant(number));
  b.Store(b.Scalar(gen::kOnlyArgument<double*>), Formula(node, inputs));
  const refer::Interpreter interpreter(b.program());
  std::vector<double> scratch(interpreter.scratch_bytes() / sizeof(double));
  double result = 0;
  const int64_t arguments[] = {std::bit_cast<int64_t>(&result)};
  interpreter.Run(arguments, 0, scratch.data());
  return result;
}

}  // namespace jitkern::graph

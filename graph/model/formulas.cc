#include "graph/model/formulas.h"

#include <bit>
#include <vector>

#include "gen/formulas/row_formula.h"
#include "jit/math/activations.h"
#include "jit/math/erf.h"
#include "jit/math/log.h"
#include "jit/math/statistics.h"
#include "refer/ir/interpreter.h"

namespace jitkern::graph {

using gen::Value;

Value Compare(Opcode op, Value a, Value b, Value yes, Value no) {
  if (op == Opcode::kLess) return IfLess(a, b, yes, no);
  if (op == Opcode::kLessEqual) return IfLessOrEqual(a, b, yes, no);
  return op == Opcode::kEqual ? IfEqual(a, b, yes, no) : IfEqual(a, b, no, yes);
}

Value Formula(const Node& node, std::span<const Value> inputs) {
  const Value x = inputs[0];
  const Value y = inputs[inputs.size() > 1 ? 1 : 0];
  gen::Builder& b = x.builder();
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
      return IfUnordered(x, x, x, Max(x, y));
    case Opcode::kSqrt:
      return Sqrt(x);
    case Opcode::kRsqrt:
      return math::Rsqrt(x);
    case Opcode::kLog:
      return math::Log(x);
    case Opcode::kErf:
      return math::Erf(x);
    case Opcode::kLess:
    case Opcode::kLessEqual:
    case Opcode::kEqual:
    case Opcode::kNotEqual:
      return Compare(node.op, x, y, 1.0, 0.0);
    case Opcode::kSelect:
      return Compare(Opcode::kNotEqual, x, 0.0, y, inputs[2]);
    case Opcode::kActivate:
      return math::Activate(static_cast<KernelType>(node.code), x);
    case Opcode::kRowSum:
      return RowSum(x);
    case Opcode::kRowMean:
      return RowSum(x) / Max(1.0, b.Convert(b.program().columns));
    case Opcode::kRowMax:
      return RowMax(x);
    case Opcode::kRowFormula:
      return gen::RowFormulaOf(static_cast<KernelType>(node.code))(
          x, inputs.size() > 1 ? y : b.Constant(0));
    default:  // a copy
      return x;
  }
}

double Fold(const Node& node, std::span<const Node> nodes) {
  if (node.op == Opcode::kNeg) return -nodes[node.inputs[0]].number;
  gen::Builder b(Isa::kScalar, Precision::kDouble);
  std::vector<Value> inputs;
  inputs.reserve(node.inputs.size());
  for (const int input : node.inputs) {
    inputs.push_back(b.Constant(nodes[input].number));
  }
  b.Store(b.Scalar(gen::kOnlyArgument<double*>), Formula(node, inputs));
  const refer::Interpreter interpreter(b.program());
  std::vector<double> scratch(interpreter.scratch_bytes() / sizeof(double));
  double result = 0;
  const int64_t arguments[] = {std::bit_cast<int64_t>(&result)};
  interpreter.Run(arguments, 0, scratch.data());
  return result;
}

}  // namespace jitkern::graph

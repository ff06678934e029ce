#include "graph/run/plan.h"

#include <bit>
#include <vector>

#include "graph/run/kernel.h"
#include "helper/runtime/runtime.h"
#include "jit/base/error.h"

namespace jitkern::graph {
namespace {

std::string TypeText(const Plan& plan, DType dtype, const Shape& shape) {
  std::string sizes;
  for (const int64_t size : shape) AddToList(sizes, SizeText(plan, size));
  return Concat(to_string(dtype), " [", sizes, "]");
}

std::string LoopsText(const Plan& plan, const Layout& layout) {
  std::string text;
  for (int loop = static_cast<int>(layout.loops.size()) - 1; loop >= 0;
       --loop) {
    const char* name = loop > kRowLoop ? "batches = "
                       : (loop == kRowLoop) != layout.across_rows
                           ? "rows = "
                           : "columns = ";
    AddToList(text, name + SizeText(plan, layout.loops[loop]));
  }
  return text;
}

// The IR of a kernel, with constants written where they are used.
class Listing {
 public:
  explicit Listing(const Kernel& kernel)
      : layout_(kernel.layout()), program_(kernel.program()) {}

  std::string Text() const {
    std::string text;
    for (const int id : Dependencies(program_, NodesOf(program_.stores))) {
      if (program_.nodes[id].op == ir::Op::kConstant) continue;
      text += Concat("    ", Value(id), " = ", Instruction(id), "\n");
    }
    for (const ir::Store& store : program_.stores) {
      text +=
          Concat("    ", Element(store.stream), " = ", Value(store.node), "\n");
    }
    return text;
  }

 private:
  std::string Value(int id) const {
    const ir::Node& node = program_.nodes[id];
    if (node.op != ir::Op::kConstant) return Concat("v", id);
    const auto number = std::bit_cast<double>(node.immediate);
    return program_.precision == Precision::kFloat
               ? Digits(static_cast<float>(number))
               : Digits(number);
  }

  std::string Element(int index) const {
    const ir::Stream& stream = program_.streams[index];
    const int64_t field =
        program_.words[stream.base.word].right.literal / int64_t{sizeof(void*)};
    std::string indices = stream.batch_stride != 0 ? "batch" : "";
    if (stream.by_row()) AddToList(indices, "row");
    if (stream.by_column()) AddToList(indices, "column");
    return Concat(layout_.operands[field - layout_.FirstPointer()].label, "[",
                  indices, "]");
  }

  std::string Instruction(int id) const {
    const ir::Node& node = program_.nodes[id];
    if (node.op == ir::Op::kLoad) return Element(node.stream);
    std::string operands;
    for (const int input : node.inputs) {
      if (input != ir::kAbsent) AddToList(operands, Value(input));
    }
    if (node.op == ir::Op::kStash) AddToList(operands, Element(node.stream));
    if (node.op == ir::Op::kShiftLeft || node.op == ir::Op::kShiftRight) {
      AddToList(operands, Concat(node.immediate));
    }
    if (node.op == ir::Op::kInteger ||
        (IsReduction(node.op) && node.integer != program_.columns)) {
      AddToList(operands, node.integer == program_.columns ? "columns"
                          : node.integer.is_literal()
                              ? Concat(node.integer.literal)
                              : "a share of the columns");
    }
    return Concat(to_string(node.op), "(", operands, ")");
  }

  const Layout& layout_;
  const ir::Program& program_;
};

std::string FactorText(const Plan& plan, int64_t size, int depth);

// Deep expressions are cut short, as their text could grow exponentially.
std::string ExpressionText(const Plan& plan, const Expression& expression,
                           int depth) {
  constexpr int kMaxDepth = 4;
  if (depth == kMaxDepth) return "...";
  const Expression::Kind kind = expression.kind;
  if (kind == Expression::kCounted) return "needed rows";
  const bool is_infix =
      kind == Expression::kPolynomial || kind == Expression::kQuotient;
  std::string text;
  for (const auto& [coefficient, factors] : expression.terms) {
    std::string term = std::abs(coefficient) != 1 || factors.empty()
                           ? Concat(std::abs(coefficient))
                           : "";
    for (const int64_t factor : factors) {
      AddToList(term, FactorText(plan, factor, depth + 1),
                !is_infix                       ? ", "
                : kind == Expression::kQuotient ? " / "
                                                : " * ");
    }
    text += Concat(text.empty()      ? (coefficient < 0 ? "-" : "")
                   : coefficient < 0 ? " - "
                                     : " + ",
                   term);
  }
  if (is_infix) return depth > 0 ? Concat("(", text, ")") : text;
  return Concat(kind == Expression::kMin   ? "min("
                : kind == Expression::kMax ? "max("
                                           : "broadcast(",
                text, ")");
}

std::string FactorText(const Plan& plan, int64_t size, int depth) {
  if (!IsSymbol(size)) return Concat(size);
  if (IsExpression(size))
    return ExpressionText(plan, plan.expressions[ExpressionIndex(size)], depth);
  const auto [input, axis] = InputAxis::Of(size);
  return Concat(plan.inputs[input].name, ".", axis);
}

}  // namespace

std::string SizeText(const Plan& plan, int64_t size) {
  return FactorText(plan, size, 0);
}

std::string Explain(const Plan& plan) {
  std::string text;
  const auto list = [&](const char* role, const std::vector<Port>& ports,
                        const std::vector<Binding>& bindings) {
    for (size_t i = 0; i < ports.size(); ++i) {
      text += Concat(role, ports[i].name, ": ",
                     TypeText(plan, ports[i].dtype, bindings[i].shape), "\n");
    }
  };
  list("input ", plan.inputs, plan.input_bindings);
  list("output ", plan.outputs, plan.output_bindings);
  for (int number = 0; const auto& [stage, guard, description] : plan.steps) {
    std::string cases;
    for (const auto [choice, branch] : guard) {
      AddToList(cases, Concat("choice ", choice, " is ", branch), " or ");
    }
    text += Concat("\nkernel ", ++number, ": ", stage->Heading(),
                   cases.empty() ? "" : ", if ", cases, "\n", description);
    for (const Kernel* kernel : stage->Kernels()) {
      text += Concat(
          "  IR, ",
          kernel->is_generated()
              ? Concat("generated for ", to_string(GetRuntime().target.isa))
              : "interpreted",
          "; ", LoopsText(plan, kernel->layout()), ":\n",
          Listing(*kernel).Text());
    }
  }
  return text;
}

}  // namespace jitkern::graph

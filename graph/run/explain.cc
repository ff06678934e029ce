#include "graph/run/explain.h"

#include <bit>
#include <vector>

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
    std::string count;
    for (const int64_t size : layout.loops[loop]) {
      count = Concat(SizeText(plan, size), count.empty() ? "" : " * ", count);
    }
    AddToList(text, Concat(loop == kColumnLoop ? "columns = "
                           : loop == kRowLoop  ? "rows = "
                                               : "batches = ",
                           count.empty() ? "1" : count));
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
    return Concat(layout_.operands[field - kPointers].label, "[", indices, "]");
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

std::string Heading(const Stage& stage) {
  if (stage.call) return "a call";
  if (!stage.matmul) return "fused";
  const MatMulStage& product = *stage.matmul;
  return Concat("matmul",
                product.packed ? Concat(", weights packed as ",
                                        to_string(product.packed->dtype()))
                               : "",
                stage.kernel ? ", with an epilogue" : "");
}

}  // namespace

std::string SizeText(const Plan& plan, int64_t size) {
  if (!IsSymbol(size)) return Concat(size);
  const auto [input, axis, offset, divisor] = Symbol::Of(size);
  std::string text = Concat(plan.inputs[input].name, ".", axis);
  if (offset != 0) text = Concat("(", text, " - ", offset, ")");
  return divisor == 1 ? text : Concat(text, " / ", divisor);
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
  for (size_t i = 0; i < plan.stages.size(); ++i) {
    const Stage& stage = plan.stages[i];
    text += Concat("\nkernel ", i + 1, ": ", Heading(stage), "\n",
                   stage.description);
    if (!stage.kernel) continue;
    text += Concat(
        "  IR, ",
        stage.kernel->is_generated()
            ? Concat("generated for ", to_string(GetRuntime().target.isa))
            : "interpreted",
        "; ", LoopsText(plan, stage.kernel->layout()), ":\n",
        Listing(*stage.kernel).Text());
  }
  return text;
}

}  // namespace jitkern::graph

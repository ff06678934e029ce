#include "helper/catalog/operands.h"

#include <algorithm>

namespace jitkern::catalog {

std::string Describe(OperandRef operand) {
  const KernelInfo& info = operand.kernel.declaration();
  const size_t inputs = info.inputs.size();
  return operand.index < inputs
             ? "input " + info.inputs[operand.index].name
             : "output " + info.outputs[operand.index - inputs].name;
}

void FailCount(const Kernel& kernel, bool of_inputs, size_t given) {
  const KernelInfo& info = kernel.declaration();
  std::string names;
  for (const OperandInfo& operand : of_inputs ? info.inputs : info.outputs) {
    AddToList(names, operand.name + (operand.optional ? " (optional)" : ""));
  }
  Fail({"got ", given, of_inputs ? " input" : " output", given == 1 ? "" : "s",
        ", but takes ", names.empty() ? "none" : names});
}

void FailDType(OperandRef operand, DType given, Span<DType> wanted) {
  std::string names;
  for (const DType dtype : wanted) AddToList(names, to_string(dtype), " or ");
  Fail({Describe(operand), " has dtype ", to_string(given), ", but must be ",
        names});
}

void FailShape(OperandRef operand, const Shape& given,
               std::string_view reason) {
  Fail({Describe(operand), " has shape ", to_string(given), ", ", reason});
}

void FailAddress(OperandRef operand, bool is_null, int alignment) {
  if (is_null) Fail({Describe(operand), " has null data"});
  Fail({Describe(operand), " is not aligned to ", alignment, " bytes"});
}

void FailOverlap(OperandRef output, OperandRef other) {
  Fail({Describe(output), " overlaps ", Describe(other)});
}

bool SameLayout(const Shape& a, const Shape& b) {
  const auto is_not_one = [](int64_t dim) { return dim != 1; };
  for (auto i = a.begin(), j = b.begin();; ++i, ++j) {
    i = std::find_if(i, a.end(), is_not_one);
    j = std::find_if(j, b.end(), is_not_one);
    if (i == a.end() || j == b.end()) return i == a.end() && j == b.end();
    if (*i != *j) return false;
  }
}

}  // namespace jitkern::catalog

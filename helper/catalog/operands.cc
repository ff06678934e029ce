#include "helper/catalog/operands.h"

#include <algorithm>

#include "helper/catalog/info.h"

namespace jitkern::catalog {

std::string Describe(Place place) {
  const KernelInfo info = Declaration(place.kernel);
  const size_t inputs = info.inputs.size();
  return place.operand < inputs
             ? "input " + info.inputs[place.operand].name
             : "output " + info.outputs[place.operand - inputs].name;
}

void FailCount(const Kernel& kernel, bool of_inputs, size_t given) {
  const KernelInfo info = Declaration(kernel);
  std::string names;
  for (const OperandInfo& operand : of_inputs ? info.inputs : info.outputs) {
    AddToList(names, operand.name + (operand.optional ? " (optional)" : ""));
  }
  Fail("got ", given, of_inputs ? " input" : " output", given == 1 ? "" : "s",
       ", but takes ", names.empty() ? "none" : names);
}

void FailDType(Place place, DType given, Span<DType> wanted) {
  std::string names;
  for (const DType dtype : wanted) AddToList(names, to_string(dtype), " or ");
  Fail(Describe(place), " has dtype ", to_string(given), ", but must be ",
       names);
}

void FailShape(Place place, const Shape& given, std::string_view complaint) {
  Fail(Describe(place), " has shape ", to_string(given), ", ", complaint);
}

void FailAddress(Place place, bool is_null, int alignment) {
  if (is_null) Fail(Describe(place), " has null data");
  Fail(Describe(place), " is not aligned to ", alignment, " bytes");
}

void FailOverlap(Place output, Place other) {
  Fail(Describe(output), " overlaps ", Describe(other));
}

bool SameLayout(const Shape& a, const Shape& b) {
  const auto counts = [](int64_t dim) { return dim != 1; };
  for (auto i = a.begin(), j = b.begin();; ++i, ++j) {
    i = std::find_if(i, a.end(), counts);
    j = std::find_if(j, b.end(), counts);
    if (i == a.end() || j == b.end()) return i == a.end() && j == b.end();
    if (*i != *j) return false;
  }
}

}  // namespace jitkern::catalog

#include "graph/compile/callee.h"

#include <algorithm>

namespace jitkern::graph {

std::vector<Initializer> InitializersOf(const catalog::Kernel& kernel) {
  // Only the selected rows of `param`.
  if (kernel.type == kSgd) return {{.output = 0, .input = 1}};
  // All of `track` but its first row.
  if (kernel.type == kCRFDecoding) return {{.output = 1}};
  std::vector<Initializer> initializers;
  for (int i = 0;
       kernel.user != nullptr && i < std::ssize(kernel.user->outputs); ++i) {
    initializers.push_back({.output = i});
  }
  return initializers;
}

bool CanOverwrite(const CallStage& call, int output, int input) {
  if (call.kernel.user != nullptr) {
    return call.kernel.user->in_place &&
           call.outputs[output].type.shape == call.inputs[input].type.shape;
  }
  using catalog::Axis;
  const catalog::Signature& signature = call.kernel.built_in->signature;
  const catalog::Operand& written =
      signature.operands[signature.inputs + output];
  const catalog::Operand& read = signature.operands[input];
  return call.kernel.built_in->in_place && written.dtype == read.dtype &&
         written.has_leading == read.has_leading &&
         std::ranges::equal(written.axes, read.axes, {}, &Axis::Formula,
                            &Axis::Formula);
}

}  // namespace jitkern::graph

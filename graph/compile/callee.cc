#include "graph/compile/callee.h"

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
           call.outputs[output].shape == call.inputs[input].shape;
  }
  const catalog::Entry& entry = *call.kernel.built_in;
  return entry.MayOverwrite(entry.signature.inputs + output, input);
}

}  // namespace jitkern::graph

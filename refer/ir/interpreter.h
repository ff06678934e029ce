#ifndef JITKERN_REFER_IR_INTERPRETER_H_
#define JITKERN_REFER_IR_INTERPRETER_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "jit/ir/program.h"

namespace jitkern::refer {

// Runs a program without generating code. Apart from the order of reductions,
// it gives the bits that generated code gives. It ignores stashes, and computes
// their values again.
class Interpreter {
 public:
  explicit Interpreter(ir::Program program);

  // The size of the scratch memory for Run(), which must be 8-byte aligned.
  size_t scratch_bytes() const;

  // `arguments` are the function's integers and pointers. Allocates nothing,
  // and may run on many threads at once, each with scratch memory of its own.
  void Run(std::span<const int64_t> arguments, float float_argument,
           void* scratch) const;

 private:
  template <class T>
  class Machine;

  // A reduction, or for kAbsent the stores, with the nodes that it needs apart
  // from reductions, whose results are at hand by then.
  struct Task {
    int reduction;
    std::vector<int> nodes;
    std::vector<int> comparison_nodes = {};  // of a rare reduction
  };

  ir::Program program_;
  std::vector<Task> tasks_;
  std::vector<ir::Store> point_stores_;
  std::vector<ir::Store> line_stores_;
  std::vector<int> line_nodes_;
  // For each kIfUsuallyLess, the nodes that its rare input needs.
  std::map<int, std::vector<int>> rare_nodes_;
};

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_IR_INTERPRETER_H_

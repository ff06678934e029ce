// A fused kernel at run time. The axes of its domain are merged into as few
// loops as broadcasting allows. Its IR runs the inner three, as batches, rows
// and columns, and any others run here.
#ifndef JITKERN_GRAPH_RUN_KERNEL_H_
#define JITKERN_GRAPH_RUN_KERNEL_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/run/frame.h"
#include "jit/ir/program.h"
#include "refer/ir/interpreter.h"

namespace jitkern::graph {

// A kernel's one argument is an array of these, then a pointer for each
// operand.
enum Argument {
  kBatchesArgument,
  kRowsArgument,
  kColumnsArgument,
  kStrideArgument,
  kPointers
};

// Indices into Layout::loops, which lists the innermost first.
constexpr int kColumnLoop = 0;
constexpr int kRowLoop = 1;
constexpr int kBatchLoop = 2;

struct Operand {
  bool VariesIn(int loop) const { return (loops >> loop & 1) != 0; }

  Location location;
  unsigned loops;  // a bit for each loop in which it varies
  std::string label;
};

struct Layout {
  // For each loop, the sizes whose product is its trip count. There are at
  // least two loops.
  std::vector<std::vector<int64_t>> loops;
  std::vector<Operand> operands;
  int scratch_slots = 0;  // its operands of kind Location::kScratch
  bool stores_per_row = false;
  bool reduces = false;
};

// Rows are counted through all the outer loops.
struct Region {
  int64_t row;
  int64_t rows;
  int64_t column;
  int64_t columns;
};

// Of each part of a workspace.
constexpr size_t kWorkspaceAlignment = 64;

// kBest is generated code if that is available, and else the interpreter.
enum class Backend { kBest, kInterpreter };

class Kernel {
 public:
  Kernel(const std::string& name, Layout layout, ir::Program program,
         Backend backend);

  const Layout& layout() const { return layout_; }
  const ir::Program& program() const { return program_; }
  bool is_generated() const { return code_ != nullptr; }

  // Its share of Frame::scratch, for these sizes.
  struct Scratch {
    size_t bytes_per_task;
    int max_tasks;  // that the work is worth
  };
  Scratch ScratchFor(const Frame& frame) const;
  bool needs_scratch() const {
    return layout_.scratch_slots > 0 || interpreter_bytes_ > 0;
  }

  // Runs no more tasks than the frame has scratch for.
  void Run(const Frame& frame, const Executor& executor) const;
  // Calls that overlap in time are safe only if it needs no scratch.
  void Run(const Frame& frame, const Region& region) const;

 private:
  struct Job;

  void Interpret(const int64_t* arguments, std::byte* scratch) const;

  Layout layout_;
  ir::Program program_;
  std::shared_ptr<const void> code_;
  std::optional<refer::Interpreter> interpreter_;
  size_t interpreter_bytes_ = 0;  // of scratch, if the stack is too small
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_KERNEL_H_

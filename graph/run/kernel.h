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

#include "graph/run/blocks.h"
#include "graph/run/stage.h"
#include "jit/ir/program.h"
#include "refer/ir/interpreter.h"

namespace jitkern::graph {

// A kernel's one argument is an array of these, then each of Layout::strides,
// then a pointer for each operand.
enum Argument {
  kBatchesArgument,
  kRowsArgument,
  kColumnsArgument,
  kStrideArguments
};

struct Operand {
  Placed value;  // with a stride for each loop, and no shape
  std::string label;
  // Whether the code reads a dense copy of each block, as the value itself is
  // transposed.
  bool is_turned = false;
};

struct Layout {
  size_t FirstPointer() const { return kStrideArguments + strides.size(); }

  std::vector<int64_t> loops;    // their trip counts; there are at least two
  std::vector<int64_t> strides;  // those that the code reads at the call
  std::vector<Operand> operands;
  // The strides along the columns that are 1 unless an axis is stretched.
  std::vector<int64_t> stretchable_strides;
  int scratch_slots = 0;  // its operands of kind Location::kScratch
  int turned_operands = 0;
  bool stores_per_row = false;
  bool reduces = false;
  // Whether vectors run across the rows, because those are neighbours in
  // memory. The IR's rows and columns are then the other way round.
  bool across_rows = false;
};

// Gathering a column of such rows costs less than reducing each row by itself.
constexpr bool IsShortRow(int64_t length) { return length >= 2 && length <= 4; }

// Rows are counted through all the outer loops.
struct Region {
  int64_t row;
  int64_t rows;
  int64_t column;
  int64_t columns;
};

// kBest is generated code if that is available, and else the interpreter.
enum class Backend { kBest, kInterpreter };

class Kernel final : public Stage {
 public:
  // The second program, if any, takes the stretchable strides to be 1. The
  // kernel `for_short_rows`, if any, takes the calls that have those.
  Kernel(const std::string& name, Layout layout, ir::Program program,
         const std::optional<ir::Program>& unstretched,
         std::unique_ptr<const Kernel> for_short_rows, Backend backend);

  const Layout& layout() const { return layout_; }
  const ir::Program& program() const { return program_; }
  bool is_generated() const { return code_ != nullptr; }

  void Run(const Frame& frame, const Executor& executor) const override;
  // With one task's scratch.
  void Run(const Frame& frame, const Region& region, std::byte* scratch) const;
  internal::WorkspaceNeeds Needs(const Frame& frame) const override;
  std::string Heading() const override { return "fused"; }
  std::vector<const Kernel*> Kernels() const override { return {this}; }

 private:
  struct Job;

  const Kernel& KernelFor(const Frame& frame) const;
  void Interpret(const int64_t* arguments, std::byte* scratch) const;

  Layout layout_;
  ir::Program program_;
  std::shared_ptr<const void> code_;
  std::shared_ptr<const void> unstretched_code_;
  std::unique_ptr<const Kernel> for_short_rows_;
  std::optional<refer::Interpreter> interpreter_;
  size_t interpreter_bytes_ = 0;  // of scratch, if the stack is too small
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_KERNEL_H_

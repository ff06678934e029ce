// A fused kernel at run time. Its IR knows rows and columns only, so the axes
// of its domain are merged into as few loops as broadcasting allows, and those
// outside the last two run here.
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
enum Argument { kRowsArgument, kColumnsArgument, kStrideArgument, kPointers };

// The loops, innermost first. Any after these two are outer loops.
enum Loop { kColumnLoop, kRowLoop };

// Less work than this, in instructions times points, is not worth a thread.
constexpr int64_t kMinTaskCost = 1 << 19;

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

// kBest is generated code if that is available, and else the interpreter.
enum class Backend { kBest, kInterpreter };

class Kernel {
 public:
  Kernel(const std::string& name, Layout layout, ir::Program program,
         Backend backend);

  const Layout& layout() const { return layout_; }
  const ir::Program& program() const { return program_; }
  bool is_generated() const { return code_ != nullptr; }
  // What it needs as Frame::scratch. If any, it runs on one thread at a time.
  size_t scratch_bytes() const;

  void Run(const Frame& frame, const Executor& executor) const;
  void Run(const Frame& frame, const Region& region) const;

 private:
  struct Job;

  void Interpret(const Frame& frame, const int64_t* arguments) const;

  Layout layout_;
  ir::Program program_;
  std::shared_ptr<const void> code_;
  std::optional<refer::Interpreter> interpreter_;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_KERNEL_H_

#include "graph/run/kernel.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "gen/generate.h"
#include "graph/model/limits.h"
#include "helper/runtime/code_loader.h"
#include "jit/base/arithmetic.h"

namespace jitkern::graph {
namespace {

constexpr size_t kStackScratchBytes = 24 << 10;
// Generated code works on blocks of rows, and a row's place in its block may
// change the order of its sums. So tasks start at multiples of the largest
// block. Long rows always run one per call, so that even a few of them can be
// split among threads.
constexpr int64_t kRowsPerUnit = 8;
constexpr int64_t kLongRow = 8192;
constexpr int64_t kColumnsPerUnit = 64;

}  // namespace

// The loops of one call.
struct Kernel::Job {
  Job(const Kernel& kernel, const Frame& frame)
      : kernel(kernel),
        frame(frame),
        loops(static_cast<int>(kernel.layout_.loops.size())) {
    // Unsigned, as a product may wrap before a later factor of zero.
    uint64_t rows = 1;
    for (int loop = 0; loop < loops; ++loop) {
      uint64_t count = 1;
      for (const int64_t size : kernel.layout_.loops[loop]) {
        count *= frame.Size(size);
      }
      counts[loop] = static_cast<int64_t>(count);
      if (loop != kColumnLoop) rows *= count;
    }
    all_rows = static_cast<int64_t>(rows);
  }

  bool HasLongRows() const {
    return kernel.layout_.reduces && counts[kColumnLoop] >= kLongRow;
  }

  void Run(const Region& region) const {
    int64_t arguments[kPointers + kMaxKernelOperands];
    arguments[kColumnsArgument] = region.columns;
    arguments[kStrideArgument] = counts[kColumnLoop];
    const int64_t end = region.row + region.rows;
    for (int64_t row = region.row; row < end; row += arguments[kRowsArgument]) {
      int64_t indices[kMaxLoops] = {region.column};
      int loop = kRowLoop;
      for (int64_t rest = row; rest > 0; rest /= counts[loop++]) {
        indices[loop] = rest % counts[loop];
      }
      arguments[kRowsArgument] =
          HasLongRows()
              ? 1
              : std::min(end - row, counts[kRowLoop] - indices[kRowLoop]);
      SetPointers(row == 0 && region.column == 0 ? nullptr : indices,
                  arguments + kPointers);
      if (kernel.code_ == nullptr) {
        kernel.Interpret(frame, arguments);
      } else {
        reinterpret_cast<void (*)(const int64_t*)>(
            const_cast<void*>(kernel.code_.get()))(arguments);
      }
    }
  }

  // `indices` is null for all zeros.
  void SetPointers(const int64_t* indices, int64_t* pointers) const {
    for (const Operand& operand : kernel.layout_.operands) {
      int64_t offset = 0;
      for (int loop = loops - 1; indices != nullptr && loop >= 0; --loop) {
        if (operand.VariesIn(loop)) {
          offset = offset * counts[loop] + indices[loop];
        }
      }
      *pointers++ = std::bit_cast<int64_t>(frame.Address(operand.location)) +
                    offset * ElementBytes(kernel.program_.precision);
    }
  }

  // Splits the rows among tasks, or the columns if there are too few rows.
  void RunInParallel(int max_tasks, const Executor& executor) {
    unit_rows = HasLongRows() || !kernel.layout_.reduces ? 1 : kRowsPerUnit;
    units = all_rows / counts[kRowLoop] * CeilDiv(counts[kRowLoop], unit_rows);
    by_columns = units < max_tasks && !kernel.program_.columns.is_literal() &&
                 !kernel.layout_.reduces && !kernel.layout_.stores_per_row;
    if (by_columns) units = CeilDiv(counts[kColumnLoop], kColumnsPerUnit);
    tasks = std::min<int64_t>(max_tasks, units);
    // One captured pointer fits inside a std::function.
    executor.Run(static_cast<int>(tasks), [this](int task) {
      const int64_t first = Start(task);
      const int64_t count = Start(task + 1) - first;
      Run(by_columns ? Region{0, all_rows, first, count}
                     : Region{first, count, 0, counts[kColumnLoop]});
    });
  }

  // The first row, or column, of a task.
  int64_t Start(int64_t task) const {
    const int64_t unit = units / tasks * task + std::min(task, units % tasks);
    if (by_columns)
      return std::min(unit * kColumnsPerUnit, counts[kColumnLoop]);
    const int64_t in_loop = CeilDiv(counts[kRowLoop], unit_rows);
    return unit / in_loop * counts[kRowLoop] + unit % in_loop * unit_rows;
  }

  static constexpr int kMaxLoops = Shape::kMaxRank;

  const Kernel& kernel;
  const Frame& frame;
  const int loops;
  int64_t counts[kMaxLoops] = {};
  int64_t all_rows = 0;
  // Set by RunInParallel.
  bool by_columns = false;
  int64_t unit_rows = 0;
  int64_t units = 0;
  int64_t tasks = 0;
};

Kernel::Kernel(const std::string& name, Layout layout, ir::Program program,
               Backend backend)
    : layout_(std::move(layout)), program_(std::move(program)) {
  if (backend == Backend::kBest) {
    code_ = LoadOwned(name, [this](const Target& target) {
      return gen::Generate(program_, target);
    });
  }
  if (code_ == nullptr) interpreter_.emplace(program_);
}

size_t Kernel::scratch_bytes() const {
  const size_t bytes = interpreter_ ? interpreter_->scratch_bytes() : 0;
  return bytes > kStackScratchBytes ? bytes : 0;
}

[[gnu::noinline]] void Kernel::Interpret(const Frame& frame,
                                         const int64_t* arguments) const {
  alignas(double) std::byte stack[kStackScratchBytes];
  const int64_t block[] = {std::bit_cast<int64_t>(arguments)};
  interpreter_->Run(block, 0, scratch_bytes() > 0 ? frame.scratch : stack);
}

void Kernel::Run(const Frame& frame, const Region& region) const {
  Job(*this, frame).Run(region);
}

void Kernel::Run(const Frame& frame, const Executor& executor) const {
  Job job(*this, frame);
  const int64_t columns = job.counts[kColumnLoop];
  if (columns == 0 && !layout_.stores_per_row) return;
  if (executor.threads() > 1 && scratch_bytes() == 0) {
    const double tasks =
        static_cast<double>(job.all_rows) * static_cast<double>(columns) *
        static_cast<double>(program_.nodes.size()) / kMinTaskCost;
    if (tasks >= 2) {
      return job.RunInParallel(
          static_cast<int>(std::min<double>(tasks, executor.threads())),
          executor);
    }
  }
  job.Run({0, job.all_rows, 0, columns});
}

}  // namespace jitkern::graph

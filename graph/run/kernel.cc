#include "graph/run/kernel.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <utility>

#include "gen/generate.h"
#include "graph/model/limits.h"
#include "graph/run/tasks.h"
#include "helper/runtime/code_loader.h"
#include "jit/base/arithmetic.h"
#include "jit/base/error.h"

namespace jitkern::graph {
namespace {

constexpr size_t kStackScratchBytes = 24 << 10;
// From this length on, rows run one per call, so that even a few of them can be
// split among threads without changing their sums.
constexpr int64_t kLongRow = 8192;
// The elements that a scratch slot aims for, so that it stays in L1.
constexpr int64_t kSlotElements = 2048;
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
      counts[loop] = frame.Size(kernel.layout_.loops[loop]);
      if (loop != kColumnLoop) rows *= counts[loop];
    }
    all_rows = static_cast<int64_t>(rows);
    if (HasLongRows()) rows_per_call = 1;
    if (kernel.layout_.scratch_slots > 0) SizeSlots();
  }

  bool HasLongRows() const {
    return kernel.layout_.reduces && !kernel.layout_.across_rows &&
           counts[kColumnLoop] >= kLongRow;
  }

  // A call then takes no more rows than a slot holds.
  void SizeSlots() {
    const int64_t columns = counts[kColumnLoop];
    if (columns <= 0 || all_rows <= 0) return;
    if (columns > INT64_MAX / 64 / kMaxKernelOperands) {
      Fail("rows of ", columns, " elements make the workspace too large");
    }
    if (!HasLongRows()) {
      rows_per_call = RoundUp(CeilDiv(kSlotElements, columns), kRowsPerUnit);
    }
    slot_bytes =
        RoundUp<size_t>(std::min(rows_per_call, counts[kRowLoop]) * columns *
                            ElementBytes(kernel.program_.precision),
                        kWorkspaceAlignment);
  }

  // A task's scratch is its slots, and then the interpreter's memory.
  size_t SlotOffset(int slot) const { return slot * slot_bytes; }
  size_t TaskBytes() const {
    return SlotOffset(kernel.layout_.scratch_slots) + kernel.interpreter_bytes_;
  }

  double Cost() const {
    return static_cast<double>(all_rows) *
           static_cast<double>(counts[kColumnLoop]) *
           static_cast<double>(kernel.program_.nodes.size());
  }

  void Run(const Region& region, int task = 0) const {
    std::byte* const scratch = frame.scratch.data() + task * TaskBytes();
    const Layout& layout = kernel.layout_;
    int64_t
        arguments[kStrideArguments + kMaxKernelStrides + kMaxKernelOperands];
    arguments[kColumnsArgument] = region.columns;
    for (size_t i = 0; i < layout.strides.size(); ++i) {
      arguments[kStrideArguments + i] = frame.Size(layout.strides[i]);
    }
    const void* code = kernel.code_.get();
    if (kernel.unstretched_code_ != nullptr &&
        std::ranges::all_of(layout.stretchable_strides, [this](int64_t stride) {
          return frame.Size(stride) == 1;
        })) {
      code = kernel.unstretched_code_.get();
    }
    const int64_t end = region.row + region.rows;
    for (int64_t row = region.row; row < end;) {
      int64_t indices[kMaxLoops] = {region.column};
      int loop = kRowLoop;
      for (int64_t rest = row; rest > 0; rest /= counts[loop++]) {
        indices[loop] = rest % counts[loop];
      }
      const int64_t rows = std::min(
          {end - row, counts[kRowLoop] - indices[kRowLoop], rows_per_call});
      const int64_t batches =
          loops > kBatchLoop && rows == counts[kRowLoop]
              ? std::min((end - row) / rows,
                         counts[kBatchLoop] - indices[kBatchLoop])
              : 1;
      arguments[kRowsArgument] = rows;
      arguments[kBatchesArgument] = batches;
      SetPointers(row == 0 && region.column == 0 ? nullptr : indices, scratch,
                  arguments + layout.FirstPointer());
      if (code == nullptr) {
        kernel.Interpret(arguments,
                         scratch + SlotOffset(kernel.layout_.scratch_slots));
      } else {
        reinterpret_cast<void (*)(const int64_t*)>(const_cast<void*>(code))(
            arguments);
      }
      row += batches * rows;
    }
  }

  // `indices` is null for all zeros.
  void SetPointers(const int64_t* indices, std::byte* scratch,
                   int64_t* pointers) const {
    for (const auto& [value, label] : kernel.layout_.operands) {
      if (value.location.kind == Location::kScratch) {
        *pointers++ =
            std::bit_cast<int64_t>(scratch + SlotOffset(value.location.index));
        continue;
      }
      int64_t offset = 0;
      for (int loop = 0; indices != nullptr && loop < loops; ++loop) {
        offset += indices[loop] * frame.Size(value.strides[loop]);
      }
      *pointers++ = std::bit_cast<int64_t>(frame.Address(value, offset));
    }
  }

  // Splits the rows among tasks, or the columns if there are too few rows.
  void RunInParallel(int max_tasks, const Executor& executor) {
    unit_rows = HasLongRows() || !kernel.layout_.reduces ? 1 : kRowsPerUnit;
    if (kernel.layout_.across_rows) unit_rows = kColumnsPerUnit;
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
                     : Region{first, count, 0, counts[kColumnLoop]},
          task);
    });
  }

  // The first row, or column, of a task.
  int64_t Start(int64_t task) const {
    const int64_t unit = PartStart(units, tasks, task);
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
  int64_t rows_per_call = INT64_MAX;
  size_t slot_bytes = 0;
  // Set by RunInParallel.
  bool by_columns = false;
  int64_t unit_rows = 0;
  int64_t units = 0;
  int64_t tasks = 0;
};

Kernel::Kernel(const std::string& name, Layout layout, ir::Program program,
               const std::optional<ir::Program>& unstretched, Backend backend)
    : layout_(std::move(layout)), program_(std::move(program)) {
  const auto load = [&name](const ir::Program& own) {
    return LoadOwned(name, [&own](const Target& target) {
      return gen::Generate(own, target);
    });
  };
  if (backend == Backend::kBest) code_ = load(program_);
  if (code_ != nullptr && unstretched) unstretched_code_ = load(*unstretched);
  if (code_ != nullptr) return;
  const size_t bytes = interpreter_.emplace(program_).scratch_bytes();
  if (bytes > kStackScratchBytes) {
    interpreter_bytes_ = RoundUp(bytes, kWorkspaceAlignment);
  }
}

size_t Kernel::ScratchBytes(const Frame& frame,
                            const ScratchRequest& request) const {
  if (!needs_scratch()) return 0;
  const Job job(*this, frame);
  const size_t bytes = job.TaskBytes();
  if (bytes == 0) return 0;
  const size_t wanted =
      std::max<size_t>(request.threads, request.extra_bytes / bytes);
  return bytes *
         std::min<size_t>({wanted,
                           static_cast<size_t>(TaskCount(job.Cost(), INT_MAX)),
                           INT64_MAX / 4 / bytes});
}

[[gnu::noinline]] void Kernel::Interpret(const int64_t* arguments,
                                         std::byte* scratch) const {
  alignas(double) std::byte stack[kStackScratchBytes];
  const int64_t block[] = {std::bit_cast<int64_t>(arguments)};
  interpreter_->Run(block, 0, interpreter_bytes_ > 0 ? scratch : stack);
}

void Kernel::Run(const Frame& frame, const Region& region) const {
  Job(*this, frame).Run(region);
}

void Kernel::Run(const Frame& frame, const Executor& executor) const {
  Job job(*this, frame);
  const int64_t columns = job.counts[kColumnLoop];
  if (job.all_rows == 0 || (columns == 0 && !layout_.stores_per_row)) return;
  if (executor.threads() > 1) {
    size_t tasks = TaskCount(job.Cost(), executor.threads());
    if (const size_t bytes = job.TaskBytes(); bytes > 0) {
      tasks = std::min(tasks, frame.scratch.size() / bytes);
    }
    if (tasks > 1) return job.RunInParallel(static_cast<int>(tasks), executor);
  }
  job.Run({0, job.all_rows, 0, columns});
}

}  // namespace jitkern::graph

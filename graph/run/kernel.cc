#include "graph/run/kernel.h"

#include <alloca.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <utility>

#include "gen/generate.h"
#include "graph/run/tasks.h"
#include "helper/runtime/code_loader.h"
#include "jit/base/arithmetic.h"
#include "jit/base/error.h"
#include "ops/copy.h"

namespace jitkern::graph {
namespace {

constexpr size_t kStackScratchBytes = 24 << 10;
// From this length on, rows run one per call, so that even a few of them can be
// split among threads without changing their sums.
constexpr int64_t kLongRow = 8192;
// The elements that a scratch slot aims for, so that it stays in L1.
constexpr int64_t kSlotElements = 2048;
constexpr int64_t kColumnsPerUnit = 64;
// For the blocks of all turned operands, which stay in L1.
constexpr int64_t kTurnedBytes = 16 << 10;

}  // namespace

// The loops of one call.
struct Kernel::Job {
  using Indices = std::array<int64_t, kMaxLoops>;

  // What one task passes to the code.
  struct Call {
    const void* code;  // null for the interpreter
    std::byte* scratch;
    int64_t* arguments;
  };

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
    if (columns > INT64_MAX / 256 / kernel.layout_.scratch_slots) {
      Fail({"rows of ", columns, " elements make the workspace too large"});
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
    const Layout& layout = kernel.layout_;
    Call call = {.code = Code(),
                 .scratch = frame.scratch.data() + task * TaskBytes(),
                 .arguments = static_cast<int64_t*>(
                     alloca((layout.FirstPointer() + layout.operands.size()) *
                            sizeof(int64_t)))};
    for (size_t i = 0; i < layout.strides.size(); ++i) {
      call.arguments[kStrideArguments + i] = frame.Size(layout.strides[i]);
    }
    const int64_t end = region.row + region.rows;
    for (int64_t row = region.row; row < end;) {
      Indices indices = {region.column};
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
      if (layout.turned_operands > 0) {
        RunInBlocks(call, indices, {region.columns, rows, batches});
      } else {
        SetPointers(row == 0 && region.column == 0 ? nullptr : indices.data(),
                    call.scratch, call.arguments + layout.FirstPointer());
        Enter(call, {region.columns, rows, batches});
      }
      row += batches * rows;
    }
  }

  const void* Code() const {
    const auto is_one = [this](int64_t stride) {
      return frame.Size(stride) == 1;
    };
    if (kernel.unstretched_code_ != nullptr &&
        std::ranges::all_of(kernel.layout_.stretchable_strides, is_one)) {
      return kernel.unstretched_code_.get();
    }
    return kernel.code_.get();
  }

  // The pointers are set.
  void Enter(const Call& call, const Extents& extents) const {
    call.arguments[kColumnsArgument] = extents[kColumnLoop];
    call.arguments[kRowsArgument] = extents[kRowLoop];
    call.arguments[kBatchesArgument] = extents[kBatchLoop];
    if (call.code == nullptr) {
      kernel.Interpret(call.arguments,
                       call.scratch + SlotOffset(kernel.layout_.scratch_slots));
    } else {
      reinterpret_cast<void (*)(const int64_t*)>(const_cast<void*>(call.code))(
          call.arguments);
    }
  }

  [[gnu::noinline]] void RunInBlocks(const Call& call, const Indices& first,
                                     const Extents& extents) const {
    alignas(kWorkspaceAlignment) std::byte turned[kTurnedBytes];
    const int64_t points = kTurnedBytes / kernel.layout_.turned_operands /
                           ElementBytes(kernel.program_.precision);
    const auto [columns, rows, batches] =
        BlockLimits{.points = points, .transposes = true}.Fit(extents);
    Indices indices = first;
    for (int64_t batch = 0; batch < extents[kBatchLoop]; batch += batches) {
      indices[kBatchLoop] = first[kBatchLoop] + batch;
      for (int64_t row = 0; row < extents[kRowLoop]; row += rows) {
        indices[kRowLoop] = first[kRowLoop] + row;
        for (int64_t at = 0; at < extents[kColumnLoop]; at += columns) {
          indices[kColumnLoop] = first[kColumnLoop] + at;
          RunBlock(call, indices,
                   {std::min(columns, extents[kColumnLoop] - at),
                    std::min(rows, extents[kRowLoop] - row),
                    std::min(batches, extents[kBatchLoop] - batch)},
                   turned);
        }
      }
    }
  }

  void RunBlock(const Call& call, const Indices& indices, Extents extents,
                std::byte* turned) const {
    const auto [columns, rows, batches] = extents;
    int64_t* pointer = call.arguments + kernel.layout_.FirstPointer();
    SetPointers(indices.data(), call.scratch, pointer);
    bool rows_join = true;
    for (const Operand& operand : kernel.layout_.operands) {
      const DType dtype = operand.value.dtype;
      const Extents strides = ByteStrides(frame, operand.value);
      if (operand.is_turned) {
        internal::Copy(
            CopyOf(extents, dtype, std::bit_cast<const std::byte*>(*pointer),
                   strides, turned, DenseByteStrides(extents, dtype)));
        *pointer = std::bit_cast<int64_t>(turned);
        turned +=
            columns * rows * batches * ElementBytes(kernel.program_.precision);
      } else {
        rows_join &= strides[kRowLoop] == columns * strides[kColumnLoop];
      }
      ++pointer;
    }
    // One long row fills the vectors that short ones would not.
    if (rows_join) extents = {columns * rows, 1, batches};
    Enter(call, extents);
  }

  // `indices` is null for all zeros.
  void SetPointers(const int64_t* indices, std::byte* scratch,
                   int64_t* pointers) const {
    for (const Operand& operand : kernel.layout_.operands) {
      const Placed& value = operand.value;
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
               const std::optional<ir::Program>& unstretched,
               std::unique_ptr<const Kernel> for_short_rows, Backend backend)
    : layout_(std::move(layout)),
      program_(std::move(program)),
      for_short_rows_(std::move(for_short_rows)) {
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

const Kernel& Kernel::KernelFor(const Frame& frame) const {
  const bool is_short = for_short_rows_ != nullptr &&
                        IsShortRow(frame.Size(layout_.loops[kColumnLoop]));
  return is_short ? *for_short_rows_ : *this;
}

size_t Kernel::ScratchBytes(const Frame& frame,
                            const ScratchRequest& request) const {
  const Kernel& kernel = KernelFor(frame);
  if (!kernel.needs_scratch()) return 0;
  const Job job(kernel, frame);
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
  Job job(KernelFor(frame), frame);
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

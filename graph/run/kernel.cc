#include "graph/run/kernel.h"

#include <alloca.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "gen/generate.h"
#include "helper/runtime/code_loader.h"
#include "jit/base/arithmetic.h"
#include "jit/base/error.h"
#include "ops/copy.h"
#include "ops/parallel.h"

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

  internal::WorkspaceNeeds Needs() const {
    // About half of the nodes are constants, or else leave the inner loop.
    constexpr double kNodeCost = 0.5;
    constexpr double kOperandCost = 2;
    const double point_cost =
        kNodeCost * static_cast<double>(kernel.program_.nodes.size()) +
        kOperandCost * static_cast<double>(kernel.layout_.operands.size());
    return {.task_bytes = SlotOffset(kernel.layout_.scratch_slots) +
                          kernel.interpreter_bytes_,
            .cost = static_cast<double>(all_rows) *
                    static_cast<double>(counts[kColumnLoop]) * point_cost};
  }

  void Run(const Region& region, std::byte* scratch) const {
    const Layout& layout = kernel.layout_;
    Call call = {.code = Code(),
                 .scratch = scratch,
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
      CallCode(call.code, call.arguments);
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

  // An item is a unit of rows, and of columns too where those may be split.
  void Run(const Executor& executor) const {
    const Layout& layout = kernel.layout_;
    const internal::WorkspaceNeeds needs = Needs();
    const internal::Workspace workspace("Program", frame.scratch.data(),
                                        frame.scratch.size(), needs,
                                        executor.threads());
    const int64_t columns = counts[kColumnLoop];
    if (internal::UsefulTasks(needs.cost, executor.threads()) == 1) {
      return Run({0, all_rows, 0, columns}, workspace.Of(0));
    }
    int64_t unit_rows = HasLongRows() || !layout.reduces ? 1 : kRowsPerUnit;
    if (layout.across_rows) unit_rows = kColumnsPerUnit;
    const int64_t in_loop = CeilDiv(counts[kRowLoop], unit_rows);
    const auto first_row = [&](int64_t unit) {
      return unit / in_loop * counts[kRowLoop] + unit % in_loop * unit_rows;
    };
    const bool splits_columns = !kernel.program_.columns.is_literal() &&
                                !layout.reduces && !layout.stores_per_row;
    const int64_t unit_columns = splits_columns ? kColumnsPerUnit : columns;
    const int64_t in_row = CeilDiv(columns, unit_columns);
    const auto run = [&](IndexRange items, std::byte* scratch) {
      ForEachRectangle(items, in_row, [&](IndexRange rows, IndexRange units) {
        const IndexRange own = InUnits(units, unit_columns, columns);
        const int64_t row = first_row(rows.start);
        Run({row, first_row(End(rows)) - row, own.start, own.size}, scratch);
      });
    };
    const int64_t count = all_rows / counts[kRowLoop] * in_loop * in_row;
    internal::ParallelFor(executor,
                          {.count = count, .cost = needs.cost, .group = in_row},
                          run, workspace);
  }

  const Kernel& kernel;
  const Frame& frame;
  const int loops;
  int64_t counts[kMaxLoops] = {};
  int64_t all_rows = 0;
  int64_t rows_per_call = INT64_MAX;
  size_t slot_bytes = 0;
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

internal::WorkspaceNeeds Kernel::Needs(const Frame& frame) const {
  const Kernel& kernel = KernelFor(frame);
  if (kernel.layout_.scratch_slots == 0 && kernel.interpreter_bytes_ == 0)
    return {};
  return Job(kernel, frame).Needs();
}

[[gnu::noinline]] void Kernel::Interpret(const int64_t* arguments,
                                         std::byte* scratch) const {
  alignas(double) std::byte stack[kStackScratchBytes];
  const int64_t block[] = {std::bit_cast<int64_t>(arguments)};
  interpreter_->Run(block, 0, interpreter_bytes_ > 0 ? scratch : stack);
}

void Kernel::Run(const Frame& frame, const Region& region,
                 std::byte* scratch) const {
  Job(*this, frame).Run(region, scratch);
}

void Kernel::Run(const Frame& frame, const Executor& executor) const {
  const Job job(KernelFor(frame), frame);
  if (job.all_rows > 0 &&
      (job.counts[kColumnLoop] > 0 || layout_.stores_per_row))
    job.Run(executor);
}

}  // namespace jitkern::graph

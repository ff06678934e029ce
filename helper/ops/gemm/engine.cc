#include "helper/ops/gemm/engine.h"

#include <algorithm>
#include <memory>

#include "helper/ops/gemm/checks.h"
#include "helper/ops/gemm/plan.h"
#include "helper/runtime/runtime.h"
#include "jit/base/narrow_float.h"
#include "jit/gemm/blocking.h"

namespace jitkern::internal {
namespace {

bool IsEmpty(const GemmArgs& args) {
  return args.m == 0 || args.n == 0 || args.batch == 0;
}

}  // namespace

// One call, with checked arguments and a C that is not empty.
class GemmEngine::Job {
 public:
  Job(const GemmEngine& engine, const GemmArgs& args, int threads,
      const BlockEpilogue& epilogue)
      : desc_(engine.desc_),
        kernels_(engine.kernels_),
        args_(args),
        epilogue_(epilogue),
        sums_(epilogue.run == nullptr ? Sums::kFinal
              : epilogue.reads_c      ? Sums::kOnStack
                                      : Sums::kInC),
        split_(SplitGemm(engine.target_, args, threads)),
        plan_(PlanGemm(engine.target_, desc_, args, split_, sums_)) {}

  void Run(const Executor& executor) const {
    if (split_.tasks > 1) {
      // One captured pointer fits inside a std::function.
      return executor.Run(split_.tasks, [this](int task) { RunTask(task); });
    }
    for (int64_t batch = 0; batch < args_.batch; ++batch) {
      RunPart(batch, 0, args_.m, 0, args_.n);
    }
  }

 private:
  void RunTask(int task) const {
    const int64_t down = CeilDiv(args_.m, split_.part_rows);
    const int64_t across = CeilDiv(args_.n, split_.part_columns);
    const int64_t parts = args_.batch * down * across;
    const auto first_part = [&](int64_t i) {
      return parts / split_.tasks * i + std::min(i, parts % split_.tasks);
    };
    for (int64_t i = first_part(task); i < first_part(task + 1); ++i) {
      const int64_t row = i / across % down * split_.part_rows;
      const int64_t column = i % across * split_.part_columns;
      RunPart(i / across / down, row, std::min(row + split_.part_rows, args_.m),
              column, std::min(column + split_.part_columns, args_.n));
    }
  }

  void RunPart(int64_t batch, int64_t first_row, int64_t end_row,
               int64_t first_column, int64_t end_column) const {
    for (int64_t row = first_row; row < end_row; row += plan_.rows) {
      for (int64_t column = first_column; column < end_column;
           column += plan_.columns) {
        float* c = args_.c + batch * args_.stride_c + row * args_.ldc + column;
        const SummedBlock place = {batch,
                                   row,
                                   column,
                                   std::min(plan_.rows, end_row - row),
                                   std::min(plan_.columns, end_column - column),
                                   c,
                                   args_.ldc,
                                   c};
        sums_ == Sums::kOnStack ? RunBlockOnStack(place) : RunBlock(place);
      }
    }
  }

  [[gnu::noinline]] void RunBlockOnStack(SummedBlock place) const {
    alignas(kCacheLineBytes) float sums[kSumsBytes / kFloatBytes];
    place.sums = sums;
    place.ld_sums = RoundUp(place.columns, kPanelWidth);
    RunBlock(place);
  }

  void RunBlock(const SummedBlock& place) const {
    // With k = 0 there is no A or B, but null would allow no arithmetic.
    Block block = {.a = place.sums,
                   .b = place.sums,
                   .c = place.sums,
                   .m = place.rows,
                   .n = place.columns,
                   .a_stride = args_.lda * kFloatBytes,
                   .c_stride = place.ld_sums * kFloatBytes};
    int64_t done = 0;
    do {
      block.k = std::min(plan_.depth, args_.k - done);
      block.resume = done;
      if (block.k > 0) {
        block.a = args_.a + place.batch * args_.stride_a +
                  Index(place.row, done, args_.lda, desc_.transpose_a);
      }
      const bool last = done + block.k == args_.k;
      if (last && desc_.alpha != 1) block.alpha = &desc_.alpha;
      if (last && desc_.bias) block.bias = args_.bias + place.column;
      if (plan_.layout == BLayout::kColumns && plan_.copy_columns > 0) {
        MultiplyNarrow(block, done, place.batch);
      } else if (args_.packed != nullptr) {
        MultiplyPacked(block, done, place.column, last);
      } else {
        MultiplyUnpacked(block, done, place);
      }
      done += block.k;
    } while (done < args_.k);
    if (epilogue_.run != nullptr) epilogue_.run(epilogue_.context, place);
  }

  static int64_t Index(int64_t row, int64_t column, int64_t ld,
                       bool transposed) {
    return transposed ? column * ld + row : row * ld + column;
  }

  void MultiplyPacked(Block& block, int64_t row, int64_t column,
                      bool last) const {
    const Panels& panels = *PanelsOf(*args_.packed);
    const int bytes = WeightBytes(panels.type);
    const auto* data = static_cast<const char*>(panels.data.get());
    block.b = data + PackedIndex(row, column, args_.k) * bytes;
    block.b_stride = kPanelWidth * args_.k * bytes;
    block.prefetch_end = data + panels.bytes;
    if (plan_.prefetch == Prefetch::kNextStripOfB) {
      block.prefetch_rate = PrefetchRate(block.m, bytes);
    }
    if (last && panels.type == DType::kI8)
      block.scales = &panels.scales[column];
    kernels_.Multiply(BLayout::kPanels, panels.type, plan_.prefetch, block);
  }

  void MultiplyUnpacked(Block& block, int64_t row,
                        const SummedBlock& place) const {
    if (block.k == 0) {
      return kernels_.Multiply(BLayout::kPanels, DType::kF32, Prefetch::kNone,
                               block);
    }
    block.b = args_.b + place.batch * args_.stride_b +
              Index(row, place.column, args_.ldb, desc_.transpose_b);
    block.b_stride = args_.ldb * kFloatBytes;
    if (plan_.copy_columns > 0) return MultiplyCopying(block);
    kernels_.Multiply(plan_.layout, DType::kF32, plan_.prefetch, block);
  }

  [[gnu::noinline]] void MultiplyCopying(const Block& block) const {
    alignas(kCacheLineBytes) float copy[kCopyBytes / kFloatBytes];
    const BlockFunctions& functions = kernels_.precompiled();
    const auto copy_strip =
        desc_.transpose_b ? functions.copy_columns : functions.copy_rows;
    Block strip = block;
    strip.b = copy;
    strip.b_stride = kPanelWidth * block.k * kFloatBytes;
    for (int64_t column = 0; column < block.n; column += plan_.copy_columns) {
      strip.n = std::min(plan_.copy_columns, block.n - column);

      if (block.bias != nullptr) strip.bias = block.bias + column;
      copy_strip(static_cast<const float*>(block.b) +
                     Index(0, column, args_.ldb, desc_.transpose_b),
                 block.b_stride, block.k, strip.n, copy);
      strip.c = static_cast<float*>(block.c) + column;
      kernels_.Multiply(BLayout::kPanels, DType::kF32, plan_.prefetch, strip);
    }
  }

  // Gathers the few columns of B, from `row` on, for dot products. So narrow a
  // matrix is never cut by columns.
  [[gnu::noinline]] void MultiplyNarrow(Block block, int64_t row,
                                        int64_t batch) const {
    alignas(kCacheLineBytes) float copy[kCopyBytes / kFloatBytes];
    const Panels* panels =
        args_.packed != nullptr ? PanelsOf(*args_.packed) : nullptr;
    for (int64_t column = 0; column < block.n; ++column) {
      float* to = copy + column * block.k;
      if (panels == nullptr) {
        const float* b = args_.b + batch * args_.stride_b;
        for (int64_t i = 0; i < block.k; ++i)
          to[i] = b[Index(row + i, column, args_.ldb, desc_.transpose_b)];
        continue;
      }
      const float scale = panels->scales.empty() ? 1 : panels->scales[column];
      for (int64_t i = 0; i < block.k; ++i) {
        to[i] = scale *
                static_cast<float>(ElementAt(panels->data.get(), panels->type,
                                             (row + i) * kPanelWidth + column));
      }
    }
    block.b = copy;
    block.b_stride = block.k * kFloatBytes;
    kernels_.Multiply(BLayout::kColumns, DType::kF32, Prefetch::kNone, block);
  }

  const GemmDesc& desc_;
  const BlockKernels& kernels_;
  const GemmArgs& args_;
  const BlockEpilogue& epilogue_;
  const Sums sums_;
  const GemmSplit split_;
  const GemmPlan plan_;
};

GemmEngine::GemmEngine(const GemmDesc& desc)
    : GemmEngine(desc, GetRuntime().target.caches) {}

GemmEngine::GemmEngine(const GemmDesc& desc, const Caches& caches)
    : desc_(CheckedDesc(desc)),
      target_{GetRuntime().target.isa, caches},
      kernels_(desc_),
      epilogue_(desc_) {}

PackedWeights GemmEngine::Pack(const WeightSource& source) const {
  PackedWeights weights;
  weights.panels_ = std::make_shared<Panels>(PackPanels(source, desc_.weights));
  return weights;
}

void GemmEngine::Run(const GemmArgs& args, const Executor& executor,
                     const BlockEpilogue& epilogue) const {
  GemmArgs checked = args;
  CheckAndComplete(desc_, checked);
  if (IsEmpty(checked)) return;
  Job(*this, checked, executor.threads(), epilogue).Run(executor);
}

void GemmEngine::Run(const GemmArgs& args, const Executor& executor) const {
  struct Context {
    const Epilogue& epilogue;
    GemmArgs args;
  } context = {epilogue_, args};
  CheckAndComplete(desc_, context.args);
  if (IsEmpty(context.args)) return;
  const auto finish = [](const void* pointer, const SummedBlock& block) {
    const auto& [epilogue, call] = *static_cast<const Context*>(pointer);
    const float* residual = call.residual;
    if (residual != nullptr) {
      residual +=
          block.batch * call.stride_r + block.row * call.ldr + block.column;
    }
    epilogue.Run({block.rows, block.columns, block.sums, block.ld_sums,
                  residual, call.ldr, block.c, call.ldc});
  };
  BlockEpilogue epilogue;
  if (epilogue_.has_work()) {
    epilogue = {finish, &context, desc_.beta != 0 || args.residual == args.c};
  }
  Job(*this, context.args, executor.threads(), epilogue).Run(executor);
}

}  // namespace jitkern::internal

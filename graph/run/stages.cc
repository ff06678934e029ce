#include "graph/run/stages.h"

namespace jitkern::graph {
namespace {

GemmArgs ArgumentsOf(const MatMulStage& product, const Frame& frame) {
  const auto floats = [&frame](const Location& location) {
    return static_cast<float*>(frame.Address(location));
  };
  const GemmDesc& desc = product.engine.desc();
  const Shape a = frame.Sizes(product.a.type.shape);
  const Shape b = frame.Sizes(product.b.type.shape);
  GemmArgs args;
  args.k = RowLength(a);
  args.n = FromEnd(b, desc.transpose_b);
  args.m = args.n > 0 ? WithRowLength(a, 1).elements() : 0;
  if (b.rank() > 2 && args.m > 0) {
    args.batch = args.m / FromEnd(a, 1);
    args.m = FromEnd(a, 1);
    args.stride_a = args.m * args.k;
    args.stride_b = args.k * args.n;
    args.stride_c = args.m * args.n;
  }
  args.a = floats(product.a.location);
  if (product.packed) {
    args.packed = &*product.packed;
  } else {
    args.b = floats(product.b.location);
  }
  if (desc.bias) args.bias = floats(product.bias);
  args.c = floats(product.c);
  return args;
}

void RunMatMul(const MatMulStage& product, const Kernel* epilogue,
               const Frame& frame, const Executor& executor) {
  const GemmArgs args = ArgumentsOf(product, frame);
  if (epilogue == nullptr) return product.engine.Run(args, executor);
  const struct Context {
    const Kernel& kernel;
    const Frame& frame;
    int64_t m;
  } context = {*epilogue, frame, args.m};
  const auto finish = [](const void* pointer, const SummedBlock& block) {
    const auto& [kernel, call, m] = *static_cast<const Context*>(pointer);
    kernel.Run(call, Region{block.batch * m + block.row, block.rows,
                            block.column, block.columns});
  };
  const Executor one_thread;
  product.engine.Run(args, epilogue->needs_scratch() ? one_thread : executor,
                     {finish, &context});
}

}  // namespace

Status RunStages(const Plan& plan, const Frame& frame,
                 const Executor& executor) {
  for (const Stage& stage : plan.stages) {
    if (stage.call) {
      if (Status status = RunCall(*stage.call, frame, executor); !status.ok()) {
        return status;
      }
    } else if (stage.matmul) {
      RunMatMul(*stage.matmul, stage.kernel.get(), frame, executor);
    } else {
      stage.kernel->Run(frame, executor);
    }
  }
  return {};
}

}  // namespace jitkern::graph

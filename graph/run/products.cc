#include "graph/run/products.h"

#include <algorithm>

#include "jit/base/arithmetic.h"
#include "jit/base/text.h"

namespace jitkern::graph {
namespace {

// For each thread: as many as the GEMM planner puts in a block.
constexpr int64_t kSharedRows = 192;

size_t EpilogueBytes(const Product& product, const Frame& frame) {
  return graph::EpilogueBytes(product.epilogue.get(), frame);
}

// Of the `index`th stack of matrices. The last leading axis is GEMM's batch.
IntegerGemmArgs ArgumentsOf(const Placed& a, const Product& product,
                            const Frame& frame, int64_t index) {
  const int outer = std::max(a.shape.rank() - 3, 0);
  const Placed& b = product.b;
  const auto size = [&frame](const Shape& sizes, int axis) {
    return frame.Size(FromEnd(sizes, axis));
  };
  IntegerGemmArgs args;
  args.m = size(a.shape, 1);
  args.k = size(a.shape, 0);
  args.n = size(b.shape, 0);
  args.batch = size(a.shape, 2);
  args.lda = size(a.strides, 1);
  args.stride_c = args.m * args.n;
  if (args.batch > 1) {
    args.stride_a = size(a.strides, 2);
    args.stride_b = size(b.strides, 2);
  }
  args.a = frame.Address<float>(a, frame.OffsetOf(a, outer, index));
  if (product.packed) {
    args.packed = &*product.packed;
  } else {
    args.b = frame.Address<float>(b, frame.OffsetOf(b, outer, index));
    args.ldb = size(b.strides, product.engine.desc().transpose_b ? 0 : 1);
  }
  // An empty operand's strides mean nothing.
  if (args.k == 0 || args.m == 0) args.lda = args.ldb = 0;
  if (product.bias) args.bias = frame.Address<float>(*product.bias);
  args.c = frame.Address<float>(product.c, index * args.batch * args.stride_c);
  return args;
}

DotMethod DotMethodOf(const Product& product) {
  return product.engine.KernelsFor(product.packed ? &*product.packed : nullptr)
      .dot_method();
}

void RunRows(const Placed& a, const Product& product, const Frame& frame,
             int64_t index, IndexRange rows, bool is_quantized,
             const Executor& executor) {
  IntegerGemmArgs args = ArgumentsOf(a, product, frame, index);
  const KernelEpilogue epilogue(product.epilogue.get(), frame,
                                index * args.batch * args.m + rows.start,
                                args.m);
  if (args.n == 0) return;
  args.m = rows.size;
  args.c += rows.start * args.n;
  const std::span<std::byte> workspace =
      frame.scratch.subspan(EpilogueBytes(product, frame));
  args.workspace = workspace.data();
  args.workspace_bytes = workspace.size();
  if (rows.start > 0) args.a = frame.Address<float>(a, rows.start * args.lda);
  const internal::GemmEngine::Extras extras = {epilogue.get(), is_quantized};
  if (!product.zero_points) {
    return product.engine.Run(GemmArgs(args), epilogue.Allowed(executor),
                              extras);
  }
  args.codes = std::exchange(args.a, nullptr);
  args.code_type = a.dtype;
  args.zero_point_stride = frame.Size(product.zero_points->strides[0]);
  args.zero_points =
      frame.Address(*product.zero_points, rows.start * args.zero_point_stride);
  args.sums = reinterpret_cast<int32_t*>(std::exchange(args.c, nullptr));
  product.engine.Run(args, epilogue.Allowed(executor), extras);
}

}  // namespace

BlockEpilogue KernelEpilogue::get() const {
  if (kernel_ == nullptr) return {};
  const auto finish = [](const void* pointer, const SummedBlock& block) {
    const auto& self = *static_cast<const KernelEpilogue*>(pointer);
    self.kernel_->Run(
        self.frame_,
        Region{self.first_row_ + block.batch * self.rows_ + block.row,
               block.rows, block.column, block.columns});
  };
  return {finish, this};
}

const Executor& KernelEpilogue::Allowed(const Executor& executor) const {
  return kernel_ != nullptr && kernel_->needs_scratch() ? one_thread_
                                                        : executor;
}

void ProductStage::Run(const Frame& frame, const Executor& executor) const {
  const Shape shape = frame.Sizes(a.shape);
  const int64_t m = FromEnd(shape, 1);
  if (Leading(shape, 1).elements() == 0) return;
  const int64_t blocks =
      products.size() > 1 ? CeilDiv(m, kSharedRows * executor.threads()) : 1;
  for (int64_t index = 0; index < Leading(shape, 3).elements(); ++index) {
    for (int64_t block = 0; block < blocks; ++block) {
      const int64_t start = PartStart(m, blocks, block);
      const IndexRange rows = {start, PartStart(m, blocks, block + 1) - start};
      const Product* last = nullptr;
      for (const Product& product : products) {
        const bool is_quantized =
            last != nullptr && frame.Size(RowLength(last->b.shape)) > 0 &&
            last->engine.storage().layout == product.engine.storage().layout &&
            last->engine.desc().compute == product.engine.desc().compute &&
            DotMethodOf(*last) == DotMethodOf(product) &&
            EpilogueBytes(*last, frame) == EpilogueBytes(product, frame);
        RunRows(a, product, frame, index, rows, is_quantized, executor);
        last = &product;
      }
    }
  }
}

size_t ProductStage::ScratchBytes(const Frame& frame,
                                  const ScratchRequest& /*request*/) const {
  size_t bytes = 0;
  for (const Product& product : products) {
    size_t own = EpilogueBytes(product, frame);
    if (product.engine.desc().compute == Compute::kI8) {
      own += product.engine.WorkspaceSize({.m = frame.Size(a.shape[0]),
                                           .n = product.packed->n(),
                                           .k = product.packed->k()});
    }
    bytes = std::max(bytes, own);
  }
  return bytes;
}

std::string ProductStage::Heading() const {
  std::string text;
  for (const Product& product : products) {
    AddToList(text,
              Concat("matmul",
                     product.packed ? ", weights packed as " +
                                          to_string(product.engine.storage())
                                    : "",
                     product.epilogue ? ", with an epilogue" : ""),
              "; ");
  }
  return text;
}

std::vector<const Kernel*> ProductStage::Kernels() const {
  std::vector<const Kernel*> kernels;
  for (const Product& product : products) {
    if (product.epilogue) kernels.push_back(product.epilogue.get());
  }
  return kernels;
}

}  // namespace jitkern::graph

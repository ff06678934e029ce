#include "graph/run/products.h"

#include <algorithm>
#include <memory_resource>
#include <span>
#include <utility>

#include "jit/base/text.h"
#include "ops/gemm/products.h"

namespace jitkern::graph {
namespace {

// Calls that share a parallel region. They are kept on the stack.
constexpr size_t kMaxSiblings = 8;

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
  args.workspace = frame.scratch.data();
  args.workspace_bytes = frame.scratch.size();
  if (!product.zero_points) return args;
  args.codes = std::exchange(args.a, nullptr);
  args.code_type = a.dtype;
  args.zero_point_stride = frame.Size(product.zero_points->strides[0]);
  args.zero_points = frame.Address(*product.zero_points);
  args.sums = reinterpret_cast<int32_t*>(std::exchange(args.c, nullptr));
  return args;
}

void RunSiblings(const Placed& a, std::span<const Product> products,
                 const Frame& frame, int64_t index, const Executor& executor) {
  using internal::GemmCall;
  alignas(GemmCall) std::byte room[kMaxSiblings * sizeof(GemmCall)];
  std::pmr::monotonic_buffer_resource stack(room, sizeof(room));
  std::pmr::vector<GemmCall> calls(&stack);
  calls.reserve(products.size());
  KernelEpilogue epilogues[kMaxSiblings];
  for (const Product& product : products) {
    const IntegerGemmArgs args = ArgumentsOf(a, product, frame, index);
    if (args.n == 0) continue;
    KernelEpilogue& epilogue = epilogues[calls.size()];
    epilogue = {product.epilogue.get(), frame, index * args.batch * args.m,
                args.m};
    calls.emplace_back(product.engine, args).epilogue = epilogue.get();
  }
  if (!calls.empty()) RunProducts(calls, executor);
}

}  // namespace

BlockEpilogue KernelEpilogue::get() const {
  if (kernel_ == nullptr) return {};
  const auto finish = [](const void* pointer, const SummedBlock& block,
                         std::byte* scratch) {
    const auto& self = *static_cast<const KernelEpilogue*>(pointer);
    self.kernel_->Run(
        *self.frame_,
        Region{self.first_row_ + block.batch * self.rows_ + block.row,
               block.rows, block.column, block.columns},
        scratch);
  };
  return {.run = finish,
          .context = this,
          .scratch_bytes = EpilogueBytes(kernel_, *frame_)};
}

void ProductStage::Run(const Frame& frame, const Executor& executor) const {
  const Shape shape = frame.Sizes(a.shape);
  if (Leading(shape, 1).elements() == 0) return;
  for (int64_t index = 0; index < Leading(shape, 3).elements(); ++index) {
    ForEachPart({0, std::ssize(products)}, kMaxSiblings, [&](IndexRange own) {
      RunSiblings(a, std::span(products).subspan(own.start, own.size), frame,
                  index, executor);
    });
  }
}

internal::WorkspaceNeeds ProductStage::Needs(const Frame& frame) const {
  internal::WorkspaceNeeds needs;
  const Product* last = nullptr;
  for (const Product& product : products) {
    needs.task_bytes = std::max(needs.task_bytes,
                                EpilogueBytes(product.epilogue.get(), frame));
    const Product* before = std::exchange(last, &product);
    if (product.engine.desc().compute != Compute::kI8) continue;
    if (before != nullptr &&
        product.engine.QuantizesLike(&*product.packed, before->engine,
                                     &*before->packed))
      continue;
    const GemmArgs sizes = {.m = frame.Size(a.shape[0]),
                            .n = product.packed->n(),
                            .k = product.packed->k()};
    needs.shared_bytes += product.engine.Needs(sizes).shared_bytes;
  }
  return needs;
}

std::string ProductStage::Heading() const {
  std::string text;
  for (const Product& product : products) {
    AddToList(text,
              Concat("matmul",
                     product.packed ? ", weights packed as " +
                                          to_string(product.engine.layout())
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

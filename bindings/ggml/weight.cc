#include "weight.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>

#include "jitkern/attention.h"

namespace jitkern::ggml {
namespace {

// The host has no threads while it loads, so packing brings its own for a
// moment. More than a few would only wait for memory.
Executor PackingThreads() {
  constexpr int kMostThreads = 8;
  cpu_set_t cpus;
  const int count = sched_getaffinity(0, sizeof(cpus), &cpus) == 0
                        ? std::min(CPU_COUNT(&cpus), kMostThreads)
                        : kMostThreads;
  return {count, [](int tasks, const Executor::Task& task) {
            std::vector<std::jthread> threads;
            for (int i = 1; i < tasks; ++i) {
              try {
                threads.emplace_back(std::cref(task), i);
              } catch (const std::system_error&) {
                task(i);
              }
            }
            task(0);
          }};
}

}  // namespace

std::optional<GemmDesc> DescribeWeight(const Host& host,
                                       const ggml_tensor& tensor) {
  if (tensor.view_src != nullptr || tensor.ne[3] != 1 ||
      host.nbytes(&tensor) == 0 || !host.is_contiguous(&tensor)) {
    return std::nullopt;
  }
  GemmDesc desc = {.n = tensor.ne[1], .k = tensor.ne[0], .transpose_b = true};
  if (tensor.type == GGML_TYPE_F16 || tensor.type == GGML_TYPE_BF16) {
    desc.weights = tensor.type == GGML_TYPE_F16 ? DType::kF16 : DType::kBF16;
    return desc;
  }
  try {
    desc.format = ParseWeightFormat(host.type_name(tensor.type));
    desc.compute = Compute::kI8;
    const BlockSize block = BlockSizeOf(desc.format);
    if (tensor.nb[1] == desc.k / block.weights * block.bytes) return desc;
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

Weight::Weight(const Host& host, const ggml_tensor& tensor,
               const GemmDesc& desc)
    : gemm_(desc),
      unpacked_(static_cast<std::byte*>(tensor.data)),
      matrix_bytes_(host.nbytes(&tensor) / tensor.ne[2]),
      matrices_(tensor.ne[2]) {
  for (const PackedWeights& matrix : matrices_)
    experts_.push_back({.packed = &matrix});
}

size_t Weight::PackedStride() const {
  constexpr size_t kStep = PackedMemory::kAlignment;
  return (gemm_.packed_bytes() + kStep - 1) / kStep * kStep;
}

void Weight::Pack(const void* data, std::byte* to) {
  is_packed_ = is_restored_ = false;
  const Executor threads = PackingThreads();
  // What could be wrong with any matrix is wrong with the first.
  PackMatrix(0, data, to, threads);
  std::atomic<size_t> next = 1;
  std::atomic<bool> has_failed = false;
  const auto pack_others = [&](int /*task*/) {
    try {
      for (size_t i = next++; i < matrices_.size(); i = next++)
        PackMatrix(i, data, to, {});
    } catch (const std::bad_alloc&) {
      has_failed = true;
    }
  };
  if (matrices_.size() > 1) threads.Run(threads.threads(), pack_others);
  if (has_failed) throw std::bad_alloc();
  is_packed_ = true;
}

void Weight::PackMatrix(size_t index, const void* data, std::byte* to,
                        const Executor& executor) {
  const GemmDesc& desc = gemm_.desc();
  const void* from =
      static_cast<const std::byte*>(data) + index * matrix_bytes_;
  const PackedMemory memory = {to + index * PackedStride(), PackedStride()};
  matrices_[index] =
      desc.format == WeightFormat::kPlain
          ? gemm_.Pack(ConstTensor(from, desc.weights, {desc.n, desc.k}),
                       executor, memory)
          : gemm_.PackBlocks(from, matrix_bytes_, executor, memory);
}

void Weight::Restore() {
  const std::lock_guard lock(mutex_);
  if (!is_packed_ || is_restored_) return;
  const GemmDesc& desc = gemm_.desc();
  std::byte* to = unpacked_;
  if (desc.format == WeightFormat::kPlain) {
    const Converter narrow(DType::kF32, desc.weights);
    std::vector<float> floats(desc.k);
    for (const PackedWeights& matrix : matrices_) {
      for (int64_t row = 0; row < desc.n; ++row, to += matrix_bytes_ / desc.n) {
        matrix.ReadRow(row, floats.data());
        narrow.Run(floats.data(), to, desc.k);
      }
    }
  } else {
    for (const PackedWeights& matrix : matrices_) {
      matrix.ReadBlocks(to, matrix_bytes_);
      to += matrix_bytes_;
    }
  }
  is_restored_ = true;
}

void Weight::Abandon() {
  Restore();
  is_packed_ = false;
}

}  // namespace jitkern::ggml

#include "jit/gemm/driver.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <iterator>

#include "jit/base/arithmetic.h"
#include "jit/base/narrow_float.h"
#include "jit/gemm/block_loop.h"
#include "jit/gemm/packed_layout.h"

namespace jitkern {

namespace {

template <class T>
const T* Offset(const void* pointer, int64_t bytes) {
  return reinterpret_cast<const T*>(static_cast<const char*>(pointer) + bytes);
}

// The back end of ForEachBlock that runs it, on elements of type T.
template <class T>
class Driver {
 public:
  explicit Driver(const GemmRun& run)
      : run_(run), p_(run.problem), plan_(run.plan) {}

  template <class Body>
  static void Split(IndexRange range, int64_t size, Body body) {
    int64_t done = 0;
    do {
      body({range.start + done, std::min(size, range.size - done)});
    } while ((done += size) < range.size);
  }

  template <class Body>
  void Sum(IndexRange rows, IndexRange columns, Body body) {
    if (p_.sums == Sums::kOnStack || p_.sums == Sums::kGated) {
      return SumOnStack(rows, columns, body);
    }
    SumInto(C(rows, columns), run_.c_stride, run_.b, body);
    Finish(rows, columns, nullptr);
  }

  void Multiply(IndexRange rows, IndexRange columns, IndexRange depth) const {
    // With k = 0 there is no A or B, but null would allow no arithmetic.
    Block block = {.a = sums_,
                   .b = sums_,
                   .c = sums_,
                   .m = rows.size,
                   .n = columns.size,
                   .k = depth.size,
                   .a_stride = p_.a_stride,
                   .b_stride = p_.b_stride,
                   .c_stride = sums_stride_,
                   .resume = depth.start,
                   .integer_c = run_.integer_c,
                   .reproducible = p_.reproducible};
    if (depth.start + depth.size == p_.k) {
      block.alpha = b_->alpha;
      block.bounds = b_->bounds;
      if (b_->bias != nullptr) block.bias = b_->bias + columns.start;
      if (b_->scales != nullptr && plan_.kind.weights == DType::kI8) {
        block.scales = b_->scales + columns.start;
      }
    }
    if (block.k == 0) return Call(block);
    block.a = p_.windows != nullptr ? run_.a : A(rows.start, depth.start);
    block.b = B(depth.start, columns.start);
    if (p_.b_layout == BLayout::kPanels) {
      block.prefetch_end =
          Offset<char>(block.b, CeilDiv(block.n, kPanelWidth) * p_.b_stride);
      block.prefetch_after = StripAfter(columns, depth);
    }
    if (plan_.kind.prefetch == Prefetch::kNextStripOfB) {
      block.prefetch_rate = PrefetchRate(plan_, block.m);
      // A strip of whole panels has no holes.
      const bool in_order = block.k == p_.k && !plan_.prefetches_abreast;
      block.prefetch_gap = in_order ? block.prefetch_rate : p_.b_stride;
      block.prefetch_advance =
          block.prefetch_rate * (in_order ? plan_.tile.nr / kPanelWidth : 1);
    }
    if (b_->large.pairs != nullptr &&
        run_.kernels.quant->find_lost_sums(
            block, {b_->large.pairs,
                    b_->large.starts + columns.start / kPanelWidth})) {
      block.resume = block.resumes_integers = 1;
    }
    if (p_.windows != nullptr) return MultiplyWindows(block, depth.start);
    if (!plan_.copy_a && plan_.copy_columns == 0) return Call(block);
    MultiplyCopies(block, depth.start, columns.start);
  }

 private:
  static constexpr int64_t kBytes = sizeof(T);

  const void* A(int64_t row, int64_t k) const {
    if (p_.quant != nullptr && p_.quant->integer) {
      const int64_t group = p_.quant->shape.group;
      return Offset<char>(
          run_.a, row * p_.a_stride +
                      k / group * ActivationBytes(p_.quant->method, group));
    }
    return p_.transpose_a ? Offset<T>(run_.a, k * p_.a_stride) + row
                          : Offset<T>(run_.a, row * p_.a_stride) + k;
  }

  const void* B(int64_t k, int64_t column) const {
    if (p_.b_layout == BLayout::kRows) {
      return Offset<T>(b_->data, k * p_.b_stride) + column;
    }
    if (p_.b_layout == BLayout::kColumns) {
      return Offset<T>(b_->data, column * p_.b_stride) + k;
    }
    const char* panel =
        Offset<char>(b_->data, column / kPanelWidth * p_.b_stride);
    if (p_.quant == nullptr) {
      return panel + k * kPanelWidth * WeightBytes(p_.weights);
    }
    // Widening finds its own way down a panel.
    const QuantShape& shape = p_.quant->shape;
    return panel +
           (p_.quant->integer ? k / shape.block * shape.block_bytes : 0);
  }

  // The first strip further down K, or else to the right, where this thread's
  // next run starts. At B's end it is the block's own, since prefetching what
  // is not mapped would walk the page tables every time.
  const void* StripAfter(IndexRange columns, IndexRange depth) const {
    if (End(depth) < p_.k) return B(End(depth), columns.start);
    return End(columns) < p_.n ? B(0, End(columns))
                               : B(depth.start, columns.start);
  }

  T* C(IndexRange rows, IndexRange columns) const {
    return const_cast<T*>(Offset<T>(run_.c, rows.start * run_.c_stride)) +
           columns.start;
  }

  template <class Body>
  void SumInto(T* sums, int64_t stride, const GemmWeights& b, Body& body) {
    sums_ = sums;
    sums_stride_ = stride;
    b_ = &b;
    body();
  }

  void Finish(IndexRange rows, IndexRange columns, T* gate) const {
    if constexpr (std::is_same_v<T, float>) {
      if (run_.epilogue.run == nullptr) return;
      run_.epilogue.run(
          run_.epilogue.context,
          {run_.batch, rows.start, columns.start, rows.size, columns.size,
           sums_, sums_stride_ / kBytes, C(rows, columns), gate},
          run_.epilogue.scratch);
    }
  }

  template <class Body>
  [[gnu::noinline]] void SumOnStack(IndexRange rows, IndexRange columns,
                                    Body& body) {
    alignas(kCacheLineBytes) T sums[kSumsBytes / kBytes];
    const int64_t stride = RoundUp(columns.size, kPanelWidth) * kBytes;
    T* gate = p_.sums == Sums::kGated ? sums + std::size(sums) / 2 : nullptr;
    if (gate != nullptr) SumInto(gate, stride, run_.gate, body);
    SumInto(sums, stride, run_.b, body);
    Finish(rows, columns, gate);
  }

  void Call(const Block& block) const {
    if (run_.generated == nullptr) {
      return plan_.kind.quant != nullptr
                 ? run_.kernels.quant->multiply(*plan_.kind.quant, block)
                 : run_.kernels.multiply(plan_.kind, block);
    }
    (*run_.generated)[block.m <= kFewRows ? block.m : 0](&block);
  }

  // Generated code takes whole taps and all segments at once.
  void MultiplyWindows(const Block& whole, int64_t first) const {
    const auto& [taps, run, segment_rows, segment_stride] = *p_.windows;
    const bool is_generated = run_.generated != nullptr;
    Block block = whole;
    block.segment_rows = segment_rows;
    block.segment_gap = segment_stride - segment_rows * block.a_stride;
    for (int64_t done = 0; done < whole.k;) {
      const int64_t k = first + done;
      block.k = std::min(run - k % run, whole.k - done);
      block.taps = taps + k / run;
      block.taps_end =
          block.taps +
          (is_generated && block.k == run ? (whole.k - done) / run : 1);
      block.a = static_cast<const T*>(whole.a) + k % run;
      block.b = static_cast<const T*>(whole.b) + done * kPanelWidth;
      block.resume = k;
      done += block.k * (block.taps_end - block.taps);
      block.bias = done == whole.k ? whole.bias : nullptr;
      block.bounds = done == whole.k ? whole.bounds : nullptr;
      if (is_generated) {
        (*run_.generated)[0](&block);
        continue;
      }
      Block segment = block;
      segment.m = segment_rows;
      for (int64_t i = 0; i * segment_rows < whole.m; ++i) {
        segment.a = Offset<char>(block.a, *block.taps + i * segment_stride);
        segment.c =
            static_cast<char*>(whole.c) + i * segment_rows * whole.c_stride;
        run_.kernels.multiply(plan_.kind, segment);
      }
    }
  }

  // The block starts at `k` and `column`.
  [[gnu::noinline]] void MultiplyCopies(Block block, int64_t k,
                                        int64_t column) const {
    alignas(kCacheLineBytes) T copies[kCopyBytes / kBytes];
    if (plan_.copy_a) CopyA(block, copies + plan_.copy_columns * block.k);
    if (plan_.copy_columns == 0) return Call(block);
    if (plan_.kind.layout == BLayout::kPanels) {
      return MultiplyCopiedStrips(block, k, copies);
    }
    GatherColumns(block, column, copies);
    Call(block);
  }

  // Points `block` at a dense copy of its transposed A.
  void CopyA(Block& block, T* copy) const {
    for (int64_t k = 0; k < block.k; ++k) {
      const T* from = Offset<T>(block.a, k * block.a_stride);
      if (plan_.kind.transpose_a) {
        // The hardware prefetches nothing of so short a row.
        constexpr int kRowsAhead = 8;
        const int64_t ahead = std::min<int64_t>(kRowsAhead, block.k - 1 - k);
        for (int64_t at = 0; at < block.m * kBytes; at += kCacheLineBytes) {
          __builtin_prefetch(Offset<char>(from, ahead * block.a_stride + at));
        }
        std::memcpy(copy + k * block.m, from, block.m * kBytes);
      } else {
        for (int64_t i = 0; i < block.m; ++i) copy[i * block.k + k] = from[i];
      }
    }
    block.a = copy;
    block.a_stride = (plan_.kind.transpose_a ? block.m : block.k) * kBytes;
  }

  // Copies `columns` of the block's B, from `column` on, into panels.
  void CopyStrip(const Block& block, int64_t k, int64_t column, int64_t columns,
                 T* copy) const {
    if (p_.b_layout == BLayout::kRows) {
      return run_.kernels.copy_rows(Offset<T>(block.b, column * kBytes),
                                    p_.b_stride, block.k, columns, copy);
    }
    if (p_.b_layout == BLayout::kColumns) {
      return run_.kernels.copy_columns(Offset<T>(block.b, column * p_.b_stride),
                                       p_.b_stride, block.k, columns, copy);
    }
    if constexpr (std::is_same_v<T, float>) {
      for (int64_t done = 0; done < columns; done += kPanelWidth) {
        run_.kernels.quant->widen(
            *p_.quant,
            Offset<char>(block.b, (column + done) / kPanelWidth * p_.b_stride),
            k, block.k, copy + done * block.k);
      }
    }
  }

  void MultiplyCopiedStrips(const Block& block, int64_t k, T* copy) const {
    Block strip = block;
    strip.b = copy;
    strip.b_stride = kPanelWidth * block.k * kBytes;
    for (int64_t column = 0; column < block.n; column += plan_.copy_columns) {
      strip.n = std::min(plan_.copy_columns, block.n - column);
      strip.c = static_cast<T*>(block.c) + column;
      if (block.bias != nullptr) strip.bias = block.bias + column;
      CopyStrip(block, k, column, strip.n, copy);
      Call(strip);
    }
  }

  // Points `block` at a copy of its few columns of B, the first of which is
  // number `first`, for dot products.
  void GatherColumns(Block& block, int64_t first, T* copy) const {
    const int64_t step =
        p_.b_layout == BLayout::kRows ? p_.b_stride / kBytes : kPanelWidth;
    for (int64_t j = 0; j < block.n; ++j) {
      T* to = copy + j * block.k;
      if (p_.weights == p_.type) {
        const T* from = static_cast<const T*>(block.b) + j;
        for (int64_t k = 0; k < block.k; ++k) to[k] = from[k * step];
        continue;
      }
      const T scale = b_->scales != nullptr ? b_->scales[first + j] : 1;
      for (int64_t k = 0; k < block.k; ++k) {
        to[k] = scale *
                static_cast<T>(ElementAt(block.b, p_.weights, k * step + j));
      }
    }
    block.b = copy;
    block.b_stride = block.k * kBytes;
  }

  const GemmRun& run_;
  const GemmProblem& p_;
  const GemmPlan& plan_;
  T* sums_ = nullptr;  // of the current block of C
  int64_t sums_stride_ = 0;
  const GemmWeights* b_ = nullptr;  // what they are the sums of
};

template <class T>
void Run(const GemmRun& run, IndexRange rows, IndexRange columns) {
  Driver<T> driver(run);
  ForEachBlock(run.plan, driver, rows, columns, {0, run.problem.k});
}

}  // namespace

void RunGemm(const GemmRun& run, IndexRange rows, IndexRange columns) {
  run.problem.type == DType::kF64 ? Run<double>(run, rows, columns)
                                  : Run<float>(run, rows, columns);
}

}  // namespace jitkern

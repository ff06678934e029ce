// MatMul.
#ifndef JITKERN_GEN_KERNELS_MATMUL_H_
#define JITKERN_GEN_KERNELS_MATMUL_H_

#include <optional>

#include "gen/gemm/plan.h"
#include "gen/gemm/sweep.h"
#include "gen/gemm/tile.h"
#include "gen/kernels/emitter.h"
#include "gen/x86/frame.h"
#include "jit/gemm/blocking.h"

namespace jitkern::gen {
namespace {

using Xbyak::util::rsp;

class MatMul {
 public:
  MatMul(Assembler& a, const Key& key)
      : a_(a), frame_(a), m_(key.m), n_(key.width), k_(key.k) {
    const int64_t bytes = a.element_bytes();
    block_.layout = key.packed ? BLayout::kPanels : BLayout::kRows;
    block_.weights = a.is_double() ? DType::kF64 : DType::kF32;
    block_.m = m_;
    block_.n = n_;
    block_.k = k_;
    block_.a = {k_ * bytes, bytes};
    block_.b_stride = (key.packed ? kPanelWidth * k_ : n_) * bytes;
    block_.c_stride = n_ * bytes;
    b_row_bytes_ = BStrides(block_).along.value();
    packed_ = key.packed;
  }

  void Emit(Array a_array, Array b_array, Array c_array,
            Struct<matmul_attr_t> attr) {
    if (m_ == 0 || n_ == 0) return frame_.Return();
    Plan();
    const auto [a, b, c] = frame_.TakeArguments(a_array, b_array, c_array);
    if (packed_) {
      a_.mov(b, a_.ptr[Frame::Peek(a_, attr, Frame::Scratch()) +
                       offsetof(matmul_attr_t, packed_weight)]);
    }
    registers_ = TakeProductRegisters(frame_, block_, a, b, c);
    if (block_rows_ == m_ && block_depth_ == k_) {
      Enter();
      EmitBlock(m_, k_);
    } else {
      EmitBlocks();
    }
    frame_.Return();
  }

 private:
  // Chooses the kind of tile, the size of a block, and what is copied.
  void Plan() {
    const Caches& caches = a_.target().caches;
    const int bytes = a_.element_bytes();
    const bool b_is_column = b_row_bytes_ == bytes;
    block_depth_ =
        PackedDepth(caches, m_, k_, UsualStripBytes(a_.target().isa, bytes));
    if (DotProductsPay(a_, m_, n_, k_, !b_is_column)) {
      block_.layout = BLayout::kColumns;
      block_depth_ = b_is_column ? k_ : CopiedDepth(caches, k_, n_ * bytes);
      block_.b_stride = RoundUp(block_depth_ * bytes, a_.vector_bytes());
      if (!b_is_column) transposed_ = ReserveCopy(n_ * block_.b_stride.value());
      strip_columns_ = StripColumns(a_, block_);
      block_rows_ = m_;
      return;
    }
    if (!packed_) PlanRowMajor();
    block_rows_ = BlockRows(caches, m_, block_depth_ * bytes);
    // A panel of doubles leaves AVX2 tiles of three rows, with no loads to
    // spare.
    const int reluctance = a_.is_double() && !a_.avx512() ? 4 : 1;
    if (packed_ && PrefetchPays(caches, m_, n_ * k_ * bytes / reluctance)) {
      block_.prefetch_rate = PrefetchRate(block_rows_, bytes);
      block_.prefetch_end = ReserveSlot();
    }
    strip_columns_ = StripColumns(a_, block_);
  }

  void PlanRowMajor() {
    const Caches& caches = a_.target().caches;
    Product copying = block_;
    copying.copy_offset = 0;
    const int64_t strip_bytes = StripColumns(a_, copying) * a_.element_bytes();
    if (CopyPays(caches, m_, k_, b_row_bytes_, strip_bytes)) {
      block_depth_ = CopiedDepth(caches, k_, strip_bytes);
      block_.copy_offset = ReserveCopy(block_depth_ * strip_bytes);
    } else if (m_ <= kMostStreamingRows) {
      block_depth_ = StreamedDepth(caches, k_, b_row_bytes_);
    }
  }

  int ReserveCopy(int64_t bytes) {
    return frame_.ReserveStack(static_cast<int>(bytes), kCacheLineBytes);
  }
  Quantity ReserveSlot() {
    return Quantity::At(rsp, frame_.ReserveStack(8, 8));
  }

  void Enter() {
    frame_.Enter();
    if (block_.prefetch_rate.is_zero()) return;
    a_.mov(Frame::Scratch(), PackedSize(n_, k_) * a_.element_bytes());
    a_.add(Frame::Scratch(), registers_.b);
    a_.mov(block_.prefetch_end.address(), Frame::Scratch());
  }

  // Emits body(size) for the whole blocks of `extent`, and for the rest.
  template <class Body>
  void ForEachBlock(Quantity counter, int64_t extent, int64_t size, Body body) {
    if (size == extent) return body(size);
    Xbyak::Label top;
    a_.mov(counter.address(), extent / size);
    a_.L(top);
    body(size);
    a_.dec(counter.address());
    a_.jnz(top);
    if (extent % size > 0) body(extent % size);
  }

  // A sweep uses every register, so these loops keep their state on the stack.
  void EmitBlocks() {
    const Quantity a = ReserveSlot();
    const Quantity b = ReserveSlot();
    const Quantity c = ReserveSlot();
    const Quantity row_blocks = ReserveSlot();
    const Quantity depth_blocks = ReserveSlot();
    const Quantity depth_done = ReserveSlot();
    if (block_depth_ < k_) block_.resume = depth_done;
    Enter();
    a_.mov(a.address(), registers_.a);
    a_.mov(b.address(), registers_.b);
    a_.mov(c.address(), registers_.c);
    const auto advance = [&](Quantity slot, int64_t amount) {
      a_.mov(Frame::Scratch(), amount);
      a_.add(slot.address(), Frame::Scratch());
    };
    ForEachBlock(row_blocks, m_, block_rows_, [&](int64_t rows) {
      a_.mov(depth_done.address(), 0);
      ForEachBlock(depth_blocks, k_, block_depth_, [&](int64_t depth) {
        Load(a_, registers_.a, a);
        Load(a_, registers_.b, b);
        Load(a_, registers_.c, c);
        Advance(a_, registers_.a, depth_done, a_.element_bytes());
        Advance(a_, registers_.b, depth_done, b_row_bytes_);
        EmitBlock(rows, depth);
        advance(depth_done, depth);
      });
      advance(a, rows * block_.a.across.value());
      advance(c, rows * block_.c_stride.value());
    });
  }

  void EmitBlock(int64_t rows, int64_t depth) {
    if (transposed_) TransposeB(depth);
    block_.m = rows;
    block_.k = depth;
    EmitSweep(a_, block_, registers_, strip_columns_);
  }

  // Copies the few columns of B to the stack, and points B there.
  void TransposeB(int64_t depth) {
    const Xbyak::Reg64 to = registers_.b_cursor.bases[0];
    const Xbyak::Reg element =
        Frame::Scratch().changeBit(8 * a_.element_bytes());
    a_.lea(to, a_.ptr[rsp + *transposed_]);
    Repeat(a_, registers_.depth, depth, [&] {
      for (int column = 0; column < n_; ++column) {
        a_.mov(element, a_.ptr[registers_.b + column * a_.element_bytes()]);
        a_.mov(a_.ptr[to + column * block_.b_stride.value()], element);
      }
      Advance(a_, registers_.b, b_row_bytes_);
      Advance(a_, to, a_.element_bytes());
    });
    a_.lea(registers_.b, a_.ptr[rsp + *transposed_]);
  }

  Assembler& a_;
  Frame frame_;
  const int64_t m_;
  const int64_t n_;
  const int64_t k_;
  bool packed_;
  int64_t b_row_bytes_;  // from one k to the next in the caller's B
  Product block_;
  ProductRegisters registers_;
  int64_t block_rows_ = 0;
  int64_t block_depth_ = 0;
  int strip_columns_ = 0;
  std::optional<int> transposed_;  // where on the stack B's columns are
};

void Emit(Emitter<kMatMul> e, Array a, Array b, Array c,
          Struct<matmul_attr_t> attr) {
  MatMul(e.a, e.key).Emit(a, b, c, attr);
}

}  // namespace
}  // namespace jitkern::gen

#endif  // JITKERN_GEN_KERNELS_MATMUL_H_

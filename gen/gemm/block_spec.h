// What the GEMM generator is asked for: one block of a product.
#ifndef JITKERN_GEN_GEMM_BLOCK_SPEC_H_
#define JITKERN_GEN_GEMM_BLOCK_SPEC_H_

#include <optional>

#include "gen/gemm/operands.h"
#include "gen/gemm/step.h"
#include "jit/gemm/block.h"

namespace jitkern::gen {

// The fields mean what those of Block do, but each may be a constant.
struct BlockSpec {
  const MicroStep* step = nullptr;  // dot products have none
  BLayout layout = BLayout::kRows;
  DType weights = DType::kF32;
  Quantity m = 0;
  Quantity n = 0;
  Quantity k = 0;
  Strides a = {};
  Quantity b_stride = 0;
  Quantity c_stride = 0;
  Quantity resume = 0;
  Quantity prefetch_rate = 0;
  // These two are read at the call, if there is a rate.
  Quantity prefetch_end = 0;
  Quantity prefetch_after = 0;
  // These two serve steps that are deeper than 1.
  Quantity prefetch_gap = 0;
  Quantity prefetch_advance = 0;
  // Up to so many rows are one micro-kernel, which prefetches its own strip.
  int lone_rows = 0;
  // These two need an n that is read at the call.
  Quantity alpha = 0;
  Quantity bias = 0;
  Quantity bounds = 0;

  // In place of a prefetch rate: whether a tile prefetches the next one's rows
  // of A. Needs an m and a stride of A that are read at the call.
  bool prefetch_a = false;
  // In place of a prefetch rate: how many bytes ahead a tile prefetches its own
  // panels.
  int prefetch_lead = 0;
  // If n is read at the call: the last whole strip shrinks to so many columns,
  // where it would leave fewer.
  int least_columns = 0;
  // Whether a sum must be one chain in the order of k.
  bool ordered = false;
  // Where on the stack the first tile of a strip leaves a dense copy of it for
  // the others. If m is read at the call, it has kCopyBytes and a word, and a
  // strip that does not fit is not copied.
  std::optional<int> copy_offset = std::nullopt;

  // As in Block. They need an m that is read at the call.
  struct Windows {
    Quantity a;  // at the first row
    Quantity taps;
    Quantity taps_end;
    Quantity segment_rows;
    Quantity segment_gap;
    // On the stack, as no register is left.
    Quantity tap;
    Quantity rows_left;
  };
  std::optional<Windows> windows = std::nullopt;
};

// The general registers of a product.
struct BlockRegisters {
  // At the current tile.
  Xbyak::Reg64 a;
  Xbyak::Reg64 b;
  Xbyak::Reg64 c;
  // Loop counters: what is left, where the extent is read at the call.
  Xbyak::Reg64 rows;
  Xbyak::Reg64 columns;
  Xbyak::Reg64 depth;
  Cursor::Registers a_cursor;
  Cursor::Registers b_cursor;
  Cursor::Registers copy_cursor;
  Xbyak::Reg64 prefetch;
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_GEMM_BLOCK_SPEC_H_

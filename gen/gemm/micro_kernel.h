// Micro-kernels: each holds a tile of C in accumulators, over a block's K.
#ifndef JITKERN_GEN_GEMM_MICRO_KERNEL_H_
#define JITKERN_GEN_GEMM_MICRO_KERNEL_H_

#include "gen/gemm/block_spec.h"
#include "gen/x86/assembler.h"

namespace jitkern::gen {

struct Tile {
  enum class Source { kB, kBWhileCopying, kCopy };

  int rows = 0;
  int columns = 0;
  // Whether the last vector ends where the register `columns` says.
  bool ragged = false;
  Source source = Source::kB;
};

// The strides of B, whose lines are its panels or its columns.
Strides BStrides(const BlockSpec& spec);

// In the copy of a strip.
int64_t CopyBytesOfStep(const Assembler& a, const StepShape& shape,
                        int vectors);

// Vectors run along n: each step adds a column of A times a row of B.
void EmitMicroKernel(Assembler& a, const BlockSpec& spec,
                     const BlockRegisters& registers, const Tile& tile);

// Vectors run along k, and are summed across at the end. For BLayout::kColumns.
void EmitDotMicroKernel(Assembler& a, const BlockSpec& spec,
                        const BlockRegisters& registers, const Tile& tile);

// Emits the FMAs of one step: sum(row, column) += of_a(row) * of_b(column). The
// shorter side is held in registers from `spare` on, and the other passes
// through the rest. `load_a` and `load_b` take an index and a register.
template <class LoadA, class LoadB, class Fma>
void EmitOuterProduct(int rows, int columns, int spare, int registers,
                      LoadA load_a, LoadB load_b, Fma fma) {
  const bool hold_b = columns <= rows;
  const int held = hold_b ? columns : rows;
  const int passing = hold_b ? rows : columns;
  for (int i = 0; i < held; ++i) {
    hold_b ? load_b(i, spare + i) : load_a(i, spare + i);
  }
  for (int j = 0; j < passing; ++j) {
    const int other = spare + held + j % (registers - spare - held);
    hold_b ? load_a(j, other) : load_b(j, other);
    for (int i = 0; i < held; ++i) {
      hold_b ? fma(j, i, other, spare + i) : fma(i, j, spare + i, other);
    }
  }
}

// Emits a loop that takes `stride` of the depth at a time, and then the rest:
// all at once if the depth is known, or else one at a time in a loop. It calls
// take(count, in_loop), which must commit its cursors if it is in a loop.
template <class Take>
void EmitKLoop(Assembler& a, const Xbyak::Reg64& counter, Quantity depth,
               int stride, Take take) {
  if (depth.known()) {
    const int64_t count = depth.value() / stride;
    const auto rest = static_cast<int>(depth.value() % stride);
    Repeat(a, counter, count, [&] { take(stride, count > 1); });
    if (rest > 0) take(rest, false);
    return;
  }
  Label many_top;
  Label rest;
  Label few_top;
  Label done;
  Load(a, counter, depth);
  a.sub(counter, stride);
  a.jl(rest);
  a.L(many_top);
  take(stride, true);
  a.sub(counter, stride);
  a.jge(many_top);
  a.L(rest);
  if (stride == 1) return;
  a.add(counter, stride);
  a.jz(done);
  a.L(few_top);
  take(1, true);
  a.dec(counter);
  a.jnz(few_top);
  a.L(done);
}

// Points `reg` at the current strip's part of `per_column`, an array of floats.
void PointAtStrip(Assembler& a, const Xbyak::Reg64& reg, Quantity per_column,
                  const BlockSpec& spec, const BlockRegisters& registers);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_GEMM_MICRO_KERNEL_H_

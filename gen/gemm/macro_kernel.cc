#include "gen/gemm/macro_kernel.h"

#include <algorithm>
#include <bit>

#include "gen/gemm/geometry.h"
#include "gen/gemm/micro_kernel.h"
#include "jit/base/arithmetic.h"
#include "jit/gemm/packed_layout.h"
#include "jit/gemm/planner.h"

namespace jitkern::gen {
namespace {

// A micro-kernel that has a strip to itself prefetches within it, so far ahead.
constexpr int kLoneTileLeadBytes = 1024;

class MacroKernel {
 public:
  MacroKernel(Assembler& a, const BlockSpec& spec,
              const BlockRegisters& registers, int strip_columns)
      : a_(a), spec_(spec), registers_(registers), width_(strip_columns) {}

  void Emit() {
    if (!spec_.a.across.near()) {
      Load(a_, registers_.a_cursor.across, spec_.a.across);
    }
    if (!BStrides(spec_).across.near()) {
      Load(a_, registers_.b_cursor.across, spec_.b_stride);
    }
    spec_.n.known() ? KnownStrips() : CountedStrips();
  }

 private:
  void KnownStrips() {
    const int64_t n = spec_.n.value();
    Repeat(a_, registers_.columns, n / width_, [&] {
      Strip({.columns = width_});
      if (n > width_) NextStrip(width_);
    });
    if (n % width_ > 0) Strip({.columns = static_cast<int>(n % width_)});
  }

  // Whole strips, and then the one of the thinner strips that fits the rest.
  void CountedStrips() {
    const int unit = ColumnsPerAccumulator(a_, spec_);
    Label top;
    Label rest;
    Label done;
    Load(a_, registers_.columns, spec_.n);
    a_.L(top);
    a_.cmp(registers_.columns, width_);
    a_.jl(rest);
    if (spec_.least_columns > 0) AvoidThinRest(rest);
    TakeStrip(width_);
    a_.jnz(top);
    a_.jmp(done);
    a_.L(rest);
    for (int columns = unit; columns - unit + 1 < width_; columns += unit) {
      Label wider;
      a_.cmp(registers_.columns, columns);
      a_.jg(wider);
      Strip({.columns = columns, .ragged = unit > 1});
      a_.jmp(done);
      a_.L(wider);
    }
    a_.L(done);
  }

  // Where a whole strip would leave too few columns, takes a thinner one.
  void AvoidThinRest(const Label& rest) {
    Label whole;
    a_.cmp(registers_.columns, width_);
    a_.je(whole);
    a_.cmp(registers_.columns, width_ + spec_.least_columns);
    a_.jge(whole);
    TakeStrip(spec_.least_columns);
    a_.jmp(rest);
    a_.L(whole);
  }

  // Sets the zero flag if no column is left.
  void TakeStrip(int width) {
    Strip({.columns = width});
    NextStrip(width);
    a_.sub(registers_.columns, width);
  }

  void AdvanceByStrip(const Xbyak::Reg64& b, int width) {
    if (spec_.layout == BLayout::kRows) {
      Advance(a_, b, WeightBytes(spec_.weights), width);
    } else {
      const bool panels = spec_.layout == BLayout::kPanels;
      Advance(a_, b, spec_.b_stride, panels ? width / kPanelWidth : width);
    }
  }

  void NextStrip(int width) {
    AdvanceByStrip(registers_.b, width);
    Advance(a_, registers_.c, a_.element_bytes(), width);
    if (!moved_down_) return;
    // Back to the top: p - x is ~(~p + x).
    const auto rewind = [&](const Xbyak::Reg64& pointer, Quantity stride) {
      if (spec_.m.known()) {
        return Advance(a_, pointer, stride, -spec_.m.value());
      }
      a_.not_(pointer);
      Advance(a_, pointer, stride, spec_.m);
      a_.not_(pointer);
    };
    spec_.windows ? Load(a_, registers_.a, spec_.windows->a)
                  : rewind(registers_.a, spec_.a.across);
    rewind(registers_.c, spec_.c_stride);
  }

  void StartPrefetching() {
    const Xbyak::Reg64& next = registers_.prefetch;
    const Xbyak::Reg64 scratch = Frame::Scratch();
    a_.mov(next, registers_.b);
    AdvanceByStrip(next, width_);
    a_.cmp(next, spec_.prefetch_end.address());
    a_.cmovae(next, spec_.prefetch_after.address());
    if (spec_.lone_rows == 0 ||
        (spec_.m.known() && spec_.m.value() <= kFewRows))
      return;
    Load(a_, scratch, spec_.m);
    a_.cmp(scratch, spec_.lone_rows);
    a_.lea(scratch, a_.ptr[registers_.b + kLoneTileLeadBytes]);
    a_.cmovle(next, scratch);
  }

  void Strip(Tile tile) {
    if (!spec_.prefetch_rate.is_zero()) StartPrefetching();
    tile.rows = TileRows(a_, spec_, tile.columns);
    moved_down_ = !spec_.m.known() || spec_.m.value() > tile.rows;
    if (spec_.windows) return Segments(tile, *spec_.windows);
    spec_.m.known() ? KnownTiles(tile) : CountedTiles(tile, spec_.m);
  }

  void Segments(const Tile& tile, const BlockSpec::Windows& windows) {
    const Xbyak::Reg64& rows = registers_.rows;
    Label top;
    Load(a_, rows, spec_.m);
    a_.L(top);
    a_.mov(windows.rows_left.address(), rows);
    CountedTiles(tile, windows.segment_rows);
    Advance(a_, registers_.a, windows.segment_gap);
    Load(a_, rows, windows.rows_left);
    a_.sub(rows, windows.segment_rows.address());
    a_.jg(top);
  }

  // The fewest tiles that cover the rows, differing in height by one at most.
  void KnownTiles(Tile tile) {
    const int64_t m = spec_.m.value();
    const int64_t tiles = CeilDiv(m, tile.rows);
    tile.rows = static_cast<int>(CeilDiv(m, tiles));
    const int64_t shorter = tiles * tile.rows - m;
    int64_t taller = tiles - shorter;
    if (spec_.copy_offset && tiles > 1) {
      tile.source = Tile::Source::kBWhileCopying;
      EmitTile(tile);
      tile.source = Tile::Source::kCopy;
      --taller;
    }
    Repeat(a_, registers_.rows, taller, [&] { EmitTile(tile); });
    --tile.rows;
    Repeat(a_, registers_.rows, shorter, [&] { EmitTile(tile); });
  }

  // Tiles of each height in turn, from the tallest. A height is skipped if it
  // would leave too few rows to keep the FMA units busy.
  void CountedTiles(Tile tile, Quantity rows) {
    const int width = CeilDiv(tile.columns, ColumnsPerAccumulator(a_, spec_));
    const int enough = CeilDiv(a_.target().tuning.fmas_in_flight + 1, width);
    Label done;
    Load(a_, registers_.rows, rows);
    if (spec_.copy_offset && tile.columns == width_ && !tile.ragged)
      TilesThatShareACopy(tile, std::min(tile.rows - 1, enough), done);
    for (; tile.rows > 0; --tile.rows) {
      Label top;
      Label take;
      Label shorter;
      a_.L(top);
      SkipIfShortK(tile.rows, width, shorter);
      a_.cmp(registers_.rows, tile.rows);
      a_.je(take, Assembler::T_SHORT);
      a_.cmp(registers_.rows, tile.rows + std::min(tile.rows - 1, enough));
      a_.jl(shorter);
      a_.L(take);
      EmitTile(tile);
      a_.sub(registers_.rows, tile.rows);
      a_.jnz(top);
      a_.jmp(done);
      a_.L(shorter);
    }
    a_.L(done);
  }

  // Takes tiles of full height while they leave no rows, or `enough`.
  void TilesThatShareACopy(Tile tile, int enough, const Label& done) {
    const StepShape shape = spec_.step->shape();
    const int64_t steps =
        kCopyBytes / CopyBytesOfStep(a_, shape, tile.columns / a_.lanes());
    Label top;
    Label rest;
    a_.cmp(registers_.rows, kLeastCopyingTiles * tile.rows);
    a_.jl(rest);
    a_.cmp(spec_.k.address(), static_cast<int>(steps * shape.depth));
    a_.jg(rest);
    const auto emit = [&](Tile::Source source) {
      const Xbyak::Address rows =
          a_.qword[a_.rsp + *spec_.copy_offset + kCopyBytes];
      tile.source = source;
      a_.mov(rows, registers_.rows);
      EmitTile(tile);
      a_.mov(registers_.rows, rows);
      a_.sub(registers_.rows, tile.rows);
    };
    emit(Tile::Source::kBWhileCopying);
    a_.L(top);
    emit(Tile::Source::kCopy);
    a_.jz(done);
    a_.cmp(registers_.rows, tile.rows);
    a_.je(top);
    a_.cmp(registers_.rows, tile.rows + enough);
    a_.jge(top);
    a_.L(rest);
  }

  // With a short K, a tile that has too many stores is used only until the rows
  // that are left divide among lower tiles.
  void SkipIfShortK(int rows, int width, const Label& skip) {
    const int smooth = a_.target().tuning.max_tile_stores / width;
    if (spec_.layout == BLayout::kColumns || spec_.windows || rows <= smooth ||
        smooth < 2 || !std::has_single_bit<unsigned>(smooth)) {
      return;
    }
    const Xbyak::Reg32 excess = Frame::Scratch().cvt32();
    Label deep;
    a_.cmp(spec_.k.address(), kShortK);
    a_.jge(deep, Assembler::T_SHORT);
    a_.mov(excess, registers_.rows.cvt32());
    a_.and_(excess, smooth - 1);
    a_.cmp(excess, rows - smooth);
    a_.jl(skip);
    a_.L(deep);
  }

  void EmitTile(const Tile& tile) {
    if (spec_.layout == BLayout::kColumns) {
      EmitDotMicroKernel(a_, spec_, registers_, tile);
    } else {
      EmitMicroKernel(a_, spec_, registers_, tile);
    }
    if (!moved_down_) return;
    Advance(a_, registers_.a, spec_.a.across, tile.rows);
    Advance(a_, registers_.c, spec_.c_stride, tile.rows);
  }

  Assembler& a_;
  const BlockSpec& spec_;
  const BlockRegisters& registers_;
  const int width_;
  bool moved_down_ = false;  // whether the current strip has several tiles
};

Cursor::Registers TakeCursor(Frame& frame, Quantity across, int64_t lines) {
  Cursor::Registers cursor;
  cursor.bases[0] = frame.TakeRegister();
  if (across.near()) return cursor;
  for (int i = 1; i < CeilDiv(lines, Cursor::kLinesPerBase); ++i) {
    cursor.bases[i] = frame.TakeRegister();
  }
  cursor.across = frame.TakeRegister();
  return cursor;
}

}  // namespace

BlockRegisters TakeBlockRegisters(Frame& frame, const BlockSpec& spec,
                                  const Xbyak::Reg64& a, const Xbyak::Reg64& b,
                                  const Xbyak::Reg64& c, int strip_columns) {
  BlockRegisters registers;
  registers.a = a;
  registers.b = b;
  registers.c = c;
  registers.rows = frame.TakeRegister();
  registers.columns = frame.TakeRegister();
  registers.depth = frame.TakeRegister();
  int64_t rows = TallRows(frame.assembler(), spec);
  if (spec.m.known()) rows = std::min(rows, spec.m.value());
  const int lines_of_b = spec.layout == BLayout::kPanels
                             ? CeilDiv(strip_columns, kPanelWidth)
                             : strip_columns;
  registers.a_cursor = TakeCursor(frame, spec.a.across, rows);
  registers.b_cursor = TakeCursor(frame, BStrides(spec).across, lines_of_b);
  // Counted tiles have no register left, and put that of the rows aside.
  if (spec.copy_offset) {
    registers.copy_cursor.bases[0] =
        spec.m.known() ? frame.TakeRegister() : registers.rows;
  }
  if (!spec.prefetch_rate.is_zero() || spec.prefetch_a) {
    registers.prefetch = frame.TakeRegister();
  }
  return registers;
}

void EmitMacroKernel(Assembler& a, const BlockSpec& spec,
                     const BlockRegisters& registers, int strip_columns) {
  MacroKernel(a, spec, registers, strip_columns).Emit();
}

}  // namespace jitkern::gen

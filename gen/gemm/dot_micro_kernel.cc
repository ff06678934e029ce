#include <algorithm>

#include "gen/gemm/geometry.h"
#include "gen/gemm/micro_kernel.h"

namespace jitkern::gen {
namespace {

using Xbyak::Xmm;
using Xbyak::Ymm;

class DotMicroKernel {
 public:
  DotMicroKernel(Assembler& a, const BlockSpec& spec,
                 const BlockRegisters& registers, const Tile& tile)
      : a_(a),
        spec_(spec),
        registers_(registers),
        tile_(tile),
        accumulators_(tile.rows * tile.columns),
        a_cursor_(a, registers.a_cursor, spec.a, tile.rows),
        b_cursor_(a, registers.b_cursor, BStrides(spec), tile.columns) {}

  void Emit() {
    for (int i = 0; i < accumulators_; ++i) a_.vxorps(Xmm(i), Xmm(i), Xmm(i));
    Accumulate();
    const int group = 16 / a_.element_bytes();
    for (int first = 0; first < accumulators_; first += group) {
      SumAcross(first, std::min(group, accumulators_ - first));
    }
    Finish();
  }

 private:
  // Free after the loop over k.
  const Xbyak::Reg64& walker() const { return registers_.depth; }

  void Accumulate() {
    a_cursor_.Start(registers_.a);
    b_cursor_.Start(registers_.b);
    const auto step = [&](int elements, bool in_loop) {
      const PartialVector part(a_, elements * a_.element_bytes() / 4);
      part.Prepare(walker());
      EmitOuterProduct(
          tile_.rows, tile_.columns, accumulators_, kDotRegisters,
          [&](int row, int index) { part.Load(index, a_cursor_.Line(row)); },
          [&](int column, int index) {
            part.Load(index, b_cursor_.Line(column));
          },
          [&](int row, int column, int from_a, int from_b) {
            JITKERN_TYPED(a_, vfmadd231p,
                          a_.Vector(row * tile_.columns + column),
                          a_.Vector(from_a), a_.Vector(from_b));
          });
      for (Cursor* cursor : {&a_cursor_, &b_cursor_}) {
        cursor->Step(elements);
        if (in_loop) cursor->Commit();
      }
    };
    EmitKLoop(a_, registers_.depth, spec_.k, a_.lanes(), step);
  }

  // Leaves the totals of `count` registers in the first lanes of each in turn.
  void SumAcross(int first, int count) {
    const Ymm spare(accumulators_);
    for (int i = first; a_.avx512() && i < first + count; ++i) {
      a_.vextractf64x4(spare, Xbyak::Zmm(i), 1);
      JITKERN_TYPED(a_, vaddp, Ymm(i), Ymm(i), spare);
    }
    const auto add_pairs = [&](int to, int other) {
      const Ymm sum(first + to);
      JITKERN_TYPED(a_, vhaddp, sum, sum,
                    Ymm(first + (other < count ? other : to)));
    };
    add_pairs(0, 1);
    if (!a_.is_double()) {
      if (count > 2) add_pairs(2, 3);
      add_pairs(0, 2);
    }
    const Xmm totals(first);
    a_.vextractf128(Xmm(accumulators_), Ymm(first), 1);
    JITKERN_TYPED(a_, vaddp, totals, totals, Xmm(accumulators_));
    for (int i = 1; i < count; ++i) {
      a_.vpsrldq(Xmm(first + i), totals, i * a_.element_bytes());
    }
  }

  // Calls visit(sum, address) for each sum and its place in a matrix.
  template <class Visit>
  void Walk(Quantity row_stride, int column_stride, Visit visit) {
    for (int row = 0; row < tile_.rows; ++row) {
      if (row > 0 && !row_stride.near()) Advance(a_, walker(), row_stride);
      const int64_t start = row_stride.near() ? row * row_stride.value() : 0;
      for (int column = 0; column < tile_.columns; ++column) {
        visit(Xmm(row * tile_.columns + column),
              a_.ptr[walker() + start + column * column_stride]);
      }
    }
  }

  void Finish() {
    const int bytes = a_.element_bytes();
    const auto add = [&](const Xmm& sum, const Xbyak::Address& at) {
      JITKERN_TYPED(a_, vadds, sum, sum, at);
    };
    IfNonzero(a_, spec_.resume, [&] {
      a_.mov(walker(), registers_.c);
      Walk(spec_.c_stride, bytes, add);
    });
    IfNonzero(a_, spec_.alpha, [&] {
      Load(a_, walker(), spec_.alpha);
      Walk(0, 0, [&](const Xmm& sum, const Xbyak::Address& at) {
        a_.vmulss(sum, sum, at);
      });
    });
    IfNonzero(a_, spec_.bias, [&] {
      PointAtStrip(a_, walker(), spec_.bias, spec_, registers_);
      Walk(0, bytes, add);
    });
    a_.mov(walker(), registers_.c);
    Walk(spec_.c_stride, bytes, [&](const Xmm& sum, const Xbyak::Address& at) {
      JITKERN_TYPED(a_, vmovs, at, sum);
    });
  }

  Assembler& a_;
  const BlockSpec& spec_;
  const BlockRegisters& registers_;
  const Tile tile_;
  const int accumulators_;
  Cursor a_cursor_;
  Cursor b_cursor_;
};

}  // namespace

void EmitDotMicroKernel(Assembler& a, const BlockSpec& spec,
                        const BlockRegisters& registers, const Tile& tile) {
  DotMicroKernel(a, spec, registers, tile).Emit();
}

}  // namespace jitkern::gen

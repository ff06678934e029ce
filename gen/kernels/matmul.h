// MatMul: the shape is known, so the block loop is generated too.
#ifndef JITKERN_GEN_KERNELS_MATMUL_H_
#define JITKERN_GEN_KERNELS_MATMUL_H_

#include <optional>

#include "gen/gemm/geometry.h"
#include "gen/gemm/macro_kernel.h"
#include "gen/gemm/micro_kernel.h"
#include "gen/kernels/emitter.h"
#include "gen/x86/frame.h"
#include "jit/gemm/block_loop.h"
#include "jit/gemm/matmul.h"
#include "jit/gemm/planner.h"

namespace jitkern::gen {
namespace {

// The back end of ForEachBlock that emits it. A macro-kernel uses every
// register, so the loops keep their state on the stack.
class MatMul {
 public:
  struct Range {
    Quantity start;
    int64_t size;
    Quantity counter = 0;  // the slot that Split() counts in
  };

  MatMul(Assembler& a, const Key& key)
      : a_(a),
        frame_(a),
        problem_(MatMulProblem(DTypeOf(key.precision), key.m, key.width, key.k,
                               key.packed)),
        step_(a, problem_.type) {}

  void Emit(Array a, Array b, Array c, Struct<matmul_attr_t> attr) {
    if (problem_.m == 0 || problem_.n == 0) return frame_.Return();
    Plan();
    const auto pointers = frame_.TakeArguments(a, b, c);
    registers_ = TakeBlockRegisters(frame_, spec_, pointers[0], pointers[1],
                                    pointers[2], strip_columns_);
    if (problem_.b_layout == BLayout::kPanels) {
      a_.mov(registers_.b, a_.ptr[Frame::Peek(a_, attr, Frame::Scratch()) +
                                  OffsetOf(&matmul_attr_t::packed_weight)]);
    }
    const Range m = Whole(problem_.m, plan_.mc);
    const Range n = Whole(problem_.n, plan_.nc);
    const Range k = Whole(problem_.k, plan_.kc);
    Enter();
    ForEachBlock(plan_, *this, m, n, k);
    frame_.Return();
  }

  // Emits `body` once for the whole parts, and once for the rest.
  template <class Body>
  void Split(Range range, int64_t size, Body body) {
    if (size >= range.size) return body(range);
    const int64_t end = range.size / size * size;
    Label top;
    a_.mov(range.counter.address(), 0);
    a_.L(top);
    body({range.counter, size});
    a_.add(range.counter.address(), size);
    a_.cmp(range.counter.address(), end);
    a_.jl(top);
    if (end < range.size) body({end, range.size - end});
  }

  template <class Body>
  static void Sum(Range /*rows*/, Range /*columns*/, Body body) {
    body();
  }

  void Multiply(Range rows, Range columns, Range depth) {
    if (origins_) PointAtBlock(rows.start, columns.start, depth.start);
    if (gathered_) GatherColumns(depth.size);
    spec_.m = rows.size;
    spec_.n = columns.size;
    spec_.k = depth.size;
    spec_.resume = depth.start;
    EmitMacroKernel(a_, spec_, registers_, strip_columns_);
  }

 private:
  // The slots that hold A, B and C, where there are several blocks.
  struct Origins {
    Quantity a;
    Quantity b;
    Quantity c;
  };

  int64_t bytes() const { return a_.element_bytes(); }
  bool packed() const { return problem_.b_layout == BLayout::kPanels; }
  // From one K to the next in the caller's B.
  int64_t b_row_bytes() const {
    return packed() ? kPanelWidth * bytes() : problem_.b_stride;
  }

  void Plan() {
    const Geometry geometry = GeometryOf(a_, step_, problem_.b_layout);
    plan_ = PlanGemm(a_.target(), geometry, problem_, problem_.m, problem_.n);
    spec_.step = &step_;
    spec_.layout = plan_.kind.layout;
    spec_.weights = problem_.type;
    spec_.m = problem_.m;
    spec_.n = problem_.n;
    spec_.k = problem_.k;
    spec_.a = {problem_.a_stride, bytes()};
    spec_.b_stride = problem_.b_stride;
    spec_.c_stride = problem_.n * bytes();
    spec_.lone_rows = plan_.tile.mr;
    if (spec_.layout == BLayout::kColumns) {
      spec_.b_stride = RoundUp(plan_.kc * bytes(), a_.vector_bytes());
      if (plan_.copy_columns > 0) {
        gathered_ = ReserveCopy(problem_.n * spec_.b_stride.value());
      }
    } else if (plan_.copy_columns > 0) {
      // The first micro-kernel of a strip copies it as it reads it.
      spec_.layout = problem_.b_layout;
      spec_.copy_offset = ReserveCopy(plan_.kc * plan_.copy_columns * bytes());
    }
    if (plan_.kind.prefetch == Prefetch::kNextStripOfB) {
      spec_.prefetch_rate = PrefetchRate(plan_, plan_.mc);
      spec_.prefetch_end = ReserveSlot();
      spec_.prefetch_after = ReserveSlot();
    }
    strip_columns_ = StripColumns(a_, spec_);
    if (spec_.copy_offset && strip_columns_ > plan_.copy_columns) {
      strip_columns_ = plan_.tile.nr;
    }
  }

  int ReserveCopy(int64_t size) {
    return frame_.ReserveStack(static_cast<int>(size), kCacheLineBytes);
  }

  Quantity ReserveSlot() {
    return Quantity::At(a_.rsp, frame_.ReserveStack(8, 8));
  }

  // All of an axis, which is to be cut into parts of `size`.
  Range Whole(int64_t extent, int64_t size) {
    if (size >= extent) return {0, extent};
    if (!origins_) origins_ = {ReserveSlot(), ReserveSlot(), ReserveSlot()};
    return {0, extent, ReserveSlot()};
  }

  void Enter() {
    frame_.Enter();
    if (!spec_.prefetch_rate.is_zero()) {
      a_.mov(Frame::Scratch(), PackedSize(problem_.n, problem_.k) * bytes());
      a_.add(Frame::Scratch(), registers_.b);
      a_.mov(spec_.prefetch_end.address(), Frame::Scratch());
      a_.mov(spec_.prefetch_after.address(), registers_.b);
    }
    if (!origins_) return;
    a_.mov(origins_->a.address(), registers_.a);
    a_.mov(origins_->b.address(), registers_.b);
    a_.mov(origins_->c.address(), registers_.c);
  }

  void PointAtBlock(Quantity row, Quantity column, Quantity k) {
    Load(a_, registers_.a, origins_->a);
    Advance(a_, registers_.a, row, problem_.a_stride);
    Advance(a_, registers_.a, k, bytes());
    Load(a_, registers_.b, origins_->b);
    Advance(a_, registers_.b, k, b_row_bytes());
    Advance(a_, registers_.b, column, (packed() ? problem_.k : 1) * bytes());
    Load(a_, registers_.c, origins_->c);
    Advance(a_, registers_.c, row, spec_.c_stride);
    Advance(a_, registers_.c, column, bytes());
  }

  // Copies the few columns of B to the stack, and points B there.
  void GatherColumns(int64_t depth) {
    const Xbyak::Reg64 to = registers_.b_cursor.bases[0];
    const Xbyak::Reg element =
        Frame::Scratch().changeBit(8 * a_.element_bytes());
    a_.lea(to, a_.ptr[a_.rsp + *gathered_]);
    Repeat(a_, registers_.depth, depth, [&] {
      for (int column = 0; column < problem_.n; ++column) {
        a_.mov(element, a_.ptr[registers_.b + column * bytes()]);
        a_.mov(a_.ptr[to + column * spec_.b_stride.value()], element);
      }
      Advance(a_, registers_.b, b_row_bytes());
      Advance(a_, to, bytes());
    });
    a_.lea(registers_.b, a_.ptr[a_.rsp + *gathered_]);
  }

  Assembler& a_;
  Frame frame_;
  const GemmProblem problem_;
  const FmaStep step_;
  GemmPlan plan_;
  BlockSpec spec_;
  BlockRegisters registers_;
  int strip_columns_ = 0;
  std::optional<Origins> origins_;
  std::optional<int> gathered_;  // where on the stack B's columns are
};

void Emit(Emitter<kMatMul> e, Array a, Array b, Array c,
          Struct<matmul_attr_t> attr) {
  MatMul(e.a, e.key).Emit(a, b, c, attr);
}

}  // namespace
}  // namespace jitkern::gen

#endif  // JITKERN_GEN_KERNELS_MATMUL_H_

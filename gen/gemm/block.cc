#include "gen/generate.h"

#include <algorithm>
#include <cstddef>
#include <memory>

#include "gen/gemm/geometry.h"
#include "gen/gemm/macro_kernel.h"
#include "gen/ir/arguments.h"
#include "gen/quant/quant_step.h"
#include "gen/x86/assembler.h"
#include "gen/x86/frame.h"
#include "jit/gemm/packed_layout.h"
#include "jit/gemm/planner.h"

namespace jitkern::gen {
namespace {

std::unique_ptr<QuantStep> MakeQuantStep(Assembler& a, const BlockKind& kind,
                                         int rows = 0, int stack = 0,
                                         const IntegerFlags& flags = {}) {
  if (kind.weights == DType::kF32)
    return MakeWideningStep(a, *kind.quant, stack);
  return MakeIntegerStep(a, *kind.quant, stack, rows > 0, flags);
}

}  // namespace

// Where the fields of a Block are, given a register that points at one.
#define JITKERN_FIELD(name) Quantity::At(block, offsetof(Block, name))

MachineCode GenerateBlock(const Target& target, const BlockKind& kind,
                          int rows) {
  Assembler a(target, Precision::kFloat);
  Frame frame(a);
  const Xbyak::Reg64 block =
      frame.TakeArguments(kOnlyArgument<const Block*>)[0];
  const Quantity element = sizeof(float);
  const FmaStep fma_step(
      a, kind.weights, kind.weights == DType::kI8 ? JITKERN_FIELD(scales) : 0);
  std::unique_ptr<QuantStep> quant_step;
  BlockSpec spec;
  spec.step = &fma_step;
  spec.a = kind.transpose_a ? Strides{element, JITKERN_FIELD(a_stride)}
                            : Strides{JITKERN_FIELD(a_stride), element};
  if (kind.quant != nullptr) {
    quant_step = MakeQuantStep(
        a, kind, rows,
        frame.ReserveStack(QuantStep::kStackBytes, a.vector_bytes()),
        {JITKERN_FIELD(integer_c), JITKERN_FIELD(resumes_integers)});
    spec.step = quant_step.get();
    spec.a.along = quant_step->row_bytes();
    if (rows == 0 && kind.weights == DType::kI8 &&
        UnpackedBytes(target, *kind.quant) > 0) {
      spec.copy_offset =
          frame.ReserveStack(kCopyBytes + sizeof(int64_t), a.vector_bytes());
    }
  } else {
    spec.lone_rows = GeometryOf(a, *spec.step, kind.layout).streaming.mr;
  }
  spec.layout = kind.layout;
  spec.weights = kind.weights;
  spec.m = rows > 0 ? Quantity(rows) : JITKERN_FIELD(m);
  spec.n = JITKERN_FIELD(n);
  spec.k = JITKERN_FIELD(k);
  spec.b_stride = JITKERN_FIELD(b_stride);
  spec.c_stride = JITKERN_FIELD(c_stride);
  spec.resume = JITKERN_FIELD(resume);
  spec.prefetch_a = kind.prefetch == Prefetch::kNextRowsOfA;
  if (kind.prefetch == Prefetch::kNextStripOfB) {
    spec.prefetch_rate = JITKERN_FIELD(prefetch_rate);
    spec.prefetch_gap = JITKERN_FIELD(prefetch_gap);
    spec.prefetch_advance = JITKERN_FIELD(prefetch_advance);
  } else if (rows > 0 && kind.weights == DType::kI8 && kind.quant == nullptr) {
    // These panels are too short for the hardware to get up to speed on.
    spec.prefetch_rate = kPanelWidth;
  }
  spec.prefetch_end = JITKERN_FIELD(prefetch_end);
  spec.prefetch_after = JITKERN_FIELD(prefetch_after);
  if (kind.windows) {
    spec.bounds = JITKERN_FIELD(bounds);
    const int counters =
        frame.ReserveStack(2 * sizeof(int64_t), sizeof(int64_t));
    spec.windows = {JITKERN_FIELD(a),
                    JITKERN_FIELD(taps),
                    JITKERN_FIELD(taps_end),
                    JITKERN_FIELD(segment_rows),
                    JITKERN_FIELD(segment_gap),
                    Quantity::At(a.rsp, counters),
                    Quantity::At(a.rsp, counters + sizeof(int64_t))};
  }
  spec.alpha = JITKERN_FIELD(alpha);
  spec.bias = JITKERN_FIELD(bias);
  // Even without `reproducible`: how threads cut C into tiles must not show.
  spec.ordered = true;

  int strip_columns = StripColumns(a, spec);
  if (rows > 0 && kind.quant != nullptr) {
    // Widening is slower than memory, and needs more sums in flight.
    constexpr int kLeadBytes = 6 << 10;
    const int panels =
        kind.weights == DType::kF32 ? 4 : target.tuning.memory_streams;
    strip_columns = std::min(strip_columns, panels * kPanelWidth);
    spec.prefetch_lead = kLeadBytes / CeilDiv(strip_columns, kPanelWidth);
  } else if (rows == 1 && kind.layout == BLayout::kPanels &&
             spec.prefetch_rate.is_zero()) {
    // A sum waits for its last FMA. So many of them take one in each cycle.
    const int sums = target.tuning.fmas_in_flight / 2;
    spec.least_columns =
        std::min<int>(RoundUp(sums * a.lanes(), kPanelWidth), strip_columns);
  }
  const BlockRegisters registers = TakeBlockRegisters(
      frame, spec, frame.TakeRegister(), frame.TakeRegister(),
      frame.TakeRegister(), strip_columns);
  frame.Enter();
  Load(a, registers.a, JITKERN_FIELD(a));
  Load(a, registers.b, JITKERN_FIELD(b));
  Load(a, registers.c, JITKERN_FIELD(c));
  EmitMacroKernel(a, spec, registers, strip_columns);
  frame.Return();
  return a.Finish();
}

#undef JITKERN_FIELD

Geometry BlockGeometry(const Target& target, const BlockKind& kind) {
  Assembler a(target, Precision::kFloat);
  return kind.quant != nullptr
             ? GeometryOf(a, *MakeQuantStep(a, kind), kind.layout)
             : GeometryOf(a, FmaStep(a, kind.weights), kind.layout);
}

}  // namespace jitkern::gen

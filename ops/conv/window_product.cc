#include "ops/conv/window_product.h"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "helper/runtime/runtime.h"
#include "jit/conv/geometry.h"
#include "jit/gemm/driver.h"

namespace jitkern::internal {
namespace {

// The taps that a row of outputs multiplies, which leave out some that are
// padding. Where the window is dense, all rows take the same ones, since
// reading the weights again would cost more than it saves. They must not depend
// on the tiles, which the threads decide.
IndexRange TapsOf(const ConvCall& call, int64_t row) {
  const ImageAxis& down = call.down;
  return call.UsedTaps(down.window.dilation > 1 ? IndexRange{row, 1}
                                                : IndexRange{0, down.outputs});
}

// Taps whose channels follow each other in memory are one run.
Windows WindowsOf(const Band& band, std::span<const int64_t> taps,
                  int64_t width, int64_t channels) {
  const auto& [tile, inputs, used, offsets, c] = band;
  const int64_t count = std::ssize(taps);
  const bool has_whole_rows = taps.front() % width == 0 && count % width == 0 &&
                              taps.back() - taps.front() == count - 1;
  const int64_t joined =
      has_whole_rows && inputs.across.tap == channels ? width : 1;
  for (int64_t i = 0, *to = offsets; i < count; i += joined) {
    const auto [row, column] = std::div(taps[i], width);
    *to++ = (row * inputs.down.tap + column * inputs.across.tap) * kFloatBytes;
  }
  const bool has_gaps =
      inputs.down.output != tile.columns.size * inputs.across.output;
  return {offsets, joined * channels,
          has_gaps ? tile.columns.size : tile.pixels(),
          inputs.down.output * kFloatBytes};
}

}  // namespace

Band Band::Within(IndexRange rows, int64_t channels) const {
  const int64_t above = rows.start - tile.rows.start;
  Band part = *this;
  part.tile.rows = rows;
  part.inputs.first += above * inputs.down.output;
  part.c += above * tile.columns.size * channels;
  return part;
}

WindowProduct::WindowProduct(const ConvDesc& desc)
    : ordinary_(Ordinary(desc)),
      limits_(ordinary_, channels(), Depth(desc) * desc.out_channels),
      kernels_(WindowKinds()) {}

int64_t WindowProduct::StripColumns(const ConvCall& call) const {
  const GemmProblem problem =
      PackedProblem(call.down.outputs * call.across.outputs,
                    channels() / ordinary_.groups, Depth(ordinary_));
  return PlanGemm(GetRuntime().target, geometry(), problem, 1, 1).tile.nr;
}

// An offset takes two floats.
int64_t WindowProduct::OffsetFloats() const {
  return RoundUp<int64_t>(2 * ordinary_.height.size * ordinary_.width.size,
                          kPanelWidth);
}

size_t WindowProduct::TaskFloats() const {
  return OffsetFloats() + RoundUp<int64_t>(limits_.input_floats, kPanelWidth);
}

Band WindowProduct::BandFrom(const ConvCall& call, const Band& all,
                             int64_t row) const {
  const IndexRange taps = TapsOf(call, row);
  const auto has_them = [&](int64_t other) {
    const IndexRange own = TapsOf(call, other);
    return own.start == taps.start && own.size == taps.size;
  };
  int64_t end = End(all.tile.rows);
  while (!has_them(end - 1)) --end;
  Band band = all.Within({row, end - row}, channels());
  band.taps = taps;
  return band;
}

// Where no tap is multiplied.
void WindowProduct::WriteBiases(const ConvCall& call, const Band& band,
                                IndexRange columns) const {
  const Bounds bounds = call.bounds != nullptr ? *call.bounds : Bounds();
  for (int64_t pixel = 0; pixel < band.tile.pixels(); ++pixel) {
    for (int64_t i = columns.start; i < End(columns); ++i) {
      band.c[pixel * channels() + i] =
          std::clamp(call.packed.floats[i], bounds.low, bounds.high);
    }
  }
}

void WindowProduct::Multiply(const ConvCall& call, const Band& band,
                             size_t phase_index, IndexRange wanted,
                             bool finishes) const {
  const Phase& phase = call.packed.phases[phase_index];
  const IndexRange columns = Intersect(wanted, phase.columns);
  if (columns.size <= 0) return;
  const int64_t groups = ordinary_.groups;
  const int64_t group_columns = channels() / groups;
  const IndexRange own = phase.Among(band.taps);
  if (own.size == 0) {
    for (int64_t first = columns.start; first < channels();
         first += group_columns) {
      WriteBiases(call, band, {first, columns.size});
      if (finishes) call.Finish(band.tile, {first, columns.size});
    }
    return;
  }
  const int64_t inputs = ordinary_.channels / groups;
  const Windows windows =
      WindowsOf(band, std::span(phase.taps).subspan(own.start, own.size),
                ordinary_.width.size, inputs);
  GemmProblem problem =
      PackedProblem(band.tile.pixels(), phase.columns.size, own.size * inputs);
  problem.a_stride = band.inputs.across.output * kFloatBytes;
  problem.b_stride = call.packed.Of(0, phase_index).panel_bytes;
  problem.windows = &windows;
  const GemmPlan plan = PlanGemm(GetRuntime().target, geometry(), problem,
                                 problem.m, columns.size);
  const int64_t skipped_bytes = own.start * inputs * kPanelWidth * kFloatBytes;
  for (int64_t group = 0; group < groups; ++group) {
    const int64_t first = group * group_columns + phase.columns.start;
    const auto finish = [&](const SummedBlock& block) {
      call.Finish(band.tile, {first + block.column, block.columns});
    };
    RunGemm(
        {.problem = problem,
         .plan = plan,
         .kernels = kernels_.precompiled(),
         .a = band.inputs.first + group * inputs,
         .b = {.data = call.packed.Of(group, phase_index).data + skipped_bytes,
               .bias = &call.packed.floats[first],
               .bounds = call.bounds},
         .c = band.c + first,
         .c_stride = channels() * kFloatBytes,
         .generated = kernels_.Generated(plan.kind),
         .epilogue = finishes ? EpilogueOf(finish) : BlockEpilogue()},
        {0, problem.m}, {columns.start - phase.columns.start, columns.size});
  }
}

}  // namespace jitkern::internal

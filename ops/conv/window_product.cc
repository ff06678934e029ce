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
// padding. They must not depend on the tiles, which the threads decide.
IndexRange TapsOf(const ConvCall& call, int64_t row) {
  return call.UsedTaps(HasOwnTaps(call) ? IndexRange{row, 1}
                                        : IndexRange{0, call.down.outputs});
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

// Each band takes calls of its own and reads the weights again. Short or cheap
// rows do not repay that, nor do the few taps of a transposed convolution.
bool HasOwnTaps(const ConvCall& call) {
  constexpr int64_t kLeastRowCost = 1 << 15;
  const ConvDesc& desc = call.desc;
  const int64_t width = call.across.outputs;
  return call.down.window.dilation > 1 ||
         (!desc.transposed && width > kFewRows &&
          width >= kLeastRowCost / (Depth(desc) * desc.out_channels));
}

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

Band WindowProduct::Locate(const ImageTiles& tiles, const ImageTile& tile,
                           float* scratch, float* c) const {
  return {tile,
          tiles.ProductInputs(tile, scratch + OffsetFloats()),
          {},
          reinterpret_cast<int64_t*>(scratch),
          c};
}

Band WindowProduct::BandFrom(const ConvCall& call, const Band& all,
                             IndexRange rows) const {
  const IndexRange taps = TapsOf(call, rows.start);
  const auto has_them = [&](int64_t other) {
    const IndexRange own = TapsOf(call, other);
    return own.start == taps.start && own.size == taps.size;
  };
  while (!has_them(End(rows) - 1)) --rows.size;
  Band band = all.Within(rows, channels());
  band.taps = taps;
  return band;
}

// Several bands take the weights in parts that stay in L2. The rows at the top
// go last, so that a long band has the time to fetch them.
void WindowProduct::MultiplyTile(const ConvCall& call, const Band& all,
                                 IndexRange columns, bool finishes) const {
  const IndexRange rows = all.tile.rows;
  const Band top = BandFrom(call, all, rows);
  if (top.tile.rows.size == rows.size)
    return Multiply(call, top, 0, columns, finishes);
  const int64_t strip = StripColumns(call);
  const int64_t strip_bytes =
      strip * Depth(ordinary_) * ordinary_.groups * kFloatBytes;
  const int64_t part =
      std::max<int64_t>(GetRuntime().target.caches.l2 / 2 / strip_bytes, 1) *
      strip;
  const Window& window = call.down.window;
  const int64_t inside =
      std::clamp(CeilDiv(std::max<int64_t>(window.pad_begin, 0), window.stride),
                 rows.start, End(rows));
  for (int64_t first = columns.start; first < End(columns); first += part) {
    const auto multiply = [&](const Band& band) {
      Multiply(call, band, 0, Intersect({first, part}, columns), finishes);
    };
    ForEachBand(call, all, Between(inside, End(rows)), multiply);
    ForEachBand(call, all, Between(rows.start, inside), multiply);
  }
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

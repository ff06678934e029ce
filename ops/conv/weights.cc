#include "ops/conv/weights.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>

#include "helper/runtime/runtime.h"
#include "jit/base/error.h"
#include "jit/base/narrow_float.h"
#include "ops/gemm/pack.h"

namespace jitkern::internal {
namespace {

class Packer {
 public:
  Packer(const ConvDesc& desc, const ConvSource& source,
         const Executor& executor)
      : desc_(desc),
        source_(source),
        executor_(executor),
        taps_(desc.height.size * desc.width.size),
        inputs_(desc.channels / desc.groups),
        outputs_(desc.out_channels / desc.groups),
        packed_{desc, PhasesOf(desc)},
        slots_(taps_) {
    for (size_t phase = 0; phase < packed_.phases.size(); ++phase) {
      const auto& [columns, taps] = packed_.phases[phase];
      for (int64_t column = 0; column < columns.size; column += outputs_) {
        const int64_t place = (columns.start + column) / outputs_;
        for (int64_t i = 0; i < std::ssize(taps); ++i)
          slots_[GivenTap(desc, place, taps[i])] = {phase, i * inputs_, column};
      }
    }
  }

  ConvPanels Pack() && {
    if (IsDepthwise(desc_)) {
      PackDepthwise();
    } else {
      packed_.panels.reserve(desc_.groups * packed_.phases.size());
      for (int64_t group = 0; group < desc_.groups; ++group) PackGroup(group);
    }
    if (ProjectedPlanes(desc_) > 0) PackProjection();
    AppendBiases();
    return std::move(packed_);
  }

 private:
  // Where a tap's weight from a group's first input to its first output goes.
  struct Slot {
    size_t phase;
    int64_t row;
    int64_t column;
  };

  double Factor(int64_t channel) const {
    const BatchNorm& norm = *source_.norm;
    return norm.scale[channel] /
           std::sqrt(double{norm.variance[channel]} + norm.epsilon);
  }

  float Bias(int64_t channel) const {
    const auto [data, type] = source_.bias;
    double bias = data != nullptr ? ElementAt(data, type, channel) : 0;
    if (const BatchNorm* norm = source_.norm) {
      bias =
          (bias - norm->mean[channel]) * Factor(channel) + norm->bias[channel];
    }
    return static_cast<float>(bias);
  }

  void AppendBiases() {
    const int64_t places = Ordinary(desc_).out_channels / desc_.out_channels;
    packed_.floats.reserve(packed_.floats.size() + places * desc_.out_channels);
    for (int64_t set = 0; set < desc_.groups * places; ++set) {
      const int64_t first = set / places * outputs_;
      for (int64_t i = 0; i < outputs_; ++i)
        packed_.floats.push_back(Bias(first + i));
    }
  }

  // The `depth` weights of each of `channels`, from element `first` on.
  WeightSource Matrix(int64_t first, int64_t channels, int64_t depth) const {
    const auto [data, type] = source_.weights;
    return {.data = static_cast<const char*>(data) + first * ElementBytes(type),
            .type = type,
            .n = channels,
            .k = depth,
            .transposed = true,
            .ld = depth};
  }

  // Reads such a matrix a panel at a time. Calls take(the panel's columns,
  // input, tap, the row of the panel).
  template <class Take>
  void ForEachRow(int64_t first, IndexRange channels, int64_t depth,
                  Take take) const {
    const WeightSource matrix = Matrix(first, channels.size, depth);
    const auto read_panel = [&](IndexRange columns) {
      WeightTile tile;
      int64_t input = 0;
      int64_t tap = 0;
      for (int64_t top = 0; top < depth; top += WeightTile::kMaxDepth) {
        const int64_t rows =
            std::min<int64_t>(WeightTile::kMaxDepth, depth - top);
        ReadTile(matrix, Reading::kNearest, {top, rows}, columns.start,
                 tile.at);
        if (source_.norm != nullptr)
          Scale(tile, rows, {channels.start + columns.start, columns.size});
        for (int64_t row = 0; row < rows; ++row) {
          take(columns, input, tap, tile.at[row]);
          if (++tap < taps_) continue;
          tap = 0;
          ++input;
        }
      }
    };
    FillPanels(matrix.n, depth, kPanelWidth, executor_, std::cref(read_panel));
  }

  void Scale(WeightTile& tile, int64_t rows, IndexRange channels) const {
    for (int64_t i = 0; i < channels.size; ++i) {
      const double factor = Factor(channels.start + i);
      for (int64_t row = 0; row < rows; ++row)
        tile.at[row][i] = static_cast<float>(tile.at[row][i] * factor);
    }
  }

  void PackDepthwise() {
    const int64_t channels = desc_.channels;
    packed_.floats.reserve((taps_ + 1) * channels);
    packed_.floats.resize(taps_ * channels);
    ForEachRow(
        0, {0, channels}, taps_,
        [&](IndexRange columns, int64_t, int64_t tap, const float* row) {
          std::copy_n(
              row, columns.size,
              &packed_.floats[slots_[tap].row * channels + columns.start]);
        });
  }

  void PackGroup(int64_t group) {
    if (taps_ == 1 && !desc_.transposed && source_.norm == nullptr) {
      packed_.panels.push_back(
          PackMatrix(Matrix(group * outputs_ * inputs_, outputs_, inputs_),
                     LayoutId(), executor_));
      return;
    }
    for (const auto& [columns, taps] : packed_.phases) {
      Panels& panels = packed_.panels.emplace_back(LayoutId(), columns.size,
                                                   std::ssize(taps) * inputs_);
      panels.Place();
      if (panels.n % kPanelWidth != 0 && panels.k > 0)
        std::memset(panels.PanelOf(panels.n - 1), 0, panels.panel_bytes);
    }
    const Panels* phases = &packed_.Of(group, 0);
    // A transposed convolution has its inputs outside its outputs.
    const int64_t run = desc_.transposed ? 1 : inputs_;
    for (int64_t first = 0; first < inputs_; first += run) {
      ForEachRow((group * inputs_ + first) * outputs_ * taps_,
                 {group * outputs_, outputs_}, run * taps_,
                 [&](IndexRange columns, int64_t input, int64_t tap,
                     const float* row) {
                   const Slot& slot = slots_[tap];
                   columns.start += slot.column;
                   Store(phases[slot.phase], slot.row + first + input, columns,
                         row);
                 });
    }
  }

  void PackProjection() {
    for (int64_t channel = 0; channel < desc_.channels; ++channel) {
      for (size_t phase = 0; phase < packed_.phases.size(); ++phase) {
        const Panels& panels = packed_.Of(channel / inputs_, phase);
        for (int64_t column = 0; column < panels.n; ++column) {
          for (int64_t row = channel % inputs_; row < panels.k; row += inputs_)
            packed_.projection.push_back(*PlaceIn(panels, row, column));
        }
      }
    }
  }

  static float* PlaceIn(const Panels& panels, int64_t row, int64_t column) {
    return reinterpret_cast<float*>(panels.PanelOf(column)) +
           row * kPanelWidth + column % kPanelWidth;
  }

  static void Store(const Panels& panels, int64_t row, IndexRange columns,
                    const float* from) {
    if (columns.size == kPanelWidth && columns.start % kPanelWidth == 0) {
      std::memcpy(PlaceIn(panels, row, columns.start), from,
                  kPanelWidth * sizeof(float));
      return;
    }
    for (int64_t i = 0; i < columns.size; ++i)
      *PlaceIn(panels, row, columns.start + i) = from[i];
  }

  const ConvDesc& desc_;
  const ConvSource& source_;
  const Executor& executor_;
  const int64_t taps_;
  const int64_t inputs_;  // of a group, like the outputs
  const int64_t outputs_;
  ConvPanels packed_;
  std::vector<Slot> slots_;  // by tap
};

}  // namespace

bool IsDepthwise(const ConvDesc& desc) {
  const auto has_all_taps = [&](const Window& window) {
    return !desc.transposed || (window.stride == 1 && window.dilation == 1);
  };
  return desc.groups == desc.channels && desc.groups == desc.out_channels &&
         desc.groups > 1 && has_all_taps(desc.height) &&
         has_all_taps(desc.width);
}

int64_t ProjectedPlanes(const ConvDesc& desc) {
  const int64_t inputs = desc.channels / desc.groups;
  const int64_t outputs = desc.out_channels / desc.groups;
  const int64_t planes = outputs * desc.height.size * desc.width.size;
  const bool are_few = planes <= 16 && 4 * planes <= inputs;
  // Each load of the windows of so few outputs feeds too few products, if it
  // straddles two lines of the cache.
  const bool saves_loads =
      GetRuntime().target.isa == Isa::kAvx512 && outputs <= 3 && inputs >= 32 &&
      planes <= std::min(kMaxProjectedPlanes, inputs * 3 / 2);
  return desc.transposed && (are_few || saves_loads) ? planes : 0;
}

std::array<int64_t, 9> PackingKey(const ConvDesc& desc) {
  // Strides and dilation only decide which taps a transposed one has.
  const Window down = desc.transposed ? desc.height : Window{.stride = 0};
  const Window across = desc.transposed ? desc.width : Window{.stride = 0};
  return {desc.channels,    desc.out_channels, desc.groups,
          desc.height.size, desc.width.size,   down.stride,
          down.dilation,    across.stride,     across.dilation};
}

ConvPanels PackConv(const ConvDesc& desc, const ConvSource& source,
                    const Executor& executor) {
  CheckNotNull("Conv::Pack", "weights", source.weights.data);
  if (const BatchNorm* norm = source.norm;
      norm != nullptr &&
      !(norm->scale && norm->bias && norm->mean && norm->variance)) {
    Fail({"Conv::Pack: the norm needs its scale, bias, mean and variance"});
  }
  return Packer(desc, source, executor).Pack();
}

}  // namespace jitkern::internal

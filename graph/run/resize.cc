// A row of the image is first brought to the new width, and kept for the rows
// of the result that blend it. An item is one such row of a narrow band, so
// that what is kept stays in L1.
#include "graph/run/resize.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "ops/parallel.h"

namespace jitkern::graph {
namespace {

constexpr int kMostTaps = 4;
constexpr int64_t kBandFloats = 1024;

struct Tap {
  int64_t index;
  float weight;
};

// Coordinates are rounded as in ONNX Runtime, since a tie decides a pixel.
class Axis {
 public:
  Axis(const Sampling& sampling, int64_t from, int64_t to, float scale)
      : from(from),
        to(to),
        sampling_(sampling),
        scale_(scale != 0 || from == 0
                   ? scale
                   : static_cast<float>(to) / static_cast<float>(from)) {}

  int taps() const { return scale_ == 1 ? 1 : 1 << sampling_.mode; }

  // Writes taps() for each output.
  void FindTaps(Tap* out) const {
    for (int64_t i = 0; i < to; ++i, out += taps()) {
      if (scale_ == 1) {
        *out = {i, 1};
      } else if (sampling_.mode == Sampling::kNearest) {
        *out = {Clamped(Nearest(Source(i))), 1};
      } else if (sampling_.mode == Sampling::kLinear) {
        LinearTaps(Source(i), out);
      } else {
        CubicTaps(Source(i), out);
      }
    }
  }

  // Whether those taps give each pixel twice.
  bool Doubles(const Tap* found) const {
    if (taps() != 1 || to != 2 * from) return false;
    for (int64_t i = 0; i < to; ++i) {
      if (found[i].index != i / 2) return false;
    }
    return true;
  }

  const int64_t from;
  const int64_t to;

 private:
  // No source is below -1.
  static int64_t Floor(float source) {
    return source < 0 ? -1 : static_cast<int64_t>(source);
  }

  int64_t Clamped(int64_t index) const {
    return std::clamp<int64_t>(index, 0, from - 1);
  }

  float Source(int64_t output) const {
    const auto place = static_cast<float>(output);
    const auto old_size = static_cast<float>(from);
    const auto new_size = static_cast<float>(to);
    switch (sampling_.coordinates) {
      case Sampling::kHalfPixelSymmetric: {
        const float shift = old_size / 2 * (1 - new_size / (scale_ * old_size));
        return static_cast<float>(shift + (place + 0.5) / scale_ - 0.5);
      }
      case Sampling::kAlignCorners:
        return to == 1 ? 0 : place * (old_size - 1) / (new_size - 1);
      case Sampling::kAsymmetric:
        return place / scale_;
      case Sampling::kTfHalfPixel:
        return (place + 0.5F) / scale_;
      case Sampling::kPytorchHalfPixel:
        if (to == 1) return 0;
        break;
      case Sampling::kHalfPixel:
        break;
    }
    return (place + 0.5F) / scale_ - 0.5F;
  }

  int64_t Nearest(float source) const {
    constexpr float kTie = 1e-6F;  // for the rounding of a scale
    const int64_t below = Floor(source);
    const float fraction = source - static_cast<float>(below);
    if (sampling_.rounding == Sampling::kFloor) return below;
    if (sampling_.rounding == Sampling::kCeil) return below + (fraction > 0);
    if (std::abs(fraction - 0.5F) > kTie) return below + (fraction > 0.5F);
    return below + (sampling_.rounding == Sampling::kPreferCeil);
  }

  void LinearTaps(float source, Tap* out) const {
    source = std::max(source, 0.0F);
    const int64_t below = Clamped(Floor(source));
    const int64_t above = Clamped(below + 1);
    const float fraction =
        below == above ? 0.5F : source - static_cast<float>(below);
    out[0] = {below, 1 - fraction};
    out[1] = {above, fraction};
  }

  // Keys' kernel.
  void CubicTaps(float source, Tap* out) const {
    const double a = sampling_.cubic_coefficient;
    float sum = 0;
    for (int i = 0; i < kMostTaps; ++i) {
      const int64_t index = Floor(source) - 1 + i;
      const double d = std::abs(source - static_cast<double>(index));
      double weight = d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1
                             : a * (d - 1) * (d - 2) * (d - 2);
      if (sampling_.excludes_outside && index != Clamped(index)) weight = 0;
      out[i] = {Clamped(index), static_cast<float>(weight)};
      sum += out[i].weight;
    }
    if (!sampling_.excludes_outside) return;
    for (int i = 0; i < kMostTaps; ++i) out[i].weight /= sum;
  }

  const Sampling sampling_;
  const float scale_;
};

// A run of pixels, each of which is a weighted sum of others.
struct Blend {
  template <int kTaps>
  void OfChannels() const {
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      const Tap* const own = taps + pixel * taps_step;
      const float* sources[kTaps];
      float weights[kTaps];
#pragma GCC unroll 4
      for (int i = 0; i < kTaps; ++i) {
        sources[i] = from + pixel * from_step + own[i].index * tap_stride;
        weights[i] = own[i].weight;
      }
      float* const out = to + pixel * to_step;
      for (int64_t at = 0; ahead != 0 && at < channels; at += kLineFloats)
        __builtin_prefetch(out + ahead + at, 1, 2);
      if (kTaps == 1) {
        std::memcpy(out, sources[0], channels * sizeof(float));
        continue;
      }
      Sum<kTaps>(sources, weights, channels, out);
    }
  }

  template <int kTaps>
  static void Sum(const float* const* sources, const float* weights,
                  int64_t count, float* __restrict out) {
#pragma GCC unroll 2
    for (int64_t at = 0; at < count; ++at) {
      float sum = sources[0][at] * weights[0];
#pragma GCC unroll 4
      for (int i = 1; i < kTaps; ++i) sum += sources[i][at] * weights[i];
      out[at] = sum;
    }
  }

  template <int kTaps>
  void AlongPlane() const {
#pragma GCC unroll 2
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      const Tap* const own = taps + pixel * kTaps;
      float sum = from[own[0].index];
      if (kTaps > 1) sum *= own[0].weight;
#pragma GCC unroll 4
      for (int i = 1; i < kTaps; ++i) sum += from[own[i].index] * own[i].weight;
      to[pixel] = sum;
    }
  }

  template <int kTaps>
  void Run() const {
    if (tap_stride == 1 && taps_step != 0 && to_step == 1)
      return AlongPlane<kTaps>();
    OfChannels<kTaps>();
  }

  [[gnu::noinline]] void Run(int count) const {
    if (count == 1) return Run<1>();
    if (count == 2) return Run<2>();
    Run<kMostTaps>();
  }

  int64_t pixels;
  int64_t channels;
  // A step leads from one pixel to the next.
  const Tap* taps;
  int64_t taps_step;
  int64_t tap_stride;  // what an index counts
  const float* from;
  int64_t from_step;
  float* to;
  int64_t to_step;
  int64_t ahead = 0;  // to what the next run will write, which is prefetched
};

void DoubleRow(const float* __restrict from, int64_t width,
               float* __restrict upper, float* __restrict lower) {
  for (int64_t i = 0; i < width; ++i)
    upper[2 * i] = upper[2 * i + 1] = lower[2 * i] = lower[2 * i + 1] = from[i];
}

// A stage with the sizes of one call.
class Resizer {
 public:
  Resizer(const ResizeStage& stage, const Frame& frame)
      : stage_(stage),
        frame_(frame),
        height_axis_(stage.x.shape.rank() - 2 - stage.options.has_channels),
        rows_(AxisAt(height_axis_, stage.options.height_scale)),
        columns_(AxisAt(height_axis_ + 1, stage.options.width_scale)),
        elements_(frame.Sizes(stage.y.shape).elements()),
        channels_(stage.options.has_channels
                      ? frame.Size(RowLength(stage.x.shape))
                      : 1),
        band_(std::max<int64_t>(kBandFloats / std::max<int64_t>(channels_, 1),
                                1)) {}

  internal::WorkspaceNeeds Needs() const {
    constexpr double kTapCost = 8;
    if (elements_ == 0) return {};
    return {(RowTaps() + columns_.to * columns_.taps()) * sizeof(Tap),
            rows_.taps() * band_ * channels_ * sizeof(float),
            static_cast<double>(elements_) * kTapCost * columns_.taps()};
  }

  void Run(const Executor& executor) const {
    if (elements_ == 0) return;
    const internal::WorkspaceNeeds needs = Needs();
    const internal::Workspace workspace("resize", frame_.scratch.data(),
                                        frame_.scratch.size(), needs,
                                        executor.threads());
    Tap* const taps = reinterpret_cast<Tap*>(workspace.shared());
    rows_.FindTaps(taps);
    columns_.FindTaps(taps + RowTaps());
    if (!stage_.options.has_channels && rows_.Doubles(taps) &&
        columns_.Doubles(taps + RowTaps())) {
      return internal::ParallelFor(
          executor, {elements_ / columns_.to / 2, needs.cost / 4},
          [this](IndexRange rows, std::byte*) { DoublePlanes(rows); });
    }
    const int64_t bands = CeilDiv(columns_.to, band_);
    const auto run = [&](IndexRange items, std::byte* scratch) {
      ForEachRectangle(items, rows_.to, [&](IndexRange all, IndexRange rows) {
        for (int64_t band = all.start; band < End(all); ++band) {
          RunBand(band / bands, rows,
                  InUnits({band % bands, 1}, band_, columns_.to), taps,
                  reinterpret_cast<float*>(scratch));
        }
      });
    };
    internal::ParallelFor(
        executor, {elements_ / channels_ / columns_.to * bands, needs.cost},
        run, workspace);
  }

 private:
  Axis AxisAt(int axis, float scale) const {
    return {stage_.options.sampling, frame_.Size(stage_.x.shape[axis]),
            frame_.Size(stage_.y.shape[axis]), scale};
  }

  int64_t RowTaps() const { return rows_.to * rows_.taps(); }

  // For these rows of x. It needs no taps, so that it runs on vectors.
  void DoublePlanes(IndexRange all_rows) const {
    const Placed& y = stage_.y;
    const int64_t width = columns_.from;
    const int64_t y_row = frame_.Size(y.strides[height_axis_]);
    const float* from = frame_.Address<float>(stage_.x, all_rows.start * width);
    const auto run = [&](IndexRange images, IndexRange rows) {
      for (int64_t image = images.start; image < End(images); ++image) {
        float* const to =
            frame_.Address<float>(y, frame_.OffsetOf(y, height_axis_, image));
        for (int64_t row = rows.start; row < End(rows); ++row, from += width) {
          DoubleRow(from, width, to + 2 * row * y_row,
                    to + (2 * row + 1) * y_row);
        }
      }
    };
    ForEachRectangle(all_rows, rows_.from, run);
  }

  [[gnu::noinline]] void RunBand(int64_t image, IndexRange rows,
                                 IndexRange columns, const Tap* taps,
                                 float* kept) const {
    const Placed& y = stage_.y;
    const int64_t x_row = columns_.from * channels_;
    const int64_t y_row = frame_.Size(y.strides[height_axis_]);
    const int64_t y_pixel = frame_.Size(y.strides[height_axis_ + 1]);
    const float* const from =
        frame_.Address<float>(stage_.x, image * rows_.from * x_row);
    float* const to = frame_.Address<float>(
        y, frame_.OffsetOf(y, height_axis_, image) + columns.start * y_pixel);
    const auto widen = [&](int64_t row, float* out, int64_t out_pixel) {
      const int count = columns_.taps();
      Blend{columns.size,
            channels_,
            taps + RowTaps() + columns.start * count,
            count,
            channels_,
            from + row * x_row,
            0,
            out,
            out_pixel}
          .Run(count);
    };
    const int count = rows_.taps();
    const int64_t length = columns.size * channels_;
    const bool is_dense = y_pixel == channels_;
    int64_t held[kMostTaps] = {-1, -1, -1, -1};
    for (int64_t row = rows.start; row < End(rows); ++row) {
      float* const out = to + row * y_row;
      const Tap* const own = taps + row * count;
      if (count == 1) {
        if (is_dense && own->index == held[0]) {
          std::memcpy(out, out - y_row, length * sizeof(float));
        } else {
          widen(held[0] = own->index, out, y_pixel);
        }
        continue;
      }
      // The rows that one blends are neighbours, so each has its own slot.
      Tap slots[kMostTaps];
      for (int i = 0; i < count; ++i) {
        const int64_t slot = own[i].index & (count - 1);
        if (held[slot] != own[i].index)
          widen(held[slot] = own[i].index, kept + slot * length, channels_);
        slots[i] = {slot, own[i].weight};
      }
      Blend{is_dense ? 1 : columns.size,
            is_dense ? length : channels_,
            slots,
            0,
            length,
            kept,
            channels_,
            out,
            y_pixel,
            row + 1 < End(rows) ? y_row : 0}
          .Run(count);
    }
  }

  const ResizeStage& stage_;
  const Frame& frame_;
  const int height_axis_;
  const Axis rows_;
  const Axis columns_;
  const int64_t elements_;  // of the result
  const int64_t channels_;
  const int64_t band_;  // in pixels
};

}  // namespace

void ResizeStage::Run(const Frame& frame, const Executor& executor) const {
  Resizer(*this, frame).Run(executor);
}

internal::WorkspaceNeeds ResizeStage::Needs(const Frame& frame) const {
  return Resizer(*this, frame).Needs();
}

}  // namespace jitkern::graph

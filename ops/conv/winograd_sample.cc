#include "ops/conv/winograd_sample.h"

#include <algorithm>
#include <cmath>

#include "jit/conv/winograd.h"
#include "ops/conv/winograd_range.h"

namespace jitkern::internal {
namespace {

constexpr int kSampledPlaces = 15;
constexpr int64_t kSampledChannels = 16;

// Steps of the plastic number's inverse powers spread evenly over a square.
int64_t PlaceOfSample(int sample, double step, int64_t count) {
  const double position = 0.5 + sample * step;
  return static_cast<int64_t>((position - std::floor(position)) *
                              static_cast<double>(count));
}

ImageSize SampledCorner(const ConvCall& call, int sample, int span) {
  return {PlaceOfSample(sample, 0.7548776662, call.args.height - span + 1),
          PlaceOfSample(sample, 0.5698402910, call.args.width - span + 1)};
}

// Calls visit(channel, x) for the sampled channels of a pixel.
template <class Visit>
void ForEachSampledChannel(const ConvCall& call, int64_t image, int64_t row,
                           int64_t column, Visit visit) {
  const int64_t channels = call.desc.channels;
  const int64_t pixels = call.args.height * call.args.width;
  const bool is_nhwc = call.desc.input_layout == ImageLayout::kNHWC;
  const float* x = call.args.x + image * pixels * channels +
                   (row * call.args.width + column) * (is_nhwc ? channels : 1);
  for (int64_t i = 0; i < std::min(channels, kSampledChannels); ++i)
    visit(i, x[i * (is_nhwc ? 1 : pixels)]);
}

bool IsSampleInRange(const ConvCall& call, int sample) {
  const WinogradWeights& weights = *call.packed.winograd;
  const int span = TileSpan(weights.tile);
  const auto [top, left] = SampledCorner(call, sample, span);
  float magnitudes[TileSpan(kLargeTile) * kMagnitudeStep];
  for (int row = 0; row < span; ++row) {
    for (int column = 0; column < span; ++column) {
      float sum = 0;
      ForEachSampledChannel(call, sample % call.args.batch, top + row,
                            left + column, [&](int64_t channel, float x) {
                              sum += std::abs(x) *
                                     weights.range.importance[channel];
                            });
      magnitudes[row * kMagnitudeStep + column] = sum;
    }
  }
  bool is_in_range = false;
  TestTiles(weights.range, weights.tile, magnitudes,
            {weights.tile, weights.tile}, &is_in_range);
  return is_in_range;
}

}  // namespace

bool MostTilesAreInRange(const ConvCall& call) {
  constexpr int kDecisiveLead = 3;
  const int tile = call.packed.winograd->tile;
  // A small tile fails only for what is not finite, or nearly so.
  if (tile == kSmallTile ||
      std::min(call.args.height, call.args.width) < TileSpan(tile))
    return true;
  int lead = 0;
  for (int i = 0; i < kSampledPlaces && lead < kDecisiveLead; ++i)
    lead += IsSampleInRange(call, i) ? 1 : -1;
  return lead > 0;
}

bool HasFlatImage(const ConvCall& call) {
  if (call.packed.winograd->tile == kSmallTile ||
      !call.down.IsInside({0, call.down.outputs}) ||
      !call.across.IsInside({0, call.across.outputs}))
    return false;
  for (int64_t image = 0; image < call.args.batch; ++image) {
    float first[kSampledChannels];
    bool is_flat = true;
    for (int sample = 0; is_flat && sample < kSampledPlaces; ++sample) {
      const ImageSize place = SampledCorner(call, sample, 1);
      ForEachSampledChannel(call, image, place.height, place.width,
                            [&](int64_t channel, float x) {
                              if (sample == 0) first[channel] = x;
                              is_flat &= x == first[channel];
                            });
    }
    if (is_flat) return true;
  }
  return false;
}

}  // namespace jitkern::internal

#include "ops/conv/chain.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <vector>

#include "helper/runtime/runtime.h"
#include "jit/conv/geometry.h"
#include "ops/conv/checks.h"
#include "tests/support/dice.h"
#include "tests/support/executors.h"
#include "tests/support/flags.h"
#include "tests/support/guarded.h"

namespace jitkern::test {
namespace {

using internal::ConvEngine;
using internal::ConvLink;

// The padding may fill whole windows.
Window DrawLinkWindow(Dice& dice, int64_t size) {
  return {size, dice.Pick({1, 1, 2}), dice.Pick({1, 1, 2}),
          dice.Between(0, size), dice.Between(0, size)};
}

std::vector<ConvDesc> DrawLinks(Dice& dice) {
  const int64_t wide = dice.Between(40, 70);
  const auto draw = [&](int64_t channels, int64_t out_channels, int64_t size) {
    ConvDesc desc = {
        {channels, DrawLinkWindow(dice, size), DrawLinkWindow(dice, size)},
        out_channels};
    if (dice.OneIn(2)) desc.activation = ConvActivation::kRelu;
    return desc;
  };
  std::vector links = {draw(dice.Between(4, 7), wide, dice.Pick({1, 3})),
                       draw(wide, wide, dice.Pick({3, 3, 5})),
                       draw(wide, dice.Between(1, 9), 1)};
  if (links[0].height.size == 1) links[0].height = {};
  links[2].height = {1, links[2].height.stride};
  links[1].groups = wide;
  if (dice.OneIn(3)) links.erase(links.begin() + dice.Pick({0, 2}));
  if (dice.OneIn(3)) links[0].input_layout = ImageLayout::kNCHW;
  return links;
}

// Returns whether it was run as a chain.
bool CheckChain(Dice& dice) {
  const std::vector<ConvDesc> descs = DrawLinks(dice);
  const int64_t batch = dice.Pick({1, 1, 2});
  // The image after the first link is larger than all the bands.
  ImageSize size = {0, dice.Between(30, 70)};
  size.height = GetRuntime().target.caches.l2 / 2 / kFloatBytes / size.width /
                descs[0].out_channels * descs[0].height.stride *
                descs[0].width.stride * 5 / 4;
  std::deque<std::vector<float>> images = {
      dice.Floats(batch * size.height * size.width * descs[0].channels)};
  std::deque<ConvEngine> engines;
  std::deque<ConvWeights> weights;
  std::vector<ConvLink> links;
  for (const ConvDesc& desc : descs) {
    const ConvEngine& engine = engines.emplace_back(desc);
    weights.push_back(
        engine.Pack({{dice.Floats(Depth(desc) * desc.out_channels).data()},
                     {dice.Floats(desc.out_channels).data()}},
                    {}));
    ConvArgs args = {{batch, size.height, size.width, images.back().data()},
                     &weights.back()};
    size = internal::OutputSize(desc, size);
    args.y =
        images
            .emplace_back(batch * size.height * size.width * desc.out_channels)
            .data();
    engine.Run(args, {});
    links.push_back({&engine, args});
  }

  // The epilogue adds the number of each pixel.
  const auto finish = [](const SummedBlock& block) {
    for (int64_t i = 0; i < block.rows * block.columns; ++i) {
      const int64_t row = i / block.columns;
      block.c[row * block.ld_sums + i % block.columns] +=
          static_cast<float>(block.row + row);
    }
  };
  std::vector<float> expected = images.back();
  const int64_t channels = descs.back().out_channels;
  finish({0, 0, 0, std::ssize(expected) / channels, channels, nullptr, channels,
          expected.data(), nullptr});
  for (size_t i = 1; i < images.size(); ++i) std::ranges::fill(images[i], 7);

  const Executor executor = Backwards(static_cast<int>(dice.Between(1, 5)));
  size_t link_bytes = 0;
  for (const ConvEngine& engine : engines)
    link_bytes = std::max(link_bytes, engine.Needs().task_bytes);
  const Guarded<char> workspace(
      internal::ChainNeeds(link_bytes, 0).Bytes(executor.threads()),
      Guard::kAfter);
  links.back().args.workspace = workspace.data();
  links.back().args.workspace_bytes = workspace.size();
  if (!RunChain(links, executor, EpilogueOf(finish))) return false;
  EXPECT_TRUE(images.back() == expected);
  return true;
}

TEST(ConvChain, GivesTheBitsOfItsLinks) {
  const int64_t cases = CaseCount(Quick() ? 2 : 12);
  int64_t chains = 0;
  for (int64_t i = 0; i < cases; ++i) {
    SCOPED_TRACE(testing::Message() << "--cases=1 --seed=" << Seed() + i);
    Dice dice(Seed() + i);
    chains += CheckChain(dice);
  }
  EXPECT_GE(2 * chains, cases);
}

}  // namespace
}  // namespace jitkern::test

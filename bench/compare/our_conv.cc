#include "bench/compare/ours.h"
#include "jitkern/conv.h"

namespace compare {

std::vector<Contender> ConvContenders(const Problem& p) {
  const Traits& t = p.traits;
  const jitkern::Window window = {t.window, t.stride, 1, t.window / 2,
                                  t.window / 2};
  jitkern::ConvDesc desc = {
      {p.channels(), window, window}, p.n, p.channels() / p.k};
  desc.activation = jitkern::ConvActivation::kRelu;
  const jitkern::Conv conv(desc);
  const size_t bytes = conv.workspace_size();
  Contender ours = {
      Role::kOurs, "jitkern", "",
      Repeat([conv, p, bytes, weights = conv.Pack(p.b, p.c),
              workspace = AllocateFloats(bytes / 4 + 1)] {
        conv.Run({{1, p.side(), p.side(), p.a, p.out, workspace.get(), bytes},
                  &weights});
      })};
  ours.workspace_bytes = bytes;
  return {ours};
}

}  // namespace compare

#include "gen/ir/liveness.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace jitkern::gen {

Liveness::Liveness(const Listing& listing)
    : listing_(listing),
      following_use_(listing.steps.size()),
      region_end_(listing.steps.size()),
      next_use_(listing.regs.size(), kNever),
      live_until_(listing.regs.size(), -1),
      tally_(listing.regs.size()) {
  const int steps = static_cast<int>(listing.steps.size());
  std::vector<int> open;
  for (int at = steps - 1; at >= 0; --at) {
    const Step& step = listing.steps[at];
    if (step.kind == Step::Kind::kEnd) open.push_back(at);
    if (OpensRegion(step)) {
      region_end_[at] = open.back();
      open.pop_back();
    }
    for (int i = 0; i < 3 && step.inputs[i] != kNoReg; ++i) {
      following_use_[at][i] = next_use_[step.inputs[i]];
    }
    for (const Reg input : step.inputs) {
      if (input != kNoReg) next_use_[input] = at;
    }
  }

  // A value lives to the end of the outermost region that it only visits.
  const auto keep_alive = [&](Reg reg, int at) {
    if (reg == kNoReg) return;
    const auto outermost =
        std::ranges::lower_bound(open, listing.regs[reg].defined_at);
    live_until_[reg] = outermost == open.end() ? at : region_end_[*outermost];
  };
  for (int at = 0; at < steps; ++at) {
    const Step& step = listing.steps[at];
    if (OpensRegion(step)) open.push_back(at);
    if (step.kind == Step::Kind::kEnd) open.pop_back();
    for (const Reg input : step.inputs) keep_alive(input, at);
    keep_alive(step.result, at);
  }
}

Liveness::Region Liveness::Survey() {
  Region region;
  std::vector<int> change(region_end_[at_] - at_ + 1);  // in the live count
  std::vector<Reg> seen;
  for (int at = at_; at < region_end_[at_]; ++at) {
    for (const Reg input : listing_.steps[at].inputs) {
      if (input != kNoReg && tally_[input]++ == 0) seen.push_back(input);
    }
  }
  for (const Reg reg : seen) {
    const int uses = std::exchange(tally_[reg], 0);
    const VirtualReg& info = listing_.regs[reg];
    if (info.defined_at <= at_) {
      region.visitors.push_back({reg, uses});
      continue;
    }
    const bool loaded_on_use = info.home.base != Memory::kNowhere;
    ++change[(loaded_on_use ? next_use_[reg] : info.defined_at) - at_];
    --change[live_until_[reg] - at_];
  }
  std::partial_sum(change.begin(), change.end(), change.begin());
  region.pressure = std::ranges::max(change);
  return region;
}

}  // namespace jitkern::gen

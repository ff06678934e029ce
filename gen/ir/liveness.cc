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
  std::vector<int> open;  // the steps that opened regions, outermost first
  // A value lives to the end of the outermost region that it only visits.
  const auto keep_alive = [&](Reg reg, int at) {
    if (live_until_[reg] >= 0) return;
    const int defined_at = listing.regs[reg].defined_at;
    live_until_[reg] =
        open.empty() || open.back() < defined_at
            ? at
            : region_end_[*std::ranges::lower_bound(open, defined_at)];
  };
  for (int at = static_cast<int>(listing.steps.size()) - 1; at >= 0; --at) {
    const Step& step = listing.steps[at];
    if (step.kind == Step::Kind::kEnd) {
      region_end_[open.emplace_back(step.immediate)] = at;
    }
    if (OpensRegion(step)) open.pop_back();
    if (step.result != kNoReg) keep_alive(step.result, at);
    int count = 0;
    for (; count < 3 && step.inputs[count] != kNoReg; ++count) {
      following_use_[at][count] = next_use_[step.inputs[count]];
      keep_alive(step.inputs[count], at);
    }
    while (count > 0) next_use_[step.inputs[--count]] = at;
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

#include "gen/ir/liveness.h"

#include <algorithm>
#include <span>
#include <utility>

namespace jitkern::gen {

[[gnu::flatten]] Liveness::Liveness(const Listing& listing)
    : listing_(listing),
      following_use_(listing.steps.size()),
      region_end_(listing.steps.size()),
      next_use_(listing.regs.size(), kNever),
      live_until_(listing.regs.size(), -1),
      tally_(listing.regs.size()) {
  std::vector<int> open;  // the steps that opened regions, outermost first
  // A value defined before a loop is live to the end of the outermost loop or
  // branch that uses it.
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

[[gnu::flatten]] Liveness::Region Liveness::RegionHere() {
  Region region;
  const int begin = at_;
  const int end = region_end_[begin];
  change_.assign(end - begin + 1, 0);
  seen_.clear();
  for (const Step& step :
       std::span(listing_.steps).subspan(begin, end - begin)) {
    for (const Reg input : step.inputs) {
      if (input == kNoReg) break;
      if (tally_[input]++ == 0) seen_.push_back(input);
    }
  }
  for (const Reg reg : seen_) {
    const int uses = std::exchange(tally_[reg], 0);
    const VirtualReg& info = listing_.regs[reg];
    if (info.defined_at <= begin) {
      region.live_ins.push_back({reg, uses});
      continue;
    }
    const bool loaded_on_use = info.home.base != Memory::kNowhere;
    ++change_[(loaded_on_use ? next_use_[reg] : info.defined_at) - begin];
    --change_[live_until_[reg] - begin];
  }
  for (int live = 0; const int change : change_) {
    region.pressure = std::max(region.pressure, live += change);
  }
  return region;
}

}  // namespace jitkern::gen

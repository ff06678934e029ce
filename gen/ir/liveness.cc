#include "gen/ir/liveness.h"

#include <algorithm>
#include <utility>

namespace jitkern::gen {

[[gnu::flatten]] Liveness::Liveness(const Listing& listing)
    : listing_(listing),
      following_use_(listing.steps.size()),
      region_end_(listing.steps.size()),
      next_use_(listing.regs.size(), kNever),
      live_until_(listing.regs.size(), -1),
      tally_(listing.regs.size(), kUnseen) {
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
    if (step.kind == Step::Kind::kBeginRare) SkipUsesInRegion(at);
    if (step.result != kNoReg) keep_alive(step.result, at);
    int count = 0;
    for (; count < 3 && step.inputs[count] != kNoReg; ++count) {
      following_use_[at][count] = next_use_[step.inputs[count]];
      keep_alive(step.inputs[count], at);
    }
    while (count > 0) next_use_[step.inputs[--count]] = at;
  }
}

void Liveness::SkipUsesInRegion(int begin) {
  for (int at = begin; at < region_end_[begin]; ++at) {
    const Step& step = listing_.steps[at];
    for (int i = 0; i < 3 && step.inputs[i] != kNoReg; ++i) {
      const Reg reg = step.inputs[i];
      if (listing_.regs[reg].defined_at > begin) continue;
      next_use_[reg] = following_use_[at][i];
    }
  }
}

[[gnu::flatten]] Liveness::Region Liveness::RegionHere() {
  Region region;
  const int begin = at_;
  const int end = region_end_[begin];
  change_.assign(end - begin + 1, 0);
  seen_.clear();
  int rare_begin = begin;  // of the last rare region within this one
  int rare_end = begin;
  for (int at = begin + 1; at < end; ++at) {
    const Step& step = listing_.steps[at];
    if (step.kind == Step::Kind::kBeginRare && at > rare_end) {
      rare_begin = at;
      rare_end = region_end_[at];
    }
    const bool is_rare = at < rare_end;
    for (const Reg input : step.inputs) {
      if (input == kNoReg) break;
      if (is_rare && listing_.regs[input].defined_at > rare_begin) continue;
      if (tally_[input] == kUnseen) {
        seen_.push_back(input);
        tally_[input] = 0;
      }
      if (!is_rare) ++tally_[input];
    }
  }
  for (const Reg reg : seen_) {
    const int uses = std::exchange(tally_[reg], kUnseen);
    const VirtualReg& info = listing_.regs[reg];
    if (info.defined_at <= begin) {
      region.live_ins.push_back({reg, uses});
      continue;
    }
    const bool loaded_on_use = info.home.base != Memory::kNowhere;
    if (loaded_on_use && uses == 0) continue;
    ++change_[(loaded_on_use ? next_use_[reg] : info.defined_at) - begin];
    --change_[live_until_[reg] - begin];
  }
  for (int live = 0; const int change : change_) {
    region.pressure = std::max(region.pressure, live += change);
  }
  return region;
}

}  // namespace jitkern::gen

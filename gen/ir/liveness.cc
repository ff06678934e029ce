#include "gen/ir/liveness.h"

#include <algorithm>
#include <numeric>

namespace jitkern::gen {

Liveness::Liveness(const Listing& listing)
    : listing_(listing),
      first_use_(listing.regs.size() + 2),
      live_until_(listing.regs.size(), -1),
      region_end_(listing.steps.size()) {
  const int steps = static_cast<int>(listing.steps.size());
  std::vector<int> open;
  for (int at = 0; at < steps; ++at) {
    const Step& step = listing.steps[at];
    if (step.kind == Step::Kind::kBeginIf ||
        step.kind == Step::Kind::kBeginLoop) {
      open.push_back(at);
    } else if (step.kind == Step::Kind::kEnd) {
      region_end_[open.back()] = at;
      open.pop_back();
    }
    for (const Reg input : step.inputs) {
      if (input != kNoReg) ++first_use_[input + 2];
    }
  }
  // A counting sort: filling a group moves its cursor to the next one's start.
  std::partial_sum(first_use_.begin(), first_use_.end(), first_use_.begin());
  uses_.resize(first_use_.back());

  const auto keep_alive = [&](Reg reg, int at) {
    const auto outermost =
        std::ranges::lower_bound(open, listing.regs[reg].defined_at);
    live_until_[reg] = outermost == open.end() ? at : region_end_[*outermost];
  };
  for (int at = 0; at < steps; ++at) {
    const Step& step = listing.steps[at];
    if (region_end_[at] != 0) open.push_back(at);
    if (step.kind == Step::Kind::kEnd) open.pop_back();
    for (const Reg input : step.inputs) {
      if (input == kNoReg) continue;
      uses_[first_use_[input + 1]++] = at;
      keep_alive(input, at);
    }
    if (step.result != kNoReg) keep_alive(step.result, at);
  }
}

std::span<const int> Liveness::Uses(Reg reg) const {
  return {uses_.data() + first_use_[reg], uses_.data() + first_use_[reg + 1]};
}

int Liveness::NextUse(Reg reg, int step) const {
  const std::span<const int> uses = Uses(reg);
  const auto next = std::ranges::upper_bound(uses, step);
  return next == uses.end() ? kNever : *next;
}

int Liveness::UsesInRegion(Reg reg, int begin) const {
  const std::span<const int> uses = Uses(reg);
  return static_cast<int>(std::ranges::upper_bound(uses, region_end_[begin]) -
                          std::ranges::upper_bound(uses, begin));
}

int Liveness::RegionPressure(int begin) const {
  std::vector<int> change(region_end_[begin] - begin + 1);
  for (Reg reg = 0; reg < std::ssize(listing_.regs); ++reg) {
    const VirtualReg& info = listing_.regs[reg];
    if (info.defined_at <= begin || info.defined_at > region_end_[begin] ||
        Uses(reg).empty()) {
      continue;
    }
    const bool loaded_on_use = info.home.base != Memory::kNowhere;
    ++change[(loaded_on_use ? Uses(reg).front() : info.defined_at) - begin];
    --change[live_until_[reg] - begin];
  }
  std::partial_sum(change.begin(), change.end(), change.begin());
  return std::ranges::max(change);
}

}  // namespace jitkern::gen

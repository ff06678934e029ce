#include "gen/ir/allocator.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "gen/ir/liveness.h"
#include "jit/base/error.h"

namespace jitkern::gen {
namespace {

using RegSet = uint32_t;  // a bit for each real register

constexpr RegSet Only(Reg real) { return RegSet{1} << real; }

class Allocator {
 public:
  Allocator(const Listing& listing, int registers, int vector_bytes)
      : listing_(listing),
        liveness_(listing),
        vector_bytes_(vector_bytes),
        all_(~RegSet{0} >> (32 - registers)),
        holder_(registers, kNoReg),
        place_(listing.regs.size(), kNoReg) {
    home_.reserve(listing.regs.size());
    for (const VirtualReg& reg : listing.regs) home_.push_back(reg.home);
    output_.steps.reserve(listing.steps.size() * 5 / 4);
  }

  Allocation Run() && {
    for (; at_ < std::ssize(listing_.steps); ++at_) {
      const Step& step = listing_.steps[at_];
      liveness_.Enter(at_);
      if (step.kind == Step::Kind::kBeginRare) {
        BeginRareRegion(step);
      } else if (OpensRegion(step)) {
        BeginRegion(step);
      } else if (step.kind == Step::Kind::kEnd) {
        EndRegion(step);
      } else if (step.kind == Step::Kind::kReplace) {
        Replace(step);
      } else {
        Place(step);
      }
    }
    return std::move(output_);
  }

 private:
  // A value that a rare region has put aside.
  struct Saved {
    Reg reg;
    Reg real;
    bool had_home;
  };
  struct OpenRegion {
    RegSet outer_pins;
    std::vector<Liveness::LiveIn> live_ins;
    std::vector<Saved> saved = {};
  };

  bool IsVariable(Reg reg) const { return listing_.regs[reg].is_variable; }
  bool HasHome(Reg reg) const { return home_[reg].base != Memory::kNowhere; }
  int NextUse(Reg reg) const { return liveness_.NextUse(reg); }

  void Bind(Reg reg, Reg real) {
    holder_[real] = reg;
    place_[reg] = real;
    used_ |= Only(real);
    if (IsVariable(reg)) pinned_ |= Only(real);
  }

  void Unbind(Reg reg) {
    const Reg real = std::exchange(place_[reg], kNoReg);
    if (real == kNoReg) return;
    holder_[real] = kNoReg;
    used_ &= ~Only(real);
    pinned_ &= ~Only(real);
  }

  void ReleaseIfDead(Reg reg) {
    if (reg == kNoReg || liveness_.IsLive(reg)) return;
    Unbind(reg);
    ReleaseSlot(reg);
  }

  void ReleaseSlot(Reg reg) {
    if (home_[reg].base == Memory::kSpills) {
      free_slots_.push_back(std::exchange(home_[reg], {}));
    }
  }

  void StoreAtHome(Reg real, Reg reg) {
    output_.steps.push_back({.kind = Step::Kind::kStore,
                             .inputs = {real, kNoReg, kNoReg},
                             .immediate = vector_bytes_,
                             .memory = home_[reg]});
  }

  void Evict(Reg reg) {
    if (!HasHome(reg)) {
      if (free_slots_.empty()) {
        free_slots_.push_back(
            {.base = Memory::kSpills, .displacement = output_.spill_bytes});
        output_.spill_bytes += vector_bytes_;
      }
      home_[reg] = free_slots_.back();
      free_slots_.pop_back();
      StoreAtHome(place_[reg], reg);
    }
    Unbind(reg);
  }

  // The value that is cheapest to spill, or kNoReg.
  Reg Victim(RegSet keep) const {
    Reg victim = kNoReg;
    int64_t best = -1;
    for (RegSet rest = used_ & ~pinned_ & ~keep; rest != 0; rest &= rest - 1) {
      const Reg reg = holder_[std::countr_zero(rest)];
      // One that is in memory already costs no store.
      const int64_t score =
          int64_t{NextUse(reg) - at_} * (HasHome(reg) ? 4 : 1);
      if (score <= best) continue;
      best = score;
      victim = reg;
    }
    return victim;
  }

  Reg FreeRegister(RegSet keep) {
    if (used_ == all_) {
      const Reg victim = Victim(keep);
      if (victim == kNoReg) Fail({"internal error: out of vector registers"});
      Evict(victim);
    }
    return std::countr_one(used_);
  }

  void Fetch(Reg reg, RegSet keep) { FetchInto(FreeRegister(keep), reg); }

  void FetchInto(Reg real, Reg reg) {
    Bind(reg, real);
    output_.steps.push_back({.kind = Step::Kind::kLoad,
                             .result = place_[reg],
                             .immediate = vector_bytes_,
                             .memory = home_[reg]});
  }

  // Whether loading `reg` now saves loads later, at no cost in spills.
  bool IsWorthFetching(Reg reg, RegSet keep) const {
    if (home_[reg].base == Memory::kZero) return true;
    const int next_use = NextUse(reg);
    if (next_use == Liveness::kNever) return false;
    if (used_ != all_) return true;
    const Reg victim = Victim(keep);
    return victim != kNoReg && HasHome(victim) && NextUse(victim) > next_use;
  }

  // Brings the inputs into registers, but for one that may stay in memory.
  void PlaceInputs(const Step& step, Step& placed) {
    RegSet keep = 0;
    int in_memory = -1;
    for (int i = 0; i < 3 && step.inputs[i] != kNoReg; ++i) {
      const Reg reg = step.inputs[i];
      if (place_[reg] != kNoReg) {
        keep |= Only(place_[reg]);
      } else if (MayBeInMemory(step, i) &&
                 (in_memory < 0 ||
                  NextUse(reg) >= NextUse(step.inputs[in_memory]))) {
        in_memory = i;
      }
    }
    for (int i = 0; i < 3 && step.inputs[i] != kNoReg; ++i) {
      const Reg reg = step.inputs[i];
      if (i == in_memory) continue;
      if (place_[reg] == kNoReg) Fetch(reg, keep);
      keep |= Only(placed.inputs[i] = place_[reg]);
    }
    if (in_memory < 0) return;
    const Reg reg = step.inputs[in_memory];
    if (place_[reg] == kNoReg && IsWorthFetching(reg, keep)) Fetch(reg, keep);
    placed.inputs[in_memory] = place_[reg] != kNoReg ? place_[reg] : kInMemory;
    if (place_[reg] == kNoReg) placed.memory = home_[reg];
  }

  // Flattened, since nearly every instruction that is generated comes here.
  [[gnu::flatten]] void Place(const Step& step) {
    Step placed = step;
    PlaceInputs(step, placed);
    // The register of an input that dies here may take the result. Its spill
    // slot may not take another value before the step has run.
    for (const Reg input : step.inputs) {
      if (input != kNoReg && input != step.result && !liveness_.IsLive(input)) {
        Unbind(input);
      }
    }
    if (step.result != kNoReg) {
      if (place_[step.result] == kNoReg) {
        // A fused multiply overwrites an input, so it saves a copy.
        const auto* dead = std::ranges::find_if(placed.inputs, [&](Reg real) {
          return real >= 0 && holder_[real] == kNoReg;
        });
        Bind(step.result,
             dead != placed.inputs.end() ? *dead : FreeRegister(0));
      }
      placed.result = place_[step.result];
    }
    output_.steps.push_back(placed);
    for (const Reg input : step.inputs) ReleaseIfDead(input);
    ReleaseIfDead(step.result);
  }

  // The outside values that keep a register through the region, most used
  // first. Only a loop is worth loading one for beforehand.
  std::vector<Reg> ChoosePinned(const Liveness::Region& region,
                                bool is_loop) const {
    std::vector<std::pair<int, Reg>> ranked;
    RegSet unused = used_ & ~pinned_;
    const auto rank = [&](Reg reg, int uses) {
      ranked.emplace_back(-2 * uses - (HasHome(reg) ? 0 : 1), reg);
    };
    for (const auto [reg, uses] : region.live_ins) {
      const RegSet held = place_[reg] == kNoReg ? 0 : Only(place_[reg]);
      if (held == 0 ? is_loop && uses > 0 : (held & pinned_) == 0)
        rank(reg, uses);
      unused &= ~held;
    }
    for (; unused != 0; unused &= unused - 1) {
      rank(holder_[std::countr_zero(unused)], 0);
    }
    std::ranges::sort(ranked);
    const int room = std::popcount(all_ & ~pinned_) -
                     std::max(region.pressure + 1, kWorkingRegisters);
    std::vector<Reg> chosen;
    for (int i = 0; i < room && i < std::ssize(ranked); ++i) {
      chosen.push_back(ranked[i].second);
    }
    return chosen;
  }

  void BeginRegion(const Step& step) {
    Liveness::Region region = liveness_.RegionHere();
    const std::vector<Reg> chosen =
        ChoosePinned(region, step.kind == Step::Kind::kBeginLoop);
    open_.push_back({pinned_, std::move(region.live_ins)});
    for (const Reg reg : chosen) {
      if (place_[reg] != kNoReg) pinned_ |= Only(place_[reg]);
    }
    while (used_ != pinned_) Evict(holder_[std::countr_zero(used_ & ~pinned_)]);
    for (const Reg reg : chosen) {
      if (place_[reg] == kNoReg) Fetch(reg, 0);
    }
    pinned_ = used_;
    output_.steps.push_back(step);
  }

  // The region saves and restores every register, so the usual path pays
  // nothing for it.
  void BeginRareRegion(const Step& step) {
    output_.steps.push_back(step);
    open_.push_back({pinned_, liveness_.RegionHere().live_ins});
    while (used_ != 0) {
      const Reg real = std::countr_zero(used_);
      const Reg reg = holder_[real];
      open_.back().saved.push_back({reg, real, HasHome(reg)});
      Evict(reg);
    }
  }

  void Replace(const Step& step) {
    const Reg value = step.inputs[0];
    if (place_[value] == kNoReg) Fetch(value, 0);
    StoreAtHome(place_[value], step.result);
    Unbind(step.result);
    ReleaseIfDead(value);
  }

  void EndRegion(const Step& step) {
    while (used_ != pinned_) {
      Unbind(holder_[std::countr_zero(used_ & ~pinned_)]);
    }
    for (const auto [reg, real, had_home] : open_.back().saved) {
      FetchInto(real, reg);
      if (!had_home) ReleaseSlot(reg);
    }
    pinned_ = open_.back().outer_pins;
    for (const Liveness::LiveIn& live_in : open_.back().live_ins) {
      ReleaseIfDead(live_in.reg);
    }
    open_.pop_back();
    output_.steps.push_back(step);
  }

  const Listing& listing_;
  Liveness liveness_;
  const int vector_bytes_;
  const RegSet all_;
  int at_ = 0;
  RegSet used_ = 0;
  RegSet pinned_ = 0;
  std::vector<OpenRegion> open_;
  std::vector<Reg> holder_;  // by real register
  std::vector<Reg> place_;   // by virtual register
  std::vector<Memory> home_;
  std::vector<Memory> free_slots_;
  Allocation output_;
};

}  // namespace

Allocation Allocate(const Listing& listing, int registers, int vector_bytes) {
  return Allocator(listing, registers, vector_bytes).Run();
}

}  // namespace jitkern::gen

#ifndef JITKERN_GEN_IR_LIVENESS_H_
#define JITKERN_GEN_IR_LIVENESS_H_

#include <array>
#include <climits>
#include <vector>

#include "gen/ir/listing.h"

namespace jitkern::gen {

// Where each virtual register is used, for a walk through the steps in order.
class Liveness {
 public:
  static constexpr int kNever = INT_MAX;

  struct LiveIn {
    Reg reg;
    int uses;  // outside rare regions
  };
  struct Region {
    std::vector<LiveIn> live_ins;  // defined before it, and used inside
    int pressure = 0;  // the most of its own values that are live at once
  };

  explicit Liveness(const Listing& listing);

  // Moves the walk to `step`, which must be the one after the last.
  void Enter(int step) {
    at_ = step;
    for (int i = 0; i < 3 && listing_.steps[step].inputs[i] != kNoReg; ++i) {
      next_use_[listing_.steps[step].inputs[i]] = following_use_[step][i];
    }
  }

  // The first use after this step, or kNever. Uses in a rare region do not
  // count from outside it.
  int NextUse(Reg reg) const { return next_use_[reg]; }
  // Whether `reg` is needed after this step, if only by a loop's next round.
  bool IsLive(Reg reg) const { return live_until_[reg] > at_; }
  // The region that this step opens.
  Region RegionHere();

 private:
  // Takes the uses in the rare region that `begin` opens out of the chains of
  // the values from outside it.
  void SkipUsesInRegion(int begin);

  const Listing& listing_;
  int at_ = 0;
  std::vector<std::array<int, 3>> following_use_;  // by step and input
  std::vector<int> region_end_;                    // by the step that opens it
  std::vector<int> next_use_;
  std::vector<int> live_until_;
  // Scratch for RegionHere().
  static constexpr int kUnseen = -1;
  std::vector<int> tally_;  // all kUnseen between calls
  std::vector<Reg> seen_;
  std::vector<int> change_;  // in the count of live values, by step
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_IR_LIVENESS_H_

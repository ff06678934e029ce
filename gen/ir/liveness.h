#ifndef JITKERN_GEN_IR_LIVENESS_H_
#define JITKERN_GEN_IR_LIVENESS_H_

#include <climits>
#include <span>
#include <vector>

#include "gen/ir/listing.h"

namespace jitkern::gen {

// Where each virtual register is used, by the index of the step.
class Liveness {
 public:
  static constexpr int kNever = INT_MAX;

  explicit Liveness(const Listing& listing);

  // The first use after `step`, or kNever.
  int NextUse(Reg reg, int step) const;
  // The uses inside the region that `begin` opens.
  int UsesInRegion(Reg reg, int begin) const;
  // Whether `reg` is needed after `step`, if only by a loop's next round.
  bool IsLiveAfter(Reg reg, int step) const { return live_until_[reg] > step; }
  int RegionEnd(int begin) const { return region_end_[begin]; }
  // The most values defined inside that region that want a register at once.
  int RegionPressure(int begin) const;

 private:
  std::span<const int> Uses(Reg reg) const;

  const Listing& listing_;
  std::vector<int> uses_;       // grouped by register, each group in order
  std::vector<int> first_use_;  // where each register's group starts
  std::vector<int> live_until_;
  std::vector<int> region_end_;
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_IR_LIVENESS_H_

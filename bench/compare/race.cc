#include "bench/compare/race.h"

#include <algorithm>
#include <chrono>
#include <random>

namespace compare {
namespace {

// Long against the clock's cost, short against the time between interrupts.
constexpr double kTurnSeconds = 100e-6;
constexpr int kMinRounds = 5;
// A row of slow calls may take kOvertime times as long, to get enough rounds.
constexpr int kEnoughRounds = 40;
constexpr double kOvertime = 5;
// After kMinRounds, a rival this many times slower than the best one runs in
// only one round of kLaggardRounds, which leaves the time to the close ones.
constexpr double kLaggard = 2;
constexpr int kLaggardRounds = 8;
// Each first lookup uses up a key and a page of the code budget.
constexpr int kFirstLookupCalls = 64;
constexpr int kFirstLookupRounds = 30;

double Now() {
  using Clock = std::chrono::steady_clock;
  return std::chrono::duration<double>(Clock::now().time_since_epoch()).count();
}

double Time(const Runner& run, int64_t calls) {
  const double start = Now();
  run(calls);
  return Now() - start;
}

struct Lane {
  Contender* contender;
  int64_t calls = 1;

  void Measure() const {
    const double seconds =
        Time(contender->run, calls) / static_cast<double>(calls);
    contender->seconds = std::min(contender->seconds, seconds);
  }

  void TakeTurn() {
    // Brings its own weights back into the caches, and the clock to its level.
    if (contender->seconds < 5e-3)
      contender->run(std::max<int64_t>(2, calls / 2));
    Measure();
    calls = std::max(calls,
                     static_cast<int64_t>(kTurnSeconds / contender->seconds));
  }
};

}  // namespace

std::string Contender::label() const {
  return variant.empty() ? name : name + " (" + variant + ")";
}

void Race(Op op, double seconds, std::vector<Contender>& contenders) {
  std::vector<Lane> lanes;
  for (Contender& contender : contenders) {
    if (contender.run && contender.is_right()) lanes.push_back({&contender});
  }
  if (op == Op::kFirstLookup) {
    for (int round = 0; round < kFirstLookupRounds; ++round) {
      for (const Lane& lane : lanes)
        Lane{lane.contender, kFirstLookupCalls}.Measure();
    }
    return;
  }
  std::mt19937 random(1);
  const double start = Now();
  const auto goes_on = [&](int round) {
    const double allowed =
        round < kEnoughRounds ? kOvertime * seconds : seconds;
    return round < kMinRounds || Now() - start < allowed;
  };
  for (int round = 0; goes_on(round); ++round) {
    std::ranges::shuffle(lanes, random);  // nobody always follows the same one
    const Contender* best = Fastest(Role::kRival, contenders);
    const bool everyone = round < kMinRounds || round % kLaggardRounds == 0;
    for (Lane& lane : lanes) {
      const Contender& c = *lane.contender;
      if (everyone || c.role != Role::kRival ||
          c.seconds < kLaggard * best->seconds)
        lane.TakeTurn();
    }
  }
}

const Contender* Fastest(Role role, const std::vector<Contender>& contenders) {
  const Contender* best = nullptr;
  for (const Contender& c : contenders) {
    if (c.role != role || !c.is_right()) continue;
    if (best == nullptr || c.seconds < best->seconds) best = &c;
  }
  return best;
}

}  // namespace compare

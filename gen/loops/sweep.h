// Cuts a run of columns into groups of vectors.
#ifndef JITKERN_GEN_LOOPS_SWEEP_H_
#define JITKERN_GEN_LOOPS_SWEEP_H_

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "gen/x86/routine.h"
#include "gen/x86/vectors.h"

namespace jitkern::gen {

// The place of one vector, relative to the current row and to `counter`.
struct Slot {
  int row = 0;
  Cell counter = 0;  // a register, or the literal 0
  int column = 0;
  Piece piece = {1};
};

// A group must do all its loads before any store. Its last vector may overlap
// the one before, and an output may be an input.
using GroupBody = std::function<void(std::span<const Slot>)>;

struct Sweep {
  Cell columns;
  int group_size;  // at most, though an overlapping pair is never split
  // A register to loop with. With the literal 0, all groups are written out.
  Cell counter = 0;
  // Runs at the end of each round of the main loop.
  Routine::Body after_round = nullptr;
  // If set, only whole vectors that are aligned in this array are covered, and
  // the rest is left to the slots of Edges(). Needs several groups' columns.
  std::optional<Cell> aligned_with = std::nullopt;
  // Whether a tail of run-time length is one masked vector, or goes in halves.
  bool masks_tail = false;
  // Whether a tail of known length overlaps the vector before it even on
  // AVX-512, where each masked load takes an arithmetic port.
  bool overlaps_tail = false;
  // A tail of run-time length goes in groups of this size, while it can.
  int tail_group_size = 1;
};

// Whole vectors at both ends, which overlap what an aligned sweep covers.
std::vector<Slot> Edges(Cell columns, int lanes);

// Whether any group is inside a loop or a branch.
bool HasLoop(const Sweep& sweep, int lanes);

void Run(const Sweep& sweep, Routine& routine, Vectors& vectors,
         const GroupBody& body);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_LOOPS_SWEEP_H_

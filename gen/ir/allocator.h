#ifndef JITKERN_GEN_IR_ALLOCATOR_H_
#define JITKERN_GEN_IR_ALLOCATOR_H_

#include <vector>

#include "gen/ir/listing.h"

namespace jitkern::gen {

// In place of an input's register: it is at the step's `memory`.
constexpr Reg kInMemory = -2;

// The registers that one step may need. Variables must leave this many free.
constexpr int kWorkingRegisters = 4;

struct Allocation {
  std::vector<Step> steps;  // over real registers, with loads and spills added
  int spill_bytes = 0;
};

// Assigns `registers` real registers in one forward pass. When none is free, it
// spills the value whose next use is furthest away. In a loop or a branch, a
// value from outside keeps a register if one is free, and is otherwise read
// from memory. So the registers hold the same values on every path in and out.
Allocation Allocate(const Listing& listing, int registers, int vector_bytes);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_IR_ALLOCATOR_H_

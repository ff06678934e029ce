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

// Assigns `registers` real registers in one forward pass. When none is free,
// the value whose next use is furthest away gives way. A region pins as many
// outside values as its own leave room for, and finds the rest in memory, so
// that the registers hold the same on every path into and out of it.
Allocation Allocate(const Listing& listing, int registers, int vector_bytes);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_IR_ALLOCATOR_H_

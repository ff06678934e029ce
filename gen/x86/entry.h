// Code for the very start of a function, before any frame. It keeps the
// arguments intact, so whole functions can follow it.
#ifndef JITKERN_GEN_X86_ENTRY_H_
#define JITKERN_GEN_X86_ENTRY_H_

#include <functional>
#include <optional>

#include "gen/ir/arguments.h"
#include "gen/x86/assembler.h"

namespace jitkern::gen {

// Writes two functions, and a jump to the one that an argument's value picks.
void BranchOnInt(Assembler& a, Int argument, int value,
                 const std::function<void(bool is_equal)>& emit_function);
void BranchOnPointer(Assembler& a, Array argument,
                     const std::function<void(bool is_null)>& emit_function);

// The same, by whether an integer in a struct is above `limit`.
void BranchOnField(Assembler& a, ir::Argument pointer, int64_t offset,
                   int bytes, int limit,
                   const std::function<void(bool is_above)>& emit_function);

// Writes two functions that run one after the other on the same arguments.
void RunInTurn(Assembler& a, std::initializer_list<ir::Argument> arguments,
               const std::function<void()>& emit_first,
               const std::function<void()>& emit_second);

// An array of int64 indices, and the offsets of the fields that describe it.
struct IndexArray {
  KernelType kernel;
  Array indices;
  ir::Argument attr;
  int64_t height_field;
  int64_t count_field;
  std::optional<int64_t> count_factor_field = std::nullopt;
};

// Leaves for CheckIndices() if an index is out of range. Generated code has no
// unwind tables, so it must be gone from the stack before anything throws.
// Writes `emit_function` for the other case.
void GuardIndices(Assembler& a, const IndexArray& array,
                  const std::function<void()>& emit_function);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_X86_ENTRY_H_

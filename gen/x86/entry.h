// Code for the very start of a function, before any frame. It keeps the
// arguments intact, so whole functions can follow it.
#ifndef JITKERN_GEN_X86_ENTRY_H_
#define JITKERN_GEN_X86_ENTRY_H_

#include <cstddef>
#include <functional>
#include <optional>

#include "gen/x86/assembler.h"

namespace jitkern::gen {

// Writes two functions, and a jump to the one that an argument's value picks.
void BranchOnInt(Assembler& a, int argument, int value,
                 const std::function<void(bool is_equal)>& emit_function);
void BranchOnPointer(Assembler& a, int argument,
                     const std::function<void(bool is_null)>& emit_function);

// Writes two functions that run one after the other on the same arguments, of
// which there are `arguments`, all in registers.
void RunInTurn(Assembler& a, int arguments,
               const std::function<void()>& emit_first,
               const std::function<void()>& emit_second);

// An array of int64 indices, and the attribute fields that describe it.
struct IndexArray {
  KernelType kernel;
  int indices_argument;
  int attr_argument;
  size_t height_field;
  size_t count_field;
  std::optional<size_t> count_factor_field = std::nullopt;
};

// Leaves for CheckIndices() if an index is out of range. Generated code has no
// unwind tables, so it must be gone from the stack before anything throws.
// Writes `emit_function` for the other case. Six arguments at most.
void GuardIndices(Assembler& a, const IndexArray& array,
                  const std::function<void()>& emit_function);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_X86_ENTRY_H_

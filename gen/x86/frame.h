#ifndef JITKERN_GEN_X86_FRAME_H_
#define JITKERN_GEN_X86_FRAME_H_

#include <array>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "gen/x86/assembler.h"
#include "jit/ir/argument.h"

namespace jitkern::gen {

// The calling convention, System V's, which no other file knows: where
// arguments are, which registers must be saved, the stack, and vzeroupper. Take
// registers and reserve stack first, then emit Enter(), the body, and Return().
class Frame {
 public:
  // Never handed out: any few instructions may use it.
  static Xbyak::Reg64 Scratch() { return Xbyak::util::rax; }
  // These two hold nothing yet while no frame is entered.
  static Xbyak::Reg64 SpareAtEntry(int which) {
    return which == 0 ? Xbyak::util::r11 : Xbyak::util::r10;
  }

  // Before Enter(): a register that holds `argument`, and may be `spare`. The
  // upper half of an int's is undefined.
  static Xbyak::Reg64 Peek(Assembler& a, ir::Argument argument,
                           const Xbyak::Reg64& spare);
  // Before Enter(): calls a function that takes the same `arguments` as this
  // one, and leaves them as they were.
  static void CallWithOwn(Assembler& a, const Label& function,
                          std::initializer_list<ir::Argument> arguments);
  // The register to put `argument` in, for a call or a jump to its function.
  static Xbyak::Reg64 Outgoing(ir::Argument argument);
  // The register of a float argument, incoming or outgoing.
  static Xbyak::Xmm FloatRegister(ir::Argument argument);

  explicit Frame(Assembler& a);

  Assembler& assembler() const { return a_; }

  // Takes the register that `argument` arrives in, if it arrives in one. Do so
  // before any TakeRegister().
  std::optional<Xbyak::Reg64> TakeIncoming(ir::Argument argument);
  // Takes a register for each, which Enter() fills as LoadArgument() does.
  template <class... Arguments>
  auto TakeArguments(Arguments... arguments) {
    const std::array incoming = {
        std::pair(ir::Argument(arguments), TakeIncoming(arguments))...};
    std::array<Xbyak::Reg64, sizeof...(arguments)> registers;
    for (size_t i = 0; const auto& [argument, reg] : incoming) {
      registers[i] = reg ? *reg : TakeRegister();
      loads_.emplace_back(registers[i++], argument);
    }
    return registers;
  }
  // Takes a free register, one that needs no saving if there is any.
  Xbyak::Reg64 TakeRegister();
  // Takes one that keeps its value across a call.
  Xbyak::Reg64 TakeSavedRegister();
  int free_registers() const { return static_cast<int>(free_.size()); }
  // Reserves stack, and returns its offset from rsp inside the frame.
  int ReserveStack(int bytes, int alignment);

  void Enter();
  // Copies `argument`, sign-extended. The register that it arrived in, if any,
  // must still hold it. May overwrite Scratch().
  void LoadArgument(const Xbyak::Reg64& to, ir::Argument argument);
  void Return();

 private:
  void AllocateStack();

  Assembler& a_;
  std::vector<Xbyak::Reg64> free_;  // taken from the back
  std::vector<Xbyak::Reg64> saved_;
  std::vector<std::pair<Xbyak::Reg64, ir::Argument>> loads_;
  int stack_bytes_ = 0;
  int stack_alignment_ = 8;
  int saved_rsp_offset_ = 0;
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_X86_FRAME_H_

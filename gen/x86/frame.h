#ifndef JITKERN_GEN_X86_FRAME_H_
#define JITKERN_GEN_X86_FRAME_H_

#include <vector>

#include "gen/x86/assembler.h"

namespace jitkern::gen {

// The System V calling convention: where arguments are, which registers must
// be saved, the stack, and vzeroupper. Take registers and reserve stack first,
// then emit Enter(), the body, and Return().
class Frame {
 public:
  static constexpr int kRegisterArguments = 6;

  // Never handed out: any few instructions may use it.
  static Xbyak::Reg64 Scratch() { return Xbyak::util::rax; }
  // Holds nothing yet while no frame is entered.
  static Xbyak::Reg64 SpareAtEntry() { return Xbyak::util::r11; }
  // The register that integer or pointer argument `index` arrives in.
  static Xbyak::Reg64 ArgumentRegister(int index);
  // The register that floating-point argument `index` arrives in.
  static Xbyak::Xmm FloatArgumentRegister(int index);

  explicit Frame(Assembler& a);

  // Takes the register of argument `index`; do so before any TakeRegister().
  Xbyak::Reg64 TakeArgument(int index);
  // Takes a free register, one that needs no saving if there is any.
  Xbyak::Reg64 TakeRegister();
  // Takes one that keeps its value across a call.
  Xbyak::Reg64 TakeSavedRegister();
  int free_registers() const { return static_cast<int>(free_.size()); }

  // Reserves stack, and returns its offset from rsp inside the frame.
  int ReserveStack(int bytes, int alignment);

  void Enter();
  // Argument `index`, from kRegisterArguments on. May overwrite Scratch().
  Xbyak::RegExp StackArgument(int index);
  void Return();

 private:
  Assembler& a_;
  std::vector<Xbyak::Reg64> free_;  // taken from the back
  std::vector<Xbyak::Reg64> saved_;
  int stack_bytes_ = 0;
  int stack_alignment_ = 8;
  int saved_rsp_offset_ = 0;
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_X86_FRAME_H_

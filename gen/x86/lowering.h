#ifndef JITKERN_GEN_X86_LOWERING_H_
#define JITKERN_GEN_X86_LOWERING_H_

#include <list>
#include <optional>

#include "gen/ir/listing.h"
#include "gen/x86/assembler.h"

namespace jitkern::gen {

// `memory` must be based on a general register.
Xbyak::RegExp AddressOf(const Memory& memory);

// Writes allocated steps as AVX2 or AVX-512 instructions.
class Lowering {
 public:
  // Code that is seldom run, and so is written after the return.
  struct Detour {
    Label entry;
    Label back;
    std::optional<int> word_mask;  // which the steps after it count on
  };

  // The opmask register that Step::kTailMask stands for.
  static Xbyak::Opmask TailMask() { return Xbyak::util::k1; }

  // `constants` holds the address of a.constants(); spills are at rsp + offset.
  Lowering(Assembler& a, Xbyak::Reg64 constants, int spill_offset)
      : a_(a), constants_(constants), spill_offset_(spill_offset) {}

  void Emit(const Step& step);
  void JumpIfTestFailed(Detour& detour);
  void BeginDetour(Detour& detour);
  void EndDetour(const Detour& detour);
  // Writes what the steps jump to in rare cases. Call it after the return.
  void EmitColdPaths();

 private:
  // Sets a register to NaN.
  struct ColdPath {
    Label entry;
    Label back;
    int reg = 0;
  };

  Xbyak::RegExp Place(const Memory& memory) const;
  Xbyak::Opmask WordMask(int words);
  Xbyak::Opmask FirstBytesMask(int bytes);

  void Emit(const Step& step, const Xbyak::Xmm& result, const Xbyak::Xmm& first,
            const Xbyak::Operand& second);
  void FusedMultiply(const Step& step);
  void Load(const Xbyak::Xmm& result, const Xbyak::RegExp& from, int bytes);
  void Store(const Xbyak::Xmm& value, const Xbyak::RegExp& to, int bytes);
  void NanIfAny(const Xbyak::Xmm& result, const Xbyak::Xmm& value,
                const Xbyak::Operand& comparison);

  Assembler& a_;
  Xbyak::Reg64 constants_;
  int spill_offset_;
  std::optional<int> word_mask_;  // what the register of WordMask() holds
  std::list<ColdPath> cold_paths_;
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_X86_LOWERING_H_

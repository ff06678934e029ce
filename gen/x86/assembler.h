#ifndef JITKERN_GEN_X86_ASSEMBLER_H_
#define JITKERN_GEN_X86_ASSEMBLER_H_

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "gen/machine_code.h"
#include "gen/x86/xbyak.h"
#include "jit/base/key.h"
#include "jit/target/target.h"

namespace jitkern::gen {

// Code is only assembled in this memory, so it needs no page protection.
struct HeapAllocator : Xbyak::Allocator {
  uint8_t* alloc(size_t size) override { return new uint8_t[size]; }
  void free(uint8_t* buffer) override { delete[] buffer; }
  bool useProtect() const override { return false; }
};

// Xbyak's labels and addresses, with their bookkeeping and checks out of line.
// Inline, each use would take hundreds of bytes.
struct Label : Xbyak::Label {
  Label() = default;
  Label(const Label& other);
  Label& operator=(const Label& other);
  ~Label();
};

struct AddressFrame {
  Xbyak::Address operator[](const Xbyak::RegExp& place) const;
  Xbyak::Address operator[](const Xbyak::RegRip& place) const;

  uint32_t bits;  // or 0, where the instruction tells
};

// Xbyak for one target and element type. The allocator is a base, not a member,
// so that it outlives the generator.
class Assembler : private HeapAllocator, public Xbyak::CodeGenerator {
 public:
  Assembler(const Target& target, Precision precision);

  static constexpr AddressFrame ptr = {0};
  static constexpr AddressFrame dword = {32};
  static constexpr AddressFrame qword = {64};

  const Target& target() const { return target_; }
  Precision precision() const { return precision_; }
  bool avx512() const { return target_.isa == Isa::kAvx512; }
  bool is_double() const { return precision_ == Precision::kDouble; }
  int element_bytes() const { return ElementBytes(precision_); }
  int vector_bytes() const { return VectorBytes(target_.isa); }
  int lanes() const { return vector_bytes() / element_bytes(); }
  int vector_registers() const {
    return std::min(avx512() ? 32 : 16, target_.max_vector_registers);
  }

  // Vector register `index`, at full width or as its low 16, 32 or 64 bytes.
  Xbyak::Xmm Vector(int index) const;
  [[gnu::always_inline]] static Xbyak::Xmm Vector(int index, int bytes) {
    if (bytes <= 16) return Xbyak::Xmm(index);
    return Xbyak::Xmm(index,
                      bytes == 64 ? Xbyak::Operand::ZMM : Xbyak::Operand::YMM,
                      bytes * 8);
  }

  // Xbyak's own, whose encoders would else be copied into each use.
  void L(Label& label);
  void dec(const Xbyak::Operand& operand);
  void lea(const Xbyak::Reg& to, const Xbyak::Address& address);
  void prefetcht0(const Xbyak::Address& address);

  // Pads with no-ops up to a multiple of `bytes`.
  void AlignCode(int bytes);

  // Puts `entry` at the next place where a function may well start.
  void StartFunction(Label& entry);

  // Places `bytes` after the code, aligned like a vector, and returns their
  // offset from constants(). Equal constants share a place.
  int AddConstant(std::span<const uint8_t> bytes);
  Label& constants() { return constants_label_; }

  MachineCode Finish();

 private:
  Target target_;
  Precision precision_;
  Label constants_label_;
  std::vector<uint8_t> constants_;
};

// The same full register, for instructions that have no 16-byte form.
inline Xbyak::Ymm Wide(const Xbyak::Xmm& reg) {
  return Xbyak::Ymm(reg.getIdx(), reg.getKind(),
                    static_cast<int>(reg.getBit()));
}

// The float or the double form of an instruction:
// JITKERN_TYPED(a, vaddp, x, y, z) is a.vaddps(x, y, z) or a.vaddpd(x, y, z).
#define JITKERN_TYPED(assembler, stem, ...)                   \
  ((assembler).is_double() ? (assembler).stem##d(__VA_ARGS__) \
                           : (assembler).stem##s(__VA_ARGS__))

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_X86_ASSEMBLER_H_

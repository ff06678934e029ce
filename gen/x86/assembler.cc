#include "gen/x86/assembler.h"

#include <algorithm>

namespace jitkern::gen {
namespace {

constexpr size_t kInitialCapacity = 16 << 10;
constexpr int kFunctionAlignment = 32;

}  // namespace

Label::Label(const Label& other) = default;
Label& Label::operator=(const Label& other) = default;
[[gnu::noinline]] Label::~Label() = default;

[[gnu::noinline]] Xbyak::Address AddressFrame::operator[](
    const Xbyak::RegExp& place) const {
  return Xbyak::AddressFrame(bits)[place];
}

Xbyak::Address AddressFrame::operator[](const Xbyak::RegRip& place) const {
  return Xbyak::AddressFrame(bits)[place];
}

Assembler::Assembler(const Target& target, Precision precision)
    : CodeGenerator(kInitialCapacity, Xbyak::AutoGrow, this),
      target_(target),
      precision_(precision) {
  setDefaultJmpNEAR(true);
  // Callers arrive through a pointer. Without branch tracking this is a no-op.
  endbr64();
}

Xbyak::Xmm Assembler::Vector(int index) const {
  return Vector(index, vector_bytes());
}

[[gnu::noinline]] void Assembler::L(Label& label) { CodeGenerator::L(label); }

[[gnu::noinline]] void Assembler::dec(const Xbyak::Operand& operand) {
  CodeGenerator::dec(operand);
}

[[gnu::noinline]] void Assembler::lea(const Xbyak::Reg& to,
                                      const Xbyak::Address& address) {
  CodeGenerator::lea(to, address);
}

void Assembler::prefetcht0(const Xbyak::Address& address) {
  CodeGenerator::prefetcht0(address);
}

void Assembler::AlignCode(int bytes) { nop(-getSize() % bytes); }

void Assembler::StartFunction(Label& entry) {
  AlignCode(kFunctionAlignment);
  L(entry);
}

int Assembler::AddConstant(std::span<const uint8_t> bytes) {
  size_t offset = 0;
  for (; offset < constants_.size(); offset += vector_bytes()) {
    if (offset + bytes.size() <= constants_.size() &&
        std::equal(bytes.begin(), bytes.end(), &constants_[offset])) {
      return static_cast<int>(offset);
    }
  }
  constants_.resize(offset);
  constants_.insert(constants_.end(), bytes.begin(), bytes.end());
  return static_cast<int>(offset);
}

MachineCode Assembler::Finish() {
  const size_t instruction_bytes = getSize();
  if (!constants_.empty()) AlignCode(MachineCode::kAlignment);
  L(constants_label_);
  ready();
  MachineCode code{{getCode(), getCurr()}, instruction_bytes};
  code.bytes.insert(code.bytes.end(), constants_.begin(), constants_.end());
  return code;
}

}  // namespace jitkern::gen

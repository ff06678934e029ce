#include "gen/x86/conversions.h"

#include "jit/base/error.h"

namespace jitkern::gen {

namespace {

using Xbyak::Xmm;

constexpr uint8_t kRoundToNearest = 0;

// The low 1/`share` of a register.
Xmm Part(const Xmm& reg, int share) {
  return Assembler::Vector(reg.getIdx(),
                           static_cast<int>(reg.getBit()) / 8 / share);
}

void WidenToFloat(Assembler& a, const Xmm& to, const Xbyak::Operand& from,
                  DType type) {
  const Xmm narrow = Part(Assembler::Vector(from.getIdx(), to.getBit() / 8),
                          sizeof(float) / ElementBytes(type));
  const Xbyak::Operand& source = from.isMEM() ? from : narrow;
  switch (type) {
    case DType::kF16:
      return a.vcvtph2ps(to, source);
    case DType::kBF16:
      a.vpmovzxwd(to, source);
      return a.vpslld(to, to, 16);
    case DType::kI8:
      a.vpmovsxbd(to, source);
      return a.vcvtdq2ps(to, to);
    case DType::kU8:
    case DType::kBool:
      a.vpmovzxbd(to, source);
      return a.vcvtdq2ps(to, to);
    case DType::kI32:
      return a.vcvtdq2ps(to, source);
    default:
      Fail({"internal error: cannot widen ", to_string(type)});
  }
}

// Packs the 4-byte words of a whole register, which fit `type`, in place.
void PackWords(Assembler& a, const Xmm& to, const Xmm& from, DType type) {
  const bool to_bytes = ElementBytes(type) == 1;
  if (a.avx512()) {
    return to_bytes ? a.vpmovdb(Part(to, 4), from)
                    : a.vpmovdw(Part(to, 2), from);
  }
  const bool is_signed = type == DType::kI8;
  const Xbyak::Ymm both(to.getIdx());
  const Xmm low(to.getIdx());
  is_signed ? a.vpackssdw(to, from, from) : a.vpackusdw(to, from, from);
  a.vpermq(both, both, 0x08);  // the first 8 bytes of each half
  if (!to_bytes) return;
  is_signed ? a.vpacksswb(low, low, low) : a.vpackuswb(low, low, low);
}

}  // namespace

void EmitWiden(Assembler& a, const Xmm& to, const Xbyak::Operand& from,
               DType type) {
  if (type == DTypeOf(a.precision())) return a.vmovups(to, from);
  if (!a.is_double()) return WidenToFloat(a, to, from, type);
  const Xmm half = Assembler::Vector(from.getIdx(), to.getBit() / 16);
  const Xbyak::Operand& source = from.isMEM() ? from : half;
  if (type == DType::kF32) return a.vcvtps2pd(to, source);
  if (type == DType::kI32) return a.vcvtdq2pd(to, source);
  WidenToFloat(a, Part(to, 2), from, type);
  a.vcvtps2pd(to, Part(to, 2));
}

void EmitNarrow(Assembler& a, const Xmm& to, const Xmm& from, DType type) {
  switch (type) {
    case DType::kF32:
      return a.vcvtpd2ps(Part(to, 2), from);
    case DType::kF16:
      if (a.is_double()) EmitNarrow(a, to, from, DType::kF32);
      return a.vcvtps2ph(Part(to, 2), a.is_double() ? to : from,
                         kRoundToNearest);
    case DType::kBF16:
      return PackWords(a, to, from, type);
    case DType::kI32:
      return a.is_double() ? a.vcvtpd2dq(Part(to, 2), from)
                           : a.vcvtps2dq(to, from);
    case DType::kI8:
    case DType::kU8:
    case DType::kBool:
      EmitNarrow(a, to, from, DType::kI32);
      return PackWords(a, to, to, type);
    default:
      Fail({"internal error: cannot narrow to ", to_string(type)});
  }
}

}  // namespace jitkern::gen

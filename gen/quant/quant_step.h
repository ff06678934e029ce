// What the steps on quantized panels share: reading codes and factors, in any
// layout.
#ifndef JITKERN_GEN_QUANT_QUANT_STEP_H_
#define JITKERN_GEN_QUANT_QUANT_STEP_H_

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>

#include "gen/gemm/step.h"
#include "jit/quant/layout.h"

namespace jitkern::gen {

class QuantStep : public MicroStep {
 public:
  static constexpr int kStackBytes = 64 * 64;

  virtual ~QuantStep() = default;

  // By which each row of A moves on in a step.
  virtual int64_t row_bytes() const = 0;

 protected:
  enum class Factor { kScale, kOffset, kCodeSum };

  // `stack` is where those bytes are, from rsp. Unpacking keeps its two
  // commonest constants in the second and third reserved registers, if asked.
  QuantStep(Assembler& a, const QuantLayout& layout, int stack,
            bool holds_constants)
      : a_(a),
        layout_(layout),
        stack_(stack),
        holds_constants_(holds_constants) {}

  int unpacking_registers() const { return holds_constants_ ? 3 : 1; }
  Xbyak::Xmm Reserved(int index) const;
  Xbyak::Xmm temporary() const { return Reserved(0); }
  // One of 32 vectors on the stack that are the step's own.
  Xbyak::Address Slot(int index) const;

  // A vector that repeats these bytes.
  Xbyak::Address Repeated(std::span<const uint8_t> bytes) const;
  template <class T>
  Xbyak::Address Constant(T element) const {
    return Repeated(std::bit_cast<std::array<uint8_t, sizeof(T)>>(element));
  }

  // The commonest mask, for 16 bits.
  virtual uint16_t HeldMask() const;
  void LoadConstants() const;
  // Reads the factors of a block, if this step starts one.
  void StartBlock(TileRegisters& tile) const;
  // A byte for each code of a quad.
  void Unpack(const Xbyak::Xmm& to, const PanelColumns& from, int quad) const;
  // (word of the line >> shift) & mask
  void LoadBits(const Xbyak::Xmm& to, const PanelColumns& from, int line,
                int shift, uint16_t mask) const;
  void LookUp(const Xbyak::Xmm& codes) const;
  // As floats: the product of the group's and the block's.
  void LoadFactor(const Xbyak::Xmm& to, const TileRegisters& tile, int vector,
                  Factor factor) const;
  Xbyak::Address FieldAt(const Factors& factors, Factor factor,
                         const PanelColumns& columns, int64_t start) const;

  Assembler& a_;
  const QuantLayout& layout_;

 private:
  Xbyak::Address LineAt(const PanelColumns& from, int line) const;
  void LoadShifted(const Xbyak::Xmm& to, const PanelColumns& from, int line,
                   int shift) const;
  Xbyak::Address BlockFactor(Factor factor, int vector) const;

  int stack_;
  bool holds_constants_;
};

// As in Block.
struct IntegerFlags {
  Quantity integer_c = 0;
  Quantity resumes_integers = 0;
};

// A tile of few rows has registers to spare.
std::unique_ptr<QuantStep> MakeIntegerStep(Assembler& a,
                                           const QuantLayout& layout, int stack,
                                           bool few_rows,
                                           const IntegerFlags& flags);
// For float rows, and any layout whose groups are not long.
std::unique_ptr<QuantStep> MakeWideningStep(Assembler& a,
                                            const QuantLayout& layout,
                                            int stack);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_QUANT_QUANT_STEP_H_

// Vector instructions in their final order, over any number of virtual
// registers.
#ifndef JITKERN_GEN_IR_LISTING_H_
#define JITKERN_GEN_IR_LISTING_H_

#include <array>
#include <cstdint>
#include <vector>

#include "jit/ir/program.h"

namespace jitkern::gen {

// A virtual register; after allocation, a real one.
using Reg = int;
constexpr Reg kNoReg = -1;

// base + index * scale + displacement, over general registers by number.
struct Memory {
  // Values of `base` that are no register.
  static constexpr int8_t kNowhere = -1;
  static constexpr int8_t kConstants = -2;
  static constexpr int8_t kSpills = -3;
  static constexpr int8_t kZero = -4;  // zeros, made rather than loaded

  int8_t base = kNowhere;
  int8_t index = kNowhere;
  int8_t scale = 1;
  int32_t displacement = 0;
};

struct Step {
  enum class Kind : uint8_t {
    kCompute,            // `op`; a lookup has the table as its second input
    kCopy,               //
    kLoad,               // `immediate` bytes, and zeros
    kStore,              // `immediate` bytes
    kBroadcast,          // one element
    kFromInteger,        // general register `immediate`, converted
    kFromFloatArgument,  // in vector register `immediate`
    kSpread,             // the first lane, into every lane
    kWiden,              // from elements of `type`, packed at the low end
    kNarrow,             // the reverse; see EmitNarrow()
    kLoadElement,        // element `immediate`, of `type`, of the low 16 bytes
    kStoreElement,       // likewise
    kInsertChunk,        // the second's low 16 bytes, as chunk `immediate`
    kExtractChunk,       // the reverse
    kSwapNeighbours,     // runs of `immediate` bytes
    kCompare,            // as `op` does; on AVX-512 into a hidden mask
    kCompareFurther,     // AVX-512: in the lanes where that mask is set
    kTestAll,            // whether a kCompare held in all lanes, as carry flag
    kBlend,              // no, yes and, on AVX2, the result of a kCompare
    kBlendWords,         // no, yes; `immediate` has a bit for each 4 bytes
    kNanIfAny,           // a value and, on AVX2, the result of a kCompare
    kScalar,             // callback number `immediate`; touches no vector
    // Around steps that may be skipped, or repeated too. What they define is
    // not used after them: results leave through variables.
    kBeginIf,
    kBeginLoop,
    // Runs, out of line, if the kTestAll before it failed. It has all the
    // registers to itself, and its results leave through kReplace.
    kBeginRare,
    kReplace,  // gives `result`, from before the region, its input's value
    kEnd,      // of the region that step number `immediate` opens
  };

  // For `immediate`: the lanes of the mask that was set up at run time.
  static constexpr int kTailMask = -1;

  Kind kind;
  ir::Op op = ir::Op::kConstant;
  Reg result = kNoReg;
  std::array<Reg, 3> inputs = {kNoReg, kNoReg, kNoReg};
  int immediate = 0;
  Memory memory = {};
  DType type = DType::kF32;
};

constexpr bool OpensRegion(const Step& step) {
  return step.kind == Step::Kind::kBeginIf ||
         step.kind == Step::Kind::kBeginLoop ||
         step.kind == Step::Kind::kBeginRare;
}

constexpr bool IsFusedMultiply(const Step& step) {
  return step.kind == Step::Kind::kCompute &&
         (step.op == ir::Op::kFma || step.op == ir::Op::kFms ||
          step.op == ir::Op::kFnma);
}

// Whether the two inputs may trade places, as a NaN's payload does not matter.
constexpr bool Commutes(const Step& step) {
  using ir::Op;
  return step.op == Op::kAdd || step.op == Op::kMul || step.op == Op::kAnd ||
         step.op == Op::kOr || step.op == Op::kXor || step.op == Op::kAddBits ||
         step.op == Op::kIfEqual || step.op == Op::kIfUnordered;
}

// Whether an instruction can take this input, and no other, from memory.
constexpr bool MayBeInMemory(const Step& step, int input) {
  if (step.kind == Step::Kind::kNanIfAny) return false;
  return input == 1 || IsFusedMultiply(step) || Commutes(step) ||
         step.kind == Step::Kind::kCopy;
}

struct VirtualReg {
  // Memory that holds the value until its last use, such as a constant or an
  // input. It is loaded when needed, so no step defines it.
  Memory home = {};
  int defined_at = 0;  // the steps before it
  // Written more than once, and so kept in one real register for life.
  bool is_variable = false;
};

struct Listing {
  std::vector<Step> steps;
  std::vector<VirtualReg> regs;
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_IR_LISTING_H_

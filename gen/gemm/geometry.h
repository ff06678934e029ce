// The shapes of micro-kernels, chosen from the registers and the tuning.
#ifndef JITKERN_GEN_GEMM_GEOMETRY_H_
#define JITKERN_GEN_GEMM_GEOMETRY_H_

#include "gen/gemm/block_spec.h"
#include "gen/x86/assembler.h"

namespace jitkern::gen {

// Dot products end in horizontal additions, which reach 16 registers only.
constexpr int kDotRegisters = 16;
// From this K on, the stores that end a micro-kernel no longer matter.
constexpr int kShortK = 160;

// The vector registers that the step leaves to the skeleton.
int FreeRegisters(const Assembler& a, const BlockSpec& spec);

// The height of a tile in a large block, and the most where A's rows are far
// apart.
int TallRows(const Assembler& a, const BlockSpec& spec);

// The columns that one accumulator holds.
int ColumnsPerAccumulator(const Assembler& a, const BlockSpec& spec);

// The width of all strips but the last.
int StripColumns(const Assembler& a, const BlockSpec& spec);

// The most rows that a tile `columns` wide may have.
int TileRows(const Assembler& a, const BlockSpec& spec, int columns);

// The tiles that `step` gets in a large block whose B has that layout.
Geometry GeometryOf(const Assembler& a, const MicroStep& step, BLayout layout);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_GEMM_GEOMETRY_H_

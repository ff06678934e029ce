// The shapes of register tiles, chosen from the register count.
#ifndef JITKERN_GEN_GEMM_PLAN_H_
#define JITKERN_GEN_GEMM_PLAN_H_

#include "gen/gemm/product.h"
#include "gen/x86/assembler.h"

namespace jitkern::gen {

// Two FMA units with a latency of four cycles need so many independent sums.
constexpr int kSumsInFlight = 8;
// Dot products end in horizontal additions, which reach 16 registers only.
constexpr int kDotRegisters = 16;

// The columns that one accumulator holds.
int ColumnsPerSum(const Assembler& a, const Product& product);

// The width of all strips but the last.
int StripColumns(const Assembler& a, const Product& product);

// The most rows that a tile `columns` wide may have.
int TileRows(const Assembler& a, const Product& product, int columns);

// Whether dot products beat tiles that leave most of their lanes empty.
bool DotProductsPay(const Assembler& a, int64_t m, int64_t n, int64_t k,
                    bool b_needs_copy);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_GEMM_PLAN_H_

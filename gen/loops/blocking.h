// The rules for unrolling and interleaving IR programs. They affect speed and
// code size, and a result only through the order of its sums.
#ifndef JITKERN_GEN_LOOPS_BLOCKING_H_
#define JITKERN_GEN_LOOPS_BLOCKING_H_

#include <cstdint>
#include <optional>

#include "gen/ir/passes.h"
#include "gen/x86/assembler.h"
#include "jit/ir/program.h"

namespace jitkern::gen {

// Whether it is bound by loads and stores, and not by arithmetic.
bool IsLight(const Pass& pass);

struct RowBlocking {
  int rows = 1;           // worked on together
  bool unrolled = false;  // no column loops, and values stay in registers
};

RowBlocking ChooseRowBlocking(const Assembler& a, const ir::Program& program,
                              const PassPlan& plan);

// The vectors of each of `rows` rows that a pass takes at a time.
int GroupSize(const Assembler& a, const ir::Program& program, const Pass& pass,
              RowBlocking blocking, int rows);

// The partial sums of each reduction, when a pass takes `lines` lines at once.
int ChainCount(const Pass& pass, int lines);

// The stream, if any, whose alignment a long single row should be walked by.
std::optional<int> StreamToAlign(const Assembler& a, const ir::Program& program,
                                 const PassPlan& plan);

// Enough vectors to hide each other's latency as they go down the columns.
constexpr int kThinColumnBlock = 4;

// The vectors that go down the columns together.
int ColumnBlockSize(const Assembler& a, const ir::Program& program,
                    const PassPlan& plan);

struct Prefetching {
  int64_t above_rows;  // fewer rows are likely to be in the first cache
  int rows_ahead;
  int columns;  // of each row
};

// For a block of `vectors` vectors that goes down the columns.
std::optional<Prefetching> ChoosePrefetching(const Assembler& a,
                                             const ir::Program& program,
                                             const Pass& pass, int vectors);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_LOOPS_BLOCKING_H_

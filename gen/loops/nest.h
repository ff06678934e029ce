#ifndef JITKERN_GEN_LOOPS_NEST_H_
#define JITKERN_GEN_LOOPS_NEST_H_

#include <span>
#include <vector>

#include "gen/ir/passes.h"
#include "gen/loops/accumulator.h"
#include "gen/loops/evaluator.h"
#include "gen/loops/streams.h"
#include "gen/loops/sweep.h"
#include "gen/x86/routine.h"
#include "gen/x86/vectors.h"

namespace jitkern::gen {

// What the two loop nests, by rows and by columns, have in common.
struct Nest {
  Nest(Assembler& a, const ir::Program& program, PassPlan plan,
       Streams::Loops loops);

  // One for each reduction and each of `lines` lines, in that order.
  std::vector<Accumulator> MakeAccumulators(const Pass& pass, int lines,
                                            int max_chains, int terms);
  // Makes the sums among them go in blocks, and returns those.
  static std::vector<Accumulator*> StartBlocks(
      std::vector<Accumulator>& accumulators);
  // What `reduction` takes in at a slot where those are known.
  Accumulator::Term TermOf(int reduction, const Slot& slot) const;
  void Stash(const Pass& pass, std::span<const Slot> slots);
  void SetStashed(const Pass& pass, bool stashed);

  Assembler& a;
  const ir::Program& program;
  const PassPlan plan;
  // The run-time mask has a bit for each word of a plain vector.
  const bool masks_tail;
  Routine routine;
  Vectors vectors;
  Streams streams;
  Evaluator evaluator;
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_LOOPS_NEST_H_

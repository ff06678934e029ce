#ifndef JITKERN_OPS_INTEGERS_H_
#define JITKERN_OPS_INTEGERS_H_

#include "jit/integers/loops.h"

namespace jitkern::internal {

// Those for the active instruction set.
const IntegerLoops& BestIntegerLoops();

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_INTEGERS_H_

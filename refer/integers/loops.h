#ifndef JITKERN_REFER_INTEGERS_LOOPS_H_
#define JITKERN_REFER_INTEGERS_LOOPS_H_

#include "jit/integers/loops.h"

namespace jitkern::refer {

extern const IntegerLoops kIntegerLoops;

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_INTEGERS_LOOPS_H_

#ifndef JITKERN_MORE_INTEGERS_LOOPS_H_
#define JITKERN_MORE_INTEGERS_LOOPS_H_

#include "jit/integers/loops.h"

namespace jitkern::more {

namespace avx2 {
extern const IntegerLoops kIntegerLoops;
}
namespace avx512 {
extern const IntegerLoops kIntegerLoops;
}

}  // namespace jitkern::more

#endif  // JITKERN_MORE_INTEGERS_LOOPS_H_

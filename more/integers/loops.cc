#include "more/integers/loops.h"

#include "jit/integers/definitions.h"

namespace jitkern::more::JITKERN_ISA {

constinit const IntegerLoops kIntegerLoops = integers::kLoops;

}  // namespace jitkern::more::JITKERN_ISA

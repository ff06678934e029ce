#include "jit/integers/definitions.h"
#include "more/exports.h"

namespace jitkern::more::JITKERN_ISA {

constinit const IntegerLoops kIntegerLoops = integers::kLoops;

}  // namespace jitkern::more::JITKERN_ISA

#include "refer/integers/loops.h"

#include "jit/integers/definitions.h"

namespace jitkern::refer {

constinit const IntegerLoops kIntegerLoops = integers::kLoops;

}  // namespace jitkern::refer

#include "jit/integers/definitions.h"
#include "refer/exports.h"

namespace jitkern::refer {

constinit const IntegerLoops kIntegerLoops = integers::kLoops;

}  // namespace jitkern::refer

#ifndef JITKERN_HELPER_RUNTIME_OPTIONS_H_
#define JITKERN_HELPER_RUNTIME_OPTIONS_H_

#include "jit/target/target.h"
#include "jitkern/runtime.h"

namespace jitkern {

// Throws Error for a field that is out of range.
void CheckOptions(const Options& options);

// The CPU's target, capped by the options, and changed as JITKERN_TUNING and
// JITKERN_DISABLE_FEATURES say. Throws Error for a bad value of those.
Target ChooseTarget(Target cpu, const Options& options);

}  // namespace jitkern

#endif  // JITKERN_HELPER_RUNTIME_OPTIONS_H_

#ifndef JITKERN_HELPER_RUNTIME_OPTIONS_H_
#define JITKERN_HELPER_RUNTIME_OPTIONS_H_

#include "jitkern/runtime.h"

namespace jitkern {

// Throws Error for a field that is out of range.
void CheckOptions(const Options& options);

}  // namespace jitkern

#endif  // JITKERN_HELPER_RUNTIME_OPTIONS_H_

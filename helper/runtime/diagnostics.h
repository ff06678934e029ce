// The files that JITKERN_DUMP and JITKERN_PERF_MAP ask for.
#ifndef JITKERN_HELPER_RUNTIME_DIAGNOSTICS_H_
#define JITKERN_HELPER_RUNTIME_DIAGNOSTICS_H_

#include <string>

#include "gen/machine_code.h"
#include "jitkern/runtime.h"

namespace jitkern {

// Creates the places that `options` names; throws Error if one is unwritable.
void PrepareOutputs(const Options& options);

// Records code that was loaded at `entry`. A file that can no longer be written
// is reported on stderr, since the kernel itself is good.
void RecordCode(const Options& options, const std::string& name,
                const gen::MachineCode& code, const void* entry);

}  // namespace jitkern

#endif  // JITKERN_HELPER_RUNTIME_DIAGNOSTICS_H_

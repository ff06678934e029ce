// An extra buffer type of the host's CPU backend, as its own CPU_REPACK is. So
// weights come here as they are loaded, and every node is offered on the host's
// own threads, with no split of the graph.
#ifndef JITKERN_BINDINGS_GGML_PLUGIN_H_
#define JITKERN_BINDINGS_GGML_PLUGIN_H_

#include "host.h"

namespace jitkern::ggml {

// Throws, and leaves the host as it was, where the plugin cannot work. It
// succeeds at most once in a process.
void Attach(ggml_backend_reg_t cpu);

}  // namespace jitkern::ggml

#endif  // JITKERN_BINDINGS_GGML_PLUGIN_H_

// The commands of the jitkern program. Each throws Error for a mistake.
#ifndef JITKERN_CLI_COMMANDS_H_
#define JITKERN_CLI_COMMANDS_H_

#include <optional>
#include <string>

#include "cli/workload.h"

namespace jitkern::cli {

void Info();

void List();
void ListAsMarkdown();
void Describe(const std::string& kernel);

void Bench(const Request& request, bool as_json);
void BenchGemm(const Request& request, bool as_json);
void Demo();

// Of every kernel, if `kernel` is empty.
void Check(const std::string& kernel);

// Writes the raw instructions to `path`, or else disassembles them to stdout.
void Dump(const Request& request, std::optional<Isa> isa,
          const std::string& path);

}  // namespace jitkern::cli

#endif  // JITKERN_CLI_COMMANDS_H_

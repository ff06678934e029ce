// Checks and times jitkern and its peers; docs/performance.md has the method.
#include <iostream>
#include <stdexcept>

#include "bench/compare/modules.h"
#include "bench/compare/options.h"
#include "bench/compare/ours.h"
#include "bench/compare/report.h"
#include "bench/compare/threads.h"
#include "bench/compare/workload.h"

namespace compare {
namespace {

std::vector<Contender> Gather(const Row& row, const Problem& problem,
                              const std::vector<Module>& modules) {
  std::vector<Contender> all = KernelContenders(problem);
  for (const Module& module : modules) {
    if (module.enter == nullptr) continue;
    if (module.role == Role::kRival && row.family->match != Match::kPeers)
      continue;
    Entries entries;
    module.enter(problem, entries);
    for (const Entry& entry : entries)
      all.push_back({module.role, module.name, entry.variant, entry.run});
  }
  return all;
}

// A wrong peer only drops out. Returns false if jitkern itself is wrong.
bool Check(const Row& row, Workload& workload,
           std::vector<Contender>& contenders) {
  bool right = true;
  for (Contender& c : contenders) {
    if (c.role == Role::kLimit) continue;
    c.error = workload.ErrorOf(c.run);
    if (c.is_right() || !c.name.starts_with("jitkern")) continue;
    std::cerr << row.name() << ": " << c.label() << " is WRONG, by " << c.error
              << "\n";
    right = false;
  }
  return right;
}

int Run(const Options& options) {
  const std::vector<Row> rows = SelectRows(options.selection);
  if (rows.empty())
    throw std::runtime_error("no row matches; --list names them");
  if (options.list) {
    for (const Row& row : rows) std::cout << row.name() << "\n";
    return 0;
  }
  if (jitkern::ActiveIsa() == jitkern::Isa::kScalar)
    throw std::runtime_error("the comparison needs AVX2 or AVX-512");
  const bool two_cores = PinThreads();
  const std::vector<Module> modules = LoadModules(jitkern::ActiveIsa());
  Report report(modules, options.arguments, rows.size(),
                options.every_contender);
  int status = 0;
  for (const Row& row : rows) {
    if (row.family->match == Match::kTwoThreads && !two_cores) {
      std::cout << "Skipping " << row.name() << ": only one core\n";
      continue;
    }
    Workload workload(row.kernel->op, row.shape, options.misaligned);
    std::vector<Contender> contenders =
        Gather(row, workload.problem(), modules);
    if (!Check(row, workload, contenders)) {
      status = 1;
      continue;
    }
    Race(row.kernel->op, options.seconds, contenders);
    report.Add(row, workload.problem(), contenders);
  }
  report.Finish(options.json_path);
  return status;
}

}  // namespace
}  // namespace compare

int main(int argc, char** argv) {
  try {
    return compare::Run(compare::ParseOptions(argc, argv));
  } catch (const std::exception& error) {
    std::cerr << "compare: " << error.what() << "\n";
    return 2;
  }
}

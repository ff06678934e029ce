// Checks and times jitkern and its peers; docs/performance.md has the method.
#include <algorithm>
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

std::vector<Contender> Ours(const Problem& problem, Match match) {
  if (problem.op == Op::kConv) return ConvContenders(problem);
  if (problem.op == Op::kAttention) return AttentionContenders(problem);
  if (problem.codes != nullptr) return QuantizedContenders(problem, match);
  if (match == Match::kFormula) return FormulaContenders(problem, match);
  if (match == Match::kPeers) {
    std::vector<Contender> kernels = KernelContenders(problem);
    if (!kernels.empty()) return kernels;
  }
  return problem.is_product() ? GemmContenders(problem, match)
                              : FormulaContenders(problem, match);
}

void Invite(const Module& module, const Problem& problem,
            std::vector<Contender>& all) {
  Entries entries;
  module.enter(problem, entries);
  for (const Entry& entry : entries) {
    all.push_back({module.role, module.name, entry.variant, entry.run});
    all.back().collect = entry.collect;
  }
}

// Narrow weights leave less to read.
Problem WithWeightsOf(Match match, Problem p) {
  if (match == Match::kBF16 || match == Match::kF16) p.floats_read /= 2;
  if (match == Match::kI8) p.floats_read /= 4;
  return p;
}

// Each thread does the arithmetic of half the columns.
void InviteOnTwoCores(const Module& limits, Problem half,
                      std::vector<Contender>& all) {
  half.n = (half.n + 1) / 2;
  half.floats_written = 0;  // asks for no bandwidth
  Entries entries;
  limits.enter(half, entries);
  all.push_back({Role::kLimit, limits.name, "two cores' " + entries[0].variant,
                 [run = entries[0].run](int64_t calls) {
                   OnTwoThreads(2, [&](int) { run(calls); });
                 }});
}

std::vector<Contender> Gather(const Family& family, const Problem& problem,
                              const std::vector<Module>& modules) {
  const Match match = family.match;
  std::vector<Contender> all = Ours(problem, match);
  for (const Module& module : modules) {
    if (module.enter == nullptr) continue;
    const bool is_limit = module.role == Role::kLimit;
    if (is_limit && match == Match::kTwoThreads) {
      InviteOnTwoCores(module, problem, all);
    } else if (is_limit) {
      Invite(module, WithWeightsOf(match, problem), all);
    } else if (family.has_peers()) {
      Invite(module, problem, all);
    }
  }
  return all;
}

// A wrong peer only drops out. Returns false if jitkern itself is wrong.
bool Check(const Row& row, Workload& workload,
           std::vector<Contender>& contenders) {
  bool right = true;
  for (Contender& c : contenders) {
    if (c.role == Role::kLimit || c.role == Role::kOneRowFewer || !c.run)
      continue;
    const bool is_ours = c.name.starts_with("jitkern");
    c.tolerance = Tolerance(workload.problem(), is_ours);
    c.error = workload.ErrorOf(c);
    if (c.is_right() || !is_ours) continue;
    std::cerr << row.name() << ": " << c.label() << " is WRONG, by " << c.error
              << "\n";
    right = false;
  }
  return right;
}

Quantizer FindQuantizer(const std::vector<Module>& modules) {
  const auto ggml = std::ranges::find(modules, "ggml", &Module::name);
  return ggml->quantize;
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
  Report report(modules, rows.size(), options.every_contender);
  const Quantizer quantize = FindQuantizer(modules);
  int status = 0;
  for (const Row& row : rows) {
    if (row.family->match == Match::kTwoThreads && !two_cores) {
      std::cout << "Skipping " << row.name() << ": only one core\n";
      continue;
    }
    if (!row.kernel->traits.format.empty() && quantize == nullptr) {
      std::cout << "Skipping " << row.name() << ": ggml makes its weights\n";
      continue;
    }
    Workload workload(row, options.misaligned, quantize);
    std::vector<Contender> contenders =
        Gather(*row.family, workload.problem(), modules);
    if (!Check(row, workload, contenders)) {
      status = 1;
      continue;
    }
    const bool is_one_of_many = row.family->match == Match::kEveryRowCount;
    Race(row.kernel->op, options.seconds / (is_one_of_many ? 10 : 1),
         contenders);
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

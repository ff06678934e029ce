#include "bench/compare/options.h"

#include <CLI/CLI.hpp>
#include <cstdlib>

namespace compare {

Options ParseOptions(int argc, char** argv) {
  Options options;
  Selection& selection = options.selection;
  CLI::App app(
      "Times jitkern against its peers. A ratio is the other's time over "
      "jitkern's.",
      "./dev compare");
  app.add_option("patterns", selection.patterns,
                 "Only rows whose family/kernel/shape matches one of these "
                 "regular expressions, in any case");
  app.add_flag("-l,--list", options.list, "Print the rows' names and stop");
  app.add_flag("-a,--all", options.every_contender,
               "Print every contender's time and error");
  app.add_option("-t,--seconds", options.seconds, "Time for each row")
      ->check(CLI::Range(0.0, 600.0))
      ->capture_default_str();
  app.add_option("--shape", selection.shape,
                 "N, MxN or MxNxK, in place of the usual shapes")
      ->delimiter('x')
      ->allow_extra_args(false)
      ->check(CLI::Range(1, 1 << 24));
  app.add_option(
      "--seed", selection.seed,
      "Draw fresh shapes, with each size within 1.6 times the usual");
  app.add_flag("--tenfold", selection.tenfold,
               "Each kernel's largest shape, then each of its sizes times ten");
  app.add_flag("--misaligned", options.misaligned,
               "Align inputs and outputs to 4 bytes only");
  app.add_option("--json", options.json_path, "Write the results here too");
  app.footer(
      "JITKERN_MAX_ISA=avx2 caps the peers too. JITKERN_PEERS is the folder to "
      "install them in.\n\n"
      "Examples:\n"
      "  ./dev compare -t 0.2 ^softmax ^layernorm\n"
      "  ./dev compare -a ^layers --shape 64x768x768\n"
      "  ./dev compare --seed 7 --misaligned 'hsum|hmax'");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error));
  }
  return options;
}

}  // namespace compare

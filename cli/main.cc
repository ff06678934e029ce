// The jitkern program's arguments. Only this file includes CLI11, which is slow
// to compile.
#include <CLI/CLI.hpp>
#include <iostream>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/formula.h"
#include "cli/names.h"
#include "jit/base/error.h"
#include "jit/base/text.h"
#include "jitkern/c_api.h"

namespace jitkern::cli {
namespace {

// Which of `choices` is spelled `text`.
template <class Enum>
Enum Choose(const char* option, const std::string& text,
            std::initializer_list<Enum> choices) {
  std::string names;
  for (const Enum choice : choices) {
    if (Lowercase(Trim(text)) == to_string(choice)) return choice;
    AddToList(names, to_string(choice), " or ");
  }
  Fail({option, " must be ", names, ", not \"", text, "\""});
}

Attribute ParseAttribute(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) {
    Fail({"--attr must be NAME=VALUE, not \"", text, "\""});
  }
  const std::string name = WithUnderscores(text.substr(0, equals));
  const std::string value(Trim(text.substr(equals + 1)));
  char* end = nullptr;
  const double number = std::strtod(value.c_str(), &end);
  if (!value.empty() && *end == '\0') return {name, number};
  return {name, value};
}

// The options that say which kernel to run on what.
class RequestOptions {
 public:
  void AddTo(CLI::App& command,
             const char* subject = "A name from `jitkern list`") {
    command.add_option("kernel", kernel_, subject)->required();
    command.add_option(
        "shape", shape_,
        "Such as 128x384 or n=57; `jitkern list NAME` has the default");
    AddDTypeTo(command);
    command.add_option("-a,--attr", attributes_, "An attribute, as NAME=VALUE")
        ->allow_extra_args(false);
    command
        .add_option("--without", without_, "An optional operand to leave out")
        ->allow_extra_args(false);
  }

  // For a command that takes nothing but a formula.
  void AddFormulaTo(CLI::App& command) {
    command.add_option("formula", kernel_, "Such as \"y = gelu(x + b)\"")
        ->required();
    command.add_option("shape", shape_,
                       "Such as b=384 or x=?x384; one without a name is for "
                       "all other inputs, by default 128x384");
    AddDTypeTo(command);
    AddConstantsTo(command);
  }

  void AddConstantsTo(CLI::App& command) {
    command
        .add_option("-c,--constant", constants_,
                    "A name in the formula that is a constant, not an input")
        ->allow_extra_args(false);
  }

  bool is_formula() const { return IsFormula(kernel_); }

  Formula GetFormula() const {
    if (!attributes_.empty() || !without_.empty()) {
      Fail({"--attr and --without are for a kernel, not a formula"});
    }
    return {kernel_, shape_, constants_, dtype()};
  }

  Request Get() const {
    if (!constants_.empty())
      Fail({"--constant is for a formula, not a kernel"});
    Request request{WithUnderscores(kernel_), CLI::detail::join(shape_, " "),
                    dtype()};
    for (const std::string& text : attributes_) {
      request.attributes.push_back(ParseAttribute(text));
    }
    request.without = without_;
    return request;
  }

 private:
  void AddDTypeTo(CLI::App& command) {
    command.add_option("-t,--dtype", dtype_, "f32 (the default) or f64");
  }

  DType dtype() const {
    return Choose("--dtype", dtype_, {DType::kF32, DType::kF64});
  }

  std::string kernel_;
  std::vector<std::string> shape_;
  std::string dtype_ = "f32";
  std::vector<std::string> attributes_;
  std::vector<std::string> without_;
  std::vector<std::string> constants_;
};

CLI::App& AddCommand(CLI::App& app, const char* name, const char* purpose,
                     std::initializer_list<const char*> examples) {
  std::string footer = "Examples:";
  for (const char* example : examples) footer += Concat("\n  ", example);
  return *app.add_subcommand(name, purpose)->footer(footer);
}

int Main(int argc, char** argv) {
  CLI::App app("x86 inference kernels, generated at run time", "jitkern");
  app.set_version_flag("--version", jk_version());
  app.ignore_case()->require_subcommand(0, 1);
  app.footer(
      "`jitkern COMMAND --help` has examples. Start with `jitkern demo`.");

  AddCommand(app, "info", "Show the CPU, its instruction set and its caches",
             {"jitkern info"})
      .callback(Info);

  std::string kernel;
  bool as_markdown = false;
  CLI::App& list = AddCommand(app, "list", "List the kernels, or describe one",
                              {"jitkern list", "jitkern list layer_norm"});
  list.add_option("kernel", kernel, "The one to describe");
  list.add_flag("--markdown", as_markdown, "Describe all, as a table")
      ->excludes("kernel");
  list.callback([&] {
    if (!kernel.empty()) return Describe(WithUnderscores(kernel));
    as_markdown ? ListAsMarkdown() : List();
  });

  AddCommand(app, "demo", "Time every kernel on a realistic shape",
             {"jitkern demo", "JITKERN_MAX_ISA=avx2 jitkern demo"})
      .callback(Demo);

  RequestOptions request;
  bool as_json = false;
  CLI::App& bench =
      AddCommand(app, "bench", "Time a kernel's implementations side by side",
                 {"jitkern bench softmax 128x384",
                  "jitkern bench matmul 16x1152x384 --json",
                  "jitkern bench gemm 1x4096x4096 -a format=q4_k",
                  "jitkern bench seq_pool h=20 w=16 -a type=avg",
                  "jitkern bench 'y = gelu(x + b)' x=128x384 b=384"});
  request.AddTo(bench, "A name from `jitkern list`, gemm, or a formula");
  request.AddConstantsTo(bench);
  bench.add_flag("--json", as_json, "Print JSON in place of a table");
  bench.callback([&] {
    if (request.is_formula()) return Bench(request.GetFormula(), as_json);
    const Request asked = request.Get();
    Lowercase(asked.kernel) == "gemm" ? BenchGemm(asked, as_json)
                                      : Bench(asked, as_json);
  });

  CLI::App& explain = AddCommand(
      app, "explain", "Show the kernels that a formula compiles to",
      {"jitkern explain 'y = silu(a) * b'",
       "jitkern explain 'y = relu(matmul(x, w))' 'x=?x64' w=64x32 -c w"});
  request.AddFormulaTo(explain);
  explain.callback([&] { Explain(request.GetFormula()); });

  CLI::App& check = AddCommand(
      app, "check", "Verify the kernels against the reference",
      {"jitkern check", "JITKERN_MAX_ISA=avx2 jitkern check softmax"});
  check.add_option("kernel", kernel, "The one to verify; all by default");
  check.callback([&] { Check(WithUnderscores(kernel)); });

  std::string isa;
  std::string path;
  CLI::App& dump = AddCommand(
      app, "dump", "Show the code that is generated for a kernel",
      {"jitkern dump add 57", "jitkern dump exp 384 --isa avx512 -o exp.bin"});
  request.AddTo(dump);
  dump.add_option("--isa", isa, "avx2 or avx512; the CPU need not have it");
  dump.add_option("-o,--output", path,
                  "Save the raw instructions in this file");
  dump.callback([&] {
    std::optional<Isa> chosen;
    if (!isa.empty()) chosen = Choose("--isa", isa, {Isa::kAvx2, Isa::kAvx512});
    Dump(request.Get(), chosen, path);
  });

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& asked) {
    return app.exit(asked);
  } catch (const CLI::ParseError& error) {
    const auto commands = app.get_subcommands();
    Fail({error.what(), "; see `jitkern ",
          commands.empty() ? "" : commands[0]->get_name() + " ", "--help`"});
  }
  if (app.get_subcommands().empty()) std::cout << app.help();
  if (!std::cout.flush()) Fail({"cannot write to standard output"});
  return 0;
}

}  // namespace
}  // namespace jitkern::cli

int main(int argc, char** argv) try {
  return jitkern::cli::Main(argc, argv);
} catch (const std::exception& error) {
  std::cerr << "jitkern: " << error.what() << '\n';
  return 1;
}

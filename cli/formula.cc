#include "cli/formula.h"

#include <algorithm>
#include <iostream>
#include <map>
#include <utility>

#include "cli/names.h"
#include "cli/sizes.h"
#include "cli/table.h"
#include "cli/timing.h"
#include "graph/compile/plan.h"
#include "graph/operators/arguments.h"
#include "graph/text/lexer.h"
#include "helper/runtime/runtime.h"
#include "jit/base/error.h"
#include "jit/base/text.h"

namespace jitkern::cli {
namespace {

using graph::Token;

struct Names {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  bool has_statement = false;
};

bool IsKeyword(const std::string& name) {
  const std::string word = Lowercase(name);
  return word == "inf" || word == "true" || word == "false" ||
         graph::FindDType(word);
}

Names FindNames(std::string_view text) {
  Names names;
  std::vector<std::string> known;
  graph::Lexer lexer(text);
  int depth = 0;
  bool is_attribute = false;  // the latest token was its "="
  for (Token token = lexer.Next(), next; token.kind != Token::kEnd;
       token = next) {
    next = lexer.Next();
    depth += static_cast<int>(token.Is("(") || token.Is("[")) -
             static_cast<int>(token.Is(")") || token.Is("]"));
    const bool is_value =
        std::exchange(is_attribute, depth > 0 && token.Is("="));
    if (token.kind != Token::kName || next.Is("(")) continue;
    const std::string name(token.text);
    if (depth == 0 && (next.Is("=") || next.Is(","))) {
      names.has_statement = true;
      names.outputs.push_back(name);
      known.push_back(name);
    } else if (!next.Is("=")) {
      std::erase(names.outputs, name);
      if (is_value || IsKeyword(name) || std::ranges::count(known, name) > 0) {
        continue;
      }
      names.inputs.push_back(name);
      known.push_back(name);
    }
  }
  return names;
}

// As ParseSizes reads it, with "?" for kDynamic.
Shape ParseShape(std::string_view text) {
  std::string fixed;
  std::vector<size_t> dynamic_axes;
  for (const char c : text) {
    fixed += c == '?' ? '1' : c;
    if (c == '?') dynamic_axes.push_back(ParseSizes(fixed).size() - 1);
  }
  std::vector<int64_t> sizes;
  for (const Size& size : ParseSizes(fixed)) sizes.push_back(size.value);
  for (const size_t axis : dynamic_axes) sizes.at(axis) = kDynamic;
  return sizes;
}

Buffer Sample(std::string_view name, DType dtype, const Shape& shape) {
  if (std::ranges::count(shape, kDynamic) > 0) {
    Fail({name, " needs fixed sizes here, not ", to_string(shape)});
  }
  return BufferBuilder(dtype, shape)
      .Random(0.1, 2, std::hash<std::string_view>()(name))
      .Build();
}

Graph ToGraph(const Formula& formula) {
  const Names names = FindNames(formula.text);
  const auto check_input = [&names](const std::string& name) {
    if (std::ranges::count(names.inputs, name) > 0) return;
    Fail({"the formula has no input \"", name, "\""});
  };
  std::ranges::for_each(formula.constants, check_input);
  std::map<std::string, Shape> shapes = {{"", {128, 384}}};
  for (const std::string_view shape : formula.shapes) {
    const size_t equals = shape.find('=');
    const bool named = equals != std::string_view::npos;
    const std::string name(named ? Trim(shape.substr(0, equals)) : "");
    if (named) check_input(name);
    shapes[name] = ParseShape(named ? shape.substr(equals + 1) : shape);
  }

  Graph graph;
  for (const std::string& name : names.inputs) {
    const Shape& shape = shapes[shapes.contains(name) ? name : ""];
    if (std::ranges::count(formula.constants, name) > 0) {
      graph.Constant(name, Sample(name, formula.dtype, shape));
    } else {
      graph.Input(name, shape, formula.dtype);
    }
  }
  if (names.has_statement) {
    graph.Define(formula.text);
    for (const std::string& name : names.outputs) graph.Output(name);
    return graph;
  }
  const std::string statement = "result = " + formula.text;
  try {
    graph.Define(statement);
  } catch (const Error& error) {
    Fail({"in \"", statement, "\": ", error.what()});
  }
  graph.Output("result");
  return graph;
}

}  // namespace

bool IsFormula(std::string_view text) {
  return text.find_first_of("=(+-*/<>") != std::string_view::npos &&
         !LooksLikeKernel(text);
}

void Explain(const Formula& formula) {
  if (LooksLikeKernel(formula.text)) {
    Fail({Quoted(formula.text),
          " looks like a kernel's name; explain takes a formula, such as \"y = "
          "layer_norm(x)\""});
  }
  std::cout << ToGraph(formula).Compile().Explain();
}

void Bench(const Formula& formula, bool as_json) {
  const Graph graph = ToGraph(formula);
  const Program best = graph.Compile();
  const Program interpreted =
      graph::Access::Compile(graph, graph::Backend::kInterpreter);
  std::vector<Buffer> buffers;
  std::vector<ConstTensor> inputs;
  std::vector<Tensor> outputs;
  for (const auto& [name, dtype, shape] : best.inputs()) {
    inputs.push_back(buffers.emplace_back(Sample(name, dtype, shape)));
  }
  for (const auto& [dtype, shape] : best.output_types(inputs)) {
    outputs.push_back(
        buffers.emplace_back(BufferBuilder(dtype, shape).Build()));
  }
  double bytes = 0;
  for (const Buffer& buffer : buffers) {
    bytes += static_cast<double>(buffer.size() * ElementBytes(buffer.dtype()));
  }
  std::vector<std::byte> workspace(interpreted.workspace_size(inputs));
  const auto runs = [&](const Program& program) -> Contender {
    return [&](int64_t count) {
      while (count-- > 0) {
        const Status status = program.Run(inputs, outputs, {}, workspace.data(),
                                          workspace.size());
        if (!status.ok()) throw Error(status.message());
      }
    };
  };
  const auto compiles = [&graph](int64_t count) {
    while (count-- > 0) graph.Compile();
  };
  ShowProgress("timing...");
  // One after another: the slow ones would empty the caches of the quick one.
  const double run = TimeInterleaved({runs(best)}, 0.3)[0];
  const double interpret = TimeInterleaved({runs(interpreted)}, 0.1)[0];
  const double compile = TimeInterleaved({compiles}, 0.1)[0];
  ShowProgress("");

  if (as_json) {
    std::cout << R"({"isa": ")" << to_string(ActiveIsa()) << R"(", "kernels": )"
              << best.kernel_count() << R"(, "run_ns": )" << Format("%.1f", run)
              << R"(, "interpreter_ns": )" << Format("%.1f", interpret)
              << R"(, "compile_ns": )" << Format("%.1f", compile) << "}\n";
    return;
  }
  std::cout << best.kernel_count()
            << (best.kernel_count() == 1 ? " kernel on " : " kernels on ")
            << GetRuntime().cpu.name << ", " << to_string(ActiveIsa())
            << "\n\n";
  PrintTable({{"", "Time", "GB/s"},
              {"Run", FormatTime(run), Format("%.1f", bytes / run)},
              {"Interpreter", FormatTime(interpret),
               Format("%.1f", bytes / interpret)},
              {"Compile", FormatTime(compile), ""}},
             "lrr");
}

}  // namespace jitkern::cli

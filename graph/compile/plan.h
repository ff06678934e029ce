// Compiles a model into the plan that a Program runs.
#ifndef JITKERN_GRAPH_COMPILE_PLAN_H_
#define JITKERN_GRAPH_COMPILE_PLAN_H_

#include <vector>

#include "graph/model/model.h"
#include "graph/run/kernel.h"
#include "graph/run/plan.h"
#include "jitkern/graph.h"

namespace jitkern::graph {

// Each output has its node, which is no number.
Plan MakePlan(std::vector<Node> nodes,
              const std::vector<Model::Output>& outputs, Sizes& sizes,
              Backend backend, const Executor& executor = {});

// Reaches the private members of Graph and Program.
struct Access {
  static const Model& ModelOf(const Graph& graph) { return *graph.model_; }
  static Program Compile(const Graph& graph, Backend backend,
                         const CompileOptions& options = {},
                         const Executor& executor = {}) {
    return Compile(*graph.model_, backend, options, executor);
  }
  // Constants that only `model` holds are freed as soon as they are packed.
  static Program Compile(Model model, Backend backend,
                         const CompileOptions& options,
                         const Executor& executor);
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_PLAN_H_

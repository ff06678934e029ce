#include "graph/compile/plan.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "graph/compile/stages.h"
#include "graph/rewrite/rewrite.h"
#include "graph/run/call.h"

namespace jitkern::graph {
namespace {

// Which outputs may be the same memory as which inputs.
class Overwrites {
 public:
  Overwrites(const Fusion& fusion, const Plan& plan)
      : fusion_(fusion), plan_(plan), first_writers_(fusion.group_of) {
    const auto writer = [this](int part) { return first_writers_[part]; };
    for (int id = 0; id < std::ssize(fusion.nodes); ++id) {
      if (IsAssembly(node(id).op) && !node(id).is_constant)
        first_writers_[id] =
            writer(std::ranges::min(node(id).inputs, {}, writer));
    }
  }

  bool IsSafe(int output, int input) const {
    const int reader = fusion_.last_reader[input];
    const int writer = first_writers_[output];
    if (reader == kNowhere ||
        fusion_.groups[reader].stage < fusion_.groups[writer].stage)
      return true;
    if (node(output).op == Opcode::kAppend && reader == writer) {
      const std::vector<int>& operands = node(output).inputs;
      const auto reads_it = [&](int id) {
        return id == input ||
               (node(id).op == Opcode::kView && node(id).inputs[0] == input);
      };
      return operands[0] == input &&
             std::ranges::count_if(operands, reads_it) == 1;
    }
    const auto has_view = [this](int user) {
      return node(user).op == Opcode::kView;
    };
    if (reader > writer || IsAssembly(node(output).op) ||
        !SameExtents(node(output).shape, node(input).shape) ||
        std::ranges::any_of(fusion_.users[input], has_view)) {
      return false;
    }
    return reader < writer || WorksInPlace(output, input);
  }

 private:
  const Node& node(int id) const { return fusion_.nodes[id]; }

  // Whether the group that writes `output` and reads `input` may have both in
  // the same memory.
  bool WorksInPlace(int output, int input) const {
    const int index = fusion_.group_of[output];
    const Group& group = fusion_.groups[index];
    if (const auto* call = dynamic_cast<const CallStage*>(
            plan_.steps[group.stage].stage.get())) {
      const std::vector<int>& operands = node(group.head).inputs;
      for (int i = 0; i < std::ssize(operands); ++i) {
        if (operands[i] == input && !call->CanOverwrite(node(output).code, i))
          return false;
      }
      return true;
    }
    return IsPointwise(output) &&
           std::ranges::all_of(fusion_.users[input], [&](int user) {
             return fusion_.group_of[user] != index || IsPointwise(user);
           });
  }

  // A tile of a product reads whole rows and columns of its operands, and so
  // does whatever else does not fuse.
  bool IsPointwise(int id) const {
    return IsFusable(node(id).op) &&
           fusion_.groups[fusion_.group_of[id]].product != id;
  }

  const Fusion& fusion_;
  const Plan& plan_;
  std::vector<int> first_writers_;  // groups, by node
};

}  // namespace

Plan MakePlan(std::vector<Node> nodes,
              const std::vector<Model::Output>& outputs, Sizes& sizes,
              Backend backend, const Executor& executor) {
  Plan plan;
  const auto add_port = [&sizes](std::string name, const Node& value,
                                 std::vector<Port>& ports,
                                 std::vector<Binding>& bindings) {
    const Shape shape = sizes.Resolve(value.shape);
    ports.push_back({std::move(name), value.dtype, WithoutSymbols(shape)});
    bindings.push_back({shape, ElementBytes(value.dtype)});
  };
  std::vector<int> results;
  for (const auto& [name, id] : outputs) {
    add_port(name, nodes[id], plan.outputs, plan.output_bindings);
    results.push_back(id);
  }
  Fusion fusion =
      Fuse(MakeSchedule(std::move(nodes), std::move(results), sizes));
  AddSteps(fusion, sizes, backend, executor, plan);
  const Overwrites overwrites(fusion, plan);
  for (int id = 0; id < std::ssize(fusion.nodes); ++id) {
    const Node& input = fusion.nodes[id];
    if (input.op != Opcode::kInput) continue;
    add_port(input.name, input, plan.inputs, plan.input_bindings);
    for (size_t i = 0; i < outputs.size(); ++i) {
      plan.output_bindings[i].can_overwrite.push_back(
          overwrites.IsSafe(fusion.outputs[i], id));
    }
  }
  // A constant's plan has no input, and needs only the negative numbers.
  plan.expressions = sizes.expressions();
  if (!plan.inputs.empty()) {
    plan.conditions = sizes.conditions();
    return plan;
  }
  for (Expression& expression : plan.expressions) {
    if (!expression.terms.back().factors.empty())
      expression = {Expression::kPolynomial, {}};
  }
  return plan;
}

Program Access::Compile(Model model, Backend backend,
                        const CompileOptions& options,
                        const Executor& executor) {
  Rewrite(model, options);
  return Program(std::make_shared<Plan>(MakePlan(
      model.TakeNodes(), model.outputs(), model.sizes(), backend, executor)));
}

}  // namespace jitkern::graph

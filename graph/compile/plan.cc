#include "graph/compile/plan.h"

#include <algorithm>
#include <utility>

#include "graph/compile/callee.h"
#include "graph/compile/fusion.h"
#include "graph/compile/memory.h"
#include "graph/compile/recorder.h"
#include "helper/ops/gemm/pack.h"
#include "helper/ops/gemm/pack_checks.h"
#include "jit/base/error.h"

namespace jitkern::graph {
namespace {

class Compiler {
 public:
  Compiler(const Model& model, Backend backend)
      : model_(model),
        backend_(backend),
        fusion_(Fuse(model)),
        memory_(fusion_) {}

  Plan Compile() && {
    for (int group = 0; group < std::ssize(fusion_.groups); ++group) {
      memory_.StartGroup(group);
      plan_.stages.push_back(MakeStage(group));
    }
    for (const int input : model_.inputs()) AddInput(input);
    for (size_t i = 0; i < fusion_.outputs.size(); ++i) AddOutput(i);
    for (const int64_t symbol : model_.equalities().derived()) {
      plan_.derived_sizes.push_back(
          {symbol, model_.equalities().Resolve(symbol)});
    }
    plan_.buffers = std::move(memory_.buffers());
    plan_.constants = std::move(memory_.constants());
    return std::move(plan_);
  }

 private:
  const Node& node(int id) const { return fusion_.nodes[id]; }

  PlacedTensor Place(int id) {
    return {memory_.Locate(id), {node(id).dtype, node(id).shape}};
  }

  Stage MakeStage(int index) {
    const Group& group = fusion_.groups[index];
    Stage stage;
    stage.description = DescribeGroup(fusion_, group);
    if (group.head != kNowhere && group.product == kNowhere) {
      const auto& [type, version, attributes] = *node(group.head).callee;
      auto call = std::make_unique<CallStage>(
          CallStage{catalog::Find(type, version), attributes});
      for (const int id : node(group.head).inputs) {
        call->inputs.push_back(Place(id));
      }
      for (const int id : group.nodes) call->outputs.push_back(Place(id));
      call->initializers = InitializersOf(call->kernel);
      stage.call = std::move(call);
      return stage;
    }
    if (!group.nodes.empty()) {
      stage.kernel = std::make_unique<Kernel>(
          RecordKernel(fusion_, index, memory_, backend_));
    }
    if (group.product != kNowhere) {
      stage.matmul = MakeMatMul(
          group, stage.kernel ? stage.kernel->layout().operands[0].location
                              : memory_.Locate(group.product));
    }
    return stage;
  }

  std::unique_ptr<MatMulStage> MakeMatMul(const Group& group,
                                          const Location& c) {
    const Node& matmul = node(group.head);
    const Node& b = node(matmul.inputs[1]);
    GemmDesc desc;
    desc.n = desc.k = kDynamic;
    desc.transpose_b = matmul.transpose_b;
    desc.weights = static_cast<DType>(matmul.code);
    desc.bias = group.bias != kNowhere;
    auto product = std::make_unique<MatMulStage>(
        MatMulStage{.engine = internal::GemmEngine(desc),
                    .a = Place(matmul.inputs[0]),
                    .b = {{}, {b.dtype, b.shape}},
                    .packed = {},
                    .bias = desc.bias ? memory_.Locate(group.bias) : Location(),
                    .c = c});
    if (b.op == Opcode::kConstant && b.shape.rank() == 2) {
      product->packed = Pack(product->engine, *b.constant);
    } else {
      product->b = Place(matmul.inputs[1]);
    }
    return product;
  }

  PackedWeights Pack(const internal::GemmEngine& engine, const Buffer& b) {
    const GemmDesc& desc = engine.desc();
    for (const Packing& packing : packings_) {
      if (packing.source == &b && packing.transposed == desc.transpose_b &&
          packing.weights.dtype() == desc.weights) {
        return packing.weights;
      }
    }
    packings_.push_back({&b, desc.transpose_b,
                         internal::GemmEngine::Share(PackMatrix(
                             internal::CheckedSource(desc, b, nullptr),
                             engine.storage(), Executor()))});
    return packings_.back().weights;
  }

  static Port MakePort(std::string name, const Node& value) {
    return {std::move(name), value.dtype, WithoutSymbols(value.shape)};
  }

  void AddInput(int id) {
    const Node& input = node(id);
    int last_stage = kNowhere;
    for (const int user : fusion_.users[id]) {
      last_stage = std::max(last_stage, fusion_.group_of[user]);
    }
    last_reads_.push_back(last_stage);
    plan_.inputs.push_back(MakePort(input.name, input));
    plan_.input_bindings.push_back({input.shape, ElementBytes(input.dtype)});
  }

  void AddOutput(size_t index) {
    const int id = fusion_.outputs[index];
    const Node& output = node(id);
    Binding binding = {output.shape, ElementBytes(output.dtype)};
    for (size_t i = 0; i < last_reads_.size(); ++i) {
      const int stage = fusion_.group_of[id];
      binding.can_overwrite.push_back(
          last_reads_[i] < stage ||
          (last_reads_[i] == stage && WorksInPlace(id, model_.inputs()[i])));
    }
    plan_.outputs.push_back(MakePort(model_.outputs()[index].name, output));
    plan_.output_bindings.push_back(std::move(binding));
  }

  // Whether the stage that writes `output` and reads `input` may have both in
  // the same memory.
  bool WorksInPlace(int output, int input) const {
    const int stage = fusion_.group_of[output];
    if (!SameExtents(node(output).shape, node(input).shape)) return false;
    if (const CallStage* call = plan_.stages[stage].call.get()) {
      const std::vector<int>& operands =
          node(fusion_.groups[stage].head).inputs;
      for (int i = 0; i < std::ssize(operands); ++i) {
        if (operands[i] == input &&
            !CanOverwrite(*call, node(output).code, i)) {
          return false;
        }
      }
      return true;
    }
    return !IsTiled(output) &&
           std::ranges::none_of(fusion_.users[input], [&](int user) {
             return fusion_.group_of[user] == stage && IsTiled(user);
           });
  }

  // Whether GEMM computes it. A tile reads whole rows and columns of its
  // operands, so it cannot work in place.
  bool IsTiled(int id) const {
    return node(id).op == Opcode::kMatMul ||
           fusion_.groups[fusion_.group_of[id]].product == id;
  }

  struct Packing {
    const Buffer* source;
    bool transposed;
    PackedWeights weights;
  };

  const Model& model_;
  const Backend backend_;
  const Fusion fusion_;
  Memory memory_;
  std::vector<Packing> packings_;
  std::vector<int> last_reads_;  // by input: the last stage that reads it
  Plan plan_;
};

}  // namespace

Plan MakePlan(const Model& model, Backend backend) {
  return Compiler(model, backend).Compile();
}

}  // namespace jitkern::graph

#include "graph/compile/stages.h"

#include <algorithm>
#include <map>
#include <utility>

#include "graph/compile/attention_stages.h"
#include "graph/compile/constants.h"
#include "graph/compile/integer_stages.h"
#include "graph/compile/memory.h"
#include "graph/compile/movement_stages.h"
#include "graph/compile/recorder.h"
#include "graph/model/views.h"
#include "graph/run/call.h"
#include "graph/run/indices.h"
#include "graph/run/lines.h"
#include "graph/run/products.h"
#include "graph/run/recurrent.h"
#include "graph/run/resize.h"
#include "graph/run/windows.h"
#include "jit/base/narrow_float.h"
#include "jit/base/text.h"
#include "ops/conv/weights.h"
#include "ops/gemm/checks.h"
#include "ops/gemm/pack.h"
#include "ops/recurrent/weights.h"

namespace jitkern::graph {
namespace {

using internal::GemmEngine;

template <class Desc>
std::string LayoutOf(std::string kind, const Desc& desc) {
  for (const int64_t part : internal::PackingKey(desc))
    kind += Concat(" ", part);
  return kind;
}

class StageMaker {
 public:
  StageMaker(const Fusion& fusion, Memory& memory, Constants& constants,
             Backend backend, const Executor& executor)
      : fusion_(fusion),
        memory_(memory),
        constants_(constants),
        backend_(backend),
        executor_(executor) {}

  // For the groups from `first` to `end`, which are several only for products
  // and convolutions.
  std::unique_ptr<Stage> Make(int first, int end) {
    const Group& group = fusion_.groups[first];
    if (group.head == kNowhere) {
      if (group.dtype == DType::kI64)
        return MakeIntegerStage(fusion_, group, memory_);
      return RecordKernel(fusion_, first, memory_, backend_);
    }
    switch (node(group.head).op) {
      case Opcode::kMatMul:
      case Opcode::kIntegerMatMul: {
        auto stage = std::make_unique<ProductStage>();
        stage->a = memory_.Place(node(group.head).inputs[0]);
        while (first < end) stage->products.push_back(MakeProduct(first++));
        return stage;
      }
      case Opcode::kAttention:
      case Opcode::kPackedAttention:
      case Opcode::kFindRows:
      case Opcode::kMoveRows:
      case Opcode::kAppend:
        return MakeAttentionStage(fusion_, group.head, memory_);
      case Opcode::kConv: {
        if (end - first == 1) return MakeConv(first);
        auto stage = std::make_unique<ConvChainStage>();
        while (first < end) stage->links.push_back(MakeConv(first++));
        return stage;
      }
      case Opcode::kPool:
        return MakePool(group.head);
      case Opcode::kResize:
        return MakeResize(group.head);
      case Opcode::kRecurrent:
        return MakeRecurrent(group);
      case Opcode::kCall:
        return MakeCall(group);
      case Opcode::kChoose:
        return MakeChoose(group.head);
      case Opcode::kCast:
      case Opcode::kCopy:
        return MakeCopy(fusion_, group.head, memory_);
      case Opcode::kGather:
      case Opcode::kGatherElements:
      case Opcode::kGatherND:
        return MakeGather(fusion_, group.head,
                          PackedOf(node(group.head).inputs[0], false), memory_);
      case Opcode::kTrilu:
        return MakeTriangle(fusion_, group.head, memory_);
      case Opcode::kCumSum:
      case Opcode::kPlaceOfMax:
        return MakeLines(group.head);
      case Opcode::kRange:
      case Opcode::kSizes:
        return MakeSizes(group.head);
      default:
        return MakeIntegerReduction(fusion_, group.head, memory_);
    }
  }

  // The number that a kChoose node has in the frame.
  int ChoiceOf(int node) {
    return choices_.emplace(node, choices_.size()).first->second;
  }
  int choices() const { return static_cast<int>(choices_.size()); }

 private:
  const Node& node(int id) const { return fusion_.nodes[id]; }
  Strided ViewOf(int id) {
    return StridedOf(fusion_.nodes, memory_.sizes(), id);
  }

  // What `pack` makes of the constants `sources` in this `layout`. It is called
  // only the first time.
  template <class Pack>
  std::invoke_result_t<Pack> PackOnce(std::span<const int> sources,
                                      std::string layout, Pack pack) {
    using Packed = std::invoke_result_t<Pack>;
    Packings& packings = PackingsOf(sources, layout);
    std::shared_ptr<const void>& packed = packings[layout];
    if (packed == nullptr) packed = std::make_shared<Packed>(pack());
    return *static_cast<const Packed*>(packed.get());
  }

  // Where such weights are kept. Adds the sources to `key`.
  Packings& PackingsOf(std::span<const int> sources, std::string& key) {
    std::vector<SharedElements*> shared;
    std::string names;
    bool is_shared = true;
    for (const int id : sources) {
      const Strided view = ViewOf(id);
      const Node& base = node(view.base);
      if (base.op == Opcode::kConstant && base.constant->shared != nullptr) {
        shared.push_back(base.constant->shared.get());
        names += Concat(" #", shared.back()->id(), to_string(view.shape),
                        to_string(view.strides), view.offset);
      } else if (!shared.empty() && view.shape.elements() == 1) {
        names += Concat(" ", ElementAt(DataOf(id), base.dtype, 0));
      } else {
        is_shared = false;
      }
    }
    if (is_shared) {
      key += names;
      for (SharedElements* elements : shared) elements->NotePacked();
      return shared.front()->packings();
    }
    // A later program will have to pack them again.
    for (SharedElements* elements : shared) elements->Keep();
    for (const int source : sources) key += Concat(" ", source);
    return packings_;
  }

  std::unique_ptr<Stage> MakeCall(const Group& group) {
    const auto& [kernel, attributes] = node(group.head).Get<Callee>();
    auto stage = std::make_unique<CallStage>();
    stage->kernel = kernel;
    stage->attributes = attributes;
    for (const int id : node(group.head).inputs)
      stage->inputs.push_back(memory_.Place(id));
    for (const int id : group.nodes)
      stage->outputs.push_back(memory_.Place(id));
    stage->initializers = InitializersOf(kernel);
    return stage;
  }

  std::unique_ptr<Stage> MakeChoose(int id) {
    auto stage = std::make_unique<ChooseStage>();
    stage->index = memory_.Place(node(id).inputs[0]);
    stage->branches = node(id).code;
    stage->choice = ChoiceOf(id);
    return stage;
  }

  std::unique_ptr<ConvStage> MakeConv(int index) {
    const Node& head = node(fusion_.groups[index].head);
    ConvDesc desc = head.Get<ConvDesc>();
    if (const Group& group = fusion_.groups[index]; !group.folded.empty()) {
      desc.activation = ConvActivation::kClip;
      desc.min = group.bounds.low;
      desc.max = group.bounds.high;
    }
    auto stage = std::make_unique<ConvStage>(desc);
    stage->image = head.list;
    stage->x = memory_.Place(head.inputs[0]);
    const auto weights = std::span(head.inputs).subspan(1);
    if (std::ranges::all_of(weights,
                            [this](int id) { return node(id).is_constant; })) {
      const auto floats = [&](size_t i) {
        return internal::FloatArray{DataOf(weights[i]), node(weights[i]).dtype};
      };
      stage->packed = PackOnce(weights, LayoutOf("conv", desc), [&] {
        return stage->engine.Pack(ConvStage::SourceOf(weights.size(), floats),
                                  executor_, stage->Use());
      });
    } else {
      for (const int id : weights) stage->weights.push_back(memory_.Place(id));
      stage->unpacked.emplace(desc);
    }
    stage->y = AddEpilogue(index, stage->epilogue);
    return stage;
  }

  std::unique_ptr<Stage> MakeLines(int id) {
    auto stage = std::make_unique<LineStage>();
    stage->op = node(id).op;
    stage->code = node(id).code;
    stage->x = memory_.Place(node(id).inputs[0]);
    stage->y = memory_.Place(id);
    return stage;
  }

  std::unique_ptr<Stage> MakePool(int id) {
    auto stage = std::make_unique<PoolStage>(node(id).Get<PoolingDesc>());
    stage->image = node(id).list;
    stage->x = memory_.Place(node(id).inputs[0]);
    stage->y = memory_.Place(id);
    return stage;
  }

  std::unique_ptr<Stage> MakeResize(int id) {
    auto stage = std::make_unique<ResizeStage>();
    stage->options = node(id).Get<ResizeOptions>();
    stage->x = memory_.Place(node(id).inputs[0]);
    stage->y = memory_.Place(id);
    return stage;
  }

  std::unique_ptr<Stage> MakeRecurrent(const Group& group) {
    const Node& head = node(group.head);
    auto stage = std::make_unique<RecurrentStage>(head.Get<RecurrentDesc>());
    std::array<int, kRecurrentInputs> ids;
    for (int i = 0, next = 0; i < kRecurrentInputs; ++i)
      ids[i] = (head.code >> i & 1) != 0 ? head.inputs[next++] : kNowhere;
    std::vector<int> weights;
    for (const int i :
         {kRecurrentW, kRecurrentR, kRecurrentBias, kRecurrentPeepholes}) {
      if (ids[i] != kNowhere) weights.push_back(ids[i]);
    }
    if (std::ranges::all_of(weights,
                            [this](int id) { return node(id).is_constant; })) {
      const auto floats = [&](int i) {
        return ids[i] == kNowhere ? nullptr
                                  : static_cast<const float*>(DataOf(ids[i]));
      };
      stage->packed =
          PackOnce(weights, LayoutOf("recurrent", stage->layer.desc()),
                   [&] { return stage->Pack(floats, executor_); });
      ids[kRecurrentW] = ids[kRecurrentR] = ids[kRecurrentBias] =
          ids[kRecurrentPeepholes] = kNowhere;
    }
    for (int i = 0; i < kRecurrentInputs; ++i) {
      if (ids[i] != kNowhere) stage->inputs[i] = memory_.Place(ids[i]);
    }
    for (const int id : group.nodes)
      stage->outputs.push_back(memory_.Place(id));
    return stage;
  }

  std::unique_ptr<Stage> MakeSizes(int id) {
    auto stage = std::make_unique<SizesStage>();
    stage->values = node(id).list;
    stage->is_range = node(id).op == Opcode::kRange;
    stage->out = memory_.Place(id);
    return stage;
  }

  // Null unless `id` is all of a packed matrix, as it is or else transposed.
  const PackedWeights* PackedOf(int id, bool transposed) {
    Strided view = ViewOf(id);
    const Node& base = node(view.base);
    if (base.constant == nullptr || !base.constant->packed ||
        view.shape.rank() != 2)
      return nullptr;
    if (transposed) view = WithAxesSwapped(view, 0, 1);
    return view == ViewOf(view.base) ? &*base.constant->packed : nullptr;
  }

  Product MakeProduct(int index) {
    const Group& group = fusion_.groups[index];
    const Node& head = node(group.head);
    const int b = head.inputs[1];
    const Strided view = ViewOf(b);
    const bool is_weights = IsWeights(node(b));
    GemmDesc desc = {.n = kDynamic,
                     .k = is_weights ? view.shape[0] : kDynamic,
                     .bias = group.bias != kNowhere};
    const int64_t row_stride = FromEnd(view.strides, 1);
    desc.transpose_b = RowLength(view.shape) != 1 ? RowLength(view.strides) != 1
                                                  : row_stride == 1;
    const PackedWeights* packed = PackedOf(b, true);
    if (head.op == Opcode::kIntegerMatMul) {
      desc = internal::CheckedIntegerDesc(desc);
    } else {
      const auto [weights, format, compute] = head.Get<ProductOptions>();
      desc.compute = compute;
      if (format == WeightFormat::kPlain) desc.weights = weights;
      desc.format = format;
      if (packed != nullptr) {
        const internal::LayoutId& layout =
            internal::Panels::Of(*packed)->layout;
        desc.group_size = layout.group_size;
        desc.zero_points = layout.zero_points;
      }
      desc = internal::CheckedDesc(desc);
    }
    Product product = {GemmEngine(desc)};
    if (is_weights) {
      product.packed =
          packed != nullptr ? *packed : PackProduct(head, product.engine);
      product.b.shape = view.shape;
    } else {
      product.b = memory_.Place(b);
    }
    if (desc.bias) product.bias = memory_.Place(group.bias);
    if (head.op == Opcode::kIntegerMatMul)
      product.zero_points = memory_.Place(head.inputs[2]);
    product.c = AddEpilogue(index, product.epilogue);
    return product;
  }

  // Records the kernel that follows a product, if there is one. Gives where the
  // product goes.
  Placed AddEpilogue(int index, std::unique_ptr<const Kernel>& epilogue) {
    const Group& group = fusion_.groups[index];
    if (group.nodes.empty()) return memory_.Place(group.product);
    epilogue = RecordKernel(fusion_, index, memory_, backend_);
    return epilogue->layout().operands[0].value;
  }

  // Where the first element of a constant is.
  const void* DataOf(int id) {
    const Strided view = ViewOf(id);
    const Constant& constant = constants_.ValueOf(view.base);
    const bool is_gone = constant.shared != nullptr && constant.data == nullptr;
    return static_cast<const char*>(is_gone ? constant.shared->Keep().get()
                                            : constant.data) +
           view.offset * ElementBytes(node(id).dtype);
  }

  PackedWeights PackProduct(const Node& product, const GemmEngine& engine) {
    const bool has_zero_points = product.op == Opcode::kIntegerMatMul;
    std::vector<int> sources = {product.inputs[1]};
    if (has_zero_points) sources.push_back(product.inputs[3]);
    return PackOnce(sources, to_string(engine.layout()), [&] {
      const Strided b = ViewOf(sources[0]);
      const bool transposed = engine.desc().transpose_b;
      internal::WeightSource source = {
          DataOf(sources[0]),
          node(sources[0]).dtype,
          b.shape[1],
          b.shape[0],
          transposed,
          std::max(b.strides[transposed], b.shape[!transposed])};
      if (has_zero_points) {
        const Strided zeros = ViewOf(sources[1]);
        const void* values = DataOf(sources[1]);
        source.scales.assign(source.n, 1);
        for (int64_t i = 0; i < source.n; ++i) {
          source.zero_points.push_back(static_cast<float>(
              ElementAt(values, source.type, i * zeros.strides[0])));
        }
      }
      return PackMatrix(source, engine.layout(), executor_).Share();
    });
  }

  const Fusion& fusion_;
  Memory& memory_;
  Constants& constants_;
  const Backend backend_;
  const Executor& executor_;  // packs the weights
  std::map<int, int> choices_;
  Packings packings_;  // of constants that no other graph shares
};

}  // namespace

void AddSteps(Fusion& fusion, Sizes& sizes, Backend backend,
              const Executor& executor, Plan& plan) {
  Constants constants(fusion, sizes);
  Memory memory(fusion, sizes, constants, plan);
  StageMaker maker(fusion, memory, constants, backend, executor);
  const std::vector<Group>& groups = fusion.groups;
  for (int first = 0, end = 0; first < std::ssize(groups); first = end) {
    while (end < std::ssize(groups) && groups[end].stage == groups[first].stage)
      ++end;
    memory.StartStage(groups[first].stage);
    Step step = {maker.Make(first, end), fusion.guards[groups[first].guard],
                 ""};
    for (Case& own : step.guard) own.choice = maker.ChoiceOf(own.choice);
    for (const Group& group : std::span(groups).subspan(first, end - first)) {
      step.description += DescribeGroup(fusion, group);
      for (const int id : group.Members()) constants.Release(id);
    }
    plan.steps.push_back(std::move(step));
  }
  plan.choices = maker.choices();
}

}  // namespace jitkern::graph

#include "region.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "translator.h"

namespace jitkern::onnx {
namespace {

constexpr size_t kMostVariants = 8;

std::vector<const Edge*> InputsOf(const std::vector<Node>& nodes) {
  std::vector<const Edge*> inputs;
  std::set<const Edge*> known = {nullptr};
  for (const Node& node : nodes) {
    for (const std::shared_ptr<Edge>& input : node.inputs) {
      if (known.insert(input.get()).second && input->initializer == nullptr)
        inputs.push_back(input.get());
    }
    for (const std::shared_ptr<Edge>& output : node.outputs)
      known.insert(output.get());
  }
  return inputs;
}

std::map<std::string, size_t> PlacesOf(
    const std::vector<Ort::ConstValueInfo>& values) {
  std::map<std::string, size_t> places;
  for (size_t i = 0; i < values.size(); ++i)
    places.emplace(values[i].GetName(), i);
  return places;
}

ConstTensor AsSize(const ConstTensor& integer) {
  Require(integer.dtype() == DType::kI32 && integer.size() == 1,
          "a length must be one int32");
  int32_t size = 0;
  std::memcpy(&size, integer.data(), sizeof(size));
  Require(size >= 0, "a length must not be negative");
  return {nullptr, DType::kU8, {size, 0}};
}

}  // namespace

Region::Region(std::vector<Node> nodes, Edges outputs,
               const Assumptions& assumptions, const CompileOptions& options,
               Host& host)
    : OrtNodeComputeInfo{},
      nodes_(std::move(nodes)),
      outputs_(std::move(outputs)),
      options_(options),
      inputs_(InputsOf(nodes_)),
      host_(host) {
  variants_.push_back(Compile(assumptions));

  ort_version_supported = ORT_API_VERSION;
  CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*,
                   void** state) -> OrtStatus* {
    *state = nullptr;
    return nullptr;
  };
  Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
    return Guarded(
        [&] { static_cast<Region*>(self)->Run(Ort::KernelContext(context)); });
  };
  ReleaseState = [](OrtNodeComputeInfo*, void*) {};
}

bool Region::Bind(const Ort::ConstNode& fused) {
  const std::map<std::string, size_t> outputs = PlacesOf(fused.GetOutputs());
  if (!outputs.contains(outputs_.front()->name)) return false;
  const std::map<std::string, size_t> inputs = PlacesOf(fused.GetInputs());
  Require(outputs.size() == outputs_.size(),
          "the host expects other outputs of a region");
  for (const Edge* input : inputs_)
    input_places_.push_back(inputs.at(input->name));
  for (const std::shared_ptr<Edge>& output : outputs_)
    output_places_.push_back(outputs.at(output->name));
  return true;
}

std::shared_ptr<const Region::Variant> Region::Compile(
    const Assumptions& assumptions) const {
  const std::unique_lock lock = host_.LockCompiler();
  Translator translator(assumptions);
  for (const Node& node : nodes_) translator.Add(node);
  for (const std::shared_ptr<Edge>& output : outputs_)
    translator.graph().Output(translator.Find(*output).node());
  std::vector<ProgramInput> inputs;
  for (const auto [edge, is_size] : translator.inputs()) {
    const size_t index = std::ranges::find(inputs_, edge) - inputs_.begin();
    inputs.push_back({index, is_size});
  }
  return std::make_shared<Variant>(Variant{
      translator.graph().CompileAndClear({}, options_), std::move(inputs)});
}

Region::Fit Region::Try(std::shared_ptr<const Variant> variant,
                        const Ort::KernelContext& context) const {
  std::vector<ConstTensor> inputs;
  inputs.reserve(variant->inputs.size());
  for (const auto [index, is_size] : variant->inputs) {
    const ConstTensor input = ViewOf(context.GetInput(input_places_[index]));
    inputs.push_back(is_size ? AsSize(input) : input);
  }
  std::vector<TensorType> outputs = variant->program.output_types(inputs);
  return {std::move(variant), std::move(inputs), std::move(outputs)};
}

Region::Fit Region::CompileFor(const Ort::KernelContext& context) const {
  CallShapes shapes;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    shapes.emplace(inputs_[i], context.GetInput(input_places_[i])
                                   .GetTensorTypeAndShapeInfo()
                                   .GetShape());
  }
  try {
    return Try(Compile(LikeCall(shapes)), context);
  } catch (const Error&) {
    // With nothing assumed, an error is the call's own.
    return Try(Compile(AsInCall(shapes)), context);
  }
}

// Null past the last.
std::shared_ptr<const Region::Variant> Region::Recent(size_t rank) const {
  const std::lock_guard lock(mutex_);
  return rank < variants_.size() ? variants_[rank] : nullptr;
}

void Region::Promote(const std::shared_ptr<const Variant>& variant) {
  const std::lock_guard lock(mutex_);
  std::erase(variants_, variant);
  variants_.insert(variants_.begin(), variant);
  if (variants_.size() > kMostVariants) variants_.pop_back();
}

Region::Fit Region::Find(const Ort::KernelContext& context) {
  for (size_t rank = 0;
       const std::shared_ptr<const Variant> variant = Recent(rank); ++rank) {
    try {
      Fit fit = Try(variant, context);
      if (rank > 0) Promote(variant);
      return fit;
    } catch (const Error&) {
      continue;
    }
  }
  Fit fit = CompileFor(context);
  Promote(fit.variant);
  return fit;
}

void Region::Run(const Ort::KernelContext& context) {
  const Fit fit = Find(context);
  std::vector<Tensor> outputs;
  outputs.reserve(fit.outputs.size());
  for (const auto& [dtype, shape] : fit.outputs) {
    Ort::UnownedValue output = context.GetOutput(output_places_[outputs.size()],
                                                 shape.begin(), shape.size());
    outputs.emplace_back(output.GetTensorMutableRawData(), dtype, shape);
  }
  host_.Run(fit.variant->program, fit.inputs, outputs, context);
}

}  // namespace jitkern::onnx

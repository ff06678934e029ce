#include "region.h"

#include <algorithm>
#include <string>
#include <utility>

#include "translator.h"

namespace jitkern::onnx {

Region::Region(const Ort::ConstGraph& graph, const Ort::ConstNode& fused,
               Host& host)
    : OrtNodeComputeInfo{}, host_(host) {
  Translator translator(/*is_trial=*/false);
  for (const Ort::ConstNode& node : graph.GetNodes()) translator.Add(node);
  for (const Ort::ConstValueInfo& output : fused.GetOutputs()) {
    translator.graph().Output(translator.Find(output).node());
  }
  const std::vector<Ort::ConstValueInfo> inputs = fused.GetInputs();
  for (const std::string& name : translator.inputs()) {
    places_.push_back(
        std::ranges::find(inputs, name, &Ort::ConstValueInfo::GetName) -
        inputs.begin());
  }
  program_ = translator.graph().CompileAndClear();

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

void Region::Run(const Ort::KernelContext& context) const {
  std::vector<ConstTensor> inputs;
  inputs.reserve(places_.size());
  for (const size_t place : places_)
    inputs.push_back(ViewOf(context.GetInput(place)));
  std::vector<Tensor> outputs;
  for (const auto& [dtype, shape] : program_->output_types(inputs)) {
    Ort::UnownedValue output =
        context.GetOutput(outputs.size(), shape.begin(), shape.size());
    outputs.emplace_back(output.GetTensorMutableRawData(), dtype, shape);
  }
  const Executor executor = host_.Threads(context);
  Host::Workspace workspace =
      host_.Take(program_->workspace_size(inputs, executor));
  const Status status = program_->Run(inputs, outputs, executor,
                                      workspace.memory.get(), workspace.bytes);
  host_.Return(std::move(workspace));
  if (!status.ok()) throw Error(status.message());
}

}  // namespace jitkern::onnx

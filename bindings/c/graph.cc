// The C API's fused graphs.
#include <cstdio>
#include <string>

#include "bindings/c/bridge.h"
#include "jitkern/graph.h"

struct jk_program : jitkern::Program {};

namespace jitkern::c_api {
namespace {

Graph ToGraph(const jk_graph_desc& desc) {
  Graph graph;
  for (size_t i = 0; i < desc.input_count; ++i) {
    const jk_named_tensor& input = NotNull(desc.inputs, "inputs")[i];
    const char* name = NotNull(input.name, "the name of an input");
    const Tensor tensor = ToTensor(input.tensor, name);
    graph.Input(name, tensor.shape(), tensor.dtype());
  }
  for (size_t i = 0; i < desc.constant_count; ++i) {
    const jk_named_tensor& constant = NotNull(desc.constants, "constants")[i];
    const char* name = NotNull(constant.name, "the name of a constant");
    graph.Constant(name, ToTensor(constant.tensor, name));
  }
  graph.Define(NotNull(desc.text, "text"));
  for (size_t i = 0; i < desc.output_count; ++i) {
    graph.Output(NotNull(NotNull(desc.outputs, "outputs")[i], "an output"));
  }
  return graph;
}

}  // namespace

extern "C" {

JITKERN_API jk_status jk_program_create(const jk_graph_desc* desc,
                                        jk_program** program) {
  return Create(program, "program",
                [&] { return ToGraph(*NotNull(desc, "desc")).Compile(); });
}

JITKERN_API void jk_program_destroy(jk_program* program) { delete program; }

JITKERN_API jk_status jk_program_run(
    const jk_program* program, const jk_tensor* inputs, size_t input_count,
    const jk_tensor* outputs, size_t output_count, const jk_executor* executor,
    void* workspace, size_t workspace_bytes) {
  return Guard([&] {
    Lists lists;
    return NotNull(program, "program")
        ->Run(lists.Inputs(inputs, input_count),
              lists.Outputs(outputs, output_count), ToExecutor(executor),
              workspace, workspace_bytes);
  });
}

JITKERN_API jk_status jk_program_workspace_size(const jk_program* program,
                                                const jk_tensor* inputs,
                                                size_t input_count,
                                                size_t* bytes) {
  return Guard([&] {
    *NotNull(bytes, "bytes") =
        NotNull(program, "program")
            ->workspace_size(Lists().Inputs(inputs, input_count));
  });
}

JITKERN_API jk_status jk_program_infer_outputs(const jk_program* program,
                                               const jk_tensor* inputs,
                                               size_t input_count,
                                               jk_tensor* outputs,
                                               size_t output_count) {
  return Guard([&] {
    SetTypes("the program",
             NotNull(program, "program")
                 ->output_types(Lists().Inputs(inputs, input_count)),
             outputs, output_count);
  });
}

JITKERN_API jk_status jk_program_explain(const jk_program* program, char* text,
                                         size_t capacity, size_t* length) {
  return Guard([&] {
    const std::string whole = NotNull(program, "program")->Explain();
    if (capacity > 0) {
      std::snprintf(NotNull(text, "text"), capacity, "%s", whole.c_str());
    }
    if (length != nullptr) *length = whole.size();
  });
}

}  // extern "C"

}  // namespace jitkern::c_api

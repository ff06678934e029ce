// Nodes that run as one program. A call that breaks what the program assumes of
// shapes gets another.
#ifndef JITKERN_BINDINGS_ONNXRUNTIME_REGION_H_
#define JITKERN_BINDINGS_ONNXRUNTIME_REGION_H_

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "assumptions.h"
#include "host.h"
#include "jitkern/graph.h"
#include "nodes.h"

namespace jitkern::onnx {

class Region : public OrtNodeComputeInfo {
 public:
  // Compiles the nodes, or throws.
  Region(std::vector<Node> nodes, Edges outputs, const Assumptions& assumptions,
         const CompileOptions& options, Host& host);

  // Whether `fused` is the node that stands for this region in the model. If
  // so, calls will come with its inputs and outputs.
  bool Bind(const Ort::ConstNode& fused);

 private:
  struct ProgramInput {
    size_t index;  // of inputs_
    bool is_size;  // as Translator has it
  };
  struct Variant {
    Program program;
    std::vector<ProgramInput> inputs;
  };

  // A variant, and what it makes of one call.
  struct Fit {
    std::shared_ptr<const Variant> variant;
    std::vector<ConstTensor> inputs;
    std::vector<TensorType> outputs;
  };

  std::shared_ptr<const Variant> Compile(const Assumptions& assumptions) const;
  // Throws Error if the call breaks an assumption.
  Fit Try(std::shared_ptr<const Variant> variant,
          const Ort::KernelContext& context) const;
  Fit Find(const Ort::KernelContext& context);
  Fit CompileFor(const Ort::KernelContext& context) const;
  std::shared_ptr<const Variant> Recent(size_t rank) const;
  void Promote(const std::shared_ptr<const Variant>& variant);
  void Run(const Ort::KernelContext& context);

  const std::vector<Node> nodes_;
  const Edges outputs_;
  const CompileOptions options_;
  std::vector<const Edge*> inputs_;
  // Of those, among the fused node's.
  std::vector<size_t> input_places_;
  std::vector<size_t> output_places_;
  Host& host_;

  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<const Variant>> variants_;  // the last used first
};

}  // namespace jitkern::onnx

#endif  // JITKERN_BINDINGS_ONNXRUNTIME_REGION_H_

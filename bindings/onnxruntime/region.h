// A compiled region, as the host calls it.
#ifndef JITKERN_BINDINGS_ONNXRUNTIME_REGION_H_
#define JITKERN_BINDINGS_ONNXRUNTIME_REGION_H_

#include <optional>
#include <vector>

#include "host.h"
#include "jitkern/graph.h"
#include "ort.h"

namespace jitkern::onnx {

class Region : public OrtNodeComputeInfo {
 public:
  // `fused` is the node that stands for `graph` in the model.
  Region(const Ort::ConstGraph& graph, const Ort::ConstNode& fused, Host& host);

 private:
  void Run(const Ort::KernelContext& context) const;

  Host& host_;
  std::optional<Program> program_;
  std::vector<size_t> places_;  // of the program's inputs, among the node's
};

}  // namespace jitkern::onnx

#endif  // JITKERN_BINDINGS_ONNXRUNTIME_REGION_H_

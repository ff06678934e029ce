// Decides which nodes of an ONNX graph the provider takes.
#ifndef JITKERN_BINDINGS_ONNXRUNTIME_REGIONS_H_
#define JITKERN_BINDINGS_ONNXRUNTIME_REGIONS_H_

#include <string>
#include <vector>

#include "ort.h"

namespace jitkern::onnx {

struct Partition {
  struct Left {
    Ort::ConstNode node;
    std::string reason;
  };

  // Each is convex, and none depends on another in a circle.
  std::vector<std::vector<Ort::ConstNode>> regions;
  std::vector<Left> left;
};

Partition FindRegions(const Ort::ConstGraph& graph);

}  // namespace jitkern::onnx

#endif  // JITKERN_BINDINGS_ONNXRUNTIME_REGIONS_H_

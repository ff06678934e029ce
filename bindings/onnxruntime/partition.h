// Decides which nodes of an ONNX graph the provider takes, by compiling them.
#ifndef JITKERN_BINDINGS_ONNXRUNTIME_PARTITION_H_
#define JITKERN_BINDINGS_ONNXRUNTIME_PARTITION_H_

#include <memory>
#include <string>
#include <vector>

#include "host.h"
#include "nodes.h"
#include "region.h"

namespace jitkern::onnx {

// Nodes go by their indices.
struct Partition {
  struct Taken {
    std::vector<size_t> nodes;
    std::unique_ptr<Region> region;
  };

  // Each is convex, and none depends on another in a circle.
  std::vector<Taken> regions;
  std::vector<std::string> reasons;  // by node; empty for one that is taken
};

// `is_body` tells that they belong to an If or a Loop.
Partition FindRegions(const std::vector<Node>& nodes, bool is_body, Host& host);

}  // namespace jitkern::onnx

#endif  // JITKERN_BINDINGS_ONNXRUNTIME_PARTITION_H_

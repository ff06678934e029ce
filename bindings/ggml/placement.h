// Which weights the plugin asks for, while the host places a model's.
#ifndef JITKERN_BINDINGS_GGML_PLACEMENT_H_
#define JITKERN_BINDINGS_GGML_PLACEMENT_H_

#include <cstddef>
#include <map>
#include <mutex>
#include <string>

#include "host.h"

namespace jitkern::ggml {

class Placement {
 public:
  explicit Placement(const Host& host) : host_(host) {}

  // Whether the CPU backend can run a node with a source in the plugin's
  // buffer.
  bool Accepts(const ggml_tensor& node, ggml_backend_buffer_type_t own_type);
  // Once the host allocates what it has placed.
  void EndModel();

 private:
  bool IsTrial(const ggml_tensor* source,
               ggml_backend_buffer_type_t own_type) const;
  bool Fits(const ggml_tensor& weight);

  const Host& host_;
  std::mutex mutex_;
  // By name, since the host may place a model several times to size it.
  std::map<std::string, size_t> promised_;
  size_t promised_bytes_ = 0;
  size_t budget_ = 0;
};

}  // namespace jitkern::ggml

#endif  // JITKERN_BINDINGS_GGML_PLACEMENT_H_

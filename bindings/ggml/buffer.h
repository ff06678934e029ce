// One buffer of the plugin's type, which as a rule holds a model's weights.
#ifndef JITKERN_BINDINGS_GGML_BUFFER_H_
#define JITKERN_BINDINGS_GGML_BUFFER_H_

#include <cstddef>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "host.h"
#include "memory.h"
#include "weight.h"

namespace jitkern::ggml {

// Of a tensor in such a buffer, or of a view of one. Null if it is not taken.
inline Weight* WeightBehind(const ggml_tensor& tensor) {
  return static_cast<Weight*>(
      tensor.view_src != nullptr ? tensor.view_src->extra : tensor.extra);
}

class WeightBuffer {
 public:
  WeightBuffer(const Host& host, size_t bytes)
      : host_(host), unpacked_(bytes, /*huge=*/false), bytes_(bytes) {}

  void* base() const { return unpacked_.data(); }

  // Takes the tensor if it can.
  void Add(ggml_tensor& tensor);
  // True if that has packed the last of the weights.
  bool Write(const ggml_tensor& tensor, const void* data, size_t offset,
             size_t size);
  static void Fill(const ggml_tensor& tensor, uint8_t value, size_t offset,
                   size_t size);
  static void Read(const ggml_tensor& tensor, void* data, size_t offset,
                   size_t size);
  void Clear(uint8_t value);

  // How many weights there are, of what size and types.
  std::string Summary() const;

 private:
  std::byte* PlaceOf(const Weight& weight);
  // False if that fails, as for want of memory.
  bool Pack(Weight& weight, const void* data, size_t size);

  const Host& host_;
  const Pages unpacked_;
  const size_t bytes_;
  std::deque<Weight> weights_;
  std::deque<Pages> packed_;
  std::map<const Weight*, std::byte*> places_;  // in those
  std::vector<SourceBytes> sources_;  // of those that have been packed
};

}  // namespace jitkern::ggml

#endif  // JITKERN_BINDINGS_GGML_BUFFER_H_

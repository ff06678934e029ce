// A tensor that the plugin has taken.
//
// It has two places: packed, and where the host allocated it. The host's is not
// written, and so takes no memory, unless something other than the plugin must
// read it. Few models do that, such as those that multiply by a view.
#ifndef JITKERN_BINDINGS_GGML_WEIGHT_H_
#define JITKERN_BINDINGS_GGML_WEIGHT_H_

#include <cstddef>
#include <mutex>
#include <optional>
#include <vector>

#include "host.h"
#include "jitkern/gemm.h"

namespace jitkern::ggml {

// Nothing unless it is one matrix or a row of them, of a type that jitkern has.
std::optional<GemmDesc> DescribeWeight(const Host& host,
                                       const ggml_tensor& tensor);

class Weight {
 public:
  Weight(const Host& host, const ggml_tensor& tensor, const GemmDesc& desc);

  // For all its matrices, each of which starts aligned.
  size_t packed_bytes() const { return matrices_.size() * PackedStride(); }
  // From the whole tensor, as the host lays it out.
  void Pack(const void* data, std::byte* to);

  bool is_packed() const { return is_packed_; }
  const Gemm& gemm() const { return gemm_; }
  Span<Expert> experts() const { return experts_; }

  // Before the host reads its own place. Threads may do that at once.
  void Restore();
  // Before the host writes there. It computes with this tensor from then on.
  void Abandon();

 private:
  size_t PackedStride() const;
  void PackMatrix(size_t index, const void* data, std::byte* to,
                  const Executor& executor);

  const Gemm gemm_;
  std::byte* const unpacked_;
  const size_t matrix_bytes_;  // there
  std::vector<PackedWeights> matrices_;
  std::vector<Expert> experts_;  // one for each of those
  bool is_packed_ = false;
  std::mutex mutex_;
  bool is_restored_ = false;
};

}  // namespace jitkern::ggml

#endif  // JITKERN_BINDINGS_GGML_WEIGHT_H_

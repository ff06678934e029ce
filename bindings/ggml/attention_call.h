// The host's attention, as a call of jitkern's.
#ifndef JITKERN_BINDINGS_GGML_ATTENTION_CALL_H_
#define JITKERN_BINDINGS_GGML_ATTENTION_CALL_H_

#include <cstddef>
#include <optional>
#include <span>

#include "host.h"
#include "jitkern/attention.h"

namespace jitkern::ggml {

// Whether it is one node or written out. The axes are ggml's, innermost first.
struct AttentionNodes {
  const ggml_tensor* q;         // [size, queries, heads, batch]
  const ggml_tensor* k;         // [size, keys, kv_heads, batch]
  const ggml_tensor* v;         // likewise, or with its first two exchanged
  const ggml_tensor* mask;      // optional: [keys, queries, heads, batch]
  const ggml_tensor* sinks;     // optional
  const ggml_tensor* key_rows;  // optional: [keys, batch]
  const ggml_tensor* out;  // as q, but [size, heads, queries, batch] for flash
  bool is_flash;
  float scale;
  float softcap;
};

// Nothing unless it is a flash attention whose inputs are all known.
std::optional<AttentionNodes> FlashAttentionAt(const Host& host,
                                               const ggml_tensor& node);

class AttentionCall {
 public:
  // Nothing if the host must compute it. That reads no tensor's data.
  static std::optional<AttentionCall> From(const Host& host,
                                           const AttentionNodes& nodes);

  // The first call of each kind generates its code.
  size_t WorkBytes(int threads) const;
  void Run(const Executor& executor, std::span<std::byte> work) const;

 private:
  bool MayHaveStrangers() const;
  bool AreStrangers(int64_t query) const;
  AttentionArgs EachQueryAlone() const;

  AttentionDesc desc_;
  AttentionArgs args_;
  bool only_mask_selects_ = false;  // there is one, and no list of rows
  // The host lets the last node of a written-out attention overwrite its
  // inputs, so the result first goes to so many bytes of work memory.
  size_t aside_bytes_ = 0;
};

}  // namespace jitkern::ggml

#endif  // JITKERN_BINDINGS_GGML_ATTENTION_CALL_H_

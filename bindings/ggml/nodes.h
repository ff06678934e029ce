// Decides who computes each node of a graph, and computes the plugin's.
#ifndef JITKERN_BINDINGS_GGML_NODES_H_
#define JITKERN_BINDINGS_GGML_NODES_H_

#include <optional>

#include "attention_call.h"
#include "host.h"
#include "layouts.h"
#include "weight.h"

namespace jitkern::ggml {

class Nodes final : public TensorTraits {
 public:
  Nodes(const Host& host, const Layouts& layouts)
      : host_(host), layouts_(layouts) {}

  ggml_backend_buffer_type_t buffer_type() const { return type_; }
  void set_buffer_type(ggml_backend_buffer_type_t type) { type_ = type; }

  bool WorkSize(int threads, ggml_tensor* node, size_t& bytes) override;
  bool Compute(const ComputeParams* params, ggml_tensor* node) override;

 private:
  std::optional<size_t> Plan(int threads, ggml_tensor& node) const;
  bool Run(const ComputeParams& params, const ggml_tensor& node) const;

  // Null unless the tensor, or what it views, has been taken.
  Weight* WeightOf(const ggml_tensor* tensor) const;
  // Null unless the plugin computes the node from that packed weight.
  const Weight* PackedSourceOf(const ggml_tensor& node) const;
  std::optional<AttentionCall> AttentionAt(const ggml_tensor& node) const;

  const Host& host_;
  const Layouts& layouts_;
  ggml_backend_buffer_type_t type_ = nullptr;
};

}  // namespace jitkern::ggml

#endif  // JITKERN_BINDINGS_GGML_NODES_H_

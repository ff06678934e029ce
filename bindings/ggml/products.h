// The nodes that read a packed weight: MUL_MAT, MUL_MAT_ID and GET_ROWS.
#ifndef JITKERN_BINDINGS_GGML_PRODUCTS_H_
#define JITKERN_BINDINGS_GGML_PRODUCTS_H_

#include <cstddef>
#include <span>

#include "host.h"
#include "layouts.h"
#include "weight.h"

namespace jitkern::ggml {

// Whether the plugin can compute the node if its first source is packed.
bool SuitsPackedWeight(const Host& host, const ggml_tensor& node);

size_t ProductBytes(const Host& host, const Weight& weight,
                    const ggml_tensor& node);
void RunProduct(const Host& host, const Weight& weight, const ggml_tensor& node,
                const Executor& executor, std::span<std::byte> work);

// Each thread does its own share.
void GetRows(const Weight& weight, const ggml_tensor& node,
             const ComputeParams& params);

}  // namespace jitkern::ggml

#endif  // JITKERN_BINDINGS_GGML_PRODUCTS_H_

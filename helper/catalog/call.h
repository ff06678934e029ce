#ifndef JITKERN_HELPER_CATALOG_CALL_H_
#define JITKERN_HELPER_CATALOG_CALL_H_

#include <vector>

#include "helper/catalog/registry.h"

namespace jitkern::catalog {

// InferOutputs for one version of a kernel. Appends to `outputs`.
Status Infer(const Kernel& kernel, Span<ConstTensor> inputs,
             Span<Attribute> attributes, std::vector<TensorType>& outputs);

}  // namespace jitkern::catalog

#endif  // JITKERN_HELPER_CATALOG_CALL_H_

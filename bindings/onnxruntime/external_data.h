// Weights that lie in a file beside the model.
#ifndef JITKERN_BINDINGS_ONNXRUNTIME_EXTERNAL_DATA_H_
#define JITKERN_BINDINGS_ONNXRUNTIME_EXTERNAL_DATA_H_

#include <filesystem>
#include <memory>

#include "ort.h"

namespace jitkern::onnx {

// The elements of `value` in a mapping of our own, or null if there can be
// none. Of a large table, only the rows that are read are then resident, as in
// the host. `elements` is the host's view of them.
std::shared_ptr<const void> MapExternalData(const Ort::ConstValueInfo& value,
                                            const ConstTensor& elements,
                                            const std::filesystem::path& model);

}  // namespace jitkern::onnx

#endif  // JITKERN_BINDINGS_ONNXRUNTIME_EXTERNAL_DATA_H_

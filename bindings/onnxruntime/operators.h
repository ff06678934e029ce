// The ONNX operators that the provider takes. docs/onnxruntime.md lists them.
#ifndef JITKERN_BINDINGS_ONNXRUNTIME_OPERATORS_H_
#define JITKERN_BINDINGS_ONNXRUNTIME_OPERATORS_H_

#include <span>
#include <string_view>

#include "translator.h"

namespace jitkern::onnx {

// A later version of an operator may mean something else.
constexpr int kNewestOpset = 29;

// ONNX Runtime 1.24 has some faults that 1.32 lacks. Those between count as
// old.
inline bool IsOldHost() { return host_version < "1.32"; }

struct OperatorEntry {
  const char* type;  // with "com.microsoft." before one of that domain
  // Throws Error for attributes or types that it cannot take.
  Values (*translate)(Source& node, const char* name);
  const char* name =
      "";  // jitkern's operator, for functions that entries share
  // Whether its work is what makes a region worth taking.
  bool is_heavy = false;
};

// Each file of operators has its part of the table.
std::span<const OperatorEntry> DecoderEntries();
std::span<const OperatorEntry> DequantizeEntries();
std::span<const OperatorEntry> ElementwiseEntries();
std::span<const OperatorEntry> IndexingEntries();
std::span<const OperatorEntry> LayerEntries();
std::span<const OperatorEntry> MovementEntries();
std::span<const OperatorEntry> NormEntries();
std::span<const OperatorEntry> ProductEntries();
std::span<const OperatorEntry> ResizeEntries();
std::span<const OperatorEntry> TransformerEntries();

// Whether DequantizeLinear of these codes should not be folded into floats.
bool HasLargeWeights(const Edge& codes);

inline const OperatorEntry* FindEntry(std::string_view type) {
  for (const auto entries :
       {DecoderEntries(), DequantizeEntries(), ElementwiseEntries(),
        IndexingEntries(), LayerEntries(), MovementEntries(), NormEntries(),
        ProductEntries(), ResizeEntries(), TransformerEntries()}) {
    for (const OperatorEntry& entry : entries) {
      if (type == entry.type) return &entry;
    }
  }
  return nullptr;
}

}  // namespace jitkern::onnx

#endif  // JITKERN_BINDINGS_ONNXRUNTIME_OPERATORS_H_

#include "jit/quant/unpacked_block.h"

#include <algorithm>
#include <cstring>

namespace jitkern {
namespace {

template <class T>
void StoreAs(const uint32_t (&values)[kPanelWidth], char* to) {
  T narrow[kPanelWidth];
  std::ranges::copy(values, narrow);
  std::memcpy(to, narrow, sizeof(narrow));
}

char* StoreField(Field field, const uint32_t (&values)[kPanelWidth], char* to) {
  if (field.element_bytes == 1) StoreAs<uint8_t>(values, to);
  if (field.element_bytes == 2) StoreAs<uint16_t>(values, to);
  if (field.element_bytes == 4) StoreAs<uint32_t>(values, to);
  return to + Bytes(field);
}

}  // namespace

char* StoreFactors(const Factors& fields, const UnpackedFactors& factors,
                   char* to) {
  to = StoreField(fields.scale, factors.scale, to);
  to = StoreField(fields.offset, factors.offset, to);
  return StoreField(fields.code_sum, factors.code_sum, to);
}

BlockWriter::BlockWriter(const QuantLayout& layout) : layout_(layout) {
  for (int quad = 0; quad < StepDepth(layout) / kQuad; ++quad) {
    pieces_[quad] = PiecesOf(layout, quad);
  }
}

char* BlockWriter::Store(const UnpackedBlock& block, char* to) const {
  const int quads = layout_.group / kQuad;
  const int64_t code_bytes = CodeBytes(layout_, layout_.group);
  const int line_count = static_cast<int>(code_bytes / kLineBytes);
  to = StoreFactors(layout_.of_block, block.of_block, to);
  for (int group = 0; group * layout_.group < layout_.block; ++group) {
    const auto* codes = block.quads + group * quads;
    uint32_t lines[kMaxGroup / kQuad][kPanelWidth];
    for (int line = 0; line < line_count; ++line) {
      std::memcpy(lines[line], codes[line], kLineBytes);
    }
    for (int quad = line_count; quad < quads; ++quad) {
      for (int i = 0; i < pieces_[quad].count; ++i) {
        const auto [line, shift, mask] = pieces_[quad].at[i];
        for (int column = 0; column < kPanelWidth; ++column) {
          lines[line][column] |= (codes[quad][column] & mask * 0x01010101U)
                                 << shift;
        }
      }
    }
    for (int line = 0; line < line_count; ++line, to += kLineBytes) {
      std::memcpy(to, lines[line], kLineBytes);
    }
    to = StoreFactors(layout_.of_group, block.of_group[group], to);
  }
  return to;
}

}  // namespace jitkern

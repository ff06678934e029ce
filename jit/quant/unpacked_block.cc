#include "jit/quant/unpacked_block.h"

#include <algorithm>
#include <cstring>

namespace jitkern {
namespace {

constexpr int kHalfPanel = kPanelWidth / 2;

template <class T>
void StoreAs(const Lanes& values, char* to) {
  T narrow[kPanelWidth];
  std::ranges::copy(values, narrow);
  std::memcpy(to, narrow, sizeof(narrow));
}

char* StoreField(Field field, const Lanes& values, char* to) {
  if (field.element_bytes == 1) StoreAs<uint8_t>(values, to);
  if (field.element_bytes == 2) StoreAs<uint16_t>(values, to);
  if (field.element_bytes == 4) StoreAs<uint32_t>(values, to);
  return to + Bytes(field);
}

void LoadField(Field field, const char* from, Lanes& values) {
  for (uint32_t& value : values) {
    value = 0;
    std::memcpy(&value, from, field.element_bytes);
    from += field.element_bytes;
    if (field.nibble != Nibble::kBoth) value = NibbleOf(field, value);
  }
}

const char* LoadFactors(const Factors& fields, const char* from,
                        UnpackedFactors& factors) {
  LoadField(fields.scale, from, factors.scale);
  LoadField(fields.offset, from + Bytes(fields.scale), factors.offset);
  return from + Bytes(fields);
}

}  // namespace

char* StoreFactors(const Factors& fields, const UnpackedFactors& factors,
                   char* to) {
  if (fields.scale.nibble == Nibble::kLow) {
    Lanes both;
    for (int column = 0; column < kPanelWidth; ++column)
      both[column] = factors.scale[column] | factors.offset[column] << 4;
    return StoreField(fields.offset, both, to);
  }
  to = StoreField(fields.scale, factors.scale, to);
  to = StoreField(fields.offset, factors.offset, to);
  return StoreField(fields.code_sum, factors.code_sum, to);
}

PanelBlocks::PanelBlocks(const QuantLayout& layout) : layout_(layout) {
  for (int quad = 0; quad < StepDepth(layout) / kQuad; ++quad) {
    pieces_[quad] = PiecesOf(layout, quad);
  }
}

char* PanelBlocks::Store(const UnpackedBlock& block, char* to) const {
  const int quads = layout_.group / kQuad;
  const int line_count = LineCount(layout_);
  to = StoreFactors(layout_.of_block, block.of_block, to);
  for (int group = 0; group * layout_.group < layout_.block; ++group) {
    const Lanes* codes = block.quads + group * quads;
    Lanes lines[kMaxGroup / kQuad];
    // With a bound that is known, these are copies of a known size.
#pragma GCC unroll 8
    for (int line = 0; line < kMaxGroup / kQuad; ++line) {
      if (line < line_count) std::memcpy(lines[line], codes[line], kLineBytes);
    }
    for (int quad = line_count; quad < quads; ++quad) {
      for (int i = 0; i < pieces_[quad].count; ++i) {
        const auto [line, shift, mask] = pieces_[quad].at[i];
        for (int column = 0; column < kPanelWidth; ++column) {
          lines[line][column] |= (codes[quad][column] & mask * kEachByte)
                                 << shift;
        }
      }
    }
    for (int line = 0; line < line_count; ++line) {
      if (!IsFolded(layout_, line)) {
        to = static_cast<char*>(mempcpy(to, lines[line], kLineBytes));
        continue;
      }
      for (int column = 0; column < kHalfPanel; ++column)
        lines[line][column] |= lines[line][kHalfPanel + column] << 4;
      to = static_cast<char*>(mempcpy(to, lines[line], kLineBytes / 2));
    }
    to = StoreFactors(layout_.of_group, block.of_group[group], to);
  }
  return to;
}

const char* PanelBlocks::Load(const char* from, UnpackedBlock& block) const {
  const int quads = layout_.group / kQuad;
  from = LoadFactors(layout_.of_block, from, block.of_block);
  for (int group = 0; group * layout_.group < layout_.block; ++group) {
    for (int quad = 0; quad < quads; ++quad) {
      for (int column = 0; column < kPanelWidth; ++column) {
        block.quads[group * quads + quad][column] =
            ReadQuad(layout_, from, pieces_[quad], column);
      }
    }
    from += CodeBytes(layout_, layout_.group);
    from = LoadFactors(layout_.of_group, from, block.of_group[group]);
  }
  return from;
}

}  // namespace jitkern

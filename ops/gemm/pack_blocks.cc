// Packs weights that are quantized already.
#include <bit>

#include "jit/base/narrow_float.h"
#include "jit/quant/formats.h"
#include "ops/gemm/pack.h"

namespace jitkern::internal {
namespace {

// unpack(column, index, block) puts a column's block of that index in its lane.
template <class Unpack>
Panels Repack(const GemmDesc& desc, const Executor& executor,
              const PackedMemory& memory,
              std::initializer_list<ByteRange> sources, Unpack unpack) {
  Panels panels(LayoutOf(desc), desc.n, desc.k);
  panels.Place(memory, sources);
  const QuantLayout& layout = *QuantLayoutOf(panels.layout);
  const BlockWriter writer(layout);
  FillPanels(panels.n, panels.k, kPanelWidth, executor,
             [&](IndexRange columns) {
               UnpackedBlock block;
               if (columns.size < kPanelWidth || desc.k == 0) block = {};
               char* to = panels.PanelOf(columns.start);
               if (desc.k == 0) writer.Store(block, to);
               for (int64_t index = 0; index * layout.block < desc.k; ++index) {
                 for (int lane = 0; lane < columns.size; ++lane) {
                   unpack(columns.start + lane, index, lane, block);
                 }
                 to = writer.Store(block, to);
               }
             });
  return panels;
}

}  // namespace

Panels PackBlocks(const GemmDesc& desc, const void* blocks,
                  const Executor& executor, const PackedMemory& memory) {
  const BlockFormat& format = *FindBlockFormat(desc.format);
  const int64_t per_row = desc.k / format.layout.block;
  return Repack(
      desc, executor, memory, {{blocks, desc.n * per_row * format.block_bytes}},
      [&](int64_t column, int64_t index, int lane, UnpackedBlock& to) {
        format.unpack(static_cast<const uint8_t*>(blocks) +
                          (column * per_row + index) * format.block_bytes,
                      lane, to);
      });
}

Panels PackGroups(const GemmDesc& desc, const ConstTensor& codes,
                  const ConstTensor& scales, const ConstTensor& zero_points,
                  const Executor& executor, const PackedMemory& memory) {
  const QuantLayout& layout = *QuantLayoutOf(LayoutOf(desc));
  const int bits = layout.bits;
  const int64_t groups = CeilDiv(desc.k, layout.block);
  const int64_t zero_point_bytes = CeilDiv(groups * bits, 8);
  return Repack(
      desc, executor, memory,
      {BytesOf(codes), BytesOf(scales), BytesOf(zero_points)},
      [&](int64_t column, int64_t index, int lane, UnpackedBlock& to) {
        const int64_t group = column * groups + index;
        UnpackGroupedCodes(static_cast<const uint8_t*>(codes.data()) +
                               group * layout.block * bits / 8,
                           bits, layout.block, lane, to);
        UnpackedFactors& factors =
            layout.block > layout.group ? to.of_block : to.of_group[0];
        factors.scale[lane] = std::bit_cast<uint32_t>(static_cast<float>(
            ElementAt(scales.data(), scales.dtype(), group)));
        if (!desc.zero_points) return;
        const uint8_t byte = static_cast<const uint8_t*>(
            zero_points.data())[column * zero_point_bytes + index * bits / 8];
        factors.offset[lane] = byte >> index * bits % 8 & ((1 << bits) - 1);
      });
}

}  // namespace jitkern::internal

// Packs weights that are quantized already, and gives a file's blocks back.
#include <algorithm>
#include <bit>

#include "jit/base/narrow_float.h"
#include "jit/quant/formats.h"
#include "ops/gemm/pack.h"

namespace jitkern::internal {
namespace {

// Where a panel's columns have the blocks of one index, in a file that starts
// with the first of them. Those past the edge have `spare`.
BlockMover::Blocks BlocksAt(const BlockFormat& format, int64_t k, uint8_t* file,
                            int64_t columns, int64_t index, uint8_t* spare) {
  const int64_t row_bytes = k / format.layout.block * format.block_bytes;
  BlockMover::Blocks blocks;
  blocks.fill(spare);
  for (int64_t i = 0; i < columns; ++i)
    blocks[i] = file + i * row_bytes + index * format.block_bytes;
  return blocks;
}

// unpack(columns, index, block) gives a panel's block of that index.
template <class Unpack>
Panels Repack(const GemmDesc& desc, const Executor& executor,
              const PackedMemory& memory,
              std::initializer_list<ByteRange> sources, Unpack unpack) {
  Panels panels(LayoutOf(desc), desc.n, desc.k);
  panels.Place(memory, sources);
  const QuantLayout& layout = *QuantLayoutOf(panels.layout);
  const PanelBlocks writer(layout);
  FillPanels(panels.n, panels.k, kPanelWidth, executor,
             [&](IndexRange columns) {
               UnpackedBlock block;
               if (columns.size < kPanelWidth || desc.k == 0) block = {};
               char* to = panels.PanelOf(columns.start);
               if (desc.k == 0) writer.Store(block, to);
               for (int64_t index = 0; index * layout.block < desc.k; ++index) {
                 unpack(columns, index, block);
                 to = writer.Store(block, to);
               }
             });
  return panels;
}

}  // namespace

Panels PackBlocks(const GemmDesc& desc, const void* blocks,
                  const Executor& executor, const PackedMemory& memory) {
  const BlockFormat& format = *FindBlockFormat(desc.format);
  const int64_t row_bytes = desc.k / format.layout.block * format.block_bytes;
  // In this direction the mover only reads them.
  auto* file = static_cast<uint8_t*>(const_cast<void*>(blocks));
  uint8_t zeros[kMaxBlock] = {};
  return Repack(
      desc, executor, memory, {{blocks, desc.n * row_bytes}},
      [&](IndexRange columns, int64_t index, UnpackedBlock& to) {
        format.move({BlockMover::Direction::kFromFile,
                     BlocksAt(format, desc.k, file + columns.start * row_bytes,
                              columns.size, index, zeros),
                     to});
      });
}

void ReadBlocks(const Panels& panels, void* blocks) {
  const BlockFormat& format = *FindBlockFormat(panels.layout.format);
  const int64_t per_row = panels.k / format.layout.block;
  const int64_t row_bytes = per_row * format.block_bytes;
  const PanelBlocks reader(format.layout);
  auto* file = static_cast<uint8_t*>(blocks);
  std::fill_n(file, panels.n * row_bytes, 0);
  uint8_t unused[kMaxBlock] = {};
  UnpackedBlock block;
  for (int64_t column = 0; column < panels.n; column += kPanelWidth) {
    const int64_t columns = std::min<int64_t>(kPanelWidth, panels.n - column);
    const char* from = panels.PanelOf(column);
    for (int64_t index = 0; index < per_row; ++index) {
      from = reader.Load(from, block);
      format.move({BlockMover::Direction::kToFile,
                   BlocksAt(format, panels.k, file + column * row_bytes,
                            columns, index, unused),
                   block});
    }
  }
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
      [&](IndexRange columns, int64_t index, UnpackedBlock& to) {
        UnpackedFactors& factors =
            layout.block > layout.group ? to.of_block : to.of_group[0];
        for (int lane = 0; lane < columns.size; ++lane) {
          const int64_t column = columns.start + lane;
          const int64_t group = column * groups + index;
          UnpackGroupedCodes(static_cast<const uint8_t*>(codes.data()) +
                                 group * layout.block * bits / 8,
                             bits, layout.block, lane, to);
          factors.scale[lane] = std::bit_cast<uint32_t>(static_cast<float>(
              ElementAt(scales.data(), scales.dtype(), group)));
          if (!desc.zero_points) continue;
          const uint8_t byte = static_cast<const uint8_t*>(
              zero_points.data())[column * zero_point_bytes + index * bits / 8];
          factors.offset[lane] = byte >> index * bits % 8 & ((1 << bits) - 1);
        }
      });
}

}  // namespace jitkern::internal

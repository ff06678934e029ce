#include "ops/attention/driver.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <span>
#include <utility>

#include "helper/runtime/tier.h"
#include "jit/base/arithmetic.h"
#include "ops/attention/cache_reader.h"
#include "ops/attention/mender.h"

namespace jitkern::attention {
namespace {

constexpr float kHidden = -std::numeric_limits<float>::infinity();
// It is finite, so that a hidden score under it weighs 0 rather than NaN.
constexpr float kLowestPeak = std::numeric_limits<float>::lowest();

// From the first bit that is set to the last.
IndexRange SpanOf(KeyBits bits) {
  const auto low = static_cast<uint64_t>(bits);
  const auto high = static_cast<uint64_t>(bits >> 64);
  return Between(low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high),
                 high != 0 ? 64 + std::bit_width(high) : std::bit_width(low));
}

bool AnyWithin(KeyBits bits, IndexRange range) {
  return bits >> range.start << (kBlockKeys - range.size) != 0;
}

float* PartialsOf(const Call& call, int64_t batch, int64_t query,
                  int64_t head) {
  const int64_t row =
      (batch * call.args.queries + query) * call.desc.heads + head;
  return call.partials +
         row * call.plan.splits * PartialFloats(call.kernels.shape());
}

struct Tile {
  int64_t kv_head;
  // Of the first row. Rows go through the heads of a group, query by query.
  int64_t query;
  int64_t member;
  int rows;
  int padded_rows;  // the rest repeat the last row
  IndexRange any;   // the keys that any of the rows sees
  IndexRange all;   // and those that all of them see
  const TileKernels* kernels;
  float* memory;
};

class Panel {
 public:
  Panel(const Call& call, int64_t batch, int64_t split, IndexRange kv_heads,
        IndexRange tiles, float* memory)
      : call_(call),
        args_(call.args),
        plan_(call.plan),
        shape_(call.kernels.shape()),
        moves_(plan_.wide ? call.kernels.intrinsics().wide_moves
                          : call.kernels.intrinsics().thin_moves),
        keys_(call, CacheReader::Array::kKeys, batch, memory),
        values_(call, CacheReader::Array::kValues, batch,
                memory + call.scratch.keys),
        widened_mask_(memory + call.scratch.keys + call.scratch.values),
        batch_(batch),
        split_(split),
        tile_count_(kv_heads.size * tiles.size) {
    step_.shape = &shape_;
    step_.scores = widened_mask_ + call.scratch.mask;
    for (int64_t i = 0; i < tile_count_; ++i) {
      Tile& tile = tiles_[i];
      tile =
          i < tiles.size ? MakeTile(tiles.start + i) : tiles_[i - tiles.size];
      tile.kv_head = i < tiles.size ? kv_heads.start : tile.kv_head + 1;
      tile.memory = step_.scores + call_.scratch.scores +
                    i * plan_.tile_rows * call_.scratch.row;
    }
  }

  void Run() {
    const std::span tiles(tiles_, tile_count_);
    const IndexRange own = Parts({0, plan_.blocks}, plan_.splits, {split_, 1});
    const IndexRange keys = Intersect(
        {plan_.first_key + own.start * kBlockKeys, own.size * kBlockKeys},
        Between(tiles.front().any.start, End(tiles.back().any)));
    Mender mender(call_, batch_);
    int64_t begin = keys.start - (keys.start - plan_.first_key) % kBlockKeys;
    for (bool first = true, last = false; !last; first = false) {
      block_ = Between(begin, std::min(begin + kBlockKeys, End(keys)));
      begin += kBlockKeys;
      last = begin >= End(keys);
      keys_.StartBlock(block_);
      values_.StartBlock(block_);
      checked_head_ = -1;
      for (const Tile& tile : tiles) {
        Select(tile);
        if (first) Start(tile);
        Advance(tile);
        if (last) Finish(tile, mender);
      }
    }
  }

 private:
  Tile MakeTile(int64_t index) const {
    const int64_t units = CeilDiv(plan_.rows, plan_.unit);
    const int64_t first_unit = PartStart(units, plan_.tiles, index);
    const auto size =
        static_cast<int>(PartStart(units, plan_.tiles, index + 1) - first_unit);
    const int64_t first = first_unit * plan_.unit;
    const int padded_rows = size * plan_.unit;
    const int64_t end = std::min(first + padded_rows, plan_.rows);
    const IndexRange top = VisibleKeys(call_.desc, args_, first / plan_.group);
    const IndexRange bottom =
        VisibleKeys(call_.desc, args_, (end - 1) / plan_.group);
    return {.kv_head = 0,
            .query = first / plan_.group,
            .member = first % plan_.group,
            .rows = static_cast<int>(end - first),
            .padded_rows = padded_rows,
            .any = Between(top.start, End(bottom)),
            .all = Intersect(top, bottom),
            .kernels = plan_.wide ? &call_.kernels.Wide(size)
                                  : &call_.kernels.Thin(size),
            .memory = nullptr};
  }

  // Calls visit(row, query, head).
  template <class Visit>
  void ForEachRow(const Tile& tile, Visit visit) const {
    const int64_t group = plan_.group;
    int64_t query = tile.query;
    int64_t member = tile.member;
    for (int row = 0; row < tile.padded_rows; ++row) {
      visit(row, query, tile.kv_head * group + member);
      if (row + 1 < tile.rows && ++member == group) {
        member = 0;
        ++query;
      }
    }
  }

  void PointAtRows(const Tile& tile, const float* array, HeadStrides strides) {
    ForEachRow(tile, [&](int row, int64_t query, int64_t head) {
      inputs_[row] = array + Offset(strides, batch_, query, head);
    });
  }

  void Select(const Tile& tile) {
    const int64_t rows = tile.padded_rows;
    step_.rows = rows;
    step_.q = tile.memory;
    step_.sums = step_.q + rows * shape_.key.pitch;
    step_.peak = step_.sums + rows * shape_.value.pitch;
    step_.total = step_.peak + rows;
    step_.rescale = step_.total + rows;
  }

  void Start(const Tile& tile) {
    PointAtRows(tile, args_.q, args_.q_strides);
    moves_.start(step_, inputs_, call_.desc.scale);
    std::fill_n(step_.peak, step_.rows, kLowestPeak);
    std::fill_n(step_.total, step_.rows, 0.0F);
    if (args_.sinks == nullptr || split_ > 0) return;
    ForEachRow(tile, [&](int row, int64_t /*query*/, int64_t head) {
      step_.peak[row] = std::max(kLowestPeak, args_.sinks[head]);
      step_.total[row] = std::exp(args_.sinks[head] - step_.peak[row]);
    });
  }

  // Groups of keys then end where the widened block does.
  IndexRange FromWholeGroup(IndexRange keys) const {
    const int64_t excess = (keys.start - block_.start) % kWideGroup;
    return Between(keys.start - excess, End(keys));
  }

  void Advance(const Tile& tile) {
    IndexRange keys = Intersect(block_, tile.any);
    if (keys.size <= 0) return;
    keys = FromWholeGroup(keys);
    bool adds_mask = false;
    if (args_.mask != nullptr || args_.f16_mask != nullptr) {
      const MaskBits mask = ScanMask(tile, keys);
      const int64_t first = keys.start;
      const IndexRange shown = SpanOf(mask.shown);
      if (shown.size < keys.size && MaySkip(tile)) {
        if (shown.size <= 0) return;
        keys = FromWholeGroup({first + shown.start, shown.size});
      }
      adds_mask = AnyWithin(mask.nonzero, {keys.start - first, keys.size});
    }
    step_.keys = keys.size;
    step_.k = keys_.Read(tile.kv_head, keys);
    step_.v = values_.Read(tile.kv_head, keys);

    tile.kernels->score(&step_);
    if (call_.desc.softcap > 0) Cap();
    if (const Formula& formula = call_.formula; formula.keep != nullptr) {
      PointAtRows(tile, formula.keep + keys.start, formula.keep_strides);
      moves_.keep(step_, inputs_);
    }
    if (adds_mask) AddMask(tile, keys);
    if (keys.start < tile.all.start || End(keys) > End(tile.all)) {
      Hide(tile, keys);
    }
    tile.kernels->weigh(&step_);
    tile.kernels->accumulate(&step_);
  }

  const void* MaskAt(int64_t query, int64_t head, int64_t key) const {
    const int64_t at = Offset(args_.mask_strides, batch_, query, head) + key;
    if (args_.mask != nullptr) return args_.mask + at;
    return args_.f16_mask + at;
  }

  // Heads mostly share their rows of the mask, which are then read once.
  MaskBits ScanMask(const Tile& tile, IndexRange keys) const {
    const void* rows[kMaxTileRows];
    int count = 0;
    ForEachRow(tile, [&](int /*row*/, int64_t query, int64_t head) {
      const void* own = MaskAt(query, head, keys.start);
      if (count == 0 || own != rows[count - 1]) rows[count++] = own;
    });
    const DType type = args_.mask != nullptr ? DType::kF32 : DType::kF16;
    return PrecompiledTier().rows.scan_mask(rows, count, type, keys.size);
  }

  void AddMask(const Tile& tile, IndexRange keys) {
    if (args_.mask != nullptr) {
      PointAtRows(tile, args_.mask + keys.start, args_.mask_strides);
      return moves_.add_mask(step_, inputs_);
    }
    const auto widen = PrecompiledTier().rows.widen;
    const void* latest = nullptr;
    float* widened = nullptr;
    ForEachRow(tile, [&](int row, int64_t query, int64_t head) {
      const void* own = MaskAt(query, head, keys.start);
      if (std::exchange(latest, own) != own) {
        widened = widened_mask_ + row * kBlockKeys;
        widen({own, 0, 0}, DType::kF16, 1, static_cast<int>(keys.size), widened,
              kBlockKeys);
      }
      inputs_[row] = widened;
    });
    moves_.add_mask(step_, inputs_);
  }

  // Whether the keys of this block that a mask hides would change nothing.
  // Below the limit no score overflows.
  bool MaySkip(const Tile& tile) {
    constexpr float kLimit = 1e16F;
    if (call_.formula.softmax == Softmax::kHiding) return true;
    const auto all_below = call_.kernels.intrinsics().all_below;
    if (std::exchange(checked_head_, tile.kv_head) != tile.kv_head) {
      const int64_t keys = block_.size;
      is_block_small_ = all_below(keys_.Widen(tile.kv_head),
                                  keys * shape_.key.pitch, kLimit) &&
                        all_below(values_.Widen(tile.kv_head),
                                  keys * shape_.value.pitch, kLimit);
    }
    const int64_t row_floats = plan_.wide ? shape_.key.size : shape_.key.pitch;
    return is_block_small_ &&
           all_below(step_.q, step_.rows * row_floats, kLimit);
  }

  void Cap() const {
    const auto cap = call_.kernels.intrinsics().cap;
    const float limit = call_.desc.softcap;
    if (plan_.wide) return cap(step_.scores, step_.keys * step_.rows, limit);
    for (int64_t row = 0; row < step_.rows; ++row) {
      cap(step_.scores + row * kBlockKeys, step_.keys, limit);
    }
  }

  // Where the diagonal, or the window's edge, runs through the step's `keys`.
  void Hide(const Tile& tile, IndexRange keys) const {
    const int64_t row_pitch = plan_.wide ? 1 : kBlockKeys;
    const int64_t key_pitch = plan_.wide ? step_.rows : 1;
    ForEachRow(tile, [&](int row, int64_t query, int64_t /*head*/) {
      const IndexRange seen = VisibleKeys(call_.desc, args_, query);
      float* scores = step_.scores + row * row_pitch;
      for (const IndexRange side :
           {Between(0, seen.start), Between(End(seen), End(keys))}) {
        const IndexRange hidden = Intersect(side, keys);
        for (int64_t key = hidden.start; key < End(hidden); ++key) {
          scores[(key - keys.start) * key_pitch] = kHidden;
        }
      }
    });
  }

  void Finish(const Tile& tile, Mender& mender) const {
    float* outputs[kMaxTileRows];
    ForEachRow(tile, [&](int row, int64_t query, int64_t head) {
      if (plan_.splits == 1) {
        outputs[row] =
            args_.out + Offset(args_.out_strides, batch_, query, head);
        return;
      }
      outputs[row] = PartialsOf(call_, batch_, query, head) +
                     split_ * PartialFloats(shape_);
      outputs[row][shape_.value.size] = step_.peak[row];
      outputs[row][shape_.value.size + 1] = step_.total[row];
    });
    if (call_.formula.softmax == Softmax::kHiding)
      return moves_.finish(step_, outputs);

    // Weights of 0 still pass a NaN of V on to the sums, which a total of 0
    // would clear.
    float totals[kMaxTileRows];
    std::copy_n(step_.total, step_.rows, totals);
    std::replace(step_.total, step_.total + step_.rows, 0.0F, 1.0F);
    moves_.finish(step_, outputs);
    if (plan_.splits > 1) return;
    ForEachRow(tile, [&](int row, int64_t query, int64_t head) {
      if (row < tile.rows) mender.Mend(query, head, totals[row], outputs[row]);
    });
  }

  const Call& call_;
  const AttentionArgs& args_;
  const Plan& plan_;
  const Shape& shape_;
  const TileMoves& moves_;
  CacheReader keys_;
  CacheReader values_;
  float* const widened_mask_;
  int64_t checked_head_ = -1;  // for which is_block_small_ is known
  bool is_block_small_ = false;
  const int64_t batch_;
  const int64_t split_;
  const int64_t tile_count_;
  IndexRange block_ = {};
  Step step_ = {};
  Tile tiles_[kMaxPanelTiles];
  const float* inputs_[kMaxTileRows];  // the rows of q, or of the mask
};

// Returns the total of the weights.
float MergeRow(const float* partials, int64_t splits, const Shape& shape,
               float* out) {
  const int size = shape.value.size;
  const int64_t pitch = PartialFloats(shape);
  const float* end = partials + splits * pitch;
  float peak = kLowestPeak;
  for (const float* part = partials; part < end; part += pitch) {
    peak = std::max(peak, part[size]);
  }
  std::fill_n(out, size, 0.0F);
  float total = 0;
  for (const float* part = partials; part < end; part += pitch) {
    const float weight = part[size + 1] * std::exp(part[size] - peak);
    total += weight;
    for (int i = 0; i < size; ++i) out[i] += weight * part[i];
  }
  for (int i = 0; i < size && total != 0; ++i) out[i] /= total;
  return total;
}

}  // namespace

void RunTiles(const Call& call, IndexRange run, float* memory) {
  const Plan& plan = call.plan;
  const auto run_panels = [&](int64_t split, IndexRange kv_heads,
                              IndexRange all_tiles) {
    ForEachPart(
        kv_heads, std::max<int64_t>(plan.panel_tiles / all_tiles.size, 1),
        [&](IndexRange heads) {
          ForEachPart(all_tiles, plan.panel_tiles, [&](IndexRange tiles) {
            Panel(call, split / plan.splits, split % plan.splits, heads, tiles,
                  memory)
                .Run();
          });
        });
  };
  ForEachRectangle(
      run, plan.tiles, [&](IndexRange all_heads, IndexRange tiles) {
        // Later queries see more keys, and long items are best taken first.
        tiles.start = plan.tiles - End(tiles);
        ForEachRectangle(all_heads, call.desc.kv_heads,
                         [&](IndexRange splits, IndexRange heads) {
                           for (int64_t i = splits.start; i < End(splits); ++i)
                             run_panels(i, heads, tiles);
                         });
      });
}

void MergeSplits(const Call& call, IndexRange heads) {
  const AttentionArgs& args = call.args;
  for (int64_t i = heads.start; i < End(heads); ++i) {
    const auto [batch, head] = std::div(i, call.desc.heads);
    Mender mender(call, batch);
    for (int64_t query = 0; query < args.queries; ++query) {
      float* out = args.out + Offset(args.out_strides, batch, query, head);
      const float total = MergeRow(PartialsOf(call, batch, query, head),
                                   call.plan.splits, call.kernels.shape(), out);
      if (call.formula.softmax != Softmax::kHiding)
        mender.Mend(query, head, total, out);
    }
  }
}

}  // namespace jitkern::attention

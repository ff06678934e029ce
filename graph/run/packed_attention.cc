#include "graph/run/packed_attention.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "ops/parallel.h"

namespace jitkern::graph {
namespace {

// The tokens of one sequence that a set has.
struct Members {
  Members(const Frame& frame, const Placed& all, RowSet set, int64_t batch)
      : places(PlacesIn(frame, all, set) +
               batch * frame.Size(RowLength(all.shape))) {
    for (int64_t i = 0; i < frame.Size(RowLength(all.shape)); ++i) {
      if (places[i] == kNoPlace) continue;
      if (count++ == 0) span.start = i;
      span.size = i + 1 - span.start;
    }
  }

  int64_t first_row() const { return places[span.start]; }
  bool has_holes() const { return count < span.size; }

  const int64_t* places;
  int64_t count = 0;
  IndexRange span = {0, 0};
};

HeadStrides StridesOfMask(const Frame& frame, const Placed& mask) {
  const Shape strides = frame.Sizes(mask.strides);
  return {FromEnd(strides, 1), FromEnd(strides, 2), FromEnd(strides, 3)};
}

// For a copy of one sequence's part.
size_t BytesOfMask(const Frame& frame, const Placed& mask) {
  const Shape shape = frame.Sizes(mask.shape);
  const HeadStrides strides = StridesOfMask(frame, mask);
  return internal::WholeLines((strides.head != 0 ? FromEnd(shape, 2) : 1) *
                              (strides.token != 0 ? FromEnd(shape, 1) : 1) *
                              RowLength(shape) * sizeof(float));
}

// The part of a mask between these tokens, with its strides. That is a copy in
// `room` if they have holes.
const float* PartOfMask(const Frame& frame, const Placed& mask, int64_t batch,
                        const Members& queries, const Members& keys,
                        float* room, HeadStrides& strides) {
  const HeadStrides given = strides = StridesOfMask(frame, mask);
  const float* first =
      frame.Address<float>(
          mask, batch * given.batch + queries.span.start * given.token) +
      keys.span.start;
  if (!keys.has_holes() && (!queries.has_holes() || given.token == 0))
    return first;
  const int64_t heads = given.head != 0 ? FromEnd(mask.shape, 2) : 1;
  const int64_t span = given.token != 0 ? queries.span.size : 1;
  strides.token = given.token != 0 ? keys.count : 0;
  strides.head = heads > 1 ? std::min(span, queries.count) * keys.count : 0;
  float* to = room;
  for (int64_t head = 0; head < heads; ++head) {
    for (int64_t query = 0; query < span; ++query) {
      if (queries.places[queries.span.start + query] == kNoPlace) continue;
      const float* from = first + head * given.head + query * given.token;
      // The last key is a member, so no write passes the row's end.
      for (int64_t key = 0; key < keys.span.size; ++key) {
        *to = from[key];
        to += keys.places[keys.span.start + key] != kNoPlace;
      }
    }
  }
  return room;
}

float SumOfMagnitudes(const float* x, int64_t size) {
  constexpr int64_t kLanes = 8;
  float sums[kLanes] = {};
  int64_t done = 0;
  for (; done + kLanes <= size; done += kLanes) {
    for (int64_t i = 0; i < kLanes; ++i) sums[i] += std::abs(x[done + i]);
  }
  for (; done < size; ++done) sums[0] += std::abs(x[done]);
  return std::accumulate(sums, sums + kLanes, 0.0F);
}

// Whether each key that was left out has a weight of exactly 0, however its
// score and the peak's fall within what these queries allow.
bool GapSuffices(const PackedAttentionStage& stage, const AttentionArgs& args,
                 float gap) {
  constexpr double kUnderflow = 104;  // exp gives 0 below minus this
  constexpr double kRounding = 1.125;
  if (gap >= kCertainGap) return true;
  const AttentionDesc& desc = stage.engine.desc();
  const double limit = (gap - kUnderflow) / 2 /
                       (kRounding * std::abs(desc.scale) * stage.largest_key);
  for (int64_t query = 0; query < args.queries; ++query) {
    for (int64_t head = 0; head < desc.heads; ++head) {
      const float* q =
          args.q + query * args.q_strides.token + head * args.q_strides.head;
      if (!(SumOfMagnitudes(q, desc.head_size) < limit)) return false;
    }
  }
  return true;
}

// False if the keys that were left out may matter.
bool AttendInSequence(const PackedAttentionStage& stage, const Frame& frame,
                      int64_t batch, std::span<std::byte> scratch,
                      const Executor& executor) {
  const Members queries(frame, stage.places, stage.queries, batch);
  const Members keys(frame, stage.places, kLiveRows, batch);
  if (queries.count == 0) return true;
  AttentionArgs args = {.queries = queries.count, .keys = keys.count};
  const auto heads = [&](const Placed& value, const Members& members,
                         HeadStrides& strides) {
    strides = {frame.Size(value.strides[0]), frame.Size(value.strides[1]), 0};
    return frame.Address<float>(value, members.first_row() * strides.token);
  };
  args.q = heads(stage.q, queries, args.q_strides);
  args.k = heads(stage.k, keys, args.k_strides);
  args.v = heads(stage.v, keys, args.v_strides);
  args.out = frame.Address<float>(
      stage.out, queries.first_row() * frame.Size(stage.out.strides[0]));
  const bool left_keys_out = keys.count < frame.Size(stage.places.shape[2]);
  if (left_keys_out && !GapSuffices(stage, args, frame.skipping->least_gap))
    return false;

  const auto part = [&](const Placed& mask, HeadStrides& strides) {
    auto* room = reinterpret_cast<float*>(scratch.data());
    scratch = scratch.subspan(BytesOfMask(frame, mask));
    return PartOfMask(frame, mask, batch, queries, keys, room, strides);
  };
  attention::Formula formula = {stage.softmax};
  if (!stage.masks.empty()) args.mask = part(stage.masks[0], args.mask_strides);
  if (stage.masks.size() > 1)
    formula.keep = part(stage.masks[1], formula.keep_strides);
  args.workspace = scratch.data();
  args.workspace_bytes = scratch.size();
  stage.engine.Run(args, executor, formula);
  return true;
}

// Short sequences are too little work to share, so each thread takes some.
bool SharesSequences(const Shape& places) {
  constexpr int64_t kEnoughSequences = 8;
  constexpr int64_t kLongestShort = 128;
  return places[1] >= kEnoughSequences && places[2] <= kLongestShort;
}

}  // namespace

void PackedAttentionStage::Run(const Frame& frame,
                               const Executor& executor) const {
  const Shape grid = frame.Sizes(places.shape);
  if (grid.elements() == 0) return;
  std::atomic<bool> may_matter = false;
  const auto attend = [&](IndexRange sequences, std::span<std::byte> scratch,
                          const Executor& own) {
    for (int64_t i = sequences.start; i < End(sequences) && !may_matter; ++i) {
      if (!AttendInSequence(*this, frame, i, scratch, own)) may_matter = true;
    }
  };
  if (SharesSequences(grid)) {
    const internal::WorkspaceNeeds needs = Needs(frame);
    const internal::Workspace workspace("Program", frame.scratch.data(),
                                        frame.scratch.size(), needs,
                                        executor.threads());
    const auto run = [&](IndexRange sequences, std::byte* scratch) {
      attend(sequences, {scratch, needs.task_bytes}, Executor());
    };
    internal::ParallelFor(executor, {grid[1], needs.cost}, run, workspace);
  } else {
    attend({0, grid[1]}, frame.scratch, executor);
  }
  if (may_matter) frame.skipping->has_failed = true;
}

internal::WorkspaceNeeds PackedAttentionStage::Needs(const Frame& frame) const {
  const Shape grid = frame.Sizes(places.shape);
  if (grid.elements() == 0) return {};
  internal::WorkspaceNeeds needs =
      engine.Needs({.queries = grid[2], .keys = grid[2]});
  for (const Placed& mask : masks)
    needs.shared_bytes += BytesOfMask(frame, mask);
  if (!SharesSequences(grid)) return needs;
  const double sequences = static_cast<double>(frame.Size(q.shape[0])) /
                           static_cast<double>(grid[2]);
  return {.task_bytes = internal::WholeLines(needs.Bytes(1)),
          .cost = needs.cost * sequences};
}

}  // namespace jitkern::graph

#include "graph/compile/attention_stages.h"

#include <utility>
#include <vector>

#include "graph/run/append.h"
#include "graph/run/attention.h"
#include "graph/run/packed_attention.h"
#include "graph/run/rows.h"

namespace jitkern::graph {
namespace {

// A node's inputs, and then its result.
using Places = std::vector<Placed>;

std::unique_ptr<Stage> MakeWholeAttention(const Node& node, Places in) {
  const AttentionOptions& options = node.Get<AttentionOptions>();
  auto stage = std::make_unique<AttentionStage>(options.desc, options.softmax);
  stage->q = in[0];
  stage->k = in[1];
  stage->v = in[2];
  stage->heads_first = node.code == kHeadsFirst;
  stage->out = in.back();
  in.pop_back();
  if (options.has_lengths) {
    stage->lengths = in.back();
    in.pop_back();
  }
  if (in.size() > kAttentionMask) stage->mask = in[kAttentionMask];
  if (in.size() > kAttentionMask + 1) stage->keep = in.back();
  return stage;
}

std::unique_ptr<Stage> MakePackedAttention(const Node& node, const Places& in) {
  auto stage =
      std::make_unique<PackedAttentionStage>(node.Get<AttentionOptions>());
  stage->queries = static_cast<RowSet>(node.code);
  stage->q = in[0];
  stage->k = in[1];
  stage->v = in[2];
  stage->masks.assign(in.begin() + kAttentionMask, in.end() - 2);
  stage->places = in[in.size() - 2];
  stage->out = in.back();
  return stage;
}

std::unique_ptr<Stage> MakeFindRows(const Node& node, const Places& in) {
  auto stage = std::make_unique<FindRowsStage>();
  stage->search = node.Get<RowSearch>();
  auto next = in.begin();
  for (int i = 0; i < node.code; ++i, next += 2)
    stage->masks.push_back({next[0], next[1]});
  stage->reads.assign(next, in.end() - 1);
  stage->counts = node.list;
  stage->places = in.back();
  return stage;
}

std::unique_ptr<Stage> MakeMoveRows(const Node& node, const Places& in) {
  auto stage = std::make_unique<MoveRowsStage>();
  stage->from = in[0];
  stage->places = in[1];
  stage->to = in[2];
  stage->from_set = static_cast<RowSet>(node.list[0]);
  stage->to_set = static_cast<RowSet>(node.list[1]);
  return stage;
}

std::unique_ptr<Stage> MakeAppend(const Places& in) {
  auto stage = std::make_unique<AppendStage>();
  stage->cache = in[0];
  stage->rows = in[1];
  stage->starts = in[2];
  stage->out = in[3];
  return stage;
}

}  // namespace

std::unique_ptr<Stage> MakeAttentionStage(const Fusion& fusion, int id,
                                          Memory& memory) {
  const Node& node = fusion.nodes[id];
  Places places;
  for (const int input : node.inputs) places.push_back(memory.Place(input));
  places.push_back(memory.Place(id));
  switch (node.op) {
    case Opcode::kPackedAttention:
      return MakePackedAttention(node, places);
    case Opcode::kFindRows:
      return MakeFindRows(node, places);
    case Opcode::kMoveRows:
      return MakeMoveRows(node, places);
    case Opcode::kAppend:
      return MakeAppend(places);
    default:
      return MakeWholeAttention(node, std::move(places));
  }
}

}  // namespace jitkern::graph

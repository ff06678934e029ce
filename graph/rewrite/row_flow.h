// Follows the rows of a batch forwards through a graph.
#ifndef JITKERN_GRAPH_REWRITE_ROW_FLOW_H_
#define JITKERN_GRAPH_REWRITE_ROW_FLOW_H_

#include <optional>
#include <vector>

#include "graph/rewrite/tokens.h"

namespace jitkern::graph {

class RowFlow {
 public:
  explicit RowFlow(const Tokens& tokens);

  // Those of a node each of whose rows comes from the same row of its operands,
  // or of attention.
  std::optional<TokenAxes> AxesOf(int node) const { return facts_[node].axes; }

  // The node whose tokens its rows stand for, or kNowhere if that is not one.
  // Sequences of equal sizes, such as a source and a target, differ in this.
  int OriginOf(int node) const { return facts_[model_.BaseOf(node)].origin; }

  // Whether attention gave its rows.
  bool FollowsAttention(int node) const { return facts_[node].is_attended; }

  // Whether it is known before any product is.
  bool IsEarly(int node) const { return !facts_[node].is_late; }

  // Whether it is attention with as many keys as queries, and with an early
  // mask or none.
  bool IsSelfAttention(int node) const;

  // Whether any choice of its rows can be computed without the others.
  bool CanPack(int node) const;

  // Input number `index` of a node that has axes. Nothing for a number, weights
  // or a mask.
  std::optional<Rows> OperandOf(int node, size_t index) const {
    return OperandOf(node, index, *AxesOf(node));
  }

  // As Tokens has it; nothing for a base without axes.
  std::optional<Strided> WithinRow(const Rows& value) const;

  // With which each row of a value lies in that row of its base.
  std::optional<TokenAxes> AxesOfView(int node) const;

 private:
  struct Facts {
    bool is_late = false;
    bool is_attended = false;
    int origin = kNowhere;
    std::optional<TokenAxes> axes = std::nullopt;
  };

  bool WorksByRows(int node, TokenAxes axes) const;
  std::optional<Rows> OperandOf(int node, size_t index, TokenAxes axes) const;
  void Follow(int node);
  int FindOrigin(int node) const;
  int FindEarlyOrigin(int node) const;

  const Tokens& tokens_;
  Model& model_;
  std::vector<Facts> facts_;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_REWRITE_ROW_FLOW_H_

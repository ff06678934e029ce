// Where a value has its tokens. A value's row is all that it holds for one
// token of one sequence.
#ifndef JITKERN_GRAPH_REWRITE_TOKENS_H_
#define JITKERN_GRAPH_REWRITE_TOKENS_H_

#include <optional>
#include <vector>

#include "graph/model/views.h"

namespace jitkern::graph {

// They are one axis where the sequences are joined, or where there is only one.
struct TokenAxes {
  bool Has(int axis) const { return axis == batch || axis == token; }

  int batch;
  int token;
  bool tokens_outside;  // whether the sequences take turns
};

// A value's elements, by sequence, by token, and within a row.
struct Rows {
  int64_t batch_stride;
  int64_t token_stride;
  Strided row;  // has the value's rank, with a size of 1 on the token axes
};

// A batch of sequences of one length.
class Tokens {
 public:
  Tokens(Model& model, int64_t batch, int64_t length)
      : model_(model),
        sizes_(model.sizes()),
        batch_(batch),
        length_(length),
        count_(sizes_.Product(batch, length)) {}

  Model& model() const { return model_; }
  Shape grid() const { return {batch_, length_}; }
  int64_t count() const { return count_; }

  // The axes that have the right sizes, if all the others are fixed. Any of
  // them gives right results, since each use is checked by its strides.
  std::vector<TokenAxes> AxesFor(const Shape& shape) const;

  // Its sizes on those axes may also be 1.
  Rows RowsOf(const Strided& value, TokenAxes axes) const;

  // Where each row of `value` is within the same token's row of its base, once
  // that row is dense. Nothing if it reads another token's.
  std::optional<Strided> WithinRow(const Rows& value,
                                   TokenAxes base_axes) const;

  // A [batch, length] node with the given axes, and others of size 1.
  int Arranged(int grid, TokenAxes axes, int rank) const;

  // Each row's number, as [batch, length].
  int RowNumbers() const;

 private:
  Model& model_;
  Sizes& sizes_;
  const int64_t batch_;
  const int64_t length_;
  const int64_t count_;
};

// `size` over `unit`, if that is known to be whole.
std::optional<int64_t> WholeQuotient(Sizes& sizes, int64_t size, int64_t unit);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_REWRITE_TOKENS_H_

#ifndef JITKERN_GEN_LOOPS_STREAMS_H_
#define JITKERN_GEN_LOOPS_STREAMS_H_

#include <cstdint>
#include <vector>

#include "gen/x86/routine.h"
#include "gen/x86/vectors.h"
#include "jit/ir/program.h"

namespace jitkern::gen {

// The address arithmetic of a program: its integers, the loop counters, and a
// pointer to the current row of each stream.
class Streams {
 public:
  // The loops that the skeleton has.
  struct Loops {
    bool rows;
    bool columns;
    bool revisits_rows;  // more than once in a batch
  };

  // Records the code that evaluates the words and sets the pointers.
  Streams(Routine& routine, const ir::Program& program, Loops loops);

  Cell CellOf(ir::Integer integer) const {
    return integer.is_literal() ? integer.literal : words_[integer.word];
  }
  // The counters; the literal 0 where there is no loop.
  Cell row() const { return row_; }
  Cell column() const { return column_; }

  // The rows that the pointers have moved since the counter last did.
  int uncounted_rows() const { return uncounted_rows_; }

  void ForEachBatch(const Routine::Body& body);
  // Runs `body`, which moves on by `step` rows, while more than `lead` remain
  // before row `end`.
  void ForRows(Cell end, int step, int lead, const Routine::Body& body);
  // These three move the pointers of `streams`, which lists row pickers too.
  void FirstRow(const std::vector<int>& streams);
  void PickRows(const std::vector<int>& streams);  // before using each row
  void NextRows(const std::vector<int>& streams, int count);

  // The element `rows` below the current row and `elements` to the right of
  // `column`. Use it at once: it may be based on the scratch register.
  Memory Address(int stream, int rows, Cell column, int64_t elements);
  // The same for a strided stream, at `columns` to the right of `column` and
  // then `elements` further on. NextColumn() moves the address on.
  Memory StridedAddress(int stream, int rows, Cell column, int columns,
                        int64_t elements);
  void NextColumn(int stream);
  Cell Pointer(int stream) const { return pointers_[stream].cursor; }
  // Prefetches `count` elements of a later row, from where Address() would
  // point in it. A picked row's index is read, so that row must exist.
  void Prefetch(int stream, int rows, Cell column, int elements, int count);
  // Runs `body` unless the stream is nullable and null.
  void IfPresent(int stream, const Routine::Body& body);

 private:
  struct Pointers {
    Cell start;         // of the batch
    Cell cursor;        // the current row; may be the same cell
    Cell column_bytes;  // the column stride of a strided stream
  };

  void TakeCells(Loops loops);
  void Evaluate(const ir::Word& word, Cell cell);
  // Points `row` at the row whose number `index` points to.
  void PointAtPicked(int stream, const Xbyak::Reg64& index, Cell row);
  int ElementBytes(int stream) const;

  Routine& routine_;
  const ir::Program& program_;
  std::vector<Cell> words_;
  std::vector<Pointers> pointers_;
  Cell batch_;
  Cell row_;
  Cell column_;
  int uncounted_rows_ = 0;
};

// The streams that these nodes and stores use, with their row pickers.
std::vector<int> StreamsOf(const ir::Program& program,
                           const std::vector<int>& nodes,
                           const std::vector<ir::Store>& stores);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_LOOPS_STREAMS_H_

#include "gen/loops/streams.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace jitkern::gen {
namespace {

using ir::kAbsent;
using Kind = ir::Word::Kind;

}  // namespace

Streams::Streams(Routine& routine, const ir::Program& program, Loops loops)
    : routine_(routine),
      program_(program),
      words_(program.words.size()),
      pointers_(program.streams.size()) {
  TakeCells(loops);
  for (size_t i = 0; i < words_.size(); ++i) {
    Evaluate(program.words[i], words_[i]);
  }
  for (int i = 0; i < std::ssize(pointers_); ++i) {
    const ir::Stream& stream = program.streams[i];
    routine.Set(pointers_[i].start, CellOf(stream.base));
    routine.Add(pointers_[i].start, stream.start, ElementBytes(i));
    if (!IsStrided(stream)) continue;
    routine.Set(pointers_[i].column_bytes, CellOf(stream.column_stride));
    routine.Multiply(pointers_[i].column_bytes, ElementBytes(i));
  }
}

void Streams::TakeCells(Loops loops) {
  const auto take_once = [this](Cell& cell) {
    if (cell.is_literal()) cell = routine_.NewCell();
    return cell;
  };
  for (size_t i = 0; i < words_.size(); ++i) {
    const ir::Word& word = program_.words[i];
    if (word.kind != Kind::kArgument) continue;
    if (const auto reg = routine_.frame().TakeIncoming(word.argument)) {
      words_[i] = *reg;
    }
  }
  const bool has_batches = program_.batches != 1;
  if (loops.columns) take_once(column_);
  if (loops.rows) take_once(row_);
  if (has_batches) take_once(batch_);

  for (size_t i = 0; i < pointers_.size(); ++i) {
    const ir::Stream& stream = program_.streams[i];
    const bool moves = loops.rows && stream.by_row() && !stream.nullable;
    const bool keeps_start = stream.row_picker != kAbsent ||
                             (moves && (has_batches || loops.revisits_rows));
    const bool changes_start = stream.start != 0 || stream.batch_stride != 0 ||
                               (moves && !keeps_start);
    const bool shares_base = std::ranges::count(program_.streams, stream.base,
                                                &ir::Stream::base) > 1;
    Pointers& pointers = pointers_[i];
    if (keeps_start) take_once(pointers.cursor);
    pointers.start = changes_start && shares_base
                         ? routine_.NewCell()
                         : take_once(words_[stream.base.word]);
    if (!keeps_start) pointers.cursor = pointers.start;
    if (IsStrided(stream)) take_once(pointers.column_bytes);
  }
  for (Cell& word : words_) take_once(word);
}

void Streams::Evaluate(const ir::Word& word, Cell cell) {
  Assembler& a = routine_.assembler();
  const Xbyak::Reg64 scratch = Frame::Scratch();
  const Xbyak::Reg64 result = cell.is_register() ? cell.reg() : scratch;
  switch (word.kind) {
    case Kind::kArgument:
      routine_.Scalar([&frame = routine_.frame(), result, word] {
        frame.LoadArgument(result, word.argument);
      });
      return routine_.Set(cell, result);
    case Kind::kInt32Field:
    case Kind::kInt64Field:
      routine_.Scalar(
          [&a, result, word, base = routine_.InRegister(CellOf(word.left))] {
            const Xbyak::RegExp place = base + word.right.literal;
            word.kind == Kind::kInt32Field ? a.movsxd(result, a.dword[place])
                                           : a.mov(result, a.qword[place]);
          });
      return routine_.Set(cell, result);
    case Kind::kProduct:
      routine_.Set(cell, CellOf(word.left));
      return routine_.Multiply(cell, CellOf(word.right));
    case Kind::kCeilQuotient:
      routine_.Set(cell, CellOf(word.right));
      return routine_.DivideUpInto(cell, CellOf(word.left));
  }
}

int Streams::ElementBytes(int stream) const {
  return jitkern::ElementBytes(TypeOf(program_, program_.streams[stream]));
}

void Streams::ForEachBatch(const Routine::Body& body) {
  if (batch_.is_literal()) return body();
  routine_.Set(batch_, 0);
  routine_.Loop({batch_, CellOf(program_.batches)}, [&] {
    body();
    for (int i = 0; i < std::ssize(pointers_); ++i) {
      routine_.Add(pointers_[i].start, CellOf(program_.streams[i].batch_stride),
                   ElementBytes(i));
    }
  });
}

void Streams::ForRows(Cell end, int step, int lead, const Routine::Body& body) {
  routine_.Loop({row_, end, step, lead}, body);
  uncounted_rows_ = 0;
}

void Streams::FirstRow(const std::vector<int>& streams) {
  routine_.Set(row_, 0);
  for (const int i : streams) {
    if (program_.streams[i].row_picker != kAbsent) continue;
    routine_.Set(pointers_[i].cursor, pointers_[i].start);
  }
}

void Streams::PointAtPicked(int stream, const Xbyak::Reg64& index, Cell row) {
  const ir::Integer stride = program_.streams[stream].row_stride;
  const Xbyak::Reg64 offset = row.is_register() ? row.reg() : Frame::Scratch();
  // The row's size in bytes goes into the multiplication if it fits.
  const int64_t bytes = stride.literal * ElementBytes(stream);
  const bool fits = bytes > 0 && std::in_range<int32_t>(bytes);
  const auto factor =
      static_cast<unsigned>(fits ? bytes : ElementBytes(stream));
  routine_.Scalar([&a = routine_.assembler(), offset, index, factor] {
    // As one instruction with the load, imul slows a pool by a fifth on Zen 3.
    a.mov(offset, a.qword[index]);
    std::has_single_bit(factor)
        ? a.shl(offset, std::countr_zero(factor))
        : a.imul(offset, offset, static_cast<int>(factor));
  });
  routine_.Set(row, offset);
  if (!fits) routine_.Multiply(row, CellOf(stride));
  routine_.Add(row, pointers_[stream].start);
}

void Streams::PickRows(const std::vector<int>& streams) {
  for (const int i : streams) {
    const int picker = program_.streams[i].row_picker;
    if (picker == kAbsent) continue;
    PointAtPicked(i, routine_.InRegister(pointers_[picker].cursor),
                  pointers_[i].cursor);
  }
}

void Streams::NextRows(const std::vector<int>& streams, int count) {
  uncounted_rows_ += count;
  for (const int i : streams) {
    const ir::Stream& stream = program_.streams[i];
    if (stream.nullable || stream.row_picker != kAbsent) continue;
    routine_.Add(pointers_[i].cursor, CellOf(stream.row_stride),
                 count * ElementBytes(i));
  }
}

Memory Streams::Address(int stream, int rows, Cell column, int64_t elements) {
  const ir::Stream& layout = program_.streams[stream];
  const int bytes = ElementBytes(stream);
  const Cell index = layout.nullable ? row_ : layout.by_column() ? column : 0;
  return At(routine_.InRegister(pointers_[stream].cursor),
            (rows * layout.row_stride.literal + elements) * bytes, index,
            bytes / layout.repeat);
}

Memory Streams::StridedAddress(int stream, int rows, Cell column, int columns,
                               int64_t elements) {
  const Xbyak::Reg64 place = Frame::Scratch();
  routine_.Set(place, column);
  routine_.Add(place, columns);
  routine_.Multiply(place, pointers_[stream].column_bytes);
  routine_.Add(place, pointers_[stream].cursor);
  const int64_t row_stride = program_.streams[stream].row_stride.literal;
  return At(place, (rows * row_stride + elements) * ElementBytes(stream));
}

void Streams::NextColumn(int stream) {
  routine_.Add(Frame::Scratch(), pointers_[stream].column_bytes);
}

void Streams::Prefetch(int stream, int rows, Cell column, int elements,
                       int count) {
  const ir::Stream& layout = program_.streams[stream];
  const int bytes = count * ElementBytes(stream);
  if (layout.row_picker == kAbsent) {
    return routine_.Prefetch(Address(stream, rows, column, elements), bytes);
  }
  const int size = ElementBytes(stream);
  const Cell picker = pointers_[layout.row_picker].cursor;
  const Cell step = CellOf(program_.streams[layout.row_picker].row_stride);
  const Xbyak::Reg64 row = Frame::Scratch();
  routine_.Set(row, step);
  routine_.Scalar([&a = routine_.assembler(), row, rows] {
    a.imul(row, row, rows * static_cast<int>(sizeof(int64_t)));
  });
  routine_.Add(row, picker);
  PointAtPicked(stream, row, row);
  routine_.Prefetch(At(row, int64_t{elements} * size, column, size), bytes);
}

void Streams::IfPresent(int stream, const Routine::Body& body) {
  if (!program_.streams[stream].nullable) return body();
  routine_.IfAnyBits(pointers_[stream].cursor, -1, body);
}

std::vector<int> StreamsOf(const ir::Program& program,
                           const std::vector<int>& nodes,
                           const std::vector<ir::Store>& stores) {
  std::vector<int> streams;
  const auto add = [&](int stream) {
    for (; stream != kAbsent; stream = program.streams[stream].row_picker) {
      if (std::ranges::count(streams, stream) == 0) streams.push_back(stream);
    }
  };
  for (const int node : nodes) add(program.nodes[node].stream);
  for (const ir::Store& store : stores) add(store.stream);
  return streams;
}

}  // namespace jitkern::gen

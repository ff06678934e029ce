// A kernel's operands and their shapes, as one line that is parsed at compile
// time:
//
//   x[..., n], scale?[n] -> out[..., n], mean?[...]
//
// `...` is any leading axes and `n` a size; each is the same wherever it
// appears. An axis may also be `16`, `4*d` or `tags+2`. After a name, `?` makes
// the operand optional, `:i32` fixes its dtype, and `<height` makes it i64
// indices below that size. `+` says that its elements are not negative. `*` in
// place of `...` is any suffix of the leading axes; the operand is broadcast
// over the others.
#ifndef JITKERN_HELPER_CATALOG_SIGNATURE_H_
#define JITKERN_HELPER_CATALOG_SIGNATURE_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "jitkern/tensor.h"

namespace jitkern::catalog {

constexpr int kMaxOperands = 8;
constexpr int kMaxSizes = 4;

// A substring of a signature, as offsets: pointers would need relocations.
struct TextRange {
  uint8_t begin = 0;
  uint8_t length = 0;
};

// An axis of factor * sizes[size] + offset elements.
struct Axis {
  int64_t Length(const std::array<int, kMaxSizes>& sizes) const {
    return int64_t{factor} * sizes[size] + offset;
  }
  // Equal for axes with the same factor, size and offset.
  int Formula() const { return factor << 16 | size << 8 | offset; }

  uint8_t factor = 0;
  uint8_t size = 0;
  uint8_t offset = 0;
  bool binds = false;  // the first mention of the size, which sets it
};

struct Operand {
  TextRange name;
  TextRange shape;
  std::optional<DType> dtype;
  std::optional<uint8_t> index_limit;  // the index of the size after `<`
  bool optional = false;
  bool nonnegative = false;
  bool repeats = false;        // it has `*`
  bool has_leading = false;    // it has `...` or `*`
  bool binds_leading = false;  // it is the first that does
  uint8_t rank = 0;            // without the leading axes
  Axis axes[3];
};

class Signature {
 public:
  consteval Signature(const char* line) : text(line) {
    for (position_ = 0; !Consume("->"); Consume(",")) ParseOperand();
    inputs = count;
    for (; text[position_] != '\0'; Consume(",")) ParseOperand();
  }

  constexpr std::string_view operator[](TextRange range) const {
    return {text + range.begin, range.length};
  }

  const char* text;
  Operand operands[kMaxOperands];  // the inputs, then the outputs
  uint8_t inputs = 0;
  uint8_t count = 0;
  TextRange size_names[kMaxSizes];  // in the order of their first mention
  uint8_t size_count = 0;
  bool has_leading = false;

 private:
  // Not constexpr, so that reaching it stops the build.
  static void Malformed();

  constexpr bool Consume(std::string_view token) {
    while (text[position_] == ' ') ++position_;
    if (!std::string_view(text + position_).starts_with(token)) return false;
    position_ += token.size();
    return true;
  }

  constexpr TextRange ConsumeAll(std::string_view letters) {
    Consume("");
    const uint8_t begin = position_;
    while (letters.find(text[position_]) != std::string_view::npos) ++position_;
    return {begin, static_cast<uint8_t>(position_ - begin)};
  }

  constexpr TextRange ConsumeName() {
    return ConsumeAll("abcdefghijklmnopqrstuvwxyz_0123456789");
  }

  constexpr uint8_t ConsumeNumber() {
    int number = 0;
    for (const char digit : (*this)[ConsumeAll("0123456789")]) {
      number = number * 10 + digit - '0';
    }
    return number;
  }

  // size_count if there is no such size yet.
  constexpr uint8_t FindSize(TextRange name) const {
    uint8_t size = 0;
    while (size < size_count && (*this)[size_names[size]] != (*this)[name]) {
      ++size;
    }
    return size;
  }

  constexpr Axis ParseAxis() {
    const uint8_t number = ConsumeNumber();
    if (number != 0 && !Consume("*")) return {.offset = number};
    const TextRange name = ConsumeName();
    if (name.length == 0) Malformed();
    Axis axis{.factor = number != 0 ? number : uint8_t{1},
              .size = FindSize(name)};
    axis.binds = axis.size == size_count;
    if (axis.binds) size_names[size_count++] = name;
    if (Consume("+")) axis.offset = ConsumeNumber();
    return axis;
  }

  constexpr void ParseOperand() {
    Operand& operand = operands[count++];
    operand.name = ConsumeName();
    operand.optional = Consume("?");
    operand.nonnegative = Consume("+");
    if (Consume(":i32")) operand.dtype = std::optional(DType::kI32);
    if (Consume("<")) {
      operand.dtype = std::optional(DType::kI64);
      operand.index_limit = std::optional(FindSize(ConsumeName()));
      if (operand.index_limit == size_count) Malformed();
    }
    operand.shape.begin = position_;
    if (operand.name.length == 0 || !Consume("[")) Malformed();
    operand.repeats = Consume("*");
    operand.has_leading = operand.repeats || Consume("...");
    operand.binds_leading = operand.has_leading && !has_leading;
    has_leading |= operand.has_leading;
    const uint8_t sizes_before = size_count;
    for (Consume(","); !Consume("]"); Consume(",")) {
      operand.axes[operand.rank++] = ParseAxis();
    }
    operand.shape.length = position_ - operand.shape.begin;
    const bool binds = operand.binds_leading || size_count != sizes_before;
    if (binds && operand.optional) Malformed();
  }

  uint8_t position_ = 0;
};

}  // namespace jitkern::catalog

#endif  // JITKERN_HELPER_CATALOG_SIGNATURE_H_

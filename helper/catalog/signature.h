// A kernel's operands and their shapes, as one line that is parsed at compile
// time:
//
//   x[..., n], scale?[n] -> out[..., n], mean?[...]
//
// `...` is any leading axes and `n` a size; each is the same wherever it
// appears. An axis may also be `16`, `4*d` or `tags+2`. After a name, `?` makes
// the operand optional, `:i32` fixes its dtype, and `<height` makes it i64
// indices below that size. `+` says that it holds nothing negative, and `*` in
// place of `...` takes any last part of those axes, over which it repeats.
#ifndef JITKERN_HELPER_CATALOG_SIGNATURE_H_
#define JITKERN_HELPER_CATALOG_SIGNATURE_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "jitkern/tensor.h"

namespace jitkern::catalog {

constexpr int kMostOperands = 8;
constexpr int kMostSizes = 4;

// A part of a signature's text. Pointers would each need a relocation.
struct Piece {
  uint8_t begin = 0;
  uint8_t length = 0;
};

// An axis of factor * sizes[size] + offset elements.
struct Axis {
  int64_t Length(const std::array<int, kMostSizes>& sizes) const {
    return int64_t{factor} * sizes[size] + offset;
  }
  // Equal for axes that are written alike.
  int Formula() const { return factor << 16 | size << 8 | offset; }

  uint8_t factor = 0;
  uint8_t size = 0;
  uint8_t offset = 0;
  bool binds = false;  // the first mention of the size, which sets it
};

struct Operand {
  Piece name;
  Piece shape;
  std::optional<DType> dtype;
  std::optional<uint8_t> index_limit;  // which size
  bool optional = false;
  bool nonnegative = false;
  bool repeats = false;
  bool has_leading = false;
  bool binds_leading = false;
  uint8_t rank = 0;  // without the leading axes
  Axis axes[3];
};

class Signature {
 public:
  consteval Signature(const char* line) : text(line) {
    for (rest_ = 0; !Take("->"); Take(",")) ParseOperand();
    inputs = count;
    for (; text[rest_] != '\0'; Take(",")) ParseOperand();
  }

  constexpr std::string_view operator[](Piece piece) const {
    return {text + piece.begin, piece.length};
  }

  const char* text;
  Operand operands[kMostOperands];  // the inputs, then the outputs
  uint8_t inputs = 0;
  uint8_t count = 0;
  Piece size_names[kMostSizes];  // in the order of their first mention
  uint8_t size_count = 0;
  bool has_leading = false;

 private:
  // Not constexpr, so that reaching it stops the build.
  static void Malformed();

  constexpr bool Take(std::string_view token) {
    while (text[rest_] == ' ') ++rest_;
    if (!std::string_view(text + rest_).starts_with(token)) return false;
    rest_ += token.size();
    return true;
  }

  constexpr Piece TakeAll(std::string_view letters) {
    Take("");
    const uint8_t begin = rest_;
    while (letters.find(text[rest_]) != std::string_view::npos) ++rest_;
    return {begin, static_cast<uint8_t>(rest_ - begin)};
  }

  constexpr Piece TakeName() {
    return TakeAll("abcdefghijklmnopqrstuvwxyz_0123456789");
  }

  constexpr uint8_t TakeNumber() {
    int number = 0;
    for (const char digit : (*this)[TakeAll("0123456789")]) {
      number = number * 10 + digit - '0';
    }
    return number;
  }

  // size_count if there is no such size yet.
  constexpr uint8_t FindSize(Piece name) const {
    uint8_t size = 0;
    while (size < size_count && (*this)[size_names[size]] != (*this)[name]) {
      ++size;
    }
    return size;
  }

  constexpr Axis ParseAxis() {
    const uint8_t number = TakeNumber();
    if (number != 0 && !Take("*")) return {.offset = number};
    const Piece name = TakeName();
    if (name.length == 0) Malformed();
    Axis axis{.factor = number != 0 ? number : uint8_t{1},
              .size = FindSize(name)};
    axis.binds = axis.size == size_count;
    if (axis.binds) size_names[size_count++] = name;
    if (Take("+")) axis.offset = TakeNumber();
    return axis;
  }

  constexpr void ParseOperand() {
    Operand& operand = operands[count++];
    operand.name = TakeName();
    operand.optional = Take("?");
    operand.nonnegative = Take("+");
    if (Take(":i32")) operand.dtype = std::optional(DType::kI32);
    if (Take("<")) {
      operand.dtype = std::optional(DType::kI64);
      operand.index_limit = std::optional(FindSize(TakeName()));
      if (operand.index_limit == size_count) Malformed();
    }
    operand.shape.begin = rest_;
    if (operand.name.length == 0 || !Take("[")) Malformed();
    operand.repeats = Take("*");
    operand.has_leading = operand.repeats || Take("...");
    operand.binds_leading = operand.has_leading && !has_leading;
    has_leading |= operand.has_leading;
    const uint8_t sizes_before = size_count;
    for (Take(","); !Take("]"); Take(",")) {
      operand.axes[operand.rank++] = ParseAxis();
    }
    operand.shape.length = rest_ - operand.shape.begin;
    const bool binds = operand.binds_leading || size_count != sizes_before;
    if (binds && operand.optional) Malformed();
  }

  uint8_t rest_ = 0;
};

}  // namespace jitkern::catalog

#endif  // JITKERN_HELPER_CATALOG_SIGNATURE_H_

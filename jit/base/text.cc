#include "jit/base/text.h"

#include <charconv>
#include <iterator>

namespace jitkern {
namespace {

template <class T>
std::string ShortestDigits(T number) {
  char digits[32];
  return {digits, std::to_chars(digits, std::end(digits), number).ptr};
}

}  // namespace

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string Lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

std::string Quoted(std::string_view text) {
  constexpr size_t kMaxShown = 63;
  return Concat("\"", text.substr(0, kMaxShown),
                text.size() > kMaxShown ? "...\"" : "\"");
}

std::string Digits(float number) { return ShortestDigits(number); }
std::string Digits(double number) { return ShortestDigits(number); }

std::string Piece::Text() const {
  const auto spell = []<class Value>(Value value) -> std::string {
    if constexpr (std::is_arithmetic_v<Value>) {
      return ShortestDigits(value);
    } else if constexpr (std::is_same_v<Value, const char*>) {
      return value;
    } else {
      return std::string(*value);
    }
  };
  return std::visit(spell, value_);
}

std::string Join(std::initializer_list<Piece> pieces) {
  std::string text;
  for (const Piece& piece : pieces) text += piece.Text();
  return text;
}

void AddToList(std::string& list, std::string_view item,
               std::string_view separator) {
  if (!list.empty()) list += separator;
  list += item;
}

}  // namespace jitkern

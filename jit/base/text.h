// Reading text as people type it, and writing it for them.
#ifndef JITKERN_JIT_BASE_TEXT_H_
#define JITKERN_JIT_BASE_TEXT_H_

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>

namespace jitkern {

// Without the white space at either end.
std::string_view Trim(std::string_view text);

// With ASCII letters in lower case, whatever the locale.
std::string Lowercase(std::string_view text);

// In quotes, and cut short if it is long.
std::string Quoted(std::string_view text);

// The fewest digits that read back as `number`, whatever the locale.
std::string Digits(float number);
std::string Digits(double number);

// A piece of a message: text, which it only borrows, or a number.
class Piece {
 public:
  // NOLINTBEGIN(google-explicit-constructor): a message is a list of these.
  Piece(const char* text) : value_(text) {}
  Piece(const std::string& text) : value_(&text) {}
  Piece(const std::string_view& text) : value_(&text) {}
  Piece(std::signed_integral auto number) : value_(int64_t{number}) {}
  Piece(std::unsigned_integral auto number) : value_(uint64_t{number}) {}
  Piece(float number) : value_(number) {}
  Piece(double number) : value_(number) {}
  // NOLINTEND(google-explicit-constructor)

  std::string Text() const;

 private:
  std::variant<const char*, const std::string*, const std::string_view*,
               int64_t, uint64_t, float, double>
      value_;
};

std::string Join(std::initializer_list<Piece> pieces);

template <class... Parts>
std::string Concat(const Parts&... parts) {
  return Join({parts...});
}

void AddToList(std::string& list, std::string_view item,
               std::string_view separator = ", ");

}  // namespace jitkern

#endif  // JITKERN_JIT_BASE_TEXT_H_

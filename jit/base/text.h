// Reading text as people type it, and writing it for them.
#ifndef JITKERN_JIT_BASE_TEXT_H_
#define JITKERN_JIT_BASE_TEXT_H_

#include <string>
#include <string_view>
#include <type_traits>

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

// Text and numbers, joined.
template <class... Parts>
std::string Concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<class Part>(const Part& part) {
    if constexpr (requires { std::string_view(part); }) {
      text += part;
    } else if constexpr (std::is_floating_point_v<Part>) {
      text += Digits(part);
    } else {
      text += std::to_string(part);
    }
  };
  (append(parts), ...);
  return text;
}

void AddToList(std::string& list, std::string_view item,
               std::string_view separator = ", ");

}  // namespace jitkern

#endif  // JITKERN_JIT_BASE_TEXT_H_

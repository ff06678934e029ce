// Reading text as people type it.
#ifndef JITKERN_JIT_TEXT_H_
#define JITKERN_JIT_TEXT_H_

#include <string>
#include <string_view>

namespace jitkern {

// Without the white space at either end.
std::string_view Trim(std::string_view text);

// With ASCII letters in lower case, whatever the locale.
std::string Lowercase(std::string_view text);

}  // namespace jitkern

#endif  // JITKERN_JIT_TEXT_H_

// Names as people spell them.
#ifndef JITKERN_HELPER_CATALOG_NAME_H_
#define JITKERN_HELPER_CATALOG_NAME_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace jitkern::catalog {

// The canonical form of a name: lower case, without underscores,
// outer white space, or a leading k or v. Making one allocates nothing.
class Name {
 public:
  static constexpr size_t kMaxLength = 63;

  constexpr Name() = default;
  constexpr explicit Name(std::string_view spelling) {
    const char* at = spelling.data();
    const char* end = at + spelling.size();
    while (at != end && IsSpace(end[-1])) --end;
    while (at != end && IsSpace(*at)) ++at;
    while (at != end && Fold(*at) == 0) ++at;
    if (at != end && Fold(*at) == 'k') ++at;
    while (at != end && Fold(*at) == 0) ++at;
    if (at != end && Fold(*at) == 'v') ++at;
    if (end - at > static_cast<ptrdiff_t>(kMaxLength))
      return;  // empty, so no match
    uint32_t size = 0;
    uint32_t hash = 0;
    for (; at != end; ++at) {
      const char letter = Fold(*at);
      if (letter == 0) continue;
      letters_[size++] = letter;
      hash = hash * 9 + static_cast<uint8_t>(letter);
    }
    size_ = size;
    hash_ = hash;
  }

  constexpr std::string_view text() const { return {letters_, size_}; }
  constexpr uint32_t hash() const { return hash_; }

  constexpr bool operator==(const Name& other) const {
    return text() == other.text();
  }

 private:
  // Letters in lower case, and 0 for an underscore.
  static constexpr auto kFolded = [] {
    std::array<char, 256> folded = {};
    for (int c = 0; c < 256; ++c) {
      folded[c] = static_cast<char>(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
    }
    folded['\0'] = ' ';  // which no name has
    folded['_'] = 0;
    return folded;
  }();

  static constexpr char Fold(char c) {
    return kFolded[static_cast<uint8_t>(c)];
  }
  static constexpr bool IsSpace(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
  }

  char letters_[kMaxLength] = {};
  uint32_t size_ = 0;
  uint32_t hash_ = 0;
};

// How many letters must be added, dropped, changed or swapped with a neighbour
// to turn `from` into `to`.
int EditDistance(const Name& from, const Name& to);

// Those of `names` that `spelling` is probably a typing mistake for, as "a or
// b". Empty if none is near: a wrong guess is worse than none.
std::string SuggestName(std::string_view spelling,
                        std::span<const std::string_view> names);

// Throws an Error of code kNotFound: no `what` is named so. It gives the guess
// of SuggestName, if there is one.
[[noreturn]] void FailUnknown(const char* what, std::string_view spelling,
                              std::span<const std::string_view> names);

}  // namespace jitkern::catalog

#endif  // JITKERN_HELPER_CATALOG_NAME_H_

// Names as people spell them.
#ifndef JITKERN_HELPER_CATALOG_NAME_H_
#define JITKERN_HELPER_CATALOG_NAME_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace jitkern::catalog {

// What all spellings of a name have in common: lower case, without underscores,
// outer white space, or a leading k or v. Making one allocates nothing.
class Name {
 public:
  static constexpr size_t kLongest = 63;

  constexpr Name() = default;
  constexpr explicit Name(std::string_view spelling) {
    const auto is_space = [](char c) {
      return c == ' ' || (c >= '\t' && c <= '\r');
    };
    while (!spelling.empty() && is_space(spelling.back())) {
      spelling.remove_suffix(1);
    }
    size_t at = 0;
    while (at < spelling.size() && is_space(spelling[at])) ++at;
    for (const char prefix : {'k', 'v'}) {
      while (at < spelling.size() && spelling[at] == '_') ++at;
      if (at < spelling.size() && Lower(spelling[at]) == prefix) ++at;
    }
    // A name that is too long stops at a length that no kernel's has.
    size_t size = 0;
    uint32_t hash = 0;
    for (; at < spelling.size() && size <= kLongest; ++at) {
      if (spelling[at] == '_') continue;
      const char letter = Lower(spelling[at]);
      letters_[size++] = letter;
      hash = hash * 33 + static_cast<uint8_t>(letter);
    }
    size_ = size;
    hash_ = hash;
  }

  constexpr std::string_view text() const { return {letters_, size_}; }
  constexpr uint32_t hash() const { return hash_; }

  constexpr bool operator==(const Name& other) const {
    bool same = hash_ == other.hash_ && size_ == other.size_;
    for (size_t i = 0; same && i < size_; ++i) {
      same = letters_[i] == other.letters_[i];
    }
    return same;
  }

 private:
  static constexpr char Lower(char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }

  char letters_[kLongest + 1] = {};
  uint32_t size_ = 0;
  uint32_t hash_ = 0;
};

// How many letters must be added, dropped or changed to get from one to other.
int EditDistance(const Name& from, const Name& to);

// In quotes, and cut short if it is long.
std::string Quoted(std::string_view text);

// Adds `item` to a list that commas separate.
void AddToList(std::string& list, std::string_view item);

}  // namespace jitkern::catalog

#endif  // JITKERN_HELPER_CATALOG_NAME_H_

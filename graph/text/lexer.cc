#include "graph/text/lexer.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "jit/base/error.h"

namespace jitkern::graph {
namespace {

struct Spelling {
  char typed[4];
  char meant[3];
};

// Symbols of more than one byte. Formulas get pasted from papers and web pages.
constexpr Spelling kLongSymbols[] = {
    {"<=", "<="},    {">=", ">="},     {"==", "=="},     {"!=", "!="},
    {"**", "**"},    {"\u00d7", "*"},  {"\u00b7", "*"},  {"\u00f7", "/"},
    {"\u2212", "-"}, {"\u2264", "<="}, {"\u2265", ">="}, {"\u2260", "!="}};
constexpr std::string_view kShortSymbols = "+-*/^<>=()[],;?:";
constexpr std::string_view kByteOrderMark = "\ufeff";
constexpr std::string_view kNoBreakSpace = "\u00a0";

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsLetter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}
// With dots, as checkpoints name their tensors.
bool ContinuesName(char c) { return IsLetter(c) || IsDigit(c) || c == '.'; }
bool ContinuesCharacter(char c) { return (c & 0xc0) == 0x80; }

size_t NameLength(std::string_view text) {
  return std::ranges::find_if_not(text, ContinuesName) - text.begin();
}

}  // namespace

void Lexer::FailAt(size_t offset, std::string_view message) const {
  int line = 1;
  int column = 1;
  const bool marked = text_.starts_with(kByteOrderMark);
  for (size_t i = marked ? kByteOrderMark.size() : 0; i < offset; ++i) {
    const bool lone_return = text_[i] == '\r' && text_.substr(i + 1, 1) != "\n";
    if (text_[i] == '\n' || lone_return) {
      ++line;
      column = 1;
    } else if (!ContinuesCharacter(text_[i])) {
      ++column;
    }
  }
  Fail({"line ", line, ", column ", column, ": ", message});
}

bool Lexer::SkipSpace() {
  const size_t start = at_;
  while (at_ < text_.size()) {
    const char c = text_[at_];
    if (c == ' ' || (c >= '\t' && c <= '\r')) {
      ++at_;
    } else if (c > '#' && c <= '~' && c != '/') {
      break;  // the usual case: no comment or space starts with c
    } else if (c == '#' || rest().starts_with("//")) {
      at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
    } else if (rest().starts_with("/*")) {
      const size_t end = text_.find("*/", at_ + 2);
      if (end == std::string_view::npos) FailAt(at_, "this comment never ends");
      at_ = end + 2;
    } else if (rest().starts_with(kByteOrderMark)) {
      at_ += kByteOrderMark.size();
    } else if (rest().starts_with(kNoBreakSpace)) {
      at_ += kNoBreakSpace.size();
    } else {
      break;
    }
  }
  return text_.substr(start, at_ - start).find_first_of("\r\n") !=
         std::string_view::npos;
}

Token Lexer::Next() {
  Token token;
  token.starts_line = SkipSpace();
  token.offset = at_;
  if (at_ == text_.size()) return token;
  const char c = text_[at_];
  if (IsLetter(c)) {
    token.kind = Token::kName;
    token.text = rest().substr(0, NameLength(rest()));
    at_ += token.text.size();
  } else if (IsDigit(c) || c == '.') {
    ReadNumber(token);
  } else if (c == '"' || c == '\'') {
    ReadText(token);
  } else {
    ReadSymbol(token);
  }
  return token;
}

void Lexer::ReadNumber(Token& token) {
  const std::string_view text = rest();
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), token.number);
  const size_t length = end - text.data();
  const std::string_view suffix =
      text.substr(length, NameLength(text.substr(length)));
  token.kind = Token::kNumber;
  token.text = text.substr(0, length + suffix.size());
  if (error == std::errc::result_out_of_range) {
    FailAt(at_, Quoted(token.text) + " is out of a double's range");
  }
  if (length == 0 || !(suffix.empty() || suffix == "f" || suffix == "F")) {
    FailAt(at_, Quoted(token.text) + " is not a number");
  }
  at_ += token.text.size();
}

void Lexer::ReadText(Token& token) {
  const char stops[] = {text_[at_], '\n', '\r', '\0'};
  const size_t end = text_.find_first_of(stops, at_ + 1);
  if (end == std::string_view::npos || text_[end] != stops[0]) {
    FailAt(at_, "this quote is not closed");
  }
  token.kind = Token::kText;
  token.text = text_.substr(at_ + 1, end - at_ - 1);
  at_ = end + 1;
}

void Lexer::ReadSymbol(Token& token) {
  token.kind = Token::kSymbol;
  for (const Spelling& spelling : kLongSymbols) {
    if (spelling.typed[0] != text_[at_]) continue;
    const std::string_view typed = spelling.typed;
    if (!rest().starts_with(typed)) continue;
    token.text = spelling.meant;
    at_ += typed.size();
    return;
  }
  token.text = rest().substr(0, 1);
  if (kShortSymbols.find(token.text) == std::string_view::npos) {
    const int byte = static_cast<uint8_t>(text_[at_]);
    FailAt(at_, byte > ' ' && byte <= '~'
                    ? "unexpected character " + Quoted(token.text)
                    : Concat("unexpected character, with byte value ", byte));
  }
  ++at_;
}

}  // namespace jitkern::graph

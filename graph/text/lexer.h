// Splits a graph's text into tokens.
#ifndef JITKERN_GRAPH_TEXT_LEXER_H_
#define JITKERN_GRAPH_TEXT_LEXER_H_

#include <cstddef>
#include <string_view>

namespace jitkern::graph {

struct Token {
  enum Kind { kEnd, kName, kNumber, kText, kSymbol };

  bool Is(std::string_view symbol) const {
    return kind == kSymbol && text == symbol;
  }

  Kind kind = kEnd;
  std::string_view text;  // of a kText, without its quotes
  double number = 0;
  size_t offset = 0;
  bool starts_line = false;
};

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  // Skips white space and comments. At the end it keeps giving kEnd.
  Token Next();

  // Throws an Error that starts with the line and column of `offset`.
  [[noreturn]] void FailAt(size_t offset, std::string_view message) const;

 private:
  std::string_view rest() const { return text_.substr(at_); }
  bool SkipSpace();  // returns whether it passed the end of a line
  void ReadNumber(Token& token);
  void ReadText(Token& token);
  void ReadSymbol(Token& token);

  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_TEXT_LEXER_H_

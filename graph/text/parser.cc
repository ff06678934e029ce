#include "graph/text/parser.h"

#include <limits>
#include <utility>
#include <vector>

#include "graph/model/limits.h"
#include "graph/model/operators.h"
#include "graph/text/lexer.h"
#include "jit/base/error.h"
#include "jit/base/text.h"

namespace jitkern::graph {
namespace {

// The nodes of a formula: one, unless it is a call with several results.
using Values = std::vector<int>;

// How tightly an infix operator binds.
enum Level { kNoOperator, kComparison, kSum, kProduct };

Level LevelOf(const Token& token) {
  if (token.kind != Token::kSymbol) return kNoOperator;
  if (token.Is("*") || token.Is("/")) return kProduct;
  if (token.Is("+") || token.Is("-")) return kSum;
  const bool compares = token.Is("==") || token.Is("!=") ||
                        token.text[0] == '<' || token.text[0] == '>';
  return compares ? kComparison : kNoOperator;
}

// Its recursion is bounded by kMaxNesting.
class Parser {
 public:
  Parser(std::string_view text, Model& model)
      : model_(model), lexer_(text), next_(lexer_.Next()) {}

  void Statements() {
    while (next_.kind != Token::kEnd) {
      if (!Accept(";")) Statement();
    }
  }

 private:
  // Counts one level of nesting while it lives.
  class Nested {
   public:
    explicit Nested(Parser& parser) : depth_(parser.depth_) {
      if (++depth_ <= kMaxNesting) return;
      parser.lexer_.FailAt(
          parser.next_.offset,
          Concat("a formula is nested at most ", kMaxNesting, " deep"));
    }
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --depth_; }

   private:
    int& depth_;
  };

  Token Take() { return std::exchange(next_, lexer_.Next()); }

  bool Accept(std::string_view symbol) {
    if (!next_.Is(symbol)) return false;
    Take();
    return true;
  }

  [[noreturn]] void Expected(std::string_view wanted) const {
    if (next_.Is("^") || next_.Is("**")) {
      lexer_.FailAt(next_.offset,
                    "there is no power operator; write x * x, square(x), "
                    "sqrt(x) or exp(y * log(x))");
    }
    lexer_.FailAt(next_.offset,
                  Concat("expected ", wanted, ", found ",
                         next_.kind == Token::kEnd ? "the end of the text"
                                                   : Quoted(next_.text)));
  }

  void Expect(std::string_view symbol) {
    if (!Accept(symbol)) Expected(Quoted(symbol));
  }

  // Runs `change`, and blames `token` for what the model refuses.
  template <class Change>
  auto At(const Token& token, Change change) const {
    try {
      return change();
    } catch (const Error& error) {
      lexer_.FailAt(token.offset, error.what());
    }
  }

  Values ApplyAt(const Token& token, std::string_view name, Values inputs,
                 Span<Attribute> attributes = {}) {
    return At(token, [&] {
      return Apply(model_, name, std::move(inputs), attributes);
    });
  }

  void Statement() {
    std::vector<Token> names;
    do {
      if (next_.kind != Token::kName) Expected("a name to define");
      names.push_back(Take());
    } while (Accept(","));
    Expect("=");
    const Values values = Formula();
    if (next_.kind != Token::kEnd && !next_.Is(";") &&
        !(next_.starts_line && next_.kind == Token::kName)) {
      Expected("an operator, \";\" or a new line");
    }
    if (names.size() > values.size()) {
      lexer_.FailAt(names[values.size()].offset,
                    Concat("there are ", names.size(),
                           " names, but the formula gives ", values.size()));
    }
    for (size_t i = 0; i < names.size(); ++i) {
      At(names[i], [&] { model_.Name(names[i].text, values[i]); });
    }
  }

  Values Formula() {
    Values condition = Infix(kComparison);
    if (!next_.Is("?")) return condition;
    const Nested nested(*this);
    const Token mark = Take();
    const int yes = Formula()[0];
    Expect(":");
    return ApplyAt(mark, "select", {condition[0], yes, Formula()[0]});
  }

  // Factors, joined by the operators that bind at least as tightly as `least`.
  Values Infix(int least) {
    Values left = Factor();
    while (LevelOf(next_) >= least) {
      const Token op = Take();
      const int right = Infix(LevelOf(op) + 1)[0];
      if (LevelOf(op) == kComparison && LevelOf(next_) == kComparison) {
        lexer_.FailAt(next_.offset,
                      "comparisons do not chain; write (a < b) * (b < c)");
      }
      left = ApplyAt(op, op.text, {left[0], right});
    }
    return left;
  }

  Values Factor() {
    if (next_.kind == Token::kNumber) {
      const Token token = Take();
      return {At(token, [&] { return model_.Number(token.number); })};
    }
    if (next_.kind == Token::kName) {
      const Token name = Take();
      return next_.Is("(") ? Call(name) : Values{Variable(name)};
    }
    const Nested nested(*this);
    if (Accept("+")) return Factor();
    if (next_.Is("-")) {
      const Token minus = Take();
      return ApplyAt(minus, "neg", {Factor()[0]});
    }
    if (!Accept("(")) Expected("a name, a number or \"(\"");
    Values inner = Formula();
    Expect(")");
    return inner;
  }

  int Variable(const Token& name) {
    return At(name, [&] {
      if (!model_.Defines(name.text) && Lowercase(name.text) == "inf") {
        return model_.Number(std::numeric_limits<double>::infinity());
      }
      return model_.Find(name.text);
    });
  }

  Values Call(const Token& name) {
    const Nested nested(*this);
    Expect("(");
    Values inputs;
    std::vector<Attribute> attributes;
    while (!Accept(")")) {
      if (next_.kind == Token::kName && Lexer(lexer_).Next().Is("=")) {
        attributes.push_back(ReadAttribute());
      } else if (attributes.empty()) {
        inputs.push_back(Formula()[0]);
      } else {
        Expected("an attribute, since inputs come first");
      }
      if (!next_.Is(")") && !Accept(",")) Expected("\",\" or \")\"");
    }
    return ApplyAt(name, name.text, std::move(inputs), attributes);
  }

  // Its value is a word, a quoted text, or a formula of numbers.
  Attribute ReadAttribute() {
    const std::string_view name = Take().text;
    Expect("=");
    const Token first = next_;
    const bool is_word = first.kind == Token::kName &&
                         !Lexer(lexer_).Next().Is("(") && !IsNumber(first.text);
    if (first.kind == Token::kText) return {name, Take().text};
    if (is_word) {
      const std::string word = Lowercase(Take().text);
      if (word == "true" || word == "false") return {name, word == "true"};
      return {name, first.text};
    }
    const Node& value = model_[Formula()[0]];
    if (value.op != Opcode::kNumber) {
      lexer_.FailAt(first.offset, "an attribute cannot depend on a tensor");
    }
    return {name, value.number};
  }

  bool IsNumber(std::string_view name) const {
    return model_.Defines(name) &&
           model_[model_.Find(name)].op == Opcode::kNumber;
  }

  Model& model_;
  Lexer lexer_;
  Token next_;
  int depth_ = 0;
};

}  // namespace

void Parse(std::string_view text, Model& model) {
  if (text.size() > kMaxTextBytes) {
    Fail("the text has ", text.size(), " bytes, and may have at most ",
         kMaxTextBytes);
  }
  Parser(text, model).Statements();
}

}  // namespace jitkern::graph

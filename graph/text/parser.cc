#include "graph/text/parser.h"

#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "graph/model/limits.h"
#include "graph/operators/apply.h"
#include "graph/operators/arguments.h"
#include "graph/text/lexer.h"
#include "jit/base/error.h"
#include "jit/base/text.h"

namespace jitkern::graph {
namespace {

// The nodes of a formula: one, unless it is a call with several results.
using Values = std::vector<int>;

// How tightly an infix operator binds: the higher, the tighter.
constexpr int kNoOperator = 0;
constexpr int kComparison = 1;
constexpr int kSum = 2;
constexpr int kProduct = 3;

int PrecedenceOf(const Token& token) {
  if (token.kind != Token::kSymbol) return kNoOperator;
  if (token.Is("*") || token.Is("/")) return kProduct;
  if (token.Is("+") || token.Is("-")) return kSum;
  const bool compares = token.Is("==") || token.Is("!=") ||
                        token.text[0] == '<' || token.text[0] == '>';
  return compares ? kComparison : kNoOperator;
}

// A construct that waits for its next operand.
struct Pending {
  enum Kind {
    kSign,
    kInfix,
    kParenthesis,
    kThen,
    kElse,
    kCall,
    kAttribute,
    kList
  };

  Kind kind;
  Token token;  // errors point at it
  int depth;    // the nesting, to which infix operators and attributes add
                // nothing
  Values inputs = {};
  std::vector<Attribute> attributes = {};  // of a kCall
  std::string_view name = {};              // of a kAttribute
};

// An operator-precedence parser. It does not recurse, so nesting costs no
// stack.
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
  // A complete value, or nothing if an operand must be read first.
  using Step = std::optional<Values>;

  Token Take() { return std::exchange(next_, lexer_.Next()); }

  bool Accept(std::string_view symbol) {
    if (!next_.Is(symbol)) return false;
    Take();
    return true;
  }

  [[noreturn]] void Expected(std::string_view wanted) const {
    if (next_.Is("^") || next_.Is("**")) {
      lexer_.FailAt(next_.offset,
                    "there is no power operator; write square(x) or pow(x, y)");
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
    Step value;
    do {
      value = value ? Continue(std::move(*value)) : Operand();
    } while (!value || !pending_.empty() || ContinuesFormula());
    return std::move(*value);
  }

  bool ContinuesFormula() const {
    return PrecedenceOf(next_) != kNoOperator || next_.Is("?");
  }

  int depth() const { return pending_.empty() ? 0 : pending_.back().depth; }

  // Opens a level of nesting, and takes the token that starts it.
  void Open(Pending::Kind kind, const Token& token, Values inputs = {}) {
    if (depth() == kMaxNesting) {
      lexer_.FailAt(next_.offset, Concat("a formula is nested at most ",
                                         kMaxNesting, " deep"));
    }
    pending_.push_back({kind, token, depth() + 1, std::move(inputs)});
    Take();
  }

  // Applies the innermost construct to the operands that it has gathered.
  Values Close(std::string_view name) {
    Pending closed = std::move(pending_.back());
    pending_.pop_back();
    return At(closed.token, [&] {
      return Apply(model_, name, std::move(closed.inputs), closed.attributes);
    });
  }

  Step Operand() {
    if (next_.kind == Token::kNumber) {
      const Token token = Take();
      return Values{At(token, [&] { return model_.Number(token.number); })};
    }
    if (next_.kind == Token::kName) {
      const Token name = Take();
      if (!next_.Is("(")) return Values{Variable(name)};
      Open(Pending::kCall, name);
      return Arguments();
    }
    if (next_.Is("[")) {
      Open(Pending::kList, next_);
      return Items();
    }
    const bool is_sign = next_.Is("+") || next_.Is("-");
    if (!is_sign && !next_.Is("(")) Expected("a name, a number or \"(\"");
    Open(is_sign ? Pending::kSign : Pending::kParenthesis, next_);
    return std::nullopt;
  }

  // Gives `value` to the operator after it, or to the innermost construct if
  // that binds at least as tightly.
  Step Continue(Values value) {
    const int precedence = PrecedenceOf(next_);
    const Pending* last = pending_.empty() ? nullptr : &pending_.back();
    const bool binds_left =
        last != nullptr && (last->kind == Pending::kSign ||
                            (last->kind == Pending::kInfix &&
                             PrecedenceOf(last->token) >= precedence));
    if (binds_left || !ContinuesFormula()) return Feed(std::move(value));
    if (precedence == kNoOperator) {
      Open(Pending::kThen, next_, {value[0]});
    } else {
      pending_.push_back({Pending::kInfix, Take(), depth(), {value[0]}});
    }
    return std::nullopt;
  }

  // Gives `value` to the innermost construct.
  Step Feed(Values value) {
    Pending& last = pending_.back();
    last.inputs.push_back(value[0]);
    switch (last.kind) {
      case Pending::kSign:
        if (last.token.Is("-")) return Close("unary -");
        break;
      case Pending::kParenthesis:
        Expect(")");
        break;
      case Pending::kInfix:
        if (PrecedenceOf(last.token) == kComparison &&
            PrecedenceOf(next_) == kComparison) {
          lexer_.FailAt(next_.offset,
                        "comparisons do not chain; write (a < b) * (b < c)");
        }
        return Close(last.token.text);
      case Pending::kThen:
        Expect(":");
        last.kind = Pending::kElse;
        return std::nullopt;
      case Pending::kElse:
        return Close("select");
      case Pending::kList:
        if (!next_.Is("]") && !Accept(",")) Expected("\",\" or \"]\"");
        return Items();
      case Pending::kAttribute:
        CloseAttribute(value[0]);
        [[fallthrough]];
      case Pending::kCall:
        EndArgument();
        return Arguments();
    }
    pending_.pop_back();
    return value;
  }

  int Variable(const Token& name) {
    return At(name, [&] {
      if (model_.Defines(name.text)) return model_.Find(name.text);
      const std::string word = Lowercase(name.text);
      if (word == "inf")
        return model_.Number(std::numeric_limits<double>::infinity());
      // A call may take these in the place of an attribute.
      if (!pending_.empty() && pending_.back().kind == Pending::kCall) {
        if (word == "true" || word == "false")
          return model_.Number(word == "true");
        if (const std::optional<DType> dtype = FindDType(word);
            dtype && Lowercase(pending_.back().token.text) == "cast") {
          return model_.Number(static_cast<int>(*dtype));
        }
      }
      return model_.Find(name.text);
    });
  }

  Step Items() { return Accept("]") ? Step(Close("[]")) : std::nullopt; }

  // Reads the innermost call up to its next formula, or to its end.
  Step Arguments() {
    while (!Accept(")")) {
      if (next_.kind != Token::kName || !Lexer(lexer_).Next().Is("=")) {
        if (pending_.back().attributes.empty()) return std::nullopt;
        Expected("an attribute, since inputs come first");
      }
      const std::string_view name = Take().text;
      Expect("=");
      std::optional<Attribute> attribute = TextAttribute(name);
      if (!attribute) {
        pending_.push_back({.kind = Pending::kAttribute,
                            .token = next_,
                            .depth = depth(),
                            .name = name});
        return std::nullopt;
      }
      pending_.back().attributes.push_back(std::move(*attribute));
      EndArgument();
    }
    return Close(pending_.back().token.text);
  }

  void EndArgument() {
    if (!next_.Is(")") && !Accept(",")) Expected("\",\" or \")\"");
  }

  // Reads a word or a quoted text. Any other value is a formula of numbers.
  std::optional<Attribute> TextAttribute(std::string_view name) {
    if (next_.kind == Token::kText) return Attribute(name, Take().text);
    if (next_.kind != Token::kName || Lexer(lexer_).Next().Is("(") ||
        IsNumber(next_.text)) {
      return std::nullopt;
    }
    const std::string_view text = Take().text;
    const std::string word = Lowercase(text);
    if (word == "true" || word == "false")
      return Attribute(name, word == "true");
    return Attribute(name, text);
  }

  void CloseAttribute(int node) {
    const Pending closed = std::move(pending_.back());
    pending_.pop_back();
    std::vector<Attribute>& attributes = pending_.back().attributes;
    if (const std::optional<double> number = model_.ScalarOf(node)) {
      attributes.emplace_back(closed.name, *number);
      return;
    }
    std::string list;
    const std::optional<SizeValues> values = SizeValuesOf(model_, node, true);
    for (const int64_t size : values.value_or(SizeValues())) {
      const std::optional<int64_t> value = model_.sizes().ValueOf(size);
      if (!value) {
        lexer_.FailAt(
            closed.token.offset,
            "an attribute cannot be a dynamic size; give it without its name");
      }
      AddToList(list, Concat(*value));
    }
    if (!values) {
      lexer_.FailAt(closed.token.offset,
                    "an attribute cannot depend on a tensor");
    }
    attributes.emplace_back(closed.name, Concat("[", list, "]"));
  }

  // Whether it stands for a number or a list.
  bool IsNumber(std::string_view name) const {
    if (!model_.Defines(name)) return Lowercase(name) == "inf";
    const Opcode op = model_[model_.Find(name)].op;
    return op == Opcode::kNumber || op == Opcode::kSizes;
  }

  Model& model_;
  Lexer lexer_;
  Token next_;
  std::vector<Pending> pending_;  // the innermost last
};

}  // namespace

void Parse(std::string_view text, Model& model) {
  if (text.size() > kMaxTextBytes) {
    Fail({"the text has ", text.size(), " bytes, and may have at most ",
          kMaxTextBytes});
  }
  Parser(text, model).Statements();
}

}  // namespace jitkern::graph

#include "helper/catalog/attributes.h"

#include <cfloat>
#include <cmath>

#include "helper/catalog/name.h"
#include "jit/base/error.h"

namespace jitkern {
namespace {

using catalog::AttributeSpec;
using catalog::Name;

struct Choice {
  int value;
  const char* name;
};

constexpr Choice kActivations[] = {{kVSigmoid, "sigmoid"},
                                   {kVTanh, "tanh"},
                                   {kVRelu, "relu"},
                                   {kVIdentity, "identity"}};
constexpr Choice kPools[] = {{kSum, "sum"}, {kAvg, "avg"}, {kSqrt, "sqrt"}};
constexpr Choice kFlags[] = {{0, "false"}, {1, "true"}};

std::span<const Choice> ChoicesOf(AttributeSpec::Kind kind) {
  if (kind == AttributeSpec::kActivation) return kActivations;
  if (kind == AttributeSpec::kPool) return kPools;
  if (kind == AttributeSpec::kFlag) return kFlags;
  return {};
}

[[noreturn, gnu::cold]] void FailValue(const Attribute& given,
                                       std::string_view wanted) {
  Fail({"attribute ", to_string(given), " must be ", wanted});
}

bool SameName(std::string_view a, std::string_view b) {
  return a == b || Name(a) == Name(b);
}

int ReadChoice(std::span<const Choice> choices, const Attribute& given) {
  const auto* text = std::get_if<std::string>(&given.value);
  for (const Choice& choice : choices) {
    // As for to_kerneltype, "" is the identity.
    if (text == nullptr ? given.real() == choice.value
        : text->empty() ? choice.value == kVIdentity
                        : SameName(*text, choice.name)) {
      return choice.value;
    }
  }
  std::string names;
  for (const Choice& choice : choices) AddToList(names, choice.name);
  FailValue(given, "one of " + names);
}

double ReadAttribute(const AttributeSpec& attribute, const Attribute& given) {
  if (const auto choices = ChoicesOf(attribute.kind); !choices.empty()) {
    return ReadChoice(choices, given);
  }
  if (attribute.kind == AttributeSpec::kCount) {
    const int64_t count = given.integer();
    if (count < 1 || count > INT32_MAX) FailValue(given, "from 1 to 2^31 - 1");
    return static_cast<double>(count);
  }
  const double real = given.real();
  if (!(std::abs(real) <= FLT_MAX)) FailValue(given, "a finite float");
  if (attribute.kind != AttributeSpec::kReal && real < 0) {
    FailValue(given, "0 or more");
  }
  if (attribute.kind == AttributeSpec::kFraction && real >= 1) {
    FailValue(given, "below 1");
  }
  return real;
}

// The index in `declared` of the attribute given[at]. Throws if it is not
// declared, or is given twice.
template <class List>
size_t Locate(const List& declared, Span<Attribute> given, size_t at) {
  const std::string& name = given[at].name;
  for (size_t earlier = 0; earlier < at; ++earlier) {
    if (SameName(given[earlier].name, name)) {
      Fail({"attribute ", name, " is given twice"});
    }
  }
  for (size_t i = 0; i < declared.size(); ++i) {
    // The exact spelling is the usual case, and the quickest to compare.
    if (name == declared[i].name) return i;
  }
  std::string names;
  for (size_t i = 0; i < declared.size(); ++i) {
    if (SameName(name, declared[i].name)) return i;
  }
  for (const auto& each : declared) AddToList(names, each.name);
  Fail({"no attribute is named ", Quoted(name), "; it has ",
        names.empty() ? "none" : names});
}

}  // namespace

// Inline, each of these would take hundreds of bytes wherever it is used.
Attribute::Attribute(const Attribute& other) = default;
Attribute::Attribute(Attribute&& other) noexcept = default;
Attribute& Attribute::operator=(const Attribute& other) = default;
Attribute& Attribute::operator=(Attribute&& other) noexcept = default;
Attribute::~Attribute() = default;

int64_t Attribute::integer() const {
  if (const auto* exact = std::get_if<int64_t>(&value)) return *exact;
  const auto* number = std::get_if<double>(&value);
  if (number == nullptr || *number != std::trunc(*number) ||
      std::abs(*number) >= 0x1p63) {
    FailValue(*this, "an integer");
  }
  return static_cast<int64_t>(*number);
}

double Attribute::real() const {
  if (const auto* number = std::get_if<double>(&value)) return *number;
  if (std::holds_alternative<std::string>(value)) FailValue(*this, "a number");
  return static_cast<double>(integer());
}

const std::string& Attribute::text() const {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  FailValue(*this, "text");
}

std::string to_string(const Attribute& attribute) {
  std::string value;
  if (const auto* number = std::get_if<double>(&attribute.value)) {
    value = Digits(*number);
  } else if (const auto* text = std::get_if<std::string>(&attribute.value)) {
    value = Quoted(*text);
  } else {
    value = Concat(std::get<int64_t>(attribute.value));
  }
  return Concat(attribute.name, " = ", value);
}

const Attribute& Context::attribute(std::string_view name) const {
  for (const Span<Attribute> list : {attributes_, defaults_}) {
    for (const Attribute& attribute : list) {
      if (SameName(attribute.name, name)) return attribute;
    }
  }
  Fail({"attribute ", Quoted(name), " was not declared"});
}

void catalog::ReadAttributes(std::span<const AttributeSpec> declared,
                             Span<Attribute> given, double* values) {
  for (size_t i = 0; i < declared.size(); ++i) {
    values[i] = declared[i].default_value;
  }
  for (size_t at = 0; at < given.size(); ++at) {
    const size_t i = Locate(declared, given, at);
    values[i] = ReadAttribute(declared[i], given[at]);
  }
}

void catalog::CheckAttributes(Span<Attribute> declared, Span<Attribute> given) {
  for (size_t at = 0; at < given.size(); ++at) {
    // Each accessor throws for a value of another kind.
    const auto& default_value = declared[Locate(declared, given, at)].value;
    if (std::holds_alternative<int64_t>(default_value)) given[at].integer();
    if (std::holds_alternative<double>(default_value)) given[at].real();
    if (std::holds_alternative<std::string>(default_value)) given[at].text();
  }
}

Attribute catalog::DefaultOf(const AttributeSpec& attribute) {
  if (attribute.kind == AttributeSpec::kCount ||
      attribute.kind == AttributeSpec::kFlag) {
    return {attribute.name, static_cast<int64_t>(attribute.default_value)};
  }
  for (const Choice& choice : ChoicesOf(attribute.kind)) {
    if (choice.value == attribute.default_value) {
      return {attribute.name, choice.name};
    }
  }
  return {attribute.name, attribute.default_value};
}

}  // namespace jitkern

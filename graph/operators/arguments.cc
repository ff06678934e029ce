#include "graph/operators/arguments.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "graph/model/inference.h"
#include "graph/operators/table.h"
#include "helper/catalog/name.h"

namespace jitkern::graph {
namespace {

using catalog::Name;

// "[0, 2]", "(0, 2)" or "0, 2". Nothing if it is not numbers.
std::optional<std::vector<double>> ParseList(std::string_view text) {
  text = Trim(text);
  if ((text.starts_with('[') && text.ends_with(']')) ||
      (text.starts_with('(') && text.ends_with(')'))) {
    text = text.substr(1, text.size() - 2);
  }
  std::vector<double> numbers;
  for (const std::string_view item : SplitNames(text)) {
    double& number = numbers.emplace_back();
    const char* end = item.data() + item.size();
    if (item.empty() || std::from_chars(item.data(), end, number).ptr != end) {
      return std::nullopt;
    }
  }
  return numbers;
}

std::optional<std::vector<double>> NumbersOf(const Attribute& attribute) {
  const auto* text = std::get_if<std::string>(&attribute.value);
  return text != nullptr ? ParseList(*text) : std::vector{attribute.real()};
}

}  // namespace

std::vector<std::string_view> SplitNames(std::string_view list) {
  std::vector<std::string_view> names;
  while (!Trim(list).empty()) {
    const size_t comma = std::min(list.find(','), list.size());
    names.push_back(Trim(list.substr(0, comma)));
    list.remove_prefix(std::min(comma + 1, list.size()));
  }
  return names;
}

std::optional<DType> FindDType(std::string_view name) {
  const std::string word = Lowercase(Trim(name));
  for (int i = 0; i <= static_cast<int>(DType::kU8); ++i) {
    if (word == to_string(static_cast<DType>(i))) return static_cast<DType>(i);
  }
  return std::nullopt;
}

void CheckInputCount(std::string_view name, size_t given, size_t least,
                     size_t most) {
  if (given >= least && given <= most) return;
  const std::string more = most == SIZE_MAX ? " or more" : Concat(" to ", most);
  Fail({name, " takes ", least, most > least ? more : "",
        most == 1 ? " input" : " inputs", ", not ", given});
}

Arguments::Arguments(Model& model, const Application& use)
    : model_(model),
      use_(use),
      inputs_(use.inputs),
      attributes_(SplitNames(use.row->attributes)) {
  const std::string_view declared = use.row->inputs;
  const bool variadic = declared.ends_with("...");
  const size_t all = std::ranges::count(declared, ',') + !declared.empty();
  const size_t least = all - std::ranges::count(declared, '?');
  const size_t most = variadic ? SIZE_MAX : all + attributes_.size();
  CheckInputCount(use.name, inputs_.size(), least, most);
  if (!variadic) inputs_ = inputs_.first(std::min(all, inputs_.size()));
  for (const Attribute& attribute : use.attributes) {
    const auto known =
        std::ranges::find_if(attributes_, [&](std::string_view own) {
          return Name(own) == Name(attribute.name);
        });
    if (known == attributes_.end()) {
      Fail({use.name, ": there is no attribute ", Quoted(attribute.name),
            "; it has ", attributes_.empty() ? "none" : use.row->attributes});
    }
    if (Find(*known).attribute != &attribute) {
      Fail({use.name, ": attribute ", *known, " is given twice"});
    }
  }
}

void Arguments::RefuseWith(const std::string& reason) const {
  graph::Refuse(model_, use_.name, inputs_, reason);
}

int Arguments::Tensor(size_t index) const {
  return model_.Typed(inputs_[index], model_.NumberType());
}

Arguments::Given Arguments::Find(std::string_view name) const {
  const auto declared = std::ranges::find(attributes_, name);
  if (declared == attributes_.end()) return {};
  const size_t place = inputs_.size() + (declared - attributes_.begin());
  if (place < use_.inputs.size()) return {.node = use_.inputs[place]};
  for (const Attribute& attribute : use_.attributes) {
    if (Name(attribute.name) == Name(name)) return {.attribute = &attribute};
  }
  return {};
}

bool Arguments::Has(std::string_view name) const {
  const auto [node, attribute] = Find(name);
  return node != kNowhere || attribute != nullptr;
}

std::optional<int> Arguments::Operand(std::string_view name) const {
  if (!Has(name)) return std::nullopt;
  const int node = Find(name).node;
  return node != kNowhere ? node : model_.Number(Real(name, 0));
}

double Arguments::Real(std::string_view name, double fallback) const {
  const auto [node, attribute] = Find(name);
  if (node == kNowhere && attribute == nullptr) return fallback;
  if (attribute != nullptr && Word(name).empty()) return attribute->real();
  const std::optional<double> number =
      node != kNowhere ? model_.ScalarOf(node) : std::nullopt;
  if (!number) Refuse(name, " must be a number");
  return *number;
}

SizeValues Arguments::SizeList(std::string_view name) const {
  const auto [node, attribute] = Find(name);
  if (!Has(name)) Refuse(name, " is missing");
  if (node != kNowhere) {
    std::optional<SizeValues> values = SizeValuesOf(model_, node, true);
    if (values && model_[node].shape.rank() <= 1) return std::move(*values);
    Refuse(name, " must be whole numbers or sizes, and no tensor's data");
  }
  const auto numbers = NumbersOf(*attribute);
  const auto is_whole = [](double x) { return x == std::trunc(x); };
  if (!numbers || !std::ranges::all_of(*numbers, is_whole))
    Refuse(to_string(*attribute), " must be whole numbers");
  SizeValues values;
  for (const double number : *numbers) {
    values.push_back(SizeOfInteger(model_.sizes(), number));
  }
  return values;
}

std::vector<double> Arguments::Reals(std::string_view name) const {
  const Attribute* attribute = Find(name).attribute;
  if (attribute == nullptr) {
    if (!IsList(name)) return {Real(name, 0)};
    const std::vector<int64_t> integers = Integers(name);
    return {integers.begin(), integers.end()};
  }
  const auto numbers = NumbersOf(*attribute);
  if (!numbers) Refuse(to_string(*attribute), " must be numbers");
  return *numbers;
}

int Arguments::Choice(std::string_view name, std::string_view words) const {
  if (!Has(name)) return 0;
  const std::vector<std::string_view> choices = SplitNames(words);
  const auto chosen = std::ranges::find(choices, Word(name));
  if (chosen == choices.end()) Refuse(name, " must be one of ", words);
  return static_cast<int>(chosen - choices.begin());
}

bool Arguments::IsList(std::string_view name) const {
  const int node = Find(name).node;
  return node != kNowhere ? model_[node].shape.rank() > 0 : !Word(name).empty();
}

int64_t Arguments::Size(std::string_view name,
                        std::optional<int64_t> fallback) const {
  if (!Has(name) && fallback) return model_.sizes().Constant(*fallback);
  const SizeValues values = SizeList(name);
  if (values.size() != 1) Refuse(name, " must be one number");
  return values[0];
}

std::vector<int64_t> Arguments::Integers(std::string_view name) const {
  std::vector<int64_t> values = SizeList(name);
  for (int64_t& value : values) {
    const std::optional<int64_t> fixed = model_.sizes().ValueOf(value);
    if (!fixed) Refuse(name, " must not depend on a dynamic size");
    value = *fixed;
  }
  return values;
}

int64_t Arguments::Integer(std::string_view name,
                           std::optional<int64_t> fallback) const {
  if (!Has(name) && fallback) return *fallback;
  const std::vector<int64_t> values = Integers(name);
  if (values.size() != 1) Refuse(name, " must be one number");
  return values[0];
}

bool Arguments::Flag(std::string_view name, bool fallback) const {
  const std::string word = Word(name);
  if (word == "true" || word == "false") return word == "true";
  const double value = word.empty() ? Real(name, fallback) : -1;
  if (value != 0 && value != 1) Refuse(name, " must be one of false, true");
  return value != 0;
}

int Arguments::Axis(int64_t axis, int rank) const {
  if (axis < -rank || axis >= rank) {
    Refuse("there is no axis ", axis, " among ", rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> Arguments::Axes(std::string_view name, int rank) const {
  std::vector<int> axes;
  for (const int64_t axis : Integers(name)) axes.push_back(Axis(axis, rank));
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end()) {
    Refuse(name, " names an axis twice");
  }
  return axes;
}

std::string Arguments::Word(std::string_view name) const {
  const Attribute* attribute = Find(name).attribute;
  const auto* text =
      attribute ? std::get_if<std::string>(&attribute->value) : nullptr;
  return text != nullptr ? Lowercase(Trim(*text)) : "";
}

DType Arguments::Type(std::string_view name) const {
  const std::string word = Word(name);
  if (const std::optional<DType> dtype = FindDType(word)) return *dtype;
  const int64_t value = word.empty() ? Integer(name) : -1;
  if (value < 0 || value > static_cast<int>(DType::kU8)) {
    Refuse(name, " must be a dtype, such as f32, bf16, i64 or bool");
  }
  return static_cast<DType>(value);
}

}  // namespace jitkern::graph

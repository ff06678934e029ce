// What one use of an operator is given. A parameter comes either as an input,
// in the order of the operator's row, or as an attribute of its name.
#ifndef JITKERN_GRAPH_OPERATORS_ARGUMENTS_H_
#define JITKERN_GRAPH_OPERATORS_ARGUMENTS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model/model.h"
#include "graph/model/size_values.h"
#include "jit/base/error.h"

namespace jitkern::graph {

// The names of a list such as "x, scale?, parts...", with their marks.
std::vector<std::string_view> SplitNames(std::string_view list);

// Throws unless `name` is given from `least` to `most` inputs. SIZE_MAX is no
// limit.
void CheckInputCount(std::string_view name, size_t given, size_t least,
                     size_t most);

// Each accessor throws an Error that names the operator and the parameter.
class Arguments {
 public:
  // Checks the number of inputs, and the attributes' names.
  Arguments(Model& model, const Application& use);

  Model& model() const { return model_; }
  const Application& use() const { return use_; }
  // Without those that stand for attributes.
  std::span<const int> inputs() const { return inputs_; }
  // An input that must not be a number: that becomes a scalar.
  int Tensor(size_t index) const;
  Shape ShapeOf(size_t index) const { return model_.ShapeOf(inputs_[index]); }

  bool Has(std::string_view name) const;
  // A node or a number.
  std::optional<int> Operand(std::string_view name) const;
  double Real(std::string_view name, double fallback) const;
  int64_t Integer(std::string_view name,
                  std::optional<int64_t> fallback = std::nullopt) const;
  bool Flag(std::string_view name, bool fallback = false) const;
  // These may depend on dynamic sizes.
  int64_t Size(std::string_view name,
               std::optional<int64_t> fallback = std::nullopt) const;
  SizeValues SizeList(std::string_view name) const;
  std::vector<int64_t> Integers(std::string_view name) const;
  std::vector<double> Reals(std::string_view name) const;
  bool IsList(std::string_view name) const;
  // From 0, given from either end of `rank` axes.
  int Axis(int64_t axis, int rank) const;
  // In increasing order.
  std::vector<int> Axes(std::string_view name, int rank) const;
  // In lower case; empty if it is absent or a number.
  std::string Word(std::string_view name) const;
  // Its place in a list such as "floor, ceil"; 0 if it is absent.
  int Choice(std::string_view name, std::string_view words) const;
  DType Type(std::string_view name) const;

  template <class... Parts>
  [[noreturn]] void Refuse(const Parts&... parts) const {
    RefuseWith(Concat(parts...));
  }

 private:
  struct Given {
    int node = kNowhere;
    const Attribute* attribute = nullptr;
  };

  Given Find(std::string_view name) const;
  [[noreturn]] void RefuseWith(const std::string& reason) const;

  Model& model_;
  const Application& use_;
  std::span<const int> inputs_;
  std::vector<std::string_view> attributes_;
};

// By its name, in any case.
std::optional<DType> FindDType(std::string_view name);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_OPERATORS_ARGUMENTS_H_

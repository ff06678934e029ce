// Maps a kernel's parameters to the arguments of a call, by name and at compile
// time. A parameter takes the first of these that has its name:
//
//   - an operand of the signature;
//   - an attribute;
//   - a size of the signature;
//   - `rows`, the product of the leading axes;
//   - `n`, the last size, or all the elements if the signature has no size;
//   - `mask_rows`, the rows of an operand `mask[*, ...]`.
//
// A kernel with leading axes, a size and no `rows` is called once for each row.
#ifndef JITKERN_HELPER_CATALOG_PARAMETER_MAP_H_
#define JITKERN_HELPER_CATALOG_PARAMETER_MAP_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "helper/catalog/entry.h"

namespace jitkern::catalog {

// Where the value of one parameter comes from.
struct Source {
  enum Kind : uint8_t {
    kUnmatched,
    kOperand,
    kOperandRow,
    kAttribute,
    kSize,
    kRows,
    kLastSize,
    kRepeatedRows,
  };

  constexpr bool operator==(const Source&) const = default;

  Kind kind = kUnmatched;
  uint8_t index = 0;  // of the operand, attribute or size
};

// It is a template argument, so kernels with equal maps share their code.
struct ParameterMap {
  static constexpr int kMaxParameters = 16;

  constexpr bool Has(Source source) const {
    return std::find(sources, sources + count, source) != sources + count;
  }

  Source sources[kMaxParameters];
  int count = 0;
  bool once_per_row = false;
};

constexpr Source FindSource(std::string_view name, const Signature& signature,
                            std::span<const AttributeSpec> attributes) {
  for (uint8_t i = 0; i < signature.count; ++i) {
    if (name == signature[signature.operands[i].name]) {
      return {Source::kOperand, i};
    }
  }
  for (size_t i = 0; i < attributes.size(); ++i) {
    if (name == attributes[i].ParameterName()) {
      return {Source::kAttribute, static_cast<uint8_t>(i)};
    }
  }
  for (uint8_t i = 0; i < signature.size_count; ++i) {
    if (name != signature[signature.size_names[i]]) continue;
    const bool is_last = i + 1 == signature.size_count;
    return is_last ? Source{Source::kLastSize} : Source{Source::kSize, i};
  }
  if (name == "n") return {Source::kLastSize};
  // Without a size, n already counts the leading axes.
  if (name == "rows" && signature.has_leading && signature.size_count > 0) {
    return {Source::kRows};
  }
  for (const Operand& operand : signature.operands) {
    if (operand.repeats && name.ends_with("_rows") &&
        name.substr(0, name.rfind('_')) == signature[operand.name]) {
      return {Source::kRepeatedRows};
    }
  }
  return {};
}

constexpr ParameterMap MapParameters(
    std::span<const std::string_view> names, const Signature& signature,
    std::span<const AttributeSpec> attributes) {
  ParameterMap map;
  for (const std::string_view name : names) {
    map.sources[map.count++] = FindSource(name, signature, attributes);
  }
  map.once_per_row = signature.has_leading && signature.size_count > 0 &&
                     !map.Has({Source::kRows});
  for (Source& source : map.sources) {
    if (map.once_per_row && source.kind == Source::kOperand &&
        signature.operands[source.index].has_leading) {
      source.kind = Source::kOperandRow;
    }
  }
  return map;
}

// Whether the kernel is given every operand, size and attribute of a call.
constexpr bool PassesEverything(const ParameterMap& map,
                                const Signature& signature,
                                std::span<const AttributeSpec> attributes) {
  bool passes = map.Has({Source::kLastSize});
  for (uint8_t i = 0; i < signature.count; ++i) {
    // Only the kernel can repeat an operand, and it needs both row counts.
    passes &=
        signature.operands[i].repeats
            ? map.Has({Source::kOperand, i}) && map.Has({Source::kRepeatedRows})
            : map.Has({Source::kOperand, i}) ||
                  map.Has({Source::kOperandRow, i});
  }
  for (uint8_t i = 0; i + 1 < signature.size_count; ++i) {
    passes &= map.Has({Source::kSize, i});
  }
  for (size_t i = 0; i < attributes.size(); ++i) {
    passes &= map.Has({Source::kAttribute, static_cast<uint8_t>(i)});
  }
  return passes;
}

// Whether each pointer of the f64 kernel has the dtype of its operand, and is
// writable if that is an output.
template <class... Parameters>
constexpr bool PointersFit(void (*)(Parameters...), const ParameterMap& map,
                           const Signature& signature) {
  const auto fits = [&signature]<class T>(T*, Source source) {
    if (source.kind != Source::kOperand && source.kind != Source::kOperandRow) {
      return true;
    }
    const std::optional<DType> dtype = signature.operands[source.index].dtype;
    return IsElementOf<T>(dtype.value_or(DType::kF64)) &&
           (source.index < signature.inputs || !std::is_const_v<T>);
  };
  const Source* source = map.sources;
  return (fits(static_cast<std::remove_pointer_t<Parameters>*>(nullptr),
               *source++) &&
          ...);
}

// Bit i is set if the kernel takes attribute i as a float.
template <class... Parameters>
constexpr uint8_t FloatAttributes(void (*)(Parameters...),
                                  const ParameterMap& map) {
  constexpr bool kIsFloat[] = {std::is_same_v<Parameters, float>...};
  uint8_t bits = 0;
  for (int i = 0; i < map.count; ++i) {
    if (kIsFloat[i] && map.sources[i].kind == Source::kAttribute) {
      bits |= 1 << map.sources[i].index;
    }
  }
  return bits;
}

template <Source kSource, class Parameter>
Parameter ArgumentFrom(const Arguments& a, [[maybe_unused]] int row) {
  if constexpr (kSource.kind == Source::kOperand) {
    return a[kSource.index];
  } else if constexpr (kSource.kind == Source::kOperandRow) {
    return a.Row(kSource.index, row);
  } else if constexpr (kSource.kind == Source::kAttribute) {
    return a.attribute<Parameter>(kSource.index);
  } else if constexpr (kSource.kind == Source::kSize) {
    return a.sizes[kSource.index];
  } else if constexpr (kSource.kind == Source::kRows) {
    return a.rows;
  } else if constexpr (kSource.kind == Source::kLastSize) {
    return a.n;
  } else {
    return a.period;
  }
}

// The binding that a map stands for.
template <ParameterMap kMap>
struct MappedBinding {
  template <class... Parameters>
  static void Run(void (*kernel)(Parameters...), const Arguments& a) {
    const auto call = [&]<size_t... kIndex>(std::index_sequence<kIndex...>,
                                            int row) {
      kernel(ArgumentFrom<kMap.sources[kIndex], Parameters>(a, row)...);
    };
    for (int row = 0; row < (kMap.once_per_row ? a.rows : 1); ++row) {
      call(std::index_sequence_for<Parameters...>(), row);
    }
  }
};

}  // namespace jitkern::catalog

#endif  // JITKERN_HELPER_CATALOG_PARAMETER_MAP_H_

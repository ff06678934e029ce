// The names of each kernel's parameters, read from its declaration at compile
// time.
#ifndef JITKERN_JIT_BASE_PARAMETERS_H_
#define JITKERN_JIT_BASE_PARAMETERS_H_

#include <array>
#include <string_view>

#include "jit/base/kernel_list.h"

namespace jitkern {

constexpr int kNoParameter = -1;

// Empty past the last parameter.
constexpr std::string_view ParameterName(KernelType type, int index) {
#define JITKERN_TEXT(name, attr, parameters) #parameters,
  constexpr const char* kLists[] = {"", JITKERN_KERNELS(JITKERN_TEXT)};
#undef JITKERN_TEXT
  std::string_view rest = kLists[type];
  for (; index > 0 && !rest.empty(); --index) {
    rest.remove_prefix(rest.find_first_of(",)") + 1);
  }
  const std::string_view declaration = rest.substr(0, rest.find_first_of(",)"));
  return declaration.substr(declaration.rfind(' ') + 1);
}

constexpr int ParameterCount(KernelType type) {
  int count = 0;
  while (!ParameterName(type, count).empty()) ++count;
  return count;
}

template <KernelType kType>
constexpr auto ParameterNames() {
  std::array<std::string_view, ParameterCount(kType)> names;
  for (int i = 0; i < std::ssize(names); ++i)
    names[i] = ParameterName(kType, i);
  return names;
}

constexpr int ParameterIndex(KernelType type, std::string_view name) {
  for (int index = 0; !ParameterName(type, index).empty(); ++index) {
    if (ParameterName(type, index) == name) return index;
  }
  return kNoParameter;
}

}  // namespace jitkern

#endif  // JITKERN_JIT_BASE_PARAMETERS_H_

// Keyword arguments as the library's attributes.
#ifndef JITKERN_BINDINGS_PYTHON_SRC_ATTRIBUTES_H_
#define JITKERN_BINDINGS_PYTHON_SRC_ATTRIBUTES_H_

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>

#include <map>
#include <string>
#include <vector>

#include "jitkern/catalog.h"

namespace jitkern::python {

using Keywords = std::map<std::string, decltype(Attribute::value)>;

inline std::vector<Attribute> ToAttributes(const Keywords& keywords) {
  std::vector<Attribute> attributes;
  for (const auto& [name, value] : keywords) {
    attributes.emplace_back(name, 0).value = value;
  }
  return attributes;
}

}  // namespace jitkern::python

#endif  // JITKERN_BINDINGS_PYTHON_SRC_ATTRIBUTES_H_

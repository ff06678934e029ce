// The parts of the extension module jitkern._core.
#ifndef JITKERN_BINDINGS_PYTHON_SRC_MODULE_H_
#define JITKERN_BINDINGS_PYTHON_SRC_MODULE_H_

#include <nanobind/nanobind.h>

namespace jitkern::python {

// A class whose objects never change, so that each is its own copy.
template <class T, class... Doc>
nanobind::class_<T> BindImmutable(nanobind::module_& module, const char* name,
                                  Doc... doc) {
  return nanobind::class_<T>(module, name, doc...)
      .def("__copy__", [](nanobind::object self) { return self; })
      .def("__deepcopy__", [](nanobind::object self,
                              const nanobind::dict& /*memo*/) { return self; });
}

void BindGraphs(nanobind::module_& module);
void BindDispatcher(nanobind::module_& module);
void BindLayers(nanobind::module_& module);

}  // namespace jitkern::python

#endif  // JITKERN_BINDINGS_PYTHON_SRC_MODULE_H_

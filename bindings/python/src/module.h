// The parts of the extension module jitkern._core.
#ifndef JITKERN_BINDINGS_PYTHON_SRC_MODULE_H_
#define JITKERN_BINDINGS_PYTHON_SRC_MODULE_H_

#include <nanobind/nanobind.h>

namespace jitkern::python {

void BindGraphs(nanobind::module_& module);
void BindDispatcher(nanobind::module_& module);
void BindLayers(nanobind::module_& module);

}  // namespace jitkern::python

#endif  // JITKERN_BINDINGS_PYTHON_SRC_MODULE_H_

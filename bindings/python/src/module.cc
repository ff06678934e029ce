#include "module.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "attributes.h"
#include "jitkern/graph.h"
#include "jitkern/runtime.h"
#include "threads.h"

namespace jitkern::python {
namespace {

void TranslateError(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error&) {
    SetError(ToStatus(exception));
  }
}

// None stands for an optional operand that is left out.
void CallKernel(std::string_view name, const nb::list& inputs,
                const nb::list& outputs, const Keywords& keywords) {
  std::vector<Array> arrays;
  std::vector<ConstTensor> sources;
  double elements = 0;
  for (const nb::handle input : inputs) {
    ConstTensor& source = sources.emplace_back();
    if (input.is_none()) continue;
    source = arrays.emplace_back(Array::Dense(input, "an input")).tensor();
    elements += static_cast<double>(source.size());
  }
  std::vector<Output> results;
  std::vector<Tensor> targets;
  for (const nb::handle output : outputs) {
    Tensor& target = targets.emplace_back();
    if (output.is_none()) continue;
    target = results.emplace_back(output).array().tensor();
    elements += static_cast<double>(target.size());
  }
  const std::vector<Attribute> attributes = ToAttributes(keywords);
  Status status;
  RunWork(elements, [&](const Executor& /*executor*/) {
    status = Call(name, sources, targets, attributes);
  });
  Check(status);
  for (const Output& result : results) result.Finish();
}

void BindCatalog(nb::module_& module) {
  nb::class_<Attribute>(module, "Attribute")
      .def_ro("name", &Attribute::name)
      .def_ro("value", &Attribute::value);
  nb::class_<OperandInfo>(module, "Operand")
      .def_ro("name", &OperandInfo::name)
      .def_ro("optional", &OperandInfo::optional);
  nb::class_<KernelDeclaration>(module, "Kernel")
      .def_ro("name", &KernelDeclaration::name)
      .def_ro("summary", &KernelDeclaration::summary)
      .def_ro("signature", &KernelDeclaration::signature)
      .def_ro("inputs", &KernelDeclaration::inputs)
      .def_ro("attributes", &KernelDeclaration::attributes);
  module.def("kernels", &KernelDeclarations, nb::rv_policy::reference);
  nb::class_<OperatorInfo>(module, "Operator")
      .def_ro("name", &OperatorInfo::name)
      .def_ro("summary", &OperatorInfo::summary)
      .def_ro("inputs", &OperatorInfo::inputs)
      .def_ro("variadic", &OperatorInfo::variadic)
      .def_ro("attributes", &OperatorInfo::attributes);
  module.def("operators", &GraphOperators);
  module.def("call", &CallKernel);
}

void BindArrays(nb::module_& module) {
  module.def("is_array", &IsArray, nb::arg().none());
  module.def(
      "as_array",
      [](nb::handle object, std::string_view name) {
        return nb::borrow<Any>(AsNumpy(object, name));
      },
      nb::arg().none(), nb::arg());
  module.def("dtype_name", [](nb::handle dtype) {
    return to_string(ToDType(dtype, "an argument"));
  });
  module.def("to_dtype", [](nb::handle dtype) {
    return nb::borrow<Any>(ToNumpy(ToDType(dtype, "an argument")));
  });
}

void BindRuntime(nb::module_& module) {
  module.attr("version") =
      nb::str("{}.{}.{}")
          .format(JITKERN_VERSION_MAJOR, JITKERN_VERSION_MINOR,
                  JITKERN_VERSION_PATCH);
  module.def(
      "isa", [] { return to_string(ActiveIsa()); },
      "The instruction set in use: 'scalar', 'avx2' or 'avx512'.");
  module.def("set_threads", &SetThreads, nb::arg("count"),
             "Sets how many threads a large call uses, the caller's included."
             "\n\nThe default is one for each CPU that the process may run on,"
             " within its cgroup's quota. No result depends on it.");
  module.def("get_threads", &GetThreads, "How many threads a large call uses.");
}

}  // namespace
}  // namespace jitkern::python

NB_MODULE(_core, module) {
  namespace python = jitkern::python;
  // Daemon threads and other modules' caches may hold objects at exit.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(python::TranslateError);
  python::ImportNumpy();
  python::BindCatalog(module);
  python::BindArrays(module);
  python::BindRuntime(module);
  python::BindGraphs(module);
  python::BindDispatcher(module);
  python::BindLayers(module);
}

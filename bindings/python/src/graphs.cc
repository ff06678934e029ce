#include "graphs.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <optional>

#include "attributes.h"
#include "jitkern/gemm.h"
#include "module.h"
#include "threads.h"

namespace jitkern::python {
namespace {

using Sizes = std::vector<std::optional<int64_t>>;

struct BoundGraph {
  // Packed weights are shared instead.
  Graph::Node Copy(std::string_view name, nb::handle value) {
    if (nb::isinstance<PackedWeights>(value)) {
      const auto& weights = nb::cast<const PackedWeights&>(value);
      constant_elements += static_cast<double>(weights.n() * weights.k());
      return graph.Share(name, weights);
    }
    const Array array = Array::Dense(value, name);
    constant_elements += array.elements();
    return graph.Constant(name, array.tensor());
  }

  Graph::Node Lend(std::string_view name, nb::handle value) {
    const auto release = [](const Array* array) {
      const nb::gil_scoped_acquire held;
      delete array;
    };
    const std::shared_ptr<const Array> array(
        new Array(Array::Dense(value, name)), release);
    constant_elements += array->elements();
    return graph.Lend(name, array->tensor(), array);
  }

  Graph graph;
  double constant_elements = 0;
};

Shape ToShape(const Sizes& sizes) {
  std::vector<int64_t> dims;
  for (const std::optional<int64_t>& size : sizes) {
    dims.push_back(size.value_or(kDynamic));
  }
  return dims;
}

// (shape, dtype), with None for a dynamic size.
nb::tuple Describe(const Shape& shape, DType dtype) {
  nb::list sizes;
  for (const int64_t size : shape) {
    sizes.append(size == kDynamic ? nb::none() : nb::cast(size));
  }
  return nb::make_tuple(nb::tuple(sizes), ToNumpy(dtype));
}

nb::dict Describe(const std::vector<Port>& ports) {
  nb::dict described;
  for (const Port& port : ports) {
    described[port.name.c_str()] = Describe(port.shape, port.dtype);
  }
  return described;
}

nb::object Reinterpreted(nb::handle array, const char* from, const char* to) {
  const nb::object view = AsNumpy(array, "out");
  if (!view.attr("dtype").equal(nb::str(from))) {
    Raise(PyExc_TypeError, "out must be ", from);
  }
  return view.attr("view")(to);
}

std::vector<Output> MakeOutputs(const std::vector<TensorType>& types,
                                const std::vector<bool>& is_unsigned,
                                nb::handle out) {
  const bool several = PyTuple_Check(out.ptr()) || PyList_Check(out.ptr());
  const size_t given = several ? nb::len(out) : 1;
  if (!out.is_none() && given != types.size()) {
    Raise(PyExc_ValueError, "out must hold ", std::to_string(types.size()),
          " arrays, one for each result, not ", std::to_string(given));
  }
  std::vector<Output> outputs;
  outputs.reserve(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    nb::object array = several ? nb::object(out[i]) : nb::borrow(out);
    if (is_unsigned[i] && !array.is_none()) {
      array = Reinterpreted(array, "uint64", "int64");
    }
    outputs.emplace_back(array, types[i]);
  }
  return outputs;
}

// Whether any output had to move.
bool AvoidInputs(std::vector<Output>& outputs, const Inputs& inputs) {
  bool moved = false;
  for (Output& output : outputs) {
    for (const Array& input : inputs.arrays) moved |= output.Avoid(input);
  }
  return moved;
}

nb::object CallProgram(const BoundProgram& self, const nb::args& args,
                       nb::handle out, const nb::kwargs& kwargs) {
  const std::vector<Port>& ports = self.program.inputs();
  if (const size_t given = args.size() + kwargs.size(); given != ports.size()) {
    Raise(PyExc_TypeError, "the program takes the inputs ",
          nb::repr(Describe(ports).keys()).c_str(), ", but was given ",
          std::to_string(given));
  }
  Inputs inputs(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    const std::string& name = ports[i].name;
    const nb::handle input =
        i < args.size() ? nb::handle(args[i])
                        : PyDict_GetItemString(kwargs.ptr(), name.c_str());
    if (!input) Raise(PyExc_TypeError, "input ", name, " is missing");
    inputs.Add(Array::Dense(input, name));
    inputs.arrays.back().Expect(ports[i].dtype, name);
  }
  return self.Run(inputs, self.program.output_types(inputs.tensors), out);
}

void BindProgram(nb::module_& module) {
  BindImmutable<BoundProgram>(
      module, "Program",
      "A compiled graph, from `compile` or `Function.compile`.\n\n"
      "It is immutable, and many threads may call it at once.")
      .def("__call__", &CallProgram, nb::arg("inputs"),
           nb::arg("out") = nb::none(), nb::arg("named"),
           nb::sig("def __call__(self, *inputs: object, out: object = None, "
                   "**named: object) -> typing.Any"),
           "Runs on inputs given in order or by name.\n\n"
           "Returns an array, or a tuple if there are several outputs.")
      .def_prop_ro(
          "inputs",
          [](const BoundProgram& self) {
            return Describe(self.program.inputs());
          },
          "Each input's (shape, dtype) by name; None is a dynamic size.")
      .def_prop_ro(
          "outputs",
          [](const BoundProgram& self) {
            return Describe(self.program.outputs());
          },
          "Each output's (shape, dtype) by name.")
      .def_prop_ro(
          "kernel_count",
          [](const BoundProgram& self) { return self.program.kernel_count(); },
          "The passes over memory. A matmul and its epilogue count as one.")
      .def(
          "explain",
          [](const BoundProgram& self) { return self.program.Explain(); },
          "The kernels and their IR, for people to read.");
}

void BindGraph(nb::module_& module) {
  using Node = Graph::Node;
  nb::class_<Node>(module, "Node").def(nb::init<double>());
  nb::class_<CompileOptions>(module, "CompileOptions")
      .def(nb::init<>())
      .def("set", &CompileOptions::Set);
  nb::class_<BoundGraph>(module, "Graph")
      .def(nb::init<>())
      .def("input",
           [](BoundGraph& self, std::string_view name, const Sizes& sizes,
              nb::handle dtype) {
             return self.graph.Input(name, ToShape(sizes),
                                     ToDType(dtype, name));
           })
      .def("constant", &BoundGraph::Copy, nb::arg(), nb::arg().none())
      .def("lend", &BoundGraph::Lend)
      .def("type_of",
           [](const BoundGraph& self, Node node) {
             const auto [dtype, shape] = self.graph.TypeOf(node);
             return Describe(shape, dtype);
           })
      .def("define", [](BoundGraph& self,
                        std::string_view text) { self.graph.Define(text); })
      .def("apply",
           [](BoundGraph& self, std::string_view name,
              const std::vector<Node>& inputs, const Keywords& keywords) {
             return self.graph.Ops(name, inputs, ToAttributes(keywords));
           })
      .def("output", [](BoundGraph& self,
                        std::string_view name) { self.graph.Output(name); })
      .def("output",
           [](BoundGraph& self, Node node) { self.graph.Output(node); })
      .def(
          "compile",
          [](BoundGraph& self, bool returns_tuple,
             const std::vector<bool>& is_unsigned,
             const CompileOptions& options) {
            std::optional<Program> program;
            RunWork(self.constant_elements, [&](const Executor& executor) {
              program = self.graph.CompileAndClear(executor, options);
            });
            return BoundProgram{*program, self.constant_elements, returns_tuple,
                                is_unsigned};
          },
          nb::arg("returns_tuple"), nb::arg("unsigned"), nb::arg("options"));
}

}  // namespace

nb::object BoundProgram::Run(const Inputs& inputs,
                             const std::vector<TensorType>& types,
                             nb::handle out) const {
  std::vector<Output> outputs = MakeOutputs(types, is_unsigned, out);
  double elements = constant_elements;
  for (const Array& input : inputs.arrays) elements += input.elements();
  for (const Output& output : outputs) elements += output.array().elements();
  std::vector<Tensor> targets(outputs.size());
  Status status;
  // The program works in place where it can, and else refuses before it writes.
  do {
    for (size_t i = 0; i < outputs.size(); ++i) {
      targets[i] = outputs[i].array().tensor();
    }
    RunWork(elements, [&](const Executor& executor) {
      status = program.Run(inputs.tensors, targets, executor);
    });
  } while (status.code() == StatusCode::kInvalidArgument &&
           AvoidInputs(outputs, inputs));
  Check(status);
  const auto finish = [&](size_t i) {
    const nb::object result = outputs[i].Finish();
    return is_unsigned[i] ? Reinterpreted(result, "int64", "uint64") : result;
  };
  if (!returns_tuple) return finish(0);
  nb::list results;
  for (size_t i = 0; i < outputs.size(); ++i) results.append(finish(i));
  return nb::tuple(results);
}

void BindGraphs(nb::module_& module) {
  BindProgram(module);
  BindGraph(module);
}

}  // namespace jitkern::python

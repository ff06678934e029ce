// What a call of a fused function or an operator does each time: it finds the
// program for its arguments, and runs it. _function.py compiles the programs.
#include <string>

#include "graphs.h"
#include "module.h"

namespace jitkern::python {
namespace {

// The base of a value in a trace.
struct Symbol {};

// Sorts arguments into the arrays, which a program takes, and all that the
// program depends on.
class Arguments {
 public:
  // `kwargs` may be null.
  Arguments(nb::handle args, nb::handle kwargs)
      : args_(args), inputs_(PyTuple_Size(args.ptr())) {
    for (const nb::handle argument : nb::borrow<nb::tuple>(args)) {
      Add(argument, 0);
    }
    if (!kwargs) return;
    for (const auto [name, argument] : nb::borrow<nb::dict>(kwargs)) {
      if (IsOut(name)) {
        out_ = argument;
        continue;
      }
      keywords_.emplace_back(name, argument);
      fixed_.push_back(nb::borrow(name));
      kinds_ += '=';
      Add(argument, 0);
    }
  }

  nb::handle out() const { return out_; }
  bool has_symbol() const { return has_symbol_; }
  const Inputs& inputs() const { return inputs_; }

  nb::object TraceKey() const { return Key(kinds_); }
  nb::object ProgramKey() const { return Key(kinds_ + '/' + unit_axes_); }

  nb::object PassTo(nb::handle method) const {
    nb::list arrays;
    for (const Array& array : inputs_.arrays) arrays.append(array.object());
    nb::dict kwargs;
    for (const auto& [name, argument] : keywords_) kwargs[name] = argument;
    return method(TraceKey(), ProgramKey(), arrays, args_, kwargs);
  }

 private:
  static bool IsOut(nb::handle name) {
    return PyUnicode_CompareWithASCIIString(name.ptr(), "out") == 0;
  }

  nb::object Key(const std::string& text) const {
    nb::bytes bytes(text.data(), text.size());
    if (fixed_.empty()) return bytes;
    nb::object key = Own(PyTuple_New(std::ssize(fixed_) + 1));
    PyTuple_SetItem(key.ptr(), 0, bytes.release().ptr());
    for (Py_ssize_t i = 0; i < std::ssize(fixed_); ++i) {
      PyTuple_SetItem(key.ptr(), i + 1, fixed_[i].inc_ref().ptr());
    }
    return key;
  }

  template <class T>
  void AddKind(char tag, const T& value) {
    kinds_ += tag;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer is a kind too.
    kinds_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  void AddArray(Array array) {
    const Shape& shape = array.shape();
    char units = 0;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      units |= static_cast<char>((shape[axis] == 1) << axis);
    }
    unit_axes_ += units;
    AddKind('a', std::array{static_cast<char>(array.dtype()),
                            static_cast<char>(shape.rank())});
    inputs_.Add(std::move(array));
  }

  void Add(nb::handle argument, int depth) {
    constexpr int kMaxDepth = 8;
    PyObject* const object = argument.ptr();
    if (IsArray(argument)) {
      AddArray(Array::Dense(argument, "an argument"));
    } else if (IsNumpyNumber(argument)) {
      // Numbers go by their bits, since NaN differs from itself, and -0.0 does
      // not from 0.0.
      AddKind('n', Py_TYPE(object));
      fixed_.push_back(argument.attr("tobytes")());
    } else if (PyFloat_Check(object)) {
      AddKind('f', PyFloat_AsDouble(object));
    } else if (PyTuple_CheckExact(object) || PyList_CheckExact(object)) {
      if (depth == kMaxDepth) {
        Raise(PyExc_ValueError, "an argument nests lists more than ",
              std::to_string(kMaxDepth), " deep");
      }
      kinds_ += PyList_CheckExact(object) ? '[' : '(';
      for (const nb::handle item : argument) Add(item, depth + 1);
      kinds_ += ')';
    } else if (nb::isinstance<Symbol>(argument)) {
      has_symbol_ = true;
    } else {
      // With its type, since True equals 1.
      AddKind('o', Py_TYPE(object));
      fixed_.push_back(nb::borrow(argument));
    }
  }

  nb::handle args_;
  std::vector<std::pair<nb::handle, nb::handle>> keywords_;
  nb::handle out_ = Py_None;
  Inputs inputs_;
  std::string unit_axes_;  // a byte for each array: its axes of size 1
  std::string kinds_;
  std::vector<nb::object> fixed_;
  bool has_symbol_ = false;
};

struct Choice {
  nb::object program;
  std::vector<TensorType> outputs;
};

Choice Choose(nb::handle function, const Arguments& arguments) {
  const auto fit = [&arguments](const nb::object& program) {
    return Choice{program,
                  nb::cast<const BoundProgram&>(program).program.output_types(
                      arguments.inputs().tensors)};
  };
  const nb::object key = arguments.ProgramKey();
  const nb::object programs = function.attr("_programs");
  nb::object general =
      nb::borrow(PyDict_GetItemWithError(programs.ptr(), key.ptr()));
  if (!general) {
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    general = arguments.PassTo(function.attr("_compile_general"));
  }
  try {
    if (!general.is_none()) return fit(general);
  } catch (const Error&) {
    // With the sizes fixed, it either compiles or fails with a better message.
  }
  return fit(arguments.PassTo(function.attr("_compile_exact")));
}

// A slot of the type: as a method, a small call would take a fifth longer.
PyObject* CallFunction(PyObject* self, PyObject* args, PyObject* kwargs) try {
  const nb::handle function = self;
  const Arguments arguments(args, kwargs);
  if (arguments.has_symbol()) {
    const nb::object inlined = function.attr("_inline")(
        nb::handle(args), kwargs ? nb::borrow<nb::dict>(kwargs) : nb::dict());
    return inlined.inc_ref().ptr();
  }
  const auto [program, outputs] = Choose(function, arguments);
  return nb::cast<const BoundProgram&>(program)
      .Run(arguments.inputs(), outputs, arguments.out())
      .release()
      .ptr();
} catch (nb::python_error& error) {
  error.restore();
  return nullptr;
} catch (const std::exception&) {
  SetError(ToStatus(std::current_exception()));
  return nullptr;
}

nb::object Compile(nb::handle function, const nb::args& args,
                   const nb::kwargs& kwargs) {
  const Arguments arguments(args, kwargs);
  if (arguments.has_symbol()) {
    Raise(PyExc_TypeError, "compile takes arrays, not the values of a trace");
  }
  return Choose(function, arguments).program;
}

struct Dispatcher {};

}  // namespace

void BindDispatcher(nb::module_& module) {
  nb::class_<Symbol>(module, "Symbol").def(nb::init<>());
  const PyType_Slot slots[] = {
      {Py_tp_call, reinterpret_cast<void*>(CallFunction)}, {}};
  nb::class_<Dispatcher>(module, "Dispatcher", nb::type_slots(slots))
      .def(nb::init<>())
      .def("compile", &Compile,
           nb::sig("def compile(self, *args: object, **kwargs: object) -> "
                   "Program"),
           "The program that a call with these arguments runs.\n\n"
           "Its inputs are the arrays among them.");
}

}  // namespace jitkern::python

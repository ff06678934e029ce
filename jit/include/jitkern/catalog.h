// Kernels by name, on tensors, with everything checked.
//
//   Status s = Call("layer_norm", {x}, {y}, {{"epsilon", 1e-6}});
//
// A name is spelled in any way that to_kerneltype takes. All of this is
// thread-safe.
#ifndef JITKERN_CATALOG_H_
#define JITKERN_CATALOG_H_

#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "jitkern/kernels.h"
#include "jitkern/status.h"
#include "jitkern/tensor.h"

namespace jitkern {

// A named integer, real number or text. Enumerators and bools are integers.
struct JITKERN_API Attribute {
  template <class T,
            std::enable_if_t<std::is_convertible_v<T, double>, int> = 0>
  Attribute(std::string_view name, T number)
      : name(name),
        value(static_cast<
              std::conditional_t<std::is_floating_point_v<T>, double, int64_t>>(
            number)) {}
  Attribute(std::string_view name, std::string_view text)
      : name(name), value(std::string(text)) {}
  Attribute(const Attribute& other);
  Attribute(Attribute&& other) noexcept;
  Attribute& operator=(const Attribute& other);
  Attribute& operator=(Attribute&& other) noexcept;
  ~Attribute();

  // Each throws Error for a value of another kind. 2.0 is an integer too.
  int64_t integer() const;
  double real() const;
  const std::string& text() const;

  std::string name;
  std::variant<int64_t, double, std::string> value;
};

// "epsilon = 1e-05".
JITKERN_API std::string to_string(const Attribute& attribute);

// Stands for the highest version that a kernel has.
inline constexpr int kNewestVersion = 0;

// Runs a kernel. Never throws; a call that fails its checks writes nothing.
// An optional operand is left off the end of its list, or given as Tensor().
JITKERN_API Status Call(std::string_view name, Span<ConstTensor> inputs,
                        Span<Tensor> outputs, Span<Attribute> attributes = {});
JITKERN_API Status Call(KernelType type, int version, Span<ConstTensor> inputs,
                        Span<Tensor> outputs, Span<Attribute> attributes = {});

// The Status that Call makes of an exception; OK for null. It gives
// the functions that throw the same codes, such as kNotFound from FindKernel.
JITKERN_API Status ToStatus(const std::exception_ptr& exception);

struct TensorType {
  DType dtype = DType::kF32;
  Shape shape;
};

// What each output, optional or not, must be for these inputs, whose data is
// not read and may be null. Allocates only if `outputs` has to grow.
JITKERN_API Status InferOutputs(std::string_view name, Span<ConstTensor> inputs,
                                Span<Attribute> attributes,
                                std::vector<TensorType>* outputs);

struct OperandInfo {
  std::string name;
  std::string shape;           // such as "[..., n]"; empty in a user's kernel
  std::optional<DType> dtype;  // set if it does not follow the kernel's dtype
  bool optional = false;
};

struct KernelInfo {
  std::string name;
  KernelType type = kNone;
  int version = 1;
  bool built_in = true;
  std::string summary;
  std::vector<DType> dtypes;  // empty if a user's kernel takes any
  std::vector<OperandInfo> inputs;
  std::vector<OperandInfo> outputs;
  std::vector<Attribute> attributes;  // with their defaults
  // Best first: those of "JitCode", "Intrinsic" and "Refer" that this CPU and
  // the options allow, or "User".
  std::vector<std::string> implementations;
};

// Every kernel that a name leads to, by id and then version. These three count
// as first use for Configure. FindKernel throws Error, which suggests the
// nearest name.
JITKERN_API std::vector<KernelInfo> Catalog();
JITKERN_API KernelInfo FindKernel(std::string_view name,
                                  int version = kNewestVersion);
JITKERN_API KernelInfo FindKernel(KernelType type,
                                  int version = kNewestVersion);

// A KernelInfo with no `implementations`, which lasts until the process ends.
struct KernelDeclaration : KernelInfo {
  std::string signature;  // such as "x[..., n] -> y[..., n]"
};

// Like Catalog and FindKernel, but they do not count as first use.
JITKERN_API std::vector<const KernelDeclaration*> KernelDeclarations();
JITKERN_API const KernelDeclaration& FindDeclaration(
    std::string_view name, int version = kNewestVersion);

// What a user's kernel is called with.
class JITKERN_API Context {
 public:
  Context(Span<ConstTensor> inputs, Span<Tensor> outputs,
          Span<Attribute> attributes, Span<Attribute> defaults)
      : inputs_(inputs),
        outputs_(outputs),
        attributes_(attributes),
        defaults_(defaults) {}

  Span<ConstTensor> inputs() const { return inputs_; }
  Span<Tensor> outputs() const { return outputs_; }
  // As given with the call, or its default. Throws Error if not declared.
  const Attribute& attribute(std::string_view name) const;

 private:
  Span<ConstTensor> inputs_;
  Span<Tensor> outputs_;
  Span<Attribute> attributes_;
  Span<Attribute> defaults_;
};

// A user's kernel. Call checks all that is declared here, and null, misaligned
// or overlapping data, before it runs `compute`.
struct Operator {
  std::string name;
  int version = 1;
  std::string summary;
  std::vector<std::string> inputs;    // their names
  std::vector<std::string> outputs;   // at least one
  std::vector<Attribute> attributes;  // with their defaults
  std::vector<DType> dtypes;          // of the first input; empty for any
  bool in_place = true;  // whether an output may be exactly an input

  // May run on many threads at once. An exception becomes a Status.
  std::function<Status(const Context&)> compute;

  // Optional: what output `index` must be; InferOutputs and graphs need it.
  // The context has no outputs and perhaps no data. Throws Error for bad
  // inputs.
  std::function<TensorType(const Context&, int index)> output_type;
};

// Adds `op` until the process ends. The versions of a name share one id, from
// 1000. Refuses a version that exists, and a name that to_kerneltype would
// confuse with another user's. `op` hides a built-in kernel or an operator of
// graphs that has its name; ids and symbols such as + still reach those.
JITKERN_API Status Register(Operator op);

}  // namespace jitkern

#endif  // JITKERN_CATALOG_H_

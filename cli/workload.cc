#include "cli/workload.h"

#include <unistd.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "helper/catalog/name.h"
#include "helper/runtime/keys.h"
#include "jit/base/error.h"

namespace jitkern::cli {
namespace {

// Outputs start as this byte, so that an element which is not written shows.
// As a float or a double it is a tiny number.
constexpr int kUnwritten = 0x11;

std::vector<double> Widened(const ConstTensor& tensor) {
  const auto widen = [&tensor](const auto* data) {
    return std::vector<double>(data, data + tensor.size());
  };
  if (tensor.dtype() == DType::kF32) return widen(tensor.data<float>());
  if (tensor.dtype() == DType::kF64) return widen(tensor.data<double>());
  if (tensor.dtype() == DType::kI32) return widen(tensor.data<int32_t>());
  return widen(tensor.data<int64_t>());
}

// The type of each operand; one that is left out is empty.
std::vector<TensorType> OperandTypes(const catalog::Entry& entry,
                                     const std::vector<Size>& given,
                                     const Request& request) {
  const catalog::Signature& signature = entry.signature;
  int64_t rows = 1;
  std::array<int, catalog::kMaxSizes> sizes = {};
  for (const Size& size : given) {
    const int index = SizeIndex(entry, size.name);
    if (index < 0) rows *= size.value;
    if (index >= 0) sizes[index] = static_cast<int>(size.value);
  }
  std::vector<TensorType> types;
  for (const catalog::Operand& operand :
       std::span(signature.operands, signature.count)) {
    types.push_back({operand.dtype.value_or(request.dtype),
                     catalog::ShapeOf(operand, {rows}, sizes)});
  }
  for (const std::string& name : request.without) {
    const auto* found = std::ranges::find_if(
        signature.operands, [&](const catalog::Operand& operand) {
          return operand.optional &&
                 catalog::Name(signature[operand.name]) == catalog::Name(name);
        });
    if (found == std::end(signature.operands)) {
      Fail({"no optional operand is named ", Quoted(name)});
    }
    types[found - signature.operands].shape = {0};
  }
  return types;
}

// The system would grant more, and end the process once it is touched.
void CheckFitsInMemory(const std::vector<TensorType>& types) {
  // An output is also held twice over as doubles.
  double bytes = 0;
  for (const TensorType& type : types) {
    const int64_t size = type.shape.elements();
    bytes += size < 0 ? INFINITY : 16.0 * static_cast<double>(size);
  }
  const int64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (bytes > static_cast<double>(memory)) {
    Fail({"the shape is too large for this machine's ", memory >> 20, " MiB"});
  }
}

}  // namespace

Key KeyOf(const Request& request) {
  const catalog::Kernel kernel = catalog::Find(request.kernel);
  const catalog::Entry& entry = *kernel.built_in;
  const auto types =
      OperandTypes(entry, ResolveSizes(entry, request.shape), request);
  std::vector<ConstTensor> inputs;
  for (const TensorType& type :
       std::span(types).first(entry.signature.inputs)) {
    // Any address but null says that an optional input is there.
    inputs.emplace_back(type.shape.elements() != 0 ? &type : nullptr,
                        type.dtype, type.shape);
  }
  const Precision precision =
      request.dtype == DType::kF32 ? Precision::kFloat : Precision::kDouble;
  return std::visit(
      [&](const auto& attr) { return MakeKey(kernel.type, precision, attr); },
      catalog::AttrFor(kernel, inputs, request.attributes));
}

Workload::Workload(const Request& request)
    : kernel_(catalog::Find(request.kernel)),
      sizes_(ResolveSizes(*kernel_.built_in, request.shape)) {
  const catalog::Signature& signature = kernel_.built_in->signature;
  try {
    const auto types = OperandTypes(*kernel_.built_in, sizes_, request);
    CheckFitsInMemory(types);
    for (int i = 0; i < signature.count; ++i) {
      const catalog::Operand& operand = signature.operands[i];
      BufferBuilder builder(types[i].dtype, types[i].shape);
      if (operand.index_limit) {
        const auto height = std::ranges::find(
            sizes_, signature[signature.size_names[*operand.index_limit]],
            &Size::name);
        builder.Random(0, height->value, i);
      } else if (i < signature.inputs) {
        builder.Random(operand.nonnegative ? 0 : -2, 2, i);
      }
      Tensor tensor = buffers_.emplace_back(builder.Build());
      if (operand.optional && tensor.size() == 0) tensor = Tensor();
      if (i < signature.inputs) inputs_.push_back(tensor);
      if (i >= signature.inputs) outputs_.push_back(tensor);
    }
    arguments_ =
        catalog::CheckArguments(kernel_, inputs_, outputs_, request.attributes);
  } catch (const Error& error) {
    Fail({kernel_.name(), ": ", error.what()});
  }
}

bool Workload::IsTableHeight(int size) const {
  return std::ranges::any_of(kernel_.built_in->signature.operands,
                             [size](const catalog::Operand& operand) {
                               return operand.index_limit == size;
                             });
}

int64_t Workload::items() const {
  int64_t items = arguments_.rows;
  for (int i = 0; i < kernel_.built_in->signature.size_count; ++i) {
    if (!IsTableHeight(i)) items *= arguments_.sizes[i];
  }
  return items;
}

int64_t Workload::bytes() const {
  int64_t bytes = 0;
  for (size_t i = 0; i < buffers_.size(); ++i) {
    const catalog::Operand& operand = kernel_.built_in->signature.operands[i];
    const bool is_table =
        operand.rank > 0 && IsTableHeight(operand.axes[0].size);
    bytes += is_table ? items() * ElementBytes(buffers_[i].dtype())
                      : BytesOf(buffers_[i]).bytes;
  }
  return bytes;
}

std::vector<internal::Candidate> Workload::Implementations() const {
  const Precision precision = arguments_.precision;
  return internal::Candidates(
      kernel_.type, precision,
      catalog::BestFunction(kernel_.type, precision, arguments_.attr));
}

std::vector<std::vector<double>> Workload::Results(Function function) {
  for (const Tensor& output : outputs_) {
    if (output.size() > 0)
      std::memset(output.data(), kUnwritten, BytesOf(output).bytes);
  }
  Run(function);
  std::vector<std::vector<double>> results;
  for (const Tensor& output : outputs_) results.push_back(Widened(output));
  return results;
}

double Workload::ErrorOf(Function function) {
  const Function refer = internal::Refer(kernel_.type, arguments_.precision);
  if (expected_.empty()) expected_ = Results(refer);
  if (function == refer) return 0;
  const std::vector<std::vector<double>> results = Results(function);
  double error = 0;
  for (size_t output = 0; output < results.size(); ++output) {
    const bool is_exact = outputs_[output].dtype() != inputs_[0].dtype();
    double scale = 1;
    double largest = 0;
    for (size_t i = 0; i < results[output].size(); ++i) {
      const double expected = expected_[output][i];
      if (std::isfinite(expected)) scale = std::max(scale, std::abs(expected));
      if (results[output][i] == expected) continue;
      const double difference = std::abs(results[output][i] - expected);
      if (is_exact || std::isnan(difference)) return INFINITY;
      largest = std::max(largest, difference);
    }
    error = std::max(error, largest / scale);
  }
  return error;
}

double Workload::tolerance() const {
  // A few roundings for a formula, and one for each term of a sum.
  constexpr double kFormula = 16;
  return (kFormula + std::ranges::max(arguments_.sizes)) *
         (arguments_.precision == Precision::kFloat ? FLT_EPSILON
                                                    : DBL_EPSILON);
}

}  // namespace jitkern::cli

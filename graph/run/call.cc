#include "graph/run/call.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "graph/model/limits.h"
#include "graph/run/blocks.h"
#include "helper/catalog/arguments.h"
#include "jit/base/status.h"
#include "jitkern/kernels.h"
#include "ops/parallel.h"

namespace jitkern::graph {
namespace {

void Initialize(const Initializer& initializer, std::span<ConstTensor> inputs,
                const Tensor& output) {
  const size_t bytes = output.size() * ElementBytes(output.dtype());
  if (bytes == 0) return;
  // An output that is also an input has its values, and the kernel needs them.
  const auto is_output = [&output](const ConstTensor& input) {
    return input.data() == output.data() && input.size() > 0;
  };
  if (std::ranges::any_of(inputs, is_output)) return;
  if (initializer.input == kNowhere) {
    std::memset(output.data(), 0, bytes);
  } else {
    std::memcpy(output.data(), inputs[initializer.input].data(), bytes);
    inputs[initializer.input] = output;
  }
}

// The assumed cost of a called kernel, in multiply-adds for each element.
constexpr double kElementCost = 8;

void Check(const Status& status) {
  if (!status.ok()) throw CodedError(status.code(), status.message());
}

// Splits the leading axes, which the signature writes as `...`.
class RowSplit {
 public:
  RowSplit(const catalog::Kernel& kernel, Span<ConstTensor> inputs,
           Span<Tensor> outputs, Span<Attribute> attributes,
           const catalog::Arguments& arguments)
      : kernel_(kernel),
        inputs_(inputs),
        outputs_(outputs),
        attributes_(attributes),
        arguments_(arguments) {}

  void operator()(IndexRange run, std::byte* /*scratch*/) const {
    const int64_t period = arguments_.period;
    const int64_t end = End(run);
    for (int64_t row = run.start; row < end;) {
      // A call takes whole periods of the operands that repeat, or part of one.
      const int64_t rows = std::min(end - row, period - row % period);
      const int64_t periods = rows == period ? (end - row) / period : 1;
      Check(CallRows(row, periods, rows));
      row += periods * rows;
    }
  }

 private:
  Status CallRows(int64_t first, int64_t periods, int64_t rows) const {
    const catalog::Signature& signature = kernel_.built_in->signature;
    const auto slice = [&](size_t index, const ConstTensor& whole) {
      const catalog::Operand& operand = signature.operands[index];
      const int64_t leading[] = {periods, rows};
      const int64_t row = operand.repeats       ? first % arguments_.period
                          : operand.has_leading ? first
                                                : 0;
      return Tensor(
          arguments_.Row(static_cast<int>(index), row).data, whole.dtype(),
          catalog::ShapeOf(operand,
                           operand.repeats ? Span<int64_t>(&rows, 1)
                                           : Span<int64_t>(leading, 2),
                           arguments_.sizes));
    };
    ConstTensor inputs[catalog::kMaxOperands];
    Tensor outputs[catalog::kMaxOperands];
    for (size_t i = 0; i < inputs_.size(); ++i)
      inputs[i] = slice(i, inputs_[i]);
    for (size_t i = 0; i < outputs_.size(); ++i) {
      outputs[i] = slice(signature.inputs + i, outputs_[i]);
    }
    return Call(kernel_.type, kernel_.version(), {inputs, inputs_.size()},
                {outputs, outputs_.size()}, attributes_);
  }

  const catalog::Kernel& kernel_;
  const Span<ConstTensor> inputs_;
  const Span<Tensor> outputs_;
  const Span<Attribute> attributes_;
  const catalog::Arguments& arguments_;
};

// Splits the queries too, as there may be fewer heads than threads. Call cannot
// do that: it takes the queries to be the last positions.
template <class T>
void SplitCausalSoftmax(const catalog::Arguments& arguments, double cost,
                        const Executor& executor) {
  const auto softmax = GetDefaultBestFunc<CausalSoftmaxTuple<T>>(arguments.n);
  const int64_t n = arguments.n;
  const int64_t queries = arguments.sizes[0];
  const int64_t blocks_per_head = CeilDiv(queries, kRowsPerUnit);
  const auto run = [&](IndexRange blocks, std::byte* /*scratch*/) {
    for (int64_t block = blocks.start; block < End(blocks); ++block) {
      const int64_t head = block / blocks_per_head;
      const int64_t query = block % blocks_per_head * kRowsPerUnit;
      const T* x = arguments.Row(0, head);
      T* y = arguments.Row(1, head);
      softmax(x + query * n, y + query * n, arguments.n,
              static_cast<int>(std::min(kRowsPerUnit, queries - query)),
              static_cast<int>(n - queries + query),
              arguments.attribute<float>(0));
    }
  };
  internal::ParallelFor(executor, {arguments.rows * blocks_per_head, cost},
                        run);
}

// As Call, with the same bits, but it throws. A kernel without leading axes, or
// a user's, runs on the calling thread.
void CallInParallel(const catalog::Kernel& kernel, Span<ConstTensor> inputs,
                    Span<Tensor> outputs, Span<Attribute> attributes,
                    const Executor& executor) {
  double cost = 0;
  if (kernel.built_in != nullptr && kernel.built_in->signature.has_leading) {
    for (const ConstTensor& input : inputs)
      cost = std::max(cost, static_cast<double>(input.size()) * kElementCost);
  }
  if (internal::UsefulTasks(cost, executor.threads()) == 1) {
    return Check(
        Call(kernel.type, kernel.version(), inputs, outputs, attributes));
  }
  catalog::Arguments arguments;
  try {
    arguments = catalog::CheckArguments(kernel, inputs, outputs, attributes);
  } catch (const Error& error) {
    Fail({kernel.name(), ": ", error.what()});
  }
  if (!arguments.has_work) return;
  if (kernel.type != kCausalSoftmax) {
    internal::ParallelFor(
        executor, {arguments.rows, cost},
        RowSplit(kernel, inputs, outputs, attributes, arguments));
  } else if (arguments.precision == Precision::kFloat) {
    SplitCausalSoftmax<float>(arguments, cost, executor);
  } else {
    SplitCausalSoftmax<double>(arguments, cost, executor);
  }
}

}  // namespace

void CallStage::Run(const Frame& frame, const Executor& executor) const {
  ConstTensor sources[kMaxCallOperands];
  Tensor targets[kMaxCallOperands];
  const auto view = [&frame](const Placed& placed) {
    return Tensor(frame.Address(placed), placed.dtype,
                  frame.Sizes(placed.shape));
  };
  std::ranges::transform(inputs, sources, view);
  std::ranges::transform(outputs, targets, view);
  for (const Initializer& initializer : initializers) {
    Initialize(initializer, {sources, inputs.size()},
               targets[initializer.output]);
  }
  CallInParallel(kernel, {sources, inputs.size()}, {targets, outputs.size()},
                 attributes, executor);
}

std::vector<Initializer> InitializersOf(const catalog::Kernel& kernel) {
  // Only the selected rows of `param`.
  if (kernel.type == kSgd) return {{.output = 0, .input = 1}};
  // All of `track` but its first row.
  if (kernel.type == kCRFDecoding) return {{.output = 1}};
  std::vector<Initializer> initializers;
  for (int i = 0;
       kernel.user != nullptr && i < std::ssize(kernel.user->outputs); ++i) {
    initializers.push_back({.output = i});
  }
  return initializers;
}

bool CallStage::CanOverwrite(int output, int input) const {
  if (kernel.user != nullptr) {
    return kernel.user->in_place &&
           outputs[output].shape == inputs[input].shape;
  }
  const catalog::Entry& entry = *kernel.built_in;
  return entry.MayOverwrite(entry.signature.inputs + output, input);
}

}  // namespace jitkern::graph

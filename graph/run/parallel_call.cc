#include "graph/run/parallel_call.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "graph/run/tasks.h"
#include "helper/catalog/arguments.h"
#include "jit/base/arithmetic.h"
#include "jit/base/error.h"
#include "jitkern/kernels.h"

namespace jitkern::graph {
namespace {

// The assumed cost of a called kernel, in instructions for each element.
constexpr double kElementCost = 16;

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

  Status Run(int max_tasks, const Executor& executor) && {
    tasks_ = std::min(max_tasks, arguments_.rows);
    executor.Run(tasks_, [this](int task) { RunTask(task); });
    return std::move(failure_);
  }

 private:
  void RunTask(int task) {
    const int64_t period = arguments_.period;
    const int64_t end = PartStart(arguments_.rows, tasks_, task + 1);
    for (int64_t row = PartStart(arguments_.rows, tasks_, task); row < end;) {
      // A call takes whole periods of the operands that repeat, or part of one.
      const int64_t rows = std::min(end - row, period - row % period);
      const int64_t periods = rows == period ? (end - row) / period : 1;
      Status status = CallRows(row, periods, rows);
      if (!status.ok() && !failed_.test_and_set()) failure_ = std::move(status);
      row += periods * rows;
    }
  }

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
  int tasks_ = 0;
  std::atomic_flag failed_;
  Status failure_;
};

// Splits the queries too, as there may be fewer heads than threads. Call cannot
// do that: it takes the queries to be the last positions. Later queries see
// more keys, so the tasks take blocks of rows in turn.
template <class T>
void SplitCausalSoftmax(const catalog::Arguments& arguments, int max_tasks,
                        const Executor& executor) {
  const auto softmax = GetDefaultBestFunc<CausalSoftmaxTuple<T>>(arguments.n);
  const int64_t n = arguments.n;
  const int64_t queries = arguments.sizes[0];
  const int64_t blocks_per_head = CeilDiv(queries, kRowsPerUnit);
  const int64_t blocks = arguments.rows * blocks_per_head;
  const int tasks = static_cast<int>(std::min<int64_t>(max_tasks, blocks));
  const auto run = [&](int task) {
    for (int64_t block = task; block < blocks; block += tasks) {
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
  // A std::function holds one reference without allocating.
  executor.Run(tasks, [&run](int task) { run(task); });
}

}  // namespace

Status CallInParallel(const catalog::Kernel& kernel, Span<ConstTensor> inputs,
                      Span<Tensor> outputs, Span<Attribute> attributes,
                      const Executor& executor) {
  int tasks = 1;
  if (kernel.built_in != nullptr && kernel.built_in->signature.has_leading) {
    int64_t elements = 0;
    for (const ConstTensor& input : inputs) {
      elements = std::max(elements, input.size());
    }
    tasks = TaskCount(static_cast<double>(elements) * kElementCost,
                      executor.threads());
  }
  if (tasks == 1) {
    return Call(kernel.type, kernel.version(), inputs, outputs, attributes);
  }
  catalog::Arguments arguments;
  try {
    arguments = catalog::CheckArguments(kernel, inputs, outputs, attributes);
  } catch (const Error& error) {
    Fail({kernel.name(), ": ", error.what()});
  }
  if (!arguments.has_work) return {};
  if (kernel.type != kCausalSoftmax) {
    return RowSplit(kernel, inputs, outputs, attributes, arguments)
        .Run(tasks, executor);
  }
  (arguments.precision == Precision::kFloat
       ? SplitCausalSoftmax<float>
       : SplitCausalSoftmax<double>)(arguments, tasks, executor);
  return {};
}

}  // namespace jitkern::graph

// A built-in kernel with random operands, made from its catalog entry alone.
#ifndef JITKERN_CLI_WORKLOAD_H_
#define JITKERN_CLI_WORKLOAD_H_

#include <cstdint>
#include <string>
#include <vector>

#include "cli/sizes.h"
#include "helper/catalog/arguments.h"
#include "jit/base/key.h"
#include "jitkern/buffer.h"

namespace jitkern::cli {

struct Request {
  std::string kernel;
  std::string shape = {};  // as ResolveSizes takes it
  DType dtype = DType::kF32;
  std::vector<Attribute> attributes = {};
  std::vector<std::string> without = {};  // optional operands to leave out
};

// The key of the code that a request would run. It needs no operands.
Key KeyOf(const Request& request);

class Workload {
 public:
  // Throws Error for a request that Call would refuse.
  explicit Workload(const Request& request);

  const catalog::Kernel& kernel() const { return kernel_; }
  const std::vector<Size>& sizes() const { return sizes_; }
  const catalog::Arguments& arguments() const { return arguments_; }
  Span<ConstTensor> inputs() const { return inputs_; }
  Span<Tensor> outputs() const { return outputs_; }

  // The product of the sizes, but for the height of a table that is indexed.
  int64_t items() const;
  // Of all operands, counting only the indexed rows of a table.
  int64_t bytes() const;

  // Best first, so the reference is last.
  std::vector<internal::Candidate> Implementations() const;

  void Run(Function function) const {
    catalog::Run(*kernel_.built_in, function, arguments_);
  }

  // The largest difference from the reference's results, over the largest of
  // those or 1. Infinite if an integer differs or a NaN appears.
  double ErrorOf(Function function);
  // What rounding alone can explain.
  double tolerance() const;

 private:
  std::vector<std::vector<double>> Results(Function function);
  bool IsTableHeight(int size) const;

  catalog::Kernel kernel_;
  std::vector<Size> sizes_;
  std::vector<Buffer> buffers_;
  std::vector<ConstTensor> inputs_;
  std::vector<Tensor> outputs_;
  catalog::Arguments arguments_;
  std::vector<std::vector<double>> expected_;
};

}  // namespace jitkern::cli

#endif  // JITKERN_CLI_WORKLOAD_H_

// A convolution with so few windows that packing its weights would take longer
// than using them. A plain product reads them as they lie. It takes copies of
// the windows, or if it is transposed, gives what is added to each window.
#ifndef JITKERN_OPS_CONV_UNPACKED_CONV_H_
#define JITKERN_OPS_CONV_UNPACKED_CONV_H_

#include <optional>

#include "jit/gemm/epilogue.h"
#include "jitkern/conv.h"
#include "jitkern/gemm.h"
#include "ops/conv/weights.h"

namespace jitkern::internal {

class UnpackedConv {
 public:
  // Takes a checked description, with no residual, and no activation but kClip.
  explicit UnpackedConv(const ConvDesc& desc);

  // Whether it is faster than packing.
  bool Suits(const ImageArgs& args, const ConvSource& source) const;
  // The epilogue is as ConvEngine's, but has its scratch. It allocates, as
  // packing does.
  void Run(const ImageArgs& args, const ConvSource& source,
           const Executor& executor, const BlockEpilogue& epilogue) const;

 private:
  ConvDesc desc_;
  Gemm weights_last_;
  std::optional<Gemm> weights_first_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_UNPACKED_CONV_H_

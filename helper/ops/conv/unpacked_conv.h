// A convolution with so few windows that packing its weights would take longer
// than using them. They are B of a plain product, as they lie. Its rows are
// copies of the windows, or if it is transposed, what is added to each window.
#ifndef JITKERN_HELPER_OPS_CONV_UNPACKED_CONV_H_
#define JITKERN_HELPER_OPS_CONV_UNPACKED_CONV_H_

#include "helper/ops/conv/weights.h"
#include "jit/gemm/epilogue.h"
#include "jitkern/conv.h"
#include "jitkern/gemm.h"

namespace jitkern::internal {

class UnpackedConv {
 public:
  // Takes a checked description, with no residual, and no activation but kClip.
  explicit UnpackedConv(const ConvDesc& desc);

  // Whether it is faster than packing.
  bool Suits(const ImageArgs& args, const ConvSource& source) const;
  // The epilogue is as ConvEngine's. It allocates, as packing does.
  void Run(const ImageArgs& args, const ConvSource& source,
           const Executor& executor, const BlockEpilogue& epilogue) const;

 private:
  ConvDesc desc_;
  Gemm gemm_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_HELPER_OPS_CONV_UNPACKED_CONV_H_

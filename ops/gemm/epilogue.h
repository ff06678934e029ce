// What a Gemm does to a block of C after its tiles have summed it.
#ifndef JITKERN_OPS_GEMM_EPILOGUE_H_
#define JITKERN_OPS_GEMM_EPILOGUE_H_

#include <memory>

#include "jit/gemm/epilogue.h"
#include "jitkern/gemm.h"

namespace jitkern::internal {

class Epilogue {
 public:
  explicit Epilogue(const GemmDesc& desc);

  bool has_work() const;
  void Run(const EpilogueArgs& args) const;

 private:
  void RunPrecompiled(const EpilogueArgs& args) const;

  EpilogueKind kind_;
  std::shared_ptr<const void> code_;  // null if none could be generated
  void (*activate_)(const float*, float*, int) = nullptr;
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_GEMM_EPILOGUE_H_

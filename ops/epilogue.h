// What a Gemm or a Conv does to a block of results, in the best tier.
#ifndef JITKERN_OPS_EPILOGUE_H_
#define JITKERN_OPS_EPILOGUE_H_

#include <memory>
#include <optional>

#include "jit/gemm/epilogue.h"
#include "refer/ir/interpreter.h"

namespace jitkern::internal {

class Epilogue {
 public:
  Epilogue(const char* owner, const EpilogueKind& kind);

  bool has_work() const { return has_work_; }
  void Run(const EpilogueArgs& args) const;

 private:
  EpilogueKind kind_;
  bool has_work_;
  std::shared_ptr<const void> code_;               // null if none could be had
  std::optional<refer::Interpreter> interpreter_;  // without intrinsics either
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_EPILOGUE_H_

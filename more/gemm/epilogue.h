#ifndef JITKERN_MORE_GEMM_EPILOGUE_H_
#define JITKERN_MORE_GEMM_EPILOGUE_H_

#include "jit/gemm/epilogue.h"

namespace jitkern::more {

namespace avx2 {
void RunEpilogue(const EpilogueKind& kind, const EpilogueArgs& args);
}
namespace avx512 {
void RunEpilogue(const EpilogueKind& kind, const EpilogueArgs& args);
}

}  // namespace jitkern::more

#endif  // JITKERN_MORE_GEMM_EPILOGUE_H_

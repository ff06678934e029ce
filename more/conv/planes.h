#ifndef JITKERN_MORE_CONV_PLANES_H_
#define JITKERN_MORE_CONV_PLANES_H_

#include "jit/conv/planes.h"

namespace jitkern::more {

namespace avx2 {
extern const PlaneKernels kPlaneKernels;
}
namespace avx512 {
extern const PlaneKernels kPlaneKernels;
}

}  // namespace jitkern::more

#endif  // JITKERN_MORE_CONV_PLANES_H_

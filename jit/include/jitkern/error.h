#ifndef JITKERN_ERROR_H_
#define JITKERN_ERROR_H_

#include <stdexcept>

#include "jitkern/version.h"

namespace jitkern {

// Bad input. what() names the kernel, the field and its value.
class JITKERN_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace jitkern

#endif  // JITKERN_ERROR_H_

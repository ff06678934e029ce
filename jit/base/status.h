// The boundary between code that throws and callers that get a Status.
#ifndef JITKERN_JIT_BASE_STATUS_H_
#define JITKERN_JIT_BASE_STATUS_H_

#include <string>

#include "jit/base/error.h"
#include "jitkern/status.h"

namespace jitkern {

// An Error with a code of its own; any other is kInvalidArgument.
class CodedError : public Error {
 public:
  CodedError(StatusCode code, const std::string& message)
      : Error(message), code_(code) {}

  StatusCode code() const { return code_; }

 private:
  StatusCode code_;
};

// The exception that is being handled. Call it inside `catch (...)`.
Status CurrentExceptionAsStatus();

}  // namespace jitkern

#endif  // JITKERN_JIT_BASE_STATUS_H_

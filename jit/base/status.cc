#include "jit/base/status.h"

#include <new>

namespace jitkern {

Status CurrentExceptionAsStatus() {
  try {
    try {
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const CodedError& error) {
      return {error.code(), error.what()};
    } catch (const Error& error) {
      return {StatusCode::kInvalidArgument, error.what()};
    } catch (const std::exception& error) {
      return {StatusCode::kInternal, error.what()};
    } catch (...) {
      return {StatusCode::kInternal, "an exception of unknown type"};
    }
  } catch (const std::bad_alloc&) {
    // Short enough for a string to hold without allocating.
    return {StatusCode::kOutOfMemory, "out of memory"};
  }
}

}  // namespace jitkern

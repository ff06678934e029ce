#ifndef JITKERN_STATUS_H_
#define JITKERN_STATUS_H_

#include <string>
#include <utility>

namespace jitkern {

// The values are stable, and are those of the C API's jk_status.
enum class StatusCode : int {
  kOk = 0,
  kInvalidArgument = 1,  // a count, dtype, shape, pointer or attribute
  kNotFound = 2,         // no kernel has that name, id or version
  kAlreadyExists = 3,    // Register: the name and version are taken
  kOutOfRange = 4,       // an index outside its table
  kOutOfMemory = 5,
  kInternal = 6,  // any other exception, such as one from a user's kernel
};

// The result of a function that does not throw. Success allocates nothing.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(StatusCode code, std::string message)
      : code_(code), message_(std::move(message)) {}

  bool ok() const { return code_ == StatusCode::kOk; }
  StatusCode code() const { return code_; }
  // Names the argument at fault; empty on success.
  const std::string& message() const { return message_; }

 private:
  StatusCode code_ = StatusCode::kOk;
  std::string message_;
};

}  // namespace jitkern

#endif  // JITKERN_STATUS_H_

#include "tests/support/errors.h"

#include "jitkern/error.h"

namespace jitkern::test {

testing::AssertionResult Refuses(
    const std::function<void()>& action,
    std::initializer_list<std::string_view> words) {
  try {
    action();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    for (const std::string_view word : words) {
      if (message.find(word) == std::string_view::npos) {
        return testing::AssertionFailure()
               << '"' << message << "\" lacks \"" << word << '"';
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "no Error was thrown";
}

}  // namespace jitkern::test

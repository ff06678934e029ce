// Short ways to make operands and to read results.
#ifndef JITKERN_TESTS_HELPER_CALLS_OPERANDS_H_
#define JITKERN_TESTS_HELPER_CALLS_OPERANDS_H_

#include <gtest/gtest.h>

#include <string_view>
#include <vector>

#include "jitkern/buffer.h"
#include "jitkern/status.h"

namespace jitkern::test {

inline Buffer Filled(const Shape& shape, double value = 7,
                     DType dtype = DType::kF32) {
  return BufferBuilder(dtype, shape).Fill(value).Build();
}

template <class T>
std::vector<T> Elements(const Buffer& buffer) {
  return std::vector<T>(buffer.data<T>(), buffer.data<T>() + buffer.size());
}

inline testing::AssertionResult Succeeds(const Status& status) {
  return testing::AssertionResult(status.ok()) << status.message();
}

inline testing::AssertionResult Fails(
    const Status& status, std::string_view words,
    StatusCode code = StatusCode::kInvalidArgument) {
  return testing::AssertionResult(status.code() == code &&
                                  status.message().find(words) !=
                                      std::string::npos)
         << "code " << static_cast<int>(status.code()) << ": "
         << status.message();
}

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_HELPER_CALLS_OPERANDS_H_

#ifndef JITKERN_TESTS_SUPPORT_ERRORS_H_
#define JITKERN_TESTS_SUPPORT_ERRORS_H_

#include <functional>
#include <initializer_list>
#include <string_view>

#include <gtest/gtest.h>

namespace jitkern::test {

// Succeeds if `action` throws an Error whose message has each of `words`.
testing::AssertionResult Refuses(const std::function<void()>& action,
                                 std::initializer_list<std::string_view> words);

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_SUPPORT_ERRORS_H_

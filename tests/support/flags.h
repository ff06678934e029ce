#ifndef JITKERN_TESTS_SUPPORT_FLAGS_H_
#define JITKERN_TESTS_SUPPORT_FLAGS_H_

namespace jitkern::test {

// Whether --quick was given: the CPU is emulated, so run fewer, smaller cases.
bool Quick();

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_SUPPORT_FLAGS_H_

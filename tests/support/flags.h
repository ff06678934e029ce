// The flags that every suite takes, besides GoogleTest's.
#ifndef JITKERN_TESTS_SUPPORT_FLAGS_H_
#define JITKERN_TESTS_SUPPORT_FLAGS_H_

#include <cstdint>
#include <string>

namespace jitkern::test {

// --quick, for emulators, or under ASan: run fewer and smaller cases.
bool Quick();

// --cases=N, or else `usual`: how many cases a random test draws.
int64_t CaseCount(int64_t usual);

// --seed=N, or else 1: where a random test starts.
uint64_t Seed();

// --replay=TEXT: a case as a failure printed it.
const std::string& Replay();

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_SUPPORT_FLAGS_H_

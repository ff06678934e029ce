// A Case being run. A kernel's description (descriptions.cc) declares buffers,
// fills in what the outputs should hold, and calls Run, which tries every
// implementation between guard pages.
#ifndef JITKERN_TESTS_KERNELS_TRIAL_H_
#define JITKERN_TESTS_KERNELS_TRIAL_H_

#include <deque>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "tests/kernels/case.h"
#include "tests/support/checked_call.h"

namespace jitkern::test {

struct Input {
  Real operator[](int64_t i) const { return values[i]; }

  void* data = nullptr;
  std::vector<Real> values;
};

struct Output {
  // An element that is given no expectation must not be written.
  std::optional<Expected>& operator[](int64_t i) { return expected[i]; }

  void* data = nullptr;
  std::vector<std::optional<Expected>> expected;
  bool holds_ints = false;
};

// Which implementations must give the same bits.
enum class Agreement { kNone, kVectorCode, kAll };

class Trial {
 public:
  Trial(const Case& spec, Agreement agreement);

  Input In(int64_t count);
  Input In(std::vector<Real> values);
  const int64_t* Indices(const std::vector<int64_t>& indices);
  // Read-only memory of `count` elements, for the caller to fill before Run.
  void* Raw(int64_t count);
  // In an in-place case, this is the memory of one of `may_be`.
  Output& Out(int64_t count, std::initializer_list<const void*> may_be = {});
  Output& IntOut(int64_t count);

  template <class Attr>
  void Run(const Attr& attr, std::initializer_list<Argument> arguments) {
    auto all =
        internal::Candidates(spec.kernel, spec.precision,
                             internal::Best(spec.kernel, spec.precision, attr));
    ran_all_three_ = all.size() == 3;
    if constexpr (std::is_integral_v<Attr>) AddBothGenerated(attr, all);
    RunAll(all, arguments);
  }

  // Empty if every implementation was right.
  const std::string& failure() const { return failure_; }
  bool ran_all_three() const { return ran_all_three_; }

  const Case spec;
  const Format& format;
  Random random;

 private:
  using Bytes = std::vector<std::byte>;

  void* Allocate(int64_t count, size_t element_bytes);
  Real Load(const void* data, int64_t i) const;
  void AddBothGenerated(int64_t n, std::vector<internal::Candidate>& all) const;
  void RunAll(const std::vector<internal::Candidate>& all,
              std::initializer_list<Argument> arguments);
  std::string CheckBuffer(const GuardedBytes& buffer,
                          const Bytes& before) const;
  std::vector<Real> Results() const;

  const Agreement agreement_;
  std::deque<GuardedBytes> buffers_;
  std::deque<Output> outputs_;
  std::string failure_ = "the description never called Run";
  bool ran_all_three_ = false;
};

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_KERNELS_TRIAL_H_

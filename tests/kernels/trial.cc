#include "tests/kernels/trial.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <memory>
#include <sstream>
#include <utility>

#include "gen/generate.h"
#include "gen/x86/code_memory.h"
#include "helper/runtime/keys.h"
#include "helper/runtime/runtime.h"
#include "jit/base/error.h"
#include "jit/base/key.h"

namespace jitkern::test {
namespace {

std::string Show(Real x) {
  std::ostringstream text;
  text.precision(17);
  text << x;
  return text.str();
}

bool SameBits(Real a, Real b) {
  if (std::isnan(a)) return std::isnan(b);
  return a == b && std::signbit(a) == std::signbit(b);
}

std::string CheckConvention(const CallReport& report, bool generated) {
  if (!report.kept_registers) return "changed a callee-saved register";
  if (!report.kept_mxcsr) return "changed MXCSR";
  if (generated && !report.cleared_upper) return "lacks a vzeroupper";
  return "";
}

std::string CheckSame(const std::vector<Real>& results,
                      const std::vector<Real>& others) {
  const auto [own, other] = std::ranges::mismatch(results, others, SameBits);
  if (own == results.end()) return "";
  return Concat("element ", own - results.begin(), " is ", Show(*own), ", but ",
                Show(*other), " in the implementation before");
}

}  // namespace

Trial::Trial(const Case& spec, Agreement agreement)
    : spec(spec),
      format(Format::Of(spec.precision)),
      random(spec.seed),
      agreement_(agreement) {}

void* Trial::Allocate(int64_t count, size_t element_bytes) {
  return buffers_
      .emplace_back(count * element_bytes, spec.guard, spec.gap * element_bytes)
      .data();
}

void* Trial::Raw(int64_t count) {
  return Allocate(count, ElementBytes(spec.precision));
}

Input Trial::In(int64_t count) {
  return In(random.Draw(count, spec.values, format));
}

Input Trial::In(std::vector<Real> values) {
  void* data = Raw(std::ssize(values));
  if (spec.precision == Precision::kFloat) {
    std::ranges::copy(values, static_cast<float*>(data));
  } else {
    std::ranges::copy(values, static_cast<double*>(data));
  }
  return {data, std::move(values)};
}

const int64_t* Trial::Indices(const std::vector<int64_t>& indices) {
  auto* data =
      static_cast<int64_t*>(Allocate(std::ssize(indices), sizeof(int64_t)));
  std::ranges::copy(indices, data);
  return data;
}

Output& Trial::Out(int64_t count, std::initializer_list<const void*> may_be) {
  Output& output = outputs_.emplace_back();
  output.data = spec.in_place && may_be.size() > 0
                    ? const_cast<void*>(random.Pick(may_be))
                    : Raw(count);
  output.expected.resize(count);
  return output;
}

Output& Trial::IntOut(int64_t count) {
  Output& output = outputs_.emplace_back();
  output.data = Allocate(count, sizeof(int));
  output.expected.resize(count);
  output.holds_ints = true;
  return output;
}

Real Trial::Load(const void* data, int64_t i) const {
  if (spec.precision == Precision::kFloat) {
    return static_cast<const float*>(data)[i];
  }
  return static_cast<const double*>(data)[i];
}

std::string Trial::CheckBuffer(const GuardedBytes& buffer,
                               const Bytes& before) const {
  if (before.empty()) return "";
  const auto changed = [&](size_t offset, size_t size) {
    return std::memcmp(buffer.data() + offset, &before[offset], size) != 0;
  };
  const auto output = std::ranges::find(outputs_, buffer.data(), &Output::data);
  if (output == outputs_.end()) {
    return changed(0, before.size()) ? "wrote to an input" : "";
  }
  const size_t element_bytes = before.size() / output->expected.size();
  for (int64_t i = 0; i < std::ssize(output->expected); ++i) {
    const std::optional<Expected>& expected = output->expected[i];
    const Real result = output->holds_ints
                            ? static_cast<const int*>(output->data)[i]
                            : Load(output->data, i);
    if (expected ? expected->Admits(result, format)
                 : !changed(i * element_bytes, element_bytes)) {
      continue;
    }
    return Concat("output ", output - outputs_.begin(), " element ", i, " is ",
                  Show(result), ", but should be ",
                  expected
                      ? Show(expected->value) + " +- " + Show(expected->error)
                      : "left alone");
  }
  return "";
}

std::vector<Real> Trial::Results() const {
  std::vector<Real> results;
  for (const Output& output : outputs_) {
    for (int64_t i = 0; i < std::ssize(output.expected); ++i) {
      if (!output.holds_ints) results.push_back(Load(output.data, i));
    }
  }
  return results;
}

// Whether a lookup gives a width its own code or shared code depends on the
// lookups before it, so the tests generate both.
void Trial::AddBothGenerated(int64_t n,
                             std::vector<internal::Candidate>& all) const {
  Key key = MakeKey(spec.kernel, spec.precision, n);
  if (!ran_all_three_ || key.width <= Key::kWidestUnshared ||
      !TakesAnyWidth(spec.kernel)) {
    return;
  }
  static std::map<std::string, std::shared_ptr<const void>> loaded;
  all.erase(all.begin());
  for (const int64_t width : {n, Key::kAnyShortWidth}) {
    key.width = width;
    std::shared_ptr<const void>& code = loaded[Describe(key)];
    if (code == nullptr) {
      code = gen::LoadSeparately(gen::Generate(key, GetRuntime().target));
    }
    all.insert(
        all.begin(),
        {"JitCode", reinterpret_cast<Function>(const_cast<void*>(code.get()))});
  }
}

void Trial::RunAll(const std::vector<internal::Candidate>& all,
                   std::initializer_list<Argument> arguments) {
  std::vector<Bytes> before;
  for (const GuardedBytes& buffer : buffers_) {
    before.emplace_back(buffer.data(), buffer.data() + buffer.size());
  }

  failure_.clear();
  std::optional<std::vector<Real>> previous;
  for (const auto& [name, function] : all) {
    std::string fault =
        CheckConvention(CheckedCall(function, arguments), name == "JitCode");
    for (size_t i = 0; i < before.size() && fault.empty(); ++i) {
      fault = CheckBuffer(buffers_[i], before[i]);
    }
    if (agreement_ >=
        (name == "Refer" ? Agreement::kAll : Agreement::kVectorCode)) {
      std::vector<Real> results = Results();
      if (previous && fault.empty()) fault = CheckSame(results, *previous);
      previous = std::move(results);
    }
    if (!fault.empty()) failure_ += Concat(name, ": ", fault, "\n");
    for (size_t i = 0; i < before.size(); ++i) {
      std::ranges::copy(before[i], buffers_[i].data());
    }
  }
}

}  // namespace jitkern::test

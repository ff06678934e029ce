#include "helper/catalog/registry.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include "helper/catalog/name.h"
#include "helper/runtime/runtime.h"
#include "jit/base/status.h"

namespace jitkern::catalog {
namespace {

constexpr int kFirstUserId = 1000;
constexpr size_t kBuckets = 256;

#define JITKERN_NAME(name) Name("k" #name),
constexpr Name kBuiltInNames[] = {JITKERN_FOR_EACH_KERNEL(JITKERN_NAME)};
#undef JITKERN_NAME

// An open-addressed table of ids, by the hash of the name.
constexpr auto kBuiltInIds = [] {
  static_assert(std::size(kBuiltInNames) < kBuckets / 2);
  std::array<uint8_t, kBuckets> ids = {};
  for (const KernelType type : kBuiltInKernels) {
    size_t slot = kBuiltInNames[type - 1].hash();
    while (ids[slot % kBuckets] != kNone) ++slot;
    ids[slot % kBuckets] = type;
  }
  return ids;
}();

// Immutable once it is in the chains, and never destroyed.
struct Registered {
  Kernel kernel() const { return {type, nullptr, &op, signature.c_str()}; }

  Operator op;
  Name name;
  std::string signature;
  KernelType type = kNone;
  const Registered* next_by_name = nullptr;
  const Registered* next_by_id = nullptr;
};

// Written under LibraryMutex().
constinit std::atomic<const Registered*> by_name[kBuckets] = {};
constinit std::atomic<const Registered*> by_id[kBuckets] = {};
constinit std::atomic<int> next_id = kFirstUserId;
constinit std::atomic<size_t> user_kernels = 0;

KernelType IdOf(const Name& name) {
  for (size_t slot = name.hash(); kBuiltInIds[slot % kBuckets]; ++slot) {
    const int id = kBuiltInIds[slot % kBuckets];
    if (kBuiltInNames[id - 1] == name) return static_cast<KernelType>(id);
  }
  const Registered* user = by_name[name.hash() % kBuckets];
  while (user != nullptr && user->name != name) user = user->next_by_name;
  return user != nullptr ? user->type : kNone;
}

std::atomic<const Registered*>& ChainOf(KernelType type) {
  return by_id[static_cast<size_t>(type) % kBuckets];
}

[[noreturn, gnu::cold]] void FailUnknown(std::string_view spelling) {
  const Name name(spelling);
  // Past this many edits, a suggestion would be noise.
  int nearest = static_cast<int>(name.text().size() + 1) / 2 + 1;
  std::string hint;
  for (const Kernel& kernel : AllKernels()) {
    const int distance = EditDistance(name, Name(kernel.name()));
    if (distance >= nearest) continue;
    nearest = distance;
    hint = Concat("; did you mean ", kernel.name(), "?");
  }
  throw CodedError(StatusCode::kNotFound,
                   Concat("no kernel is named ", Quoted(spelling), hint));
}

[[gnu::cold]] void CheckOperator(const Operator& op) {
  const auto is_visible = [](char c) { return c > ' ' && c <= '~'; };
  if (op.name.size() > Name::kLongest || Name(op.name).text().empty() ||
      !std::ranges::all_of(op.name, is_visible)) {
    Fail("Register: name = ", Quoted(op.name), " must be up to ",
         Name::kLongest,
         " ASCII characters without spaces, and more than k, v and _");
  }
  const std::string who = Concat("Register: ", op.name, ": ");
  if (op.version < 1) Fail(who, "version = ", op.version, " is below 1");
  if (op.outputs.empty()) Fail(who, "outputs is empty");
  if (!op.compute) Fail(who, "compute is empty");
  for (const DType dtype : op.dtypes) ElementBytes(dtype);  // throws if unknown
  for (auto a = op.attributes.begin(); a != op.attributes.end(); ++a) {
    if (std::any_of(op.attributes.begin(), a, [a](const Attribute& earlier) {
          return Name(earlier.name) == Name(a->name);
        })) {
      Fail(who, "attribute ", Quoted(a->name), " is declared twice");
    }
  }
}

[[gnu::cold]] void CheckVacant(const Operator& op, const Kernel& holder) {
  if (holder.built_in != nullptr || op.name != holder.name()) {
    throw CodedError(StatusCode::kAlreadyExists,
                     Concat("Register: ", Quoted(op.name), " already names ",
                            holder.name()));
  }
  if (TryFind(holder.type, op.version)) {
    throw CodedError(
        StatusCode::kAlreadyExists,
        Concat("Register: ", op.name, " already has version ", op.version));
  }
}

[[gnu::cold]] void Add(Operator op) {
  CheckOperator(op);
  const Name name(op.name);
  std::string inputs;
  std::string outputs;
  for (const std::string& input : op.inputs) AddToList(inputs, input);
  for (const std::string& output : op.outputs) AddToList(outputs, output);
  // Made before the lock, so that a refused operator is destroyed outside it.
  auto added = std::make_unique<Registered>(
      Registered{std::move(op), name, Concat(inputs, " -> ", outputs)});
  const std::lock_guard lock(LibraryMutex());
  const KernelType taken = IdOf(name);
  if (taken != kNone) CheckVacant(added->op, TryFind(taken));
  added->type = taken != kNone ? taken : static_cast<KernelType>(next_id++);
  std::atomic<const Registered*>& id_chain = ChainOf(added->type);
  std::atomic<const Registered*>& name_chain = by_name[name.hash() % kBuckets];
  added->next_by_id = id_chain;
  added->next_by_name = name_chain;
  id_chain = added.get();  // first, since a name leads to an id
  name_chain = added.release();
  ++user_kernels;
}

}  // namespace

const char* Kernel::name() const {
  return user != nullptr ? user->name.c_str() : KernelName(type);
}

const char* Kernel::summary() const {
  return user != nullptr ? user->summary.c_str() : built_in->summary;
}

Kernel TryFind(KernelType type, int version) {
  if (type > kNone && type <= std::ssize(kEntries)) {
    if (version != kNewestVersion && version != 1) return {};
    const Entry& entry = kEntries[type - 1];
    return {type, &entry, nullptr, entry.signature.text};
  }
  Kernel newest;
  for (const Registered* user = ChainOf(type); user; user = user->next_by_id) {
    if (user->type != type) continue;
    if (version != kNewestVersion && version != user->op.version) continue;
    if (!newest || user->op.version > newest.version()) {
      newest = user->kernel();
    }
  }
  return newest;
}

Kernel TryFind(std::string_view name, int version) {
  return TryFind(name.empty() ? kVIdentity : IdOf(Name(name)), version);
}

Kernel Find(KernelType type, int version) {
  if (const Kernel kernel = TryFind(type, version)) return kernel;
  const Kernel newest = TryFind(type);
  throw CodedError(StatusCode::kNotFound,
                   newest ? Concat(newest.name(), " has no version ", version,
                                   "; its newest is ", newest.version())
                          : Concat("no kernel has the id ", int{type}));
}

Kernel Find(std::string_view name, int version) {
  if (const Kernel kernel = TryFind(name, version)) return kernel;
  if (const Kernel newest = TryFind(name)) return Find(newest.type, version);
  FailUnknown(name);
}

std::vector<Kernel> AllKernels() {
  std::vector<Kernel> all;
  for (const KernelType type : kBuiltInKernels) all.push_back(TryFind(type));
  for (int id = kFirstUserId; id < next_id; ++id) {
    const auto first = std::ssize(all);
    const auto type = static_cast<KernelType>(id);
    for (const Registered* user = ChainOf(type); user;
         user = user->next_by_id) {
      if (user->type != type) continue;
      all.insert(
          std::ranges::lower_bound(all.begin() + first, all.end(),
                                   user->op.version, {}, &Kernel::version),
          user->kernel());
    }
  }
  return all;
}

size_t KernelCount() { return kEntries.size() + user_kernels; }

}  // namespace jitkern::catalog

jitkern::Status jitkern::Register(Operator op) try {
  catalog::Add(std::move(op));
  return {};
} catch (...) {
  return CurrentExceptionAsStatus();
}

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

// Never destroyed. Only `info` changes once it is in the chains.
struct Registered {
  Kernel kernel() const { return {type, nullptr, &op, &info}; }

  Operator op;
  Name name;
  mutable std::atomic<const KernelDeclaration*> info = nullptr;
  KernelType type = kNone;
  const Registered* next_by_name = nullptr;
  const Registered* next_by_id = nullptr;
};

// Written under LibraryMutex().
constinit std::atomic<const Registered*> by_name[kBuckets] = {};
constinit std::atomic<const Registered*> by_id[kBuckets] = {};
constinit std::atomic<int> next_id = kFirstUserId;

constinit std::atomic<const KernelDeclaration*>
    built_in_info[std::size(kBuiltInKernels)] = {};

KernelType BuiltInIdOf(const Name& name) {
  for (size_t slot = name.hash(); kBuiltInIds[slot % kBuckets]; ++slot) {
    const int id = kBuiltInIds[slot % kBuckets];
    if (kBuiltInNames[id - 1] == name) return static_cast<KernelType>(id);
  }
  return kNone;
}

KernelType UserIdOf(const Name& name) {
  const Registered* user = by_name[name.hash() % kBuckets];
  while (user != nullptr && user->name != name) user = user->next_by_name;
  return user != nullptr ? user->type : kNone;
}

KernelType IdOf(const Name& name) {
  const KernelType user = UserIdOf(name);
  return user != kNone ? user : BuiltInIdOf(name);
}

KernelType IdOf(std::string_view spelling) {
  return spelling.empty() ? kVIdentity : IdOf(Name(spelling));
}

std::atomic<const Registered*>& ChainOf(KernelType type) {
  return by_id[static_cast<size_t>(type) % kBuckets];
}

[[noreturn, gnu::cold, gnu::noinline]] void FailUnknown(
    std::string_view spelling) {
  catalog::FailUnknown("kernel", spelling, KernelNames());
}

[[noreturn, gnu::cold, gnu::noinline]] void FailUnknown(KernelType type,
                                                        int version) {
  const Kernel newest = TryFind(type);
  throw CodedError(StatusCode::kNotFound,
                   newest ? Concat(newest.name(), " has no version ", version,
                                   "; its newest is ", newest.version())
                          : Concat("no kernel has the id ", int{type}));
}

[[gnu::cold]] void CheckOperator(const Operator& op) {
  const auto is_visible = [](char c) { return c > ' ' && c <= '~'; };
  if (op.name.size() > Name::kMaxLength || Name(op.name).text().empty() ||
      !std::ranges::all_of(op.name, is_visible)) {
    Fail({"Register: name = ", Quoted(op.name), " must be up to ",
          Name::kMaxLength,
          " ASCII characters without spaces, and more than k, v and _"});
  }
  const std::string who = Concat("Register: ", op.name, ": ");
  if (op.version < 1) Fail({who, "version = ", op.version, " is below 1"});
  if (op.outputs.empty()) Fail({who, "outputs is empty"});
  if (!op.compute) Fail({who, "compute is empty"});
  for (const DType dtype : op.dtypes) ElementBytes(dtype);  // throws if unknown
  for (auto a = op.attributes.begin(); a != op.attributes.end(); ++a) {
    if (std::any_of(op.attributes.begin(), a, [a](const Attribute& earlier) {
          return Name(earlier.name) == Name(a->name);
        })) {
      Fail({who, "attribute ", Quoted(a->name), " is declared twice"});
    }
  }
}

[[gnu::cold]] void CheckNameIsFree(const Operator& op, const Kernel& owner) {
  if (op.name != owner.name()) {
    throw CodedError(
        StatusCode::kAlreadyExists,
        Concat("Register: ", Quoted(op.name), " already names ", owner.name()));
  }
  if (TryFind(owner.type, op.version)) {
    throw CodedError(
        StatusCode::kAlreadyExists,
        Concat("Register: ", op.name, " already has version ", op.version));
  }
}

[[gnu::cold]] void Add(Operator op) {
  CheckOperator(op);
  const Name name(op.name);
  // Made before the lock, so that a refused operator is destroyed outside it.
  auto added = std::make_unique<Registered>();
  added->op = std::move(op);
  added->name = name;
  const std::lock_guard lock(LibraryMutex());
  const KernelType taken = UserIdOf(name);
  if (taken != kNone) CheckNameIsFree(added->op, TryFind(taken));
  added->type = taken != kNone ? taken : static_cast<KernelType>(next_id++);
  std::atomic<const Registered*>& id_chain = ChainOf(added->type);
  std::atomic<const Registered*>& name_chain = by_name[name.hash() % kBuckets];
  added->next_by_id = id_chain;
  added->next_by_name = name_chain;
  id_chain = added.get();  // first, since a name leads to an id
  name_chain = added.release();
}

}  // namespace

const char* Kernel::name() const {
  return user != nullptr ? user->name.c_str() : KernelName(type);
}

Kernel TryFind(KernelType type, int version) {
  if (type > kNone && type <= std::ssize(kEntries)) {
    if (version != kNewestVersion && version != 1) return {};
    return {type, &kEntries[type - 1], nullptr, &built_in_info[type - 1]};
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
  return TryFind(IdOf(name), version);
}

Kernel Find(KernelType type, int version) {
  if (const Kernel kernel = TryFind(type, version)) return kernel;
  FailUnknown(type, version);
}

// Flattened, since every call by name starts here.
[[gnu::flatten]] Kernel Find(std::string_view name, int version) {
  const KernelType type = IdOf(name);
  if (type == kNone) FailUnknown(name);
  return Find(type, version);
}

std::vector<Kernel> AllKernels() {
  std::vector<Kernel> all;
  for (const KernelType type : kBuiltInKernels) {
    if (IdOf(kBuiltInNames[type - 1]) == type) all.push_back(TryFind(type));
  }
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

std::vector<std::string_view> KernelNames() {
  std::vector<std::string_view> names;
  for (const Kernel& kernel : AllKernels()) names.emplace_back(kernel.name());
  return names;
}

}  // namespace jitkern::catalog

jitkern::Status jitkern::Register(Operator op) try {
  catalog::Add(std::move(op));
  return {};
} catch (...) {
  return CurrentExceptionAsStatus();
}

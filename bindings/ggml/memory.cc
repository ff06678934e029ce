#include "memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>

namespace jitkern::ggml {
namespace {

using Path = std::filesystem::path;

// How a version of control groups shows a container's memory.
struct GroupVersion {
  std::string_view mark;  // before the group's name
  const char* folder;
  const char* limit_file;
  std::string_view usage;  // of what the system cannot take back
};
constexpr GroupVersion kGroupVersions[] = {
    {"0::/", "/sys/fs/cgroup", "memory.max", "anon "},
    {":memory:/", "/sys/fs/cgroup/memory", "memory.limit_in_bytes",
     "total_rss "}};

std::optional<size_t> NumberAfter(const Path& path, std::string_view label) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(label)) return std::stoull(line.substr(label.size()));
  }
  return std::nullopt;
}

// Empty unless the address is in a shared mapping that cannot be written.
// Private pages might hold what no file does.
std::span<std::byte> MappedFileAt(const void* inside) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    void* start = nullptr;
    void* end = nullptr;
    char modes[5] = {};
    if (std::sscanf(line.c_str(), "%p-%p %4s", &start, &end, modes) != 3 ||
        end <= inside)
      continue;
    if (inside < start || std::strcmp(modes, "r--s") != 0) break;
    return {static_cast<std::byte*>(start), static_cast<std::byte*>(end)};
  }
  return {};
}

}  // namespace

Pages::Pages(size_t bytes, bool huge) : bytes_(bytes) {
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  madvise(data, bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  data_ = static_cast<std::byte*>(data);
}

Pages::~Pages() { munmap(data_, bytes_); }

SourceBytes::SourceBytes(const void* data, size_t size)
    : file_(MappedFileAt(data)) {
  constexpr size_t kPageBytes = 4096;
  void* start = const_cast<void*>(data);
  if (file_.empty()) return;
  madvise(file_.data(), file_.size(), MADV_DONTNEED);
  if (std::align(kPageBytes, kPageBytes, start, size) == nullptr) return;
  auto* first = static_cast<std::byte*>(start);
  pages_ = {first, std::min(first + size - size % kPageBytes,
                            std::to_address(file_.end()))};
}

void SourceBytes::ReplaceWith(std::span<const std::byte> copy) const {
  if (pages_.empty()) return;
  // Of such a mapping, only a locked one refuses.
  if (madvise(file_.data(), file_.size(), MADV_DONTNEED) == 0) return;
  munlock(pages_.data(), pages_.size());
  madvise(pages_.data(), pages_.size(), MADV_DONTNEED);
  mlock(copy.data(), copy.size());
}

// Any flag of their own makes them a mapping of their own. This one is harmless
// even if the host has put something else there since.
void SourceBytes::Fence() const {
  if (!pages_.empty()) madvise(pages_.data(), pages_.size(), MADV_DONTDUMP);
}

size_t AvailableMemory() {
  size_t least =
      NumberAfter("/proc/meminfo", "MemAvailable:").value_or(SIZE_MAX >> 10)
      << 10;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    for (const auto& [mark, folder, limit_file, usage] : kGroupVersions) {
      const size_t at = line.find(mark);
      if (at == std::string::npos) continue;
      for (Path group = line.substr(at + mark.size());;
           group = group.parent_path()) {
        // Where there is no limit, the file holds a word or a huge number.
        if (size_t limit = 0;
            std::ifstream(folder / group / limit_file) >> limit) {
          const size_t used =
              NumberAfter(folder / group / "memory.stat", usage).value_or(0);
          least = std::min(least, limit - std::min(used, limit));
        }
        if (!group.has_relative_path()) break;
      }
    }
  }
  return least;
}

}  // namespace jitkern::ggml

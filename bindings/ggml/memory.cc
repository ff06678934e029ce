#include "memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <new>
#include <string>

namespace jitkern::ggml {

Pages::Pages(size_t bytes, bool huge) : bytes_(bytes) {
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  madvise(data, bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  data_ = static_cast<std::byte*>(data);
}

Pages::~Pages() { munmap(data_, bytes_); }

void ReleaseMappedFile(const void* inside) {
  const auto address = reinterpret_cast<uintptr_t>(inside);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    void* start = nullptr;
    uintptr_t end = 0;
    char modes[5] = {};
    if (std::sscanf(line.c_str(), "%p-%" SCNxPTR " %4s", &start, &end, modes) !=
            3 ||
        end <= address) {
      continue;
    }
    // Private pages might hold what the file does not, and would be lost.
    const auto first = reinterpret_cast<uintptr_t>(start);
    if (first <= address && std::strcmp(modes, "r--s") == 0)
      madvise(start, end - first, MADV_DONTNEED);
    return;
  }
}

size_t AvailableMemory() {
  size_t least = SIZE_MAX;
  std::ifstream summary("/proc/meminfo");
  for (std::string line; std::getline(summary, line);) {
    size_t kib = 0;
    if (std::sscanf(line.c_str(), "MemAvailable: %zu", &kib) == 1)
      least = kib << 10;
  }
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(3);;
         group = group.parent_path()) {
      // Where there is no limit, it holds a word.
      std::ifstream file("/sys/fs/cgroup" / group.relative_path() /
                         "memory.max");
      if (size_t limit = 0; file >> limit) least = std::min(least, limit);
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

}  // namespace jitkern::ggml

#include "gen/x86/code_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "jit/base/arithmetic.h"
#include "jit/target/target.h"

namespace jitkern::gen {
namespace {

// Below the size of a huge page, which the first write would fault in whole.
constexpr size_t kArenaChunkBytes = size_t{1} << 20;
// UBSan reads the bytes before a function that is called through a pointer.
constexpr size_t kLeadBytes = MachineCode::kAlignment;

std::byte* MapPages(size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages == MAP_FAILED ? nullptr : static_cast<std::byte*>(pages);
}

const void* CopyAndSeal(const MachineCode& code, std::byte* pages) {
  // Entries at one page offset would all compete for the same cache sets.
  const size_t slack = Footprint(code) - kLeadBytes - code.bytes.size();
  const size_t page_number = reinterpret_cast<uintptr_t>(pages) / kPageBytes;
  const size_t stagger =
      page_number * 7 % (slack / MachineCode::kAlignment + 1);
  std::byte* entry = pages + kLeadBytes + stagger * MachineCode::kAlignment;
  std::memcpy(entry, code.bytes.data(), code.bytes.size());
  const bool sealed =
      mprotect(pages, Footprint(code), PROT_READ | PROT_EXEC) == 0;
  return sealed ? entry : nullptr;
}

}  // namespace

size_t Footprint(const MachineCode& code) {
  return RoundUp(kLeadBytes + code.bytes.size(), kPageBytes);
}

const void* CodeArena::Load(const MachineCode& code) {
  const size_t bytes = Footprint(code);
  if (bytes > remaining_) {
    const size_t chunk_bytes = std::max(bytes, kArenaChunkBytes);
    std::byte* chunk = MapPages(chunk_bytes);
    if (chunk == nullptr) return nullptr;
    if (remaining_ > 0) munmap(next_, remaining_);
    next_ = chunk;
    remaining_ = chunk_bytes;
  }
  const void* entry = CopyAndSeal(code, next_);
  if (entry != nullptr) {
    next_ += bytes;
    remaining_ -= bytes;
  }
  return entry;
}

std::shared_ptr<const void> LoadSeparately(const MachineCode& code) {
  const size_t bytes = Footprint(code);
  std::byte* pages = MapPages(bytes);
  if (pages == nullptr) return nullptr;
  const std::shared_ptr<std::byte> mapping(
      pages, [bytes](std::byte* start) { munmap(start, bytes); });
  const void* entry = CopyAndSeal(code, pages);
  if (entry == nullptr) return nullptr;
  return {mapping, entry};
}

}  // namespace jitkern::gen

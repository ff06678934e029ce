// The pages that weights come from, and those that they go to.
#ifndef JITKERN_BINDINGS_GGML_MEMORY_H_
#define JITKERN_BINDINGS_GGML_MEMORY_H_

#include <cstddef>
#include <span>

namespace jitkern::ggml {

// Zeros that take no memory until they are written.
class Pages {
 public:
  // Throws std::bad_alloc. Huge pages save most TLB misses of what is streamed.
  Pages(size_t bytes, bool huge);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  std::byte* data() const { return data_; }

 private:
  size_t bytes_;
  std::byte* data_;
};

// Bytes that are about to be packed. Where they lie in a mapped file, the
// process gives up that file's pages as the packed ones grow. They stay in the
// system's cache, and come back by themselves when they are read.
class SourceBytes {
 public:
  // The host has made the whole file resident, so this starts with that.
  SourceBytes(const void* data, size_t size);

  // The copy is locked in their place, if the host had locked them.
  void ReplaceWith(std::span<const std::byte> copy) const;
  // Keeps them from coming back with their neighbours: the system brings up to
  // 2 MB for the few weights of a norm. It slows the constructor for others.
  void Fence() const;

 private:
  std::span<std::byte> file_;   // empty unless they are in one
  std::span<std::byte> pages_;  // those that they fill, in that case
};

// What this process could fill without swapping, in bytes.
size_t AvailableMemory();

}  // namespace jitkern::ggml

#endif  // JITKERN_BINDINGS_GGML_MEMORY_H_

// The pages that weights come from, and those that they go to.
#ifndef JITKERN_BINDINGS_GGML_MEMORY_H_
#define JITKERN_BINDINGS_GGML_MEMORY_H_

#include <cstddef>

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

// If `inside` lies in a file that is mapped for reading, the process gives up
// that mapping's pages. They stay in the system's cache, and come back by
// themselves when they are read.
void ReleaseMappedFile(const void* inside);

// What this process could fill without swapping, in bytes.
size_t AvailableMemory();

}  // namespace jitkern::ggml

#endif  // JITKERN_BINDINGS_GGML_MEMORY_H_

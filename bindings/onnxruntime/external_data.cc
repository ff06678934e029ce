#include "external_data.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace jitkern::onnx {

std::shared_ptr<const void> MapExternalData(
    const Ort::ConstValueInfo& value, const ConstTensor& elements,
    const std::filesystem::path& model) {
  constexpr size_t kFewestBytes = 1 << 20;  // that are worth a mapping
  const size_t bytes = BytesOf(elements);
  Ort::ExternalInitializerInfo info{nullptr};
  if (bytes < kFewestBytes || model.empty() ||
      !value.GetExternalInitializerInfo(info).IsOK() || info == nullptr)
    return nullptr;
  const int64_t offset = info.GetFileOffset();
  if (offset % ElementBytes(elements.dtype()) != 0) return nullptr;

  const int file = open((model.parent_path() / info.GetFilePath()).c_str(),
                        O_RDONLY | O_CLOEXEC);
  if (file < 0) return nullptr;
  const int64_t lead = offset % sysconf(_SC_PAGESIZE);
  const size_t length = lead + bytes;
  struct stat status = {};
  const bool is_whole = fstat(file, &status) == 0 &&
                        status.st_size - offset >= static_cast<int64_t>(bytes);
  void* const pages = is_whole ? mmap(nullptr, length, PROT_READ, MAP_PRIVATE,
                                      file, offset - lead)
                               : MAP_FAILED;
  close(file);
  if (pages == MAP_FAILED) return nullptr;
  return {static_cast<const char*>(pages) + lead,
          [pages, length](const void*) { munmap(pages, length); }};
}

}  // namespace jitkern::onnx

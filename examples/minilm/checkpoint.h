// A model's tensors: a folder with a file of raw floats for each.
#ifndef JITKERN_EXAMPLES_MINILM_CHECKPOINT_H_
#define JITKERN_EXAMPLES_MINILM_CHECKPOINT_H_

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace minilm {

using Floats = std::vector<float>;

class Checkpoint {
 public:
  explicit Checkpoint(const std::filesystem::path& folder)
      : prefix_(folder / "") {}

  // The tensors whose names go on with `part` and a dot.
  Checkpoint operator[](const std::string& part) const {
    Checkpoint inner = *this;
    inner.prefix_ += part + ".";
    return inner;
  }

  Floats Read(const std::string& name, size_t count) const {
    Floats values(count);
    std::ifstream file(prefix_ + name, std::ios::binary);
    file.read(reinterpret_cast<char*>(values.data()),
              static_cast<std::streamsize>(count * sizeof(float)));
    if (!file || file.peek() != EOF) {
      throw std::runtime_error(prefix_ + name + " does not hold " +
                               std::to_string(count) + " floats");
    }
    return values;
  }

 private:
  std::string prefix_;
};

}  // namespace minilm

#endif  // JITKERN_EXAMPLES_MINILM_CHECKPOINT_H_

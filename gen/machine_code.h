#ifndef JITKERN_GEN_MACHINE_CODE_H_
#define JITKERN_GEN_MACHINE_CODE_H_

#include <cstddef>
#include <cstdint>
#include <vector>

namespace jitkern::gen {

// A position-independent function, entered at its first byte, which must be
// loaded at a multiple of kAlignment.
struct MachineCode {
  static constexpr size_t kAlignment = 64;

  std::vector<uint8_t> bytes;
  size_t instruction_bytes = 0;  // constants follow the instructions
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_MACHINE_CODE_H_

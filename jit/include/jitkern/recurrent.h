// LSTM and GRU layers over whole sequences, in float, with ONNX's meaning.
#ifndef JITKERN_RECURRENT_H_
#define JITKERN_RECURRENT_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "jitkern/error.h"
#include "jitkern/executor.h"
#include "jitkern/kernel_types.h"
#include "jitkern/version.h"

namespace jitkern {

// Not part of the supported interface.
namespace internal {
class RecurrentEngine;
struct RecurrentPanels;
}  // namespace internal

enum class RecurrentCell {
  kLstm,  // with the gates i, o, f, c
  kGru,   // with the gates z, r, h
};

enum class Direction { kForward, kReverse, kBidirectional };

struct RecurrentDesc {
  RecurrentCell cell = RecurrentCell::kLstm;
  int64_t input_size = 0;
  int64_t hidden_size = 0;
  Direction direction = Direction::kForward;
  bool peepholes = false;            // of an LSTM
  bool linear_before_reset = false;  // of a GRU, as in PyTorch
};

// From Recurrent::Pack. It is immutable, and its copies share their memory.
class RecurrentWeights {
 private:
  friend class internal::RecurrentEngine;

  std::shared_ptr<const internal::RecurrentPanels> panels_;
};

// The arrays are dense, and no output overlaps another array. Only x is
// required.
struct RecurrentArgs {
  int64_t steps = 0;
  int64_t batch = 1;
  const RecurrentWeights* weights = nullptr;
  const float* x = nullptr;  // [steps][batch][input_size]
  // One for each sequence. Past its end y is 0, and the states stay.
  const int32_t* lengths = nullptr;
  const float* initial_h = nullptr;  // [directions][batch][hidden_size]
  const float* initial_c = nullptr;  // likewise, for an LSTM
  float* y = nullptr;                // [steps][directions][batch][hidden_size]
  float* final_h = nullptr;
  float* final_c = nullptr;
  // At any address. With it, Run allocates nothing.
  void* workspace = nullptr;
  size_t workspace_bytes = 0;
};

// Immutable, cheap to copy, and usable on many threads at once. Whatever is
// wrong with a description or an argument throws Error before anything is
// written.
class JITKERN_API Recurrent {
 public:
  // Generates all the code that Run will need.
  explicit Recurrent(const RecurrentDesc& desc);
  // No move, which would leave an unusable object behind.
  Recurrent(const Recurrent&) = default;
  Recurrent& operator=(const Recurrent&) = default;

  const RecurrentDesc& desc() const;

  // Each has a part for each direction:
  //   w          [gates * hidden_size][input_size]
  //   r          [gates * hidden_size][hidden_size]
  //   bias       [2 * gates * hidden_size]: that of w, then that of r
  //   peepholes  [3 * hidden_size]: i, o, f
  RecurrentWeights Pack(const float* w, const float* r,
                        const float* bias = nullptr,
                        const float* peepholes = nullptr,
                        const Executor& executor = {}) const;

  // Reads only `steps` and `batch`, and serves any executor.
  size_t workspace_size(const RecurrentArgs& args) const;
  // Takes no lock, and the thread count changes no result.
  void Run(const RecurrentArgs& args, const Executor& executor = {}) const;

 private:
  std::shared_ptr<const internal::RecurrentEngine> engine_;
};

}  // namespace jitkern

#endif  // JITKERN_RECURRENT_H_

// Aligned memory with a dtype and a shape.
//
//   Buffer x = BufferBuilder(DType::kF32, {128, 384}).Random(-1, 1, 7).Build();
#ifndef JITKERN_BUFFER_H_
#define JITKERN_BUFFER_H_

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <utility>

#include "jitkern/tensor.h"

namespace jitkern {

// Owns its elements. It can be moved, which leaves it empty, but not copied.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    memory_ = std::move(other.memory_);
    view_ = std::exchange(other.view_, Tensor());
    return *this;
  }

  DType dtype() const { return view_.dtype(); }
  const Shape& shape() const { return view_.shape(); }
  int64_t size() const { return view_.size(); }  // in elements

  void* data() { return view_.data(); }
  const void* data() const { return view_.data(); }
  // Throw Error unless T is the type of dtype().
  template <class T>
  T* data() {
    return view_.data<T>();
  }
  template <class T>
  const T* data() const {
    return view_.data<T>();
  }

  operator Tensor() { return view_; }
  operator ConstTensor() const { return view_; }

 private:
  friend class BufferBuilder;

  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  std::unique_ptr<void, Free> memory_;
  Tensor view_;
};

// Of Zero, Fill, Arange, Random and Copy, the last one counts; with none, the
// buffer is zeroed. Values are long double, which holds every int64_t. They are
// rounded to a floating dtype, and must fit any other exactly. Bad input throws
// Error, here or in Build.
class JITKERN_API BufferBuilder {
 public:
  BufferBuilder(DType dtype, const Shape& shape);

  // A power of two; 64 by default.
  BufferBuilder& Align(size_t bytes);

  BufferBuilder& Zero() { return Fill(0); }
  BufferBuilder& Fill(long double value) { return Arange(value, 0); }
  BufferBuilder& Arange(long double start = 0, long double step = 1);
  // Uniform in [low, high) before rounding, which is downwards for integers.
  // A seed gives the same values on every machine.
  BufferBuilder& Random(long double low, long double high, uint64_t seed = 0);
  // Of the same dtype and size. `source` is read by Build.
  BufferBuilder& Copy(const ConstTensor& source);
  BufferBuilder& Copy(const void* source) {
    return Copy(ConstTensor(source, dtype_, shape_));
  }

  Buffer Build() const;

 private:
  enum class Contents { kRange, kRandom, kCopy };

  DType dtype_;
  Shape shape_;
  size_t alignment_ = 64;
  Contents contents_ = Contents::kRange;
  long double start_ = 0;
  long double step_ = 0;  // for kRandom, the width of the interval
  uint64_t seed_ = 0;
  const void* source_ = nullptr;
};

}  // namespace jitkern

#endif  // JITKERN_BUFFER_H_

#include "jitkern/buffer.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>

#include "jit/base/error.h"
#include "jit/base/narrow_float.h"

namespace jitkern {
namespace {

template <class Int>
void StoreInteger(const Tensor& tensor, int64_t i, long double value) {
  using Limits = std::numeric_limits<Int>;
  if (value != std::floor(value) || value < Limits::min() ||
      value > Limits::max()) {
    Fail({"BufferBuilder: element ", i, " = ", static_cast<double>(value),
          " does not fit ", to_string(tensor.dtype())});
  }
  tensor.data<Int>()[i] = static_cast<Int>(value);
}

void Store(const Tensor& tensor, int64_t i, long double value) {
  switch (tensor.dtype()) {
    case DType::kF32:
      tensor.data<float>()[i] = static_cast<float>(value);
      return;
    case DType::kF64:
      tensor.data<double>()[i] = static_cast<double>(value);
      return;
    case DType::kF16:
    case DType::kBF16:
      tensor.data<uint16_t>()[i] =
          Narrow(static_cast<double>(value), tensor.dtype());
      return;
    case DType::kI8:
      return StoreInteger<int8_t>(tensor, i, value);
    case DType::kI32:
      return StoreInteger<int32_t>(tensor, i, value);
    case DType::kI64:
      return StoreInteger<int64_t>(tensor, i, value);
    case DType::kBool:
      return StoreInteger<bool>(tensor, i, value);
    case DType::kU8:
      return StoreInteger<uint8_t>(tensor, i, value);
  }
}

// Copies the first element over the rest, doubling the part that is done.
void Repeat(char* data, size_t element_bytes, size_t bytes) {
  for (size_t done = element_bytes; done < bytes; done *= 2) {
    std::memcpy(data + done, data, std::min(done, bytes - done));
  }
}

}  // namespace

BufferBuilder::BufferBuilder(DType dtype, const Shape& shape)
    : dtype_(dtype), shape_(shape) {
  if (ArrayBytes(shape, ElementBytes(dtype)) < 0) {
    Fail({"BufferBuilder: shape = ", to_string(shape),
          std::ranges::min(shape) < 0 ? " has a negative size"
                                      : " overflows a 64-bit size in bytes"});
  }
}

BufferBuilder& BufferBuilder::Align(size_t bytes) {
  if (!std::has_single_bit(bytes)) {
    Fail({"BufferBuilder: alignment = ", bytes, " is not a power of two"});
  }
  alignment_ = bytes;
  return *this;
}

BufferBuilder& BufferBuilder::Arange(long double start, long double step) {
  contents_ = Contents::kRange;
  start_ = start;
  step_ = step;
  return *this;
}

BufferBuilder& BufferBuilder::Random(long double low, long double high,
                                     uint64_t seed) {
  if (!std::isfinite(high - low) || high < low) {
    Fail({"BufferBuilder: Random from low = ", static_cast<double>(low),
          " to high = ", static_cast<double>(high),
          " is not a finite interval"});
  }
  contents_ = Contents::kRandom;
  start_ = low;
  step_ = high - low;
  seed_ = seed;
  return *this;
}

BufferBuilder& BufferBuilder::Copy(const ConstTensor& source) {
  if (source.dtype() != dtype_ || source.size() != shape_.elements()) {
    Fail({"BufferBuilder: cannot copy ", to_string(source.dtype()),
          to_string(source.shape()), " into ", to_string(dtype_),
          to_string(shape_)});
  }
  if (source.data() == nullptr && source.size() != 0) {
    Fail({"BufferBuilder: the source of Copy is null"});
  }
  contents_ = Contents::kCopy;
  source_ = source.data();
  return *this;
}

Buffer BufferBuilder::Build() const {
  const int64_t size = shape_.elements();
  const size_t bytes = size * ElementBytes(dtype_);
  void* memory = nullptr;
  if (posix_memalign(&memory, std::max(alignment_, sizeof(void*)), bytes) !=
      0) {
    Fail({"BufferBuilder: no memory for shape = ", to_string(shape_), ", ",
          bytes, " bytes aligned to ", alignment_});
  }
  Buffer buffer;
  buffer.memory_.reset(memory);
  const Tensor& view = buffer.view_ = Tensor(memory, dtype_, shape_);
  if (size == 0) return buffer;

  if (contents_ == Contents::kCopy) {
    std::memcpy(memory, source_, bytes);
  } else if (contents_ == Contents::kRandom) {
    // The standard fixes this engine's output, but not a distribution's.
    std::mt19937_64 engine(seed_);
    for (int64_t i = 0; i < size; ++i) {
      const long double value = start_ + step_ * (engine() >> 11) * 0x1p-53L;
      Store(view, i, IsFloating(dtype_) ? value : std::floor(value));
    }
  } else if (step_ == 0) {
    Store(view, 0, start_);
    Repeat(static_cast<char*>(memory), ElementBytes(dtype_), bytes);
  } else {
    for (int64_t i = 0; i < size; ++i) Store(view, i, start_ + step_ * i);
  }
  return buffer;
}

}  // namespace jitkern

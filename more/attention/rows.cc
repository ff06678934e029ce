// Rows of heads on their way into the cache, and out of it.
#include "jit/base/arithmetic.h"
#include "jit/math/attention.h"
#include "more/attention/transpose.h"
#include "more/exports.h"
#include "more/gemm/micro_kernel.h"
#include "more/simd/vec.h"

namespace jitkern::more {
namespace {

using V = Vec<float>;
constexpr int kWidth = kLanes<float>;

using Halves [[gnu::vector_size(kVectorBytes / 2)]] = uint16_t;
using Doubles [[gnu::vector_size(kVectorBytes * 2)]] = double;
// Those, as the intrinsics for f16 take them.
using RawHalves = decltype(JITKERN_INTRINSIC(cvtps_ph)(V::Register(), 0));

JITKERN_INLINE int BytesOf(DType type) {
  return type == DType::kF64 ? 8 : type == DType::kF32 ? 4 : 2;
}

JITKERN_INLINE V Widen(const char* from, DType type) {
  V x;
  if (type == DType::kF32) return V::Load(reinterpret_cast<const float*>(from));
  if (type == DType::kF64) {
    Doubles doubles;
    __builtin_memcpy(&doubles, from, sizeof(doubles));
    x.part[0] = __builtin_convertvector(doubles, V::Register);
    return x;
  }
  RawHalves halves;
  __builtin_memcpy(&halves, from, sizeof(halves));
  if (type == DType::kF16) {
    x.part[0] = JITKERN_INTRINSIC(cvtph_ps)(halves);
    return x;
  }
  x.part[0] = (V::Register)JITKERN_INTRINSIC(cvtepu16_epi32)(halves);
  return ShiftLeft(x, 16);
}

JITKERN_INLINE Halves RoundToBF16(V x) {
  const auto bits = (V::Bits)IfUnordered(x, x, __builtin_nan(""), x).part[0];
  return __builtin_convertvector((bits + 0x7fff + (bits >> 16 & 1)) >> 16,
                                 Halves);
}

JITKERN_INLINE void Narrow(V x, char* to, DType type) {
  if (type == DType::kF32) return x.Store(reinterpret_cast<float*>(to));
  if (type == DType::kF64) {
    const auto doubles = __builtin_convertvector(x.part[0], Doubles);
    __builtin_memcpy(to, &doubles, sizeof(doubles));
    return;
  }
  const Halves halves = type == DType::kBF16
                            ? RoundToBF16(x)
                            : (Halves)JITKERN_INTRINSIC(cvtps_ph)(
                                  x.part[0], _MM_FROUND_TO_NEAREST_INT);
  __builtin_memcpy(to, &halves, sizeof(halves));
}

// `size` is in bytes.
[[gnu::noinline]] V LoadFew(const char* from, DType type, int64_t size) {
  alignas(V) char bytes[sizeof(Doubles)] = {};
  __builtin_memcpy(bytes, from, size);
  return Widen(bytes, type);
}

[[gnu::noinline]] void StoreFew(V x, char* to, DType type, int64_t count) {
  alignas(V) char bytes[sizeof(Doubles)];
  Narrow(x, bytes, type);
  __builtin_memcpy(to, bytes, count * BytesOf(type));
}

// The vector at element `at` of an array, of which `left` elements are there.
JITKERN_INLINE V Load(const void* array, DType type, int64_t at, int64_t left) {
  const char* from = static_cast<const char*>(array) + at * BytesOf(type);
  return left < kWidth ? LoadFew(from, type, left * BytesOf(type))
                       : Widen(from, type);
}

JITKERN_INLINE void Store(V x, void* array, DType type, int64_t at,
                          int64_t left) {
  char* to = static_cast<char*>(array) + at * BytesOf(type);
  left < kWidth ? StoreFew(x, to, type, left) : Narrow(x, to, type);
}

JITKERN_INLINE void WidenQ8Row(const char* row, int size, float* to) {
  for (int at = 0; at < size; at += attention::kQ8Elements) {
    uint16_t bits;
    __builtin_memcpy(&bits, row, sizeof(bits));
    const V scale = V::Broadcast(_cvtsh_ss(bits));
    const auto* codes =
        reinterpret_cast<const int8_t*>(row + attention::kQ8ScaleBytes);
    JITKERN_FOR(i, attention::kQ8Elements / kWidth) {
      (Widen<float>(codes + i * kWidth) * scale).Store(to + at + i * kWidth);
    }
    row += attention::kQ8Bytes;
  }
}

void WidenBlock(const attention::Block& from, DType type, int64_t keys,
                int size, float* to, int pitch) {
  const auto widen = [&, stride = from.stride,
                      ahead = from.ahead](DType known) JITKERN_BODY {
    const auto* row = static_cast<const char*>(from.data);
    const int64_t bytes = attention::CacheBytes(known, size);
    for (int64_t key = 0; key < keys; ++key, row += stride, to += pitch) {
      for (int64_t at = 0; at < bytes; at += kCacheLineBytes)
        __builtin_prefetch(row + ahead + at);
      if (known == DType::kI8) {
        WidenQ8Row(row, size, to);
        continue;
      }
      for (int64_t at = 0; at < size; at += kWidth) {
        Load(row, known, at, size - at).Store(to + at);
      }
    }
  };
  if (type == DType::kF16) return widen(DType::kF16);
  if (type == DType::kI8) return widen(DType::kI8);
  type == DType::kBF16 ? widen(DType::kBF16) : widen(DType::kF32);
}

// A vector's worth of each key's elements at a time, by way of the stack.
void WidenTransposed(const attention::Block& from, DType type, int64_t keys,
                     int size, float* to, int pitch) {
  alignas(V) float lines[kWidth][attention::kBlockKeys];
  const float* rows[kWidth];
  for (int i = 0; i < kWidth; ++i) rows[i] = lines[i];
  for (int first = 0; first < size; first += kWidth) {
    const int count = size - first < kWidth ? size - first : kWidth;
    if (count < kWidth) __builtin_memset(lines, 0, sizeof(lines));
    attention::Block own = from;
    own.data = static_cast<const char*>(from.data) + first * from.stride;
    WidenBlock(own, type, count, static_cast<int>(keys), lines[0],
               attention::kBlockKeys);
    ReadColumns(rows, keys,
                [pitch, to = to + first](int64_t key, V elements)
                    JITKERN_BODY { elements.Store(to + key * pitch); });
  }
}

// A bit for each lane that differs from `value`, as NaN does.
JITKERN_INLINE unsigned LanesOtherThan(V x, float value) {
  const V::Register other = V::Broadcast(value).part[0];
#ifdef __AVX512F__
  return _mm512_cmp_ps_mask(x.part[0], other, _CMP_NEQ_UQ);
#else
  return _mm256_movemask_ps(_mm256_cmp_ps(x.part[0], other, _CMP_NEQ_UQ));
#endif
}

// An element is the same in all rows if it is in the bits that they all have,
// and in those that any has. So only those two are compared.
attention::MaskBits ScanMask(const void* const* rows, int count, DType type,
                             int64_t keys) {
  using attention::KeyBits;
  alignas(V) char of_all[attention::kBlockKeys * sizeof(float)];
  alignas(V) char of_any[sizeof(of_all)];
  const int64_t bytes = keys * BytesOf(type);
  for (int64_t at = 0; at < bytes; at += sizeof(V)) {
    V::Bits all = ~V::Bits{};
    V::Bits any = {};
    for (int row = 0; row < count; ++row) {
      const char* from = static_cast<const char*>(rows[row]) + at;
      const V x = bytes - at < int64_t{sizeof(V)}
                      ? LoadFew(from, DType::kF32, bytes - at)
                      : Widen(from, DType::kF32);
      all &= (V::Bits)x.part[0];
      any |= (V::Bits)x.part[0];
    }
    __builtin_memcpy(of_all + at, &all, sizeof(V));
    __builtin_memcpy(of_any + at, &any, sizeof(V));
  }
  attention::MaskBits bits = {0, 0};
  for (int64_t at = RoundUp(keys, kWidth); (at -= kWidth) >= 0;) {
    const V all = Load(of_all, type, at, kWidth);
    const V any = Load(of_any, type, at, kWidth);
    bits.shown = bits.shown << kWidth | LanesOtherThan(all, -__builtin_inff()) |
                 LanesOtherThan(any, -__builtin_inff());
    bits.nonzero = bits.nonzero << kWidth | LanesOtherThan(any, 0);
  }
  bits.shown &= ~KeyBits{0} >> (attention::kBlockKeys - keys);
  return bits;
}

// Calls body(token, x, y) with where each head starts.
template <class Args, class Body>
JITKERN_INLINE void ForEachHead(const Args& args, Body body) {
  for (int64_t token = 0; token < args.tokens; ++token) {
    for (int64_t head = 0; head < args.heads; ++head) {
      body(token, token * args.x_strides.token + head * args.x_strides.head,
           token * args.y_strides.token + head * args.y_strides.head);
    }
  }
}

void RotateHeads(const RopeDesc& desc, const RopeArgs& args) {
  const int64_t half = desc.rotary_size / 2;
  const auto load = [](const float* array, int64_t at, int64_t left) {
    return Load(array, DType::kF32, at, left);
  };
  const auto store = [&](V x, int64_t at, int64_t left) {
    Store(x, args.y, desc.out, at, left);
  };
  ForEachHead(args, [&](int64_t token, int64_t x, int64_t y) {
    const int step = desc.interleaved ? kWidth / 2 : kWidth;
    for (int64_t pair = 0; pair < half; pair += step) {
      const int64_t left = half - pair;
      const V c = load(args.cos, token * args.angle_stride + pair, left);
      const V s = load(args.sin, token * args.angle_stride + pair, left);
      if (desc.interleaved) {
        const V both = load(args.x, x + 2 * pair, 2 * left);
        store(math::Rotate(both, TurnPairs(both), c.Doubled(), s.Doubled()),
              y + 2 * pair, 2 * left);
        continue;
      }
      const V first = load(args.x, x + pair, left);
      const V second = load(args.x, x + half + pair, left);
      store(math::Rotate(first, Xor(second, -0.0), c, s), y + pair, left);
      store(math::Rotate(second, first, c, s), y + half + pair, left);
    }
  });
}

void ConvertHeads(DType from, DType to, const ConvertArgs& args) {
  ForEachHead(args, [&](int64_t /*token*/, int64_t x, int64_t y) {
    for (int64_t at = 0; at < args.size; at += kWidth) {
      const int64_t left = args.size - at;
      Store(Load(args.x, from, x + at, left), args.y, to, y + at, left);
    }
  });
}

}  // namespace

constinit const attention::RowKernels JITKERN_ISA::kAttentionRows = {
    WidenBlock, WidenTransposed, ScanMask, RotateHeads, ConvertHeads};

}  // namespace jitkern::more

// Rope and Converter.
#include <cstring>

#include "gen/attention/kernels.h"
#include "helper/runtime/code_loader.h"
#include "helper/runtime/tier.h"
#include "jit/base/text.h"
#include "jitkern/attention.h"
#include "ops/attention/checks.h"

namespace jitkern {
namespace {

void CopyHeads(DType type, const ConvertArgs& args) {
  const int bytes = ElementBytes(type);
  for (int64_t token = 0; token < args.tokens; ++token) {
    for (int64_t head = 0; head < args.heads; ++head) {
      const auto offset = [&](const HeadStrides& strides) {
        return (token * strides.token + head * strides.head) * bytes;
      };
      std::memcpy(static_cast<char*>(args.y) + offset(args.y_strides),
                  static_cast<const char*>(args.x) + offset(args.x_strides),
                  args.size * bytes);
    }
  }
}

void ConvertPrecompiled(DType from, DType to, const ConvertArgs& args) {
  from == to ? CopyHeads(from, args)
             : PrecompiledTier().rows.convert(from, to, args);
}

}  // namespace

Rope::Rope(const RopeDesc& desc)
    : desc_(internal::Checked(desc)),
      code_(LoadOwned(
          Concat("Rope_", to_string(desc_.out), "_", desc_.rotary_size,
                 desc_.interleaved ? "_interleaved" : ""),
          [this](const Target& target) {
            return gen::GenerateRope(target, desc_);
          })) {}

void Rope::Run(const RopeArgs& args) const {
  const RopeArgs rope = internal::Checked(desc_, args);
  if (rope.tokens == 0 || rope.heads == 0) return;
  code_ ? CallCode(code_.get(), &rope)
        : PrecompiledTier().rows.rope(desc_, rope);
  const int64_t turned = desc_.rotary_size;
  if (turned == desc_.head_size || rope.y == rope.x) return;
  ConvertPrecompiled(
      DType::kF32, desc_.out,
      {rope.tokens, rope.heads, desc_.head_size - turned, rope.x + turned,
       static_cast<char*>(rope.y) + turned * ElementBytes(desc_.out),
       rope.x_strides, rope.y_strides});
}

Converter::Converter(DType from, DType to) : from_(from), to_(to) {
  internal::CheckConverter(from, to);
  if (from == to) return;
  code_ = LoadOwned(Concat("Converter_", to_string(from), "_", to_string(to)),
                    [&](const Target& target) {
                      return gen::GenerateConverter(target, from, to);
                    });
}

void Converter::Run(const ConvertArgs& args) const {
  const ConvertArgs rows = internal::Checked(args);
  if (rows.tokens == 0 || rows.heads == 0 || rows.size == 0) return;
  code_ ? CallCode(code_.get(), &rows) : ConvertPrecompiled(from_, to_, rows);
}

}  // namespace jitkern

// Rope and Converter.
#include "gen/attention/kernels.h"
#include "helper/runtime/code_loader.h"
#include "helper/runtime/tier.h"
#include "jit/base/text.h"
#include "jitkern/attention.h"
#include "ops/attention/checks.h"
#include "ops/copy.h"

namespace jitkern {
namespace {

void ConvertPrecompiled(DType from, DType to, const ConvertArgs& args) {
  if (from != to) return PrecompiledTier().rows.convert(from, to, args);
  const int bytes = ElementBytes(from);
  const HeadStrides& x = args.x_strides;
  const HeadStrides& y = args.y_strides;
  internal::Copy({static_cast<const std::byte*>(args.x),
                  static_cast<std::byte*>(args.y),
                  bytes,
                  {args.size, bytes, bytes},
                  {args.heads, x.head * bytes, y.head * bytes},
                  {args.tokens, x.token * bytes, y.token * bytes}});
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
  if (code_) {
    CallCode(code_.get(), &rope);
  } else {
    PrecompiledTier().rows.rope(desc_, rope);
  }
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
  if (code_) return CallCode(code_.get(), &rows);
  ConvertPrecompiled(from_, to_, rows);
}

}  // namespace jitkern

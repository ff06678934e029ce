// The C API's attention, RoPE and conversion.
#include "jitkern/attention.h"

#include "bindings/c/bridge.h"

struct jk_attention : jitkern::Attention {};
struct jk_rope : jitkern::Rope {};
struct jk_converter : jitkern::Converter {};

namespace jitkern::c_api {
namespace {

static_assert(JK_DEFAULT_STRIDE == HeadStrides::kDefault);

HeadStrides ToStrides(const jk_head_strides& c) {
  return {c.token, c.head, c.batch};
}

AttentionDesc ToDesc(const jk_attention_desc& c) {
  return {.heads = c.heads,
          .kv_heads = c.kv_heads,
          .head_size = c.head_size,
          .value_size = c.value_size,
          .scale = c.scale,
          .causal = c.causal != 0,
          .window = c.window,
          .softcap = c.softcap,
          .kv = static_cast<DType>(c.kv)};
}

AttentionArgs ToArgs(const jk_attention_args& c) {
  return {.queries = c.queries,
          .keys = c.keys,
          .q = c.q,
          .k = c.k,
          .v = c.v,
          .out = c.out,
          .mask = c.mask,
          .workspace = c.workspace,
          .workspace_bytes = c.workspace_bytes,
          .batch = c.batch,
          .q_strides = ToStrides(c.q_strides),
          .k_strides = ToStrides(c.k_strides),
          .v_strides = ToStrides(c.v_strides),
          .out_strides = ToStrides(c.out_strides),
          .mask_strides = ToStrides(c.mask_strides)};
}

}  // namespace

extern "C" {

JITKERN_API jk_status jk_attention_create(const jk_attention_desc* desc,
                                          jk_attention** attention) {
  return Create(attention, "attention",
                [&] { return Attention(ToDesc(Sized(desc, "desc"))); });
}

JITKERN_API jk_status jk_attention_workspace_size(const jk_attention* attention,
                                                  const jk_attention_args* args,
                                                  const jk_executor* executor,
                                                  size_t* bytes) {
  return Guard([&] {
    *NotNull(bytes, "bytes") =
        NotNull(attention, "attention")
            ->workspace_size(ToArgs(Sized(args, "args")), ToExecutor(executor));
  });
}

JITKERN_API jk_status jk_attention_run(const jk_attention* attention,
                                       const jk_attention_args* args,
                                       const jk_executor* executor) {
  return Guard([&] {
    NotNull(attention, "attention")
        ->Run(ToArgs(Sized(args, "args")), ToExecutor(executor));
  });
}

JITKERN_API jk_status jk_rope_create(const jk_rope_desc* desc, jk_rope** rope) {
  return Create(rope, "rope", [&] {
    const jk_rope_desc& c = Sized(desc, "desc");
    return Rope({c.head_size, c.rotary_size, c.interleaved != 0,
                 static_cast<DType>(c.out)});
  });
}

JITKERN_API jk_status jk_rope_run(const jk_rope* rope,
                                  const jk_rope_args* args) {
  return Guard([&] {
    const jk_rope_args& c = Sized(args, "args");
    NotNull(rope, "rope")
        ->Run({c.tokens, c.heads, c.x, c.cos, c.sin, c.y,
               ToStrides(c.x_strides), ToStrides(c.y_strides), c.angle_stride});
  });
}

JITKERN_API jk_status jk_converter_create(jk_dtype from, jk_dtype to,
                                          jk_converter** converter) {
  return Create(converter, "converter", [&] {
    return Converter(static_cast<DType>(from), static_cast<DType>(to));
  });
}

JITKERN_API jk_status jk_converter_run(const jk_converter* converter,
                                       const jk_convert_args* args) {
  return Guard([&] {
    const jk_convert_args& c = Sized(args, "args");
    NotNull(converter, "converter")
        ->Run({c.tokens, c.heads, c.size, c.x, c.y, ToStrides(c.x_strides),
               ToStrides(c.y_strides)});
  });
}

JITKERN_API void jk_attention_destroy(jk_attention* attention) {
  delete attention;
}

JITKERN_API void jk_rope_destroy(jk_rope* rope) { delete rope; }

JITKERN_API void jk_converter_destroy(jk_converter* converter) {
  delete converter;
}

}  // extern "C"
}  // namespace jitkern::c_api

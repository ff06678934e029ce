// The C API's convolutions, pooling and recurrent layers.
#include "bindings/c/bridge.h"
#include "jitkern/conv.h"
#include "jitkern/recurrent.h"

struct jk_conv : jitkern::Conv {};
struct jk_conv_weights : jitkern::ConvWeights {};
struct jk_pooling : jitkern::Pooling {};
struct jk_recurrent : jitkern::Recurrent {};
struct jk_recurrent_weights : jitkern::RecurrentWeights {};

namespace jitkern::c_api {
namespace {

static_assert(JK_NHWC == static_cast<int>(ImageLayout::kNHWC));
static_assert(JK_PAD_SAME_LOWER == static_cast<int>(AutoPad::kSameLower));
static_assert(JK_POOLING_AVERAGE == static_cast<int>(PoolingKind::kAverage));
static_assert(JK_CONV_TANH == static_cast<int>(ConvActivation::kTanh));
static_assert(JK_CELL_GRU == static_cast<int>(RecurrentCell::kGru));
static_assert(JK_BIDIRECTIONAL == static_cast<int>(Direction::kBidirectional));

Window ToWindow(const jk_window& c) {
  return {c.size,      c.stride,  c.dilation,
          c.pad_begin, c.pad_end, c.output_padding};
}

WindowDesc ToDesc(const jk_window_desc& c) {
  return {c.channels,
          ToWindow(c.height),
          ToWindow(c.width),
          static_cast<AutoPad>(c.auto_pad),
          static_cast<ImageLayout>(c.input_layout),
          static_cast<ImageLayout>(c.output_layout)};
}

ImageArgs ToArgs(const jk_image_args& c) {
  return {c.batch, c.height, c.width, c.x, c.y, c.workspace, c.workspace_bytes};
}

RecurrentArgs ToArgs(const jk_recurrent_args& c,
                     const RecurrentWeights* weights) {
  return {c.steps,   c.batch,     weights,     c.x,
          c.lengths, c.initial_h, c.initial_c, c.y,
          c.final_h, c.final_c,   c.workspace, c.workspace_bytes};
}

jk_status CreateConv(const jk_conv_desc* desc, bool exact, jk_conv** conv) {
  return Create(conv, "conv", [&] {
    const jk_conv_desc& c = Sized(desc, "desc");
    return Conv({ToDesc(c.windows), c.out_channels, c.groups, c.transposed != 0,
                 c.residual != 0, static_cast<ConvActivation>(c.activation),
                 c.alpha, c.min, c.max, exact});
  });
}

template <class Operation>
jk_status OutputSize(const Operation* operation, const char* name,
                     jk_image_size input, jk_image_size* output) {
  return Guard([&] {
    const ImageSize size =
        NotNull(operation, name)->output_size({input.height, input.width});
    *NotNull(output, "output") = {size.height, size.width};
  });
}

template <class Operation>
jk_status WorkspaceSize(const Operation* operation, const char* name,
                        const jk_executor* executor, size_t* bytes) {
  return Guard([&] {
    *NotNull(bytes, "bytes") =
        NotNull(operation, name)->workspace_size(ToExecutor(executor));
  });
}

}  // namespace

extern "C" {

JITKERN_API jk_status jk_conv_create(const jk_conv_desc* desc, jk_conv** conv) {
  return CreateConv(desc, /*exact=*/false, conv);
}

JITKERN_API jk_status jk_conv_create_exact(const jk_conv_desc* desc,
                                           jk_conv** conv) {
  return CreateConv(desc, /*exact=*/true, conv);
}

JITKERN_API jk_status jk_conv_pack(const jk_conv* conv, const float* weights,
                                   const float* bias, const jk_batch_norm* norm,
                                   jk_conv_weights** packed) {
  return Create(packed, "packed", [&] {
    BatchNorm own;
    if (norm != nullptr)
      own = {norm->scale, norm->bias, norm->mean, norm->variance,
             norm->epsilon};
    return NotNull(conv, "conv")
        ->Pack(weights, bias, norm != nullptr ? &own : nullptr);
  });
}

JITKERN_API jk_status jk_conv_output_size(const jk_conv* conv,
                                          jk_image_size input,
                                          jk_image_size* output) {
  return OutputSize(conv, "conv", input, output);
}

JITKERN_API jk_status jk_conv_workspace_size(const jk_conv* conv,
                                             const jk_executor* executor,
                                             size_t* bytes) {
  return WorkspaceSize(conv, "conv", executor, bytes);
}

JITKERN_API jk_status jk_conv_run(const jk_conv* conv,
                                  const jk_conv_weights* weights,
                                  const jk_image_args* args,
                                  const float* residual,
                                  const jk_executor* executor) {
  return Guard([&] {
    NotNull(conv, "conv")
        ->Run({ToArgs(Sized(args, "args")), weights, residual},
              ToExecutor(executor));
  });
}

JITKERN_API jk_status jk_pooling_create(const jk_pooling_desc* desc,
                                        jk_pooling** pooling) {
  return Create(pooling, "pooling", [&] {
    const jk_pooling_desc& c = Sized(desc, "desc");
    return Pooling({ToDesc(c.windows), static_cast<PoolingKind>(c.kind),
                    c.ceil_mode != 0, c.count_include_pad != 0, c.global != 0});
  });
}

JITKERN_API jk_status jk_pooling_output_size(const jk_pooling* pooling,
                                             jk_image_size input,
                                             jk_image_size* output) {
  return OutputSize(pooling, "pooling", input, output);
}

JITKERN_API jk_status jk_pooling_workspace_size(const jk_pooling* pooling,
                                                const jk_executor* executor,
                                                size_t* bytes) {
  return WorkspaceSize(pooling, "pooling", executor, bytes);
}

JITKERN_API jk_status jk_pooling_run(const jk_pooling* pooling,
                                     const jk_image_args* args,
                                     const jk_executor* executor) {
  return Guard([&] {
    NotNull(pooling, "pooling")
        ->Run(ToArgs(Sized(args, "args")), ToExecutor(executor));
  });
}

JITKERN_API jk_status jk_recurrent_create(const jk_recurrent_desc* desc,
                                          jk_recurrent** layer) {
  return Create(layer, "layer", [&] {
    const jk_recurrent_desc& c = Sized(desc, "desc");
    return Recurrent({static_cast<RecurrentCell>(c.cell), c.input_size,
                      c.hidden_size, static_cast<Direction>(c.direction),
                      c.peepholes != 0, c.linear_before_reset != 0});
  });
}

JITKERN_API jk_status jk_recurrent_pack(const jk_recurrent* layer,
                                        const float* w, const float* r,
                                        const float* bias,
                                        const float* peepholes,
                                        jk_recurrent_weights** packed) {
  return Create(packed, "packed", [&] {
    return NotNull(layer, "layer")->Pack(w, r, bias, peepholes);
  });
}

JITKERN_API jk_status jk_recurrent_workspace_size(const jk_recurrent* layer,
                                                  const jk_recurrent_args* args,
                                                  size_t* bytes) {
  return Guard([&] {
    *NotNull(bytes, "bytes") =
        NotNull(layer, "layer")
            ->workspace_size(ToArgs(Sized(args, "args"), nullptr));
  });
}

JITKERN_API jk_status jk_recurrent_run(const jk_recurrent* layer,
                                       const jk_recurrent_weights* weights,
                                       const jk_recurrent_args* args,
                                       const jk_executor* executor) {
  return Guard([&] {
    NotNull(layer, "layer")
        ->Run(ToArgs(Sized(args, "args"), weights), ToExecutor(executor));
  });
}

JITKERN_API void jk_conv_destroy(jk_conv* conv) { delete conv; }
JITKERN_API void jk_conv_weights_destroy(jk_conv_weights* weights) {
  delete weights;
}
JITKERN_API void jk_pooling_destroy(jk_pooling* pooling) { delete pooling; }
JITKERN_API void jk_recurrent_destroy(jk_recurrent* layer) { delete layer; }
JITKERN_API void jk_recurrent_weights_destroy(jk_recurrent_weights* weights) {
  delete weights;
}

}  // extern "C"
}  // namespace jitkern::c_api

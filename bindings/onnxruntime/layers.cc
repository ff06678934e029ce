// Convolutions, pooling and recurrent layers.
#include "operators.h"

namespace jitkern::onnx {
namespace {

// jitkern's operators have ONNX's attributes.
std::vector<Attribute> WindowAttributes(
    Source& x, std::initializer_list<const char*> lists,
    std::initializer_list<const char*> numbers) {
  std::vector<Attribute> attributes = {
      {"auto_pad", x.String("auto_pad", "NOTSET")}};
  for (const auto& names : {{"strides", "dilations", "pads"}, lists}) {
    for (const char* name : names) {
      if (x.HasAttribute(name))
        attributes.emplace_back(name, Text(x.Ints(name)));
    }
  }
  for (const char* name : numbers) {
    if (x.HasAttribute(name)) attributes.emplace_back(name, x.Int(name, 0));
  }
  return attributes;
}

Values Conv(Source& x, const char* name) {
  const Shape weights = x[1].shape();
  const std::vector<int64_t> kernel = x.Ints("kernel_shape");
  Require(weights.rank() > 2 &&
              (kernel.empty() ||
               Shape(kernel) == Shape(weights.begin() + 2, weights.end())),
          "its kernel_shape is not that of its weights");
  return {
      Op(name, x.All(), WindowAttributes(x, {"output_padding"}, {"group"}))};
}

Values Pool(Source& x, const char* name) {
  Require(!x.Wants(1), "it gives indices");
  x.Ignore("storage_order");
  return {Op(name, {x[0]},
             WindowAttributes(x, {"kernel_shape"},
                              {"ceil_mode", "count_include_pad"}))};
}

Values GlobalPool(Source& x, const char* name) { return {Op(name, {x[0]})}; }

Values BatchNormalization(Source& x, const char* name) {
  Require(x.Int("training_mode", 0) == 0 && !x.Wants(1),
          "it is in training mode");
  x.Ignore("momentum");
  return {Op(name, x.All(), {{"epsilon", x.Float("epsilon", 1e-5F)}})};
}

Values Recurrent(Source& x, const char* name) {
  const bool is_lstm = std::string_view(name) == "lstm";
  const std::vector<std::string> activations = x.Strings("activations");
  for (size_t i = 0; i < activations.size(); ++i) {
    Require(activations[i] == (i % (is_lstm ? 3 : 2) == 0 ? "Sigmoid" : "Tanh"),
            "it has activations of its own");
  }
  Require(x.Int("input_forget", 0) == 0, "its gates are coupled");
  Require(x.Int("layout", 0) == 0, "its batch comes first");
  const Shape r = x[2].shape();
  Require(r.rank() == 3 && x.Int("hidden_size", r[2]) == r[2],
          "its hidden_size is not that of its weights");
  Values inputs;
  for (size_t i = 0; i < x.count(); ++i) inputs.push_back(x.Has(i) ? x[i] : 0);
  std::vector<Attribute> attributes = {
      {"direction", x.String("direction", "forward")}};
  if (!is_lstm)
    attributes.emplace_back("linear_before_reset",
                            x.Int("linear_before_reset", 0) != 0);
  return Ops(name, inputs, attributes);
}

constexpr OperatorEntry kEntries[] = {
    {"Conv", Conv, "conv", true},
    {"ConvTranspose", Conv, "conv_transpose", true},
    {"MaxPool", Pool, "max_pool"},
    {"AveragePool", Pool, "average_pool"},
    {"GlobalAveragePool", GlobalPool, "global_average_pool"},
    {"BatchNormalization", BatchNormalization, "batch_norm"},
    {"LSTM", Recurrent, "lstm", true},
    {"GRU", Recurrent, "gru", true},
};

}  // namespace

std::span<const OperatorEntry> LayerEntries() { return kEntries; }

}  // namespace jitkern::onnx

// Builds an ONNX model over a problem's buffers, through ONNX Runtime's model
// editor, and makes a session of it.
#ifndef JITKERN_BENCH_COMPARE_PEERS_ONNX_MODEL_H_
#define JITKERN_BENCH_COMPARE_PEERS_ONNX_MODEL_H_

#include <onnxruntime_cxx_api.h>
#include <pmmintrin.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <numeric>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "bench/compare/peer.h"

namespace compare {

// Each method that adds a value returns its name.
class OnnxModel {
 public:
  using Dims = std::vector<int64_t>;
  using Attribute =
      std::pair<const char*, std::variant<int64_t, float, Dims, std::string>>;

  // The domain of ONNX Runtime's own fused operators.
  static constexpr const char* kContrib = "com.microsoft";

  template <class T>
  std::string Input(T* data, const Dims& dims) {
    const std::string name = NewName();
    inputs_.push_back({name, View(data, dims)});
    return name;
  }

  // A copy, which the session may pack.
  template <class T>
  std::string Constant(const T* data, const Dims& dims) {
    Ort::Value value = Ort::Value::CreateTensor<T>(
        Ort::AllocatorWithDefaultOptions(), dims.data(), dims.size());
    std::copy_n(data, Count(dims), value.GetTensorMutableData<T>());
    const std::string name = NewName();
    graph_.AddInitializer(name, value, /*data_is_external=*/false);
    return name;
  }
  std::string Scalar(float value) { return Constant(&value, {}); }
  std::string List(const Dims& list) {
    return Constant(list.data(), {std::ssize(list)});
  }

  std::string Node(const char* op, const std::vector<std::string>& inputs,
                   const std::vector<Attribute>& attributes = {},
                   const char* domain = "") {
    std::vector<Ort::OpAttr> converted;
    for (const Attribute& attribute : attributes) {
      converted.push_back(std::visit(
          [&](const auto& value) { return Convert(attribute.first, value); },
          attribute.second));
    }
    const std::string name = NewName();
    Ort::Node node(op, domain, name, inputs, {name}, converted);
    graph_.AddNode(node);
    return name;
  }

  template <class T>
  void Output(const std::string& name, T* data, const Dims& dims) {
    outputs_.push_back({name, View(data, dims)});
  }

  // The session runs on the calling thread, and reads and writes the buffers
  // in place.
  Runner Finish() && {
    std::vector<Ort::ValueInfo> inputs = Describe(inputs_);
    std::vector<Ort::ValueInfo> outputs = Describe(outputs_);
    graph_.SetInputs(inputs);
    graph_.SetOutputs(outputs);
    Ort::Model model({{"", kOpset}, {kContrib, 1}});
    model.AddGraph(graph_);

    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(1);
    options.SetGraphOptimizationLevel(ORT_ENABLE_ALL);
    const auto bound =
        std::make_shared<BoundSession>(Ort::Session(env_, model, options));
    for (const auto& [name, value] : inputs_)
      bound->binding.BindInput(name.c_str(), value);
    for (const auto& [name, value] : outputs_)
      bound->binding.BindOutput(name.c_str(), value);
    // Flushes subnormals, which a masked softmax makes many of. The session's
    // own option for that would change this thread for every contender.
    return [bound](int64_t calls) {
      const unsigned mode = _mm_getcsr();
      _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
      for (; calls > 0; --calls)
        bound->session.Run(bound->options, bound->binding);
      _mm_setcsr(mode);
    };
  }

 private:
  static constexpr int kOpset = 23;  // the first with RMSNormalization

  struct Buffer {
    std::string name;
    Ort::Value value;
  };

  struct BoundSession {
    explicit BoundSession(Ort::Session from) : session(std::move(from)) {}
    Ort::Session session;
    Ort::IoBinding binding{session};
    Ort::RunOptions options;
  };

  static const Ort::Env& Environment() {
    static const Ort::Env env = [] {
      Ort::Env quiet(ORT_LOGGING_LEVEL_ERROR);
      quiet.DisableTelemetryEvents();
      return quiet;
    }();
    return env;
  }

  static int64_t Count(const Dims& dims) {
    return std::reduce(dims.begin(), dims.end(), int64_t{1}, std::multiplies());
  }

  template <class T>
  static Ort::Value View(T* data, const Dims& dims) {
    return Ort::Value::CreateTensor(
        Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault),
        const_cast<std::remove_const_t<T>*>(data), Count(dims), dims.data(),
        dims.size());
  }

  static Ort::OpAttr Convert(const char* name, int64_t value) {
    return {name, &value, 1, ORT_OP_ATTR_INT};
  }
  static Ort::OpAttr Convert(const char* name, float value) {
    return {name, &value, 1, ORT_OP_ATTR_FLOAT};
  }
  static Ort::OpAttr Convert(const char* name, const Dims& list) {
    return {name, list.data(), static_cast<int>(list.size()), ORT_OP_ATTR_INTS};
  }
  static Ort::OpAttr Convert(const char* name, const std::string& text) {
    return {name, text.data(), static_cast<int>(text.size()),
            ORT_OP_ATTR_STRING};
  }

  static std::vector<Ort::ValueInfo> Describe(
      const std::vector<Buffer>& buffers) {
    std::vector<Ort::ValueInfo> infos;
    for (const auto& [name, value] : buffers)
      infos.emplace_back(name, value.GetTypeInfo().GetConst());
    return infos;
  }

  std::string NewName() { return std::to_string(names_++); }

  const Ort::Env& env_ = Environment();  // before any other call of the API
  Ort::Graph graph_;
  std::vector<Buffer> inputs_;
  std::vector<Buffer> outputs_;
  int names_ = 0;
};

}  // namespace compare

#endif  // JITKERN_BENCH_COMPARE_PEERS_ONNX_MODEL_H_

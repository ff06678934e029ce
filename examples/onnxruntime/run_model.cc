// Runs a model with one float input through the provider, on ones, and prints
// its first output.
//
//   run_model libonnxruntime.so libjitkern_onnxruntime.so MODEL.onnx
//
// It loads ONNX Runtime by name so that it builds with the headers alone. A
// program that links ONNX Runtime needs only Run().
#include <dlfcn.h>

#include <algorithm>
#include <iostream>
#include <stdexcept>
#include <string_view>
#include <vector>

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

namespace {

void Run(const char* provider, const char* model) {
  Ort::Env env;
  env.RegisterExecutionProviderLibrary("jitkern", provider);
  std::vector<Ort::ConstEpDevice> devices = env.GetEpDevices();
  std::erase_if(devices, [](const Ort::ConstEpDevice& device) {
    return std::string_view(device.EpName()) != "JitkernExecutionProvider";
  });
  Ort::SessionOptions options;
  options.AppendExecutionProvider_V2(env, devices, Ort::KeyValuePairs());
  // To show who ran the model. Without this, the CPU provider runs the rest.
  options.AddConfigEntry("session.disable_cpu_ep_fallback", "1");
  Ort::Session session(env, model, options);

  std::vector<int64_t> shape =
      session.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
  std::ranges::replace(shape, -1, 1);
  Ort::Value x = Ort::Value::CreateTensor<float>(
      Ort::AllocatorWithDefaultOptions(), shape.data(), shape.size());
  std::fill_n(x.GetTensorMutableData<float>(),
              x.GetTensorTypeAndShapeInfo().GetElementCount(), 1);

  Ort::IoBinding binding(session);
  binding.BindInput(session.GetInputNames()[0].c_str(), x);
  binding.BindOutput(session.GetOutputNames()[0].c_str(),
                     x.GetTensorMemoryInfo());
  session.Run(Ort::RunOptions(), binding);
  const Ort::Value y = std::move(binding.GetOutputValues()[0]);
  for (size_t i = 0; i < y.GetTensorTypeAndShapeInfo().GetElementCount(); ++i)
    std::cout << y.GetTensorData<float>()[i] << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4)
    throw std::runtime_error("give ONNX Runtime, the provider and a model");
  void* library = dlopen(argv[1], RTLD_NOW);
  void* entry = library != nullptr ? dlsym(library, "OrtGetApiBase") : nullptr;
  if (entry == nullptr) throw std::runtime_error(dlerror());
  const auto* base = reinterpret_cast<decltype(&OrtGetApiBase)>(entry)();
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  if (api == nullptr) throw std::runtime_error("ONNX Runtime is too old");
  Ort::InitApi(api);
  Run(argv[2], argv[3]);
} catch (const std::exception& error) {
  std::cerr << "run_model: " << error.what() << '\n';
  return 1;
}

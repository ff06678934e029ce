// The plugin's entry points, its factory, and the provider of one session.
#include <memory>
#include <string>

#include "jitkern/runtime.h"
#include "region.h"
#include "regions.h"

namespace jitkern::onnx {
namespace {

constexpr const char* kName = "JitkernExecutionProvider";

// Empty if code can be generated. Without it, graphs are far slower than the
// host.
std::string WhyNoCode() {
  if (ActiveIsa() == Isa::kScalar)
    return "the CPU lacks AVX2, or JITKERN_MAX_ISA hides it";
  Graph graph;
  graph.Output(graph.Op("neg", {graph.Input("x", {1})}));
  if (graph.Compile().Explain().find("interpreted") == std::string::npos)
    return "";
  return Stats().fallbacks.memory_refused > 0
             ? "the system refuses executable memory"
             : "JITKERN_CODE_BUDGET is spent";
}

class Provider : public OrtEp {
 public:
  explicit Provider(const OrtLogger* logger) : OrtEp{}, logger_(logger) {
    ort_version_supported = ORT_API_VERSION;
    GetName = [](const OrtEp*) noexcept { return kName; };
    GetCapability = [](OrtEp* self, const OrtGraph* graph,
                       OrtEpGraphSupportInfo* support) noexcept {
      return Guarded([&] {
        static_cast<Provider*>(self)->Claim(Ort::ConstGraph(graph), support);
      });
    };
    Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused,
                 size_t count, OrtNodeComputeInfo** infos, OrtNode**) noexcept {
      return Guarded([&] {
        std::vector<std::unique_ptr<Region>> regions;
        for (size_t i = 0; i < count; ++i) {
          regions.push_back(std::make_unique<Region>(
              Ort::ConstGraph(graphs[i]), Ort::ConstNode(fused[i]),
              static_cast<Provider*>(self)->host_));
        }
        for (size_t i = 0; i < count; ++i) infos[i] = regions[i].release();
      });
    };
    ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** infos,
                                 size_t count) noexcept {
      for (size_t i = 0; i < count; ++i) delete static_cast<Region*>(infos[i]);
    };
  }

 private:
  void Log(OrtLoggingLevel level, const std::string& message) const {
    Ort::ThrowOnError(
        logger_.LogMessage(level, "jitkern", 0, "", message.c_str()));
  }

  void Claim(const Ort::ConstGraph& graph,
             OrtEpGraphSupportInfo* support) const {
    if (const std::string reason = WhyNoCode(); !reason.empty()) {
      return Log(ORT_LOGGING_LEVEL_WARNING,
                 "jitkern takes nothing, because " + reason);
    }
    const Partition partition = FindRegions(graph);
    for (const auto& [node, reason] : partition.left) {
      Log(ORT_LOGGING_LEVEL_INFO, "jitkern leaves " + node.GetOperatorType() +
                                      " \"" + node.GetName() + "\": " + reason);
    }
    const OrtNodeFusionOptions options = {ORT_API_VERSION,
                                          /*drop_constant_initializers=*/true};
    for (const std::vector<Ort::ConstNode>& region : partition.regions) {
      Log(ORT_LOGGING_LEVEL_INFO, "jitkern takes " +
                                      std::to_string(region.size()) +
                                      " nodes as one region");
      const std::vector<const OrtNode*> nodes(region.begin(), region.end());
      Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(
          support, nodes.data(), nodes.size(), &options));
    }
  }

  const Ort::Logger logger_;
  Host host_;
};

#define JITKERN_TEXT(number) #number
#define JITKERN_VERSION_TEXT(a, b, c) \
  JITKERN_TEXT(a) "." JITKERN_TEXT(b) "." JITKERN_TEXT(c)

// It uses the host's memory, so it has no allocator, stream or transfer.
OrtEpFactory MakeFactory() {
  OrtEpFactory factory = {};
  factory.ort_version_supported = ORT_API_VERSION;
  factory.GetName = [](const OrtEpFactory*) noexcept { return kName; };
  factory.GetVendor = [](const OrtEpFactory*) noexcept { return "jitkern"; };
  factory.GetVendorId = [](const OrtEpFactory*) noexcept {
    return uint32_t{0};
  };
  factory.GetVersion = [](const OrtEpFactory*) noexcept {
    return JITKERN_VERSION_TEXT(JITKERN_VERSION_MAJOR, JITKERN_VERSION_MINOR,
                                JITKERN_VERSION_PATCH);
  };
  factory.GetSupportedDevices =
      [](OrtEpFactory* self, const OrtHardwareDevice* const* devices,
         size_t count, OrtEpDevice** ours, size_t room,
         size_t* found) noexcept -> OrtStatus* {
    *found = 0;
    for (size_t i = 0; i < count && room > 0; ++i) {
      if (Ort::GetApi().HardwareDevice_Type(devices[i]) !=
          OrtHardwareDeviceType_CPU)
        continue;
      *found = 1;
      return Ort::GetEpApi().CreateEpDevice(self, devices[i], nullptr, nullptr,
                                            ours);
    }
    return nullptr;
  };
  factory.CreateEp = [](OrtEpFactory*, const OrtHardwareDevice* const*,
                        const OrtKeyValuePairs* const*, size_t,
                        const OrtSessionOptions*, const OrtLogger* logger,
                        OrtEp** provider) noexcept {
    return Guarded([&] { *provider = new Provider(logger); });
  };
  factory.ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept {
    delete static_cast<Provider*>(provider);
  };
  factory.CreateAllocator =
      [](OrtEpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
         OrtAllocator** allocator) noexcept -> OrtStatus* {
    *allocator = nullptr;
    return nullptr;
  };
  factory.ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {};
  factory.CreateDataTransfer =
      [](OrtEpFactory*, OrtDataTransferImpl** transfer) noexcept -> OrtStatus* {
    *transfer = nullptr;
    return nullptr;
  };
  factory.IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
  return factory;
}

}  // namespace
}  // namespace jitkern::onnx

extern "C" {

[[gnu::visibility("default")]] OrtStatus* CreateEpFactories(
    const char* /*registered_name*/, const OrtApiBase* base,
    const OrtLogger* /*logger*/, OrtEpFactory** factories, size_t room,
    size_t* count) {
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  if (api == nullptr || room == 0) {
    return base->GetApi(1)->CreateStatus(ORT_FAIL,
                                         "jitkern needs a newer ONNX Runtime");
  }
  Ort::InitApi(api);
  return jitkern::onnx::Guarded([&] {
    factories[0] = new OrtEpFactory(jitkern::onnx::MakeFactory());
    *count = 1;
  });
}

[[gnu::visibility("default")]] OrtStatus* ReleaseEpFactory(
    OrtEpFactory* factory) {
  delete factory;
  return nullptr;
}

}  // extern "C"

// The plugin's entry points, its factory, and the provider of one session.
#include <memory>
#include <string>
#include <vector>

#include "initializers.h"
#include "jitkern/runtime.h"
#include "partition.h"
#include "region.h"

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

// Empty if the provider can serve a session with these options.
std::string WhyNothing(const OrtSessionOptions* options) {
  if (Ort::ConstSessionOptions(options).GetConfigEntryOrDefault(
          "ep.context_enable", "0") == "1") {
    return "its code cannot be stored in a compiled model";
  }
  return WhyNoCode();
}

// The host keeps a provider's options among those of the session.
CompileOptions ReadOptions(const OrtSessionOptions* session) {
  constexpr std::string_view kPrefix = "ep.jitkernexecutionprovider.";
  OrtKeyValuePairs* entries = nullptr;
  Ort::ThrowOnError(
      Ort::GetApi().GetSessionOptionsConfigEntries(session, &entries));
  CompileOptions options;
  for (const auto& [key, value] :
       Ort::KeyValuePairs(entries).GetKeyValuePairs()) {
    if (key.starts_with(kPrefix))
      options.Set(key.substr(kPrefix.size()), value);
  }
  return options;
}

// The host copies such a body after it is partitioned, and cannot copy a
// compiled node.
bool IsInSequenceMap(const Ort::ConstGraph& graph) {
  const Ort::ConstNode parent = graph.GetParentNode();
  return parent != nullptr && parent.GetOperatorType() == "SequenceMap";
}

class Provider : public OrtEp {
 public:
  Provider(const OrtSessionOptions* options, const OrtLogger* logger)
      : OrtEp{},
        logger_(logger),
        why_nothing_(WhyNothing(options)),
        host_(ReadOptions(options)),
        initializers_(options) {
    ort_version_supported = ORT_API_VERSION;
    GetName = [](const OrtEp*) noexcept { return kName; };
    GetCapability = [](OrtEp* self, const OrtGraph* graph,
                       OrtEpGraphSupportInfo* support) noexcept {
      return Guarded([&] {
        static_cast<Provider*>(self)->Claim(Ort::ConstGraph(graph), support);
      });
    };
    Compile = [](OrtEp* self, const OrtGraph**, const OrtNode** fused,
                 size_t count, OrtNodeComputeInfo** infos, OrtNode**) noexcept {
      return Guarded([&] {
        std::vector<std::unique_ptr<Region>> regions;
        for (size_t i = 0; i < count; ++i) {
          regions.push_back(
              static_cast<Provider*>(self)->HandOver(Ort::ConstNode(fused[i])));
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

  // Compiles all that it claims, so that nothing can fail afterwards.
  void Claim(const Ort::ConstGraph& graph, OrtEpGraphSupportInfo* support) {
    if (!why_nothing_.empty()) {
      return Log(ORT_LOGGING_LEVEL_WARNING,
                 "jitkern takes nothing, because " + why_nothing_);
    }
    if (IsInSequenceMap(graph)) return;
    claimed_.clear();
    Partition partition = FindRegions(ReadNodes(graph, initializers_),
                                      graph.GetParentNode() != nullptr, host_);
    initializers_.EndLoans();

    const std::vector<Ort::ConstNode> nodes = graph.GetNodes();
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (partition.reasons[i].empty()) continue;
      Log(ORT_LOGGING_LEVEL_INFO,
          "jitkern leaves " + nodes[i].GetOperatorType() + " \"" +
              nodes[i].GetName() + "\": " + partition.reasons[i]);
    }
    const OrtNodeFusionOptions options = {ORT_API_VERSION,
                                          /*drop_constant_initializers=*/true};
    for (auto& [members, region] : partition.regions) {
      Log(ORT_LOGGING_LEVEL_INFO, "jitkern takes " +
                                      std::to_string(members.size()) +
                                      " nodes as one region");
      std::vector<const OrtNode*> fused;
      for (const size_t i : members) fused.push_back(nodes[i]);
      Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(
          support, fused.data(), fused.size(), &options));
      claimed_.push_back(std::move(region));
    }
  }

  std::unique_ptr<Region> HandOver(const Ort::ConstNode& fused) {
    for (std::unique_ptr<Region>& region : claimed_) {
      if (region != nullptr && region->Bind(fused)) return std::move(region);
    }
    throw Error("the host asks for a region that jitkern did not claim");
  }

  const Ort::Logger logger_;
  const std::string why_nothing_;
  Host host_;
  Initializers initializers_;
  std::vector<std::unique_ptr<Region>> claimed_;  // in the last graph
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
                        const OrtSessionOptions* options,
                        const OrtLogger* logger, OrtEp** provider) noexcept {
    return Guarded([&] { *provider = new Provider(options, logger); });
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
  jitkern::onnx::host_version = base->GetVersionString();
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

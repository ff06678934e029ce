#include "bench/compare/modules.h"

#include <dlfcn.h>
#include <omp.h>

#include <cstdlib>
#include <filesystem>
#include <utility>

namespace compare {
namespace {

// The libraries read their variables when they are loaded.
void SetUpEnvironment(jitkern::Isa isa, bool capped) {
  omp_set_num_threads(1);
  setenv("OPENBLAS_NUM_THREADS", "1", 1);
  setenv("MKL_THREADING_LAYER", "SEQUENTIAL", 1);
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  unsetenv("OPENBLAS_CORETYPE");
  unsetenv("OPENBLAS_L2_SIZE");
  // PyTorch's calls of cpuinfo reach our copy, whose structs are older, so by
  // itself it would find no vectors.
  setenv("ATEN_CPU_CAPABILITY", jitkern::to_string(isa), 1);
  if (!capped) return;
  setenv("ONEDNN_MAX_CPU_ISA", "AVX2", 1);
  setenv("LIBXSMM_TARGET", "hsw", 1);
  setenv("OPENBLAS_CORETYPE", "Haswell", 1);
  setenv("MKL_ENABLE_INSTRUCTIONS", "AVX2", 1);
}

Module Load(const std::filesystem::path& file, const char* name, Role role) {
  Module module = {name, role, nullptr, "not installed"};
  if (!std::filesystem::exists(file)) return module;
  void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    module.version = dlerror();
    return module;
  }
  module.enter = reinterpret_cast<decltype(&Enter)>(dlsym(handle, "Enter"));
  reinterpret_cast<decltype(&GetVersion)>(dlsym(handle, "GetVersion"))(
      module.version);
  module.quantize = reinterpret_cast<Quantizer>(dlsym(handle, "Quantize"));
  return module;
}

}  // namespace

std::vector<Module> LoadModules(jitkern::Isa isa) {
  const bool capped =
      isa != jitkern::Isa::kAvx512 && __builtin_cpu_supports("avx512f");
  SetUpEnvironment(isa, capped);
  const auto built_for = [](jitkern::Isa target, const char* file) {
    return std::filesystem::path(COMPARE_MODULES) / jitkern::to_string(target) /
           file;
  };
  const auto peer = [&](const char* file, const char* name) {
    return Load(built_for(isa, file), name, Role::kRival);
  };
  // For a library that picks its instruction set by CPUID alone.
  const auto peer_without_cap = [&](const char* file, const char* name) {
    return capped ? Module{name, Role::kRival, nullptr,
                           "it cannot be held to AVX2"}
                  : peer(file, name);
  };
  std::vector<Module> modules = {
      Load(built_for(isa, "limits.peer"), "limit", Role::kLimit),
      peer("loops.peer", "loop"),
      peer("eigen.peer", "Eigen"),
      peer("libxsmm.peer", "LIBXSMM"),
      peer("onednn.peer", "oneDNN"),
      peer_without_cap("xnnpack.peer", "XNNPACK"),
      peer_without_cap("onnxruntime.peer", "ONNX Runtime"),
      peer("sleef.peer", "SLEEF"),
      peer("openblas.peer", "OpenBLAS"),
      // After OpenBLAS, since it makes its own BLAS symbols global.
      peer("mkl.peer", "MKL"),
      peer("ggml.peer", "ggml"),
      peer("pytorch.peer", "PyTorch"),
  };
  // Compiled loops end in scalar code, so on short rows narrower vectors win.
  if (isa == jitkern::Isa::kAvx512) {
    for (const auto& [file, name] : {std::pair{"loops.peer", "AVX2 loop"},
                                     std::pair{"eigen.peer", "AVX2 Eigen"}}) {
      modules.push_back(
          Load(built_for(jitkern::Isa::kAvx2, file), name, Role::kRival));
    }
  }
  return modules;
}

}  // namespace compare

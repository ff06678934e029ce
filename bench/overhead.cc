// What it costs to reach a kernel. Overhead/NAME/Call less Overhead/NAME/Bare
// is the price of a call by name; shapes are small, so that the two differ
// by more than their noise.
#include <benchmark/benchmark.h>

#include "cli/workload.h"
#include "jit/base/error.h"
#include "jitkern/c_api.h"

namespace jitkern {
namespace {

void Bare(benchmark::State& state, const cli::Request& request) {
  const cli::Workload workload(request);
  const Function best = workload.Implementations().front().function;
  for ([[maybe_unused]] auto _ : state) workload.Run(best);
}

void ByName(benchmark::State& state, const cli::Request& request) {
  const cli::Workload workload(request);
  for ([[maybe_unused]] auto _ : state) {
    const Status status = Call(request.kernel, workload.inputs(),
                               workload.outputs(), request.attributes);
    if (!status.ok()) return state.SkipWithError(status.message().c_str());
  }
}

[[maybe_unused]] const bool kRegistered = [] {
  const cli::Request requests[] = {
      {"add", "16"},
      {"softmax", "1x16"},
      {"matmul", "4x4x4"},
      {"layer_norm", "1x16", DType::kF32, {{"epsilon", 1e-6}}},
      {"lstm_ct_ht", "1x16"},
      {"emb_seq_pool", "h=8 width=16"}};
  for (const cli::Request& request : requests) {
    const std::string name = Concat("Overhead/", request.kernel);
    benchmark::RegisterBenchmark((name + "/Bare").c_str(), Bare, request);
    benchmark::RegisterBenchmark((name + "/Call").c_str(), ByName, request);
  }
  return true;
}();

// As people write it, with the lists made at each call.
void AddFromBuffers(benchmark::State& state) {
  const Buffer x = BufferBuilder(DType::kF32, {16}).Build();
  Buffer z = BufferBuilder(DType::kF32, {16}).Build();
  for ([[maybe_unused]] auto _ : state) {
    if (!Call("add", {x, x}, {z}).ok()) return state.SkipWithError("refused");
  }
}
BENCHMARK(AddFromBuffers)->Name("Overhead/add/CallOnBuffers");

void AddFromC(benchmark::State& state) {
  Buffer x = BufferBuilder(DType::kF32, {16}).Build();
  Buffer z = BufferBuilder(DType::kF32, {16}).Build();
  const jk_tensor inputs[] = {{x.data(), JK_F32, 1, {16}},
                              {x.data(), JK_F32, 1, {16}}};
  const jk_tensor output = {z.data(), JK_F32, 1, {16}};
  for ([[maybe_unused]] auto _ : state) {
    if (jk_call("add", inputs, 2, &output, 1, nullptr, 0) != JK_OK) {
      return state.SkipWithError(jk_last_error());
    }
  }
}
BENCHMARK(AddFromC)->Name("Overhead/add/jk_call");

// Eight keys in turn, so that no branch learns just one.
template <class Tuple>
void LookUp(benchmark::State& state, typename Tuple::attr_type (*attr)(int)) {
  typename Tuple::attr_type attrs[8];
  for (int i = 0; i < 8; ++i) {
    attrs[i] = attr(8 * (i + 1));
    KernelFuncs<Tuple>::Cache().At(attrs[i]);
  }
  unsigned turn = 0;
  for ([[maybe_unused]] auto _ : state) {
    benchmark::DoNotOptimize(KernelFuncs<Tuple>::Cache().At(attrs[++turn % 8]));
  }
}

void LookUpAdd(benchmark::State& state) {
  LookUp<VAddTuple<float>>(state, [](int n) { return n; });
}
BENCHMARK(LookUpAdd)->Name("CachedLookup/VAdd");

void LookUpMatMul(benchmark::State& state) {
  LookUp<MatMulTuple<float>>(state,
                             [](int n) { return matmul_attr_t(4, n, n); });
}
BENCHMARK(LookUpMatMul)->Name("CachedLookup/MatMul");

}  // namespace
}  // namespace jitkern
